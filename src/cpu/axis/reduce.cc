// Reduce. The order of operations depends on the geometry alone: long extents are summed pairwise, and are
// shared between threads in slabs of a fixed size.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "cpu/axis/reduce_loops.h"
#include "cpu/elementwise/block_functions.h"
#include "cpu/elementwise/map_evaluator.h"
#include "cpu/elementwise/staged_map.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "device/memory.h"

namespace pentad::cpu {
namespace {

constexpr int64_t kRowGroup = ReduceLoops::kRowGroup;

/// Wider matrices are reduced in strips of this many columns, whose totals stay in the L1 cache.
constexpr int64_t kStripColumns = 1024;

/// Taller matrices are split in two, which keeps the rounding error logarithmic.
constexpr int64_t kLeafRows = 128;

/// Narrower rows are folded side by side, so that they fill several vectors.
constexpr int64_t kMinColumns = 64;

/// Rows this short fill too little of a vector, and are transposed into columns.
constexpr int64_t kMaxTransposedExtent = 8;

/// The values being reduced: a stored input, or what a prologue computes.
class Source {
 public:
  explicit Source(const Word* values) : values_(values) {}
  Source(const MapEvaluator& prologue, std::span<const Word* const> inputs)
      : prologue_(&prologue), inputs_(inputs) {}

  bool isStored() const { return prologue_ == nullptr; }
  int64_t cost() const { return isStored() ? 1 : prologue_->cost(); }

  /// Where the values are: in place if they are stored, or else in `buffer`.
  const Word* fetch(int64_t position, int64_t count, Word* buffer) const {
    if (isStored()) return values_ + position;
    prologue_->run(inputs_, std::span(&buffer, 1), position, position + count);
    return buffer;
  }

 private:
  const Word* values_ = nullptr;
  const MapEvaluator* prologue_ = nullptr;
  std::span<const Word* const> inputs_;
};

class Reduction {
 public:
  Reduction(ReduceLoops loops, const ir::AxisSplit& axis, const Source& source)
      : loops_(loops), source_(source), outer_(axis.outer), extent_(axis.extent), inner_(axis.inner) {
    if (inner_ >= kMinColumns) return;
    fold_ = kMaxLanes / std::gcd(inner_, kMaxLanes);
    while (fold_ * inner_ < kMinColumns) fold_ *= 2;
  }

  void run(Word* results) const {
    const bool isShort = inner_ == 1 ? extent_ < kRowGroup * fold_ : extent_ <= kLeafRows && !folds(extent_);
    if (isShort && extent_ * inner_ <= kWordsInCache) return reduceShortExtents(results);

    const int64_t strips = divideRoundingUp(inner_, kStripColumns);
    const int64_t columns = std::min(inner_, kStripColumns);
    constexpr int64_t kEnoughTasks = 64;
    const int64_t slabRows =
        outer_ * strips >= kEnoughTasks ? extent_ : roundUp(2 * grainFor(columns), kRowGroup * fold_);
    const int64_t slabs = divideRoundingUp(extent_, slabRows);
    device::Block slabTotals;
    if (slabs > 1) slabTotals = device::Block(outer_ * slabs * inner_);
    Word* totals = slabs > 1 ? slabTotals.data() : results;

    const int64_t grain = grainFor(std::min(slabRows, extent_) * columns * source_.cost());
    parallelRanges(outer_ * slabs * strips, grain, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t slab = task / strips;
        const int64_t column = task % strips * kStripColumns;
        const int64_t row = slab % slabs * slabRows;
        reduceSlab((slab / slabs * extent_ + row) * inner_ + column, std::min(slabRows, extent_ - row),
                   std::min(columns, inner_ - column), totals + slab * inner_ + column);
      }
    });
    if (slabs > 1) Reduction(loops_, {outer_, slabs, inner_}, Source(totals)).run(results);
  }

 private:
  bool folds(int64_t rows) const { return fold_ > 1 && rows >= kRowGroup * fold_; }

  void reduceShortExtents(Word* results) const {
    const int64_t words = extent_ * inner_;
    const int64_t atOnce = itemsInCache(words);
    const bool transposes = inner_ == 1 && extent_ <= kMaxTransposedExtent && outer_ >= kMaxLanes;
    parallelRanges(outer_, grainFor(words * source_.cost()), [&](int64_t begin, int64_t end) {
      alignas(64) Word buffer[kWordsInCache + kMaxLanes];
      alignas(64) Word transposed[kWordsInCache + kMaxLanes];
      for (int64_t first = begin; first < end; first += atOnce) {
        const int64_t count = std::min(atOnce, end - first);
        const Word* values = source_.fetch(first * words, count * words, buffer);
        if (transposes) {
          transposeWords(values, count, extent_, transposed);
          loops_.downColumns(transposed, {1, extent_, count, count}, results + first, false);
        } else if (inner_ == 1) {
          loops_.alongRows(values, count, extent_, results + first);
        } else {
          loops_.downColumns(values, {count, extent_, inner_, inner_}, results + first * inner_, false);
        }
      }
    });
  }

  void reduceSlab(int64_t position, int64_t rows, int64_t columns, Word* results) const {
    if (!folds(rows)) return reducePairwise(position, {1, rows, columns, inner_}, results);
    const int64_t width = fold_ * inner_;
    alignas(64) Word totals[kStripColumns + kMaxLanes];
    reducePairwise(position, {1, rows / fold_, width, width}, totals);
    if (const int64_t rest = rows % fold_ * inner_; rest > 0) {
      reduceLeaf(position + rows * inner_ - rest, {1, 1, rest, rest}, totals, true);
    }
    if (inner_ == 1) return loops_.alongRows(totals, 1, width, results);
    loops_.downColumns(totals, {1, fold_, inner_, inner_}, results, false);
  }

  void reducePairwise(int64_t position, const RowBlocks& matrix, Word* results) const {
    const auto [count, rows, columns, stride] = matrix;
    if (rows <= kLeafRows) return reduceLeaf(position, matrix, results, false);
    const int64_t half = roundUp(rows / 2, kRowGroup);
    alignas(64) Word others[kStripColumns + kMaxLanes];
    reducePairwise(position, {1, half, columns, stride}, results);
    reducePairwise(position + half * stride, {1, rows - half, columns, stride}, others);
    loops_.downColumns(others, {1, 1, columns, columns}, results, true);
  }

  void reduceLeaf(int64_t position, const RowBlocks& matrix, Word* results, bool continues) const {
    const auto [count, rows, columns, stride] = matrix;
    if (source_.isStored()) {
      return loops_.downColumns(source_.fetch(position, 0, nullptr), matrix, results, continues);
    }
    alignas(64) Word buffer[kRowGroup * kStripColumns + kMaxLanes];
    const int64_t atOnce = kRowGroup * itemsInCache(kRowGroup * columns);
    for (int64_t row = 0; row < rows; row += atOnce) {
      const int64_t height = std::min(atOnce, rows - row);
      if (stride == columns) {
        source_.fetch(position + row * stride, height * columns, buffer);
      } else {
        for (int64_t i = 0; i < height; ++i) {
          source_.fetch(position + (row + i) * stride, columns, buffer + i * columns);
        }
      }
      loops_.downColumns(buffer, {1, height, columns, columns}, results, continues || row > 0);
    }
  }

  ReduceLoops loops_;
  const Source& source_;
  int64_t outer_, extent_, inner_;
  int64_t fold_ = 1;
};

/// Multiplies the columns that begin at `position` in order, and replaces those `results` that are not
/// finite.
void repairStrip(const Source& source, int64_t position, const ir::AxisSplit& axis,
                 std::span<float> results) {
  static_assert(kStripColumns <= kWordsInCache);
  alignas(64) Word buffer[kWordsInCache + kMaxLanes];
  const int64_t columns = std::ssize(results);
  double totals[kStripColumns];
  std::fill_n(totals, columns, 1.0);
  const int64_t atOnce = columns == axis.inner ? itemsInCache(columns) : 1;
  for (int64_t row = 0; row < axis.extent; row += atOnce) {
    const int64_t count = std::min(atOnce, axis.extent - row) * columns;
    const Word* values = source.fetch(position + row * axis.inner, count, buffer);
    for (const Word* end = values + count; values < end; values += columns) {
      for (int64_t column = 0; column < columns; ++column)
        totals[column] *= std::bit_cast<float>(values[column]);
    }
  }
  for (int64_t column = 0; column < columns; ++column) {
    if (!std::isfinite(results[column])) results[column] = static_cast<float>(totals[column]);
  }
}

/// Out of order, one part of a product can overflow while another is zero. Such products are taken again in
/// order.
void repairProducts(const ir::AxisSplit& axis, const Source& source, float* results) {
  const auto isFinite = [](float value) { return std::isfinite(value); };
  for (int64_t matrix = 0; matrix < axis.outer; ++matrix) {
    for (int64_t first = 0; first < axis.inner; first += kStripColumns) {
      const std::span strip(results + matrix * axis.inner + first,
                            std::min(kStripColumns, axis.inner - first));
      if (std::all_of(strip.begin(), strip.end(), isFinite)) continue;
      repairStrip(source, matrix * axis.extent * axis.inner + first, axis, strip);
    }
  }
}

void reduceSource(const ir::Reduce& reduce, const Source& source, const Operands& operands) {
  const ir::AxisSplit& axis = reduce.axis;
  Word* results = operands.outputs[0];
  Reduction(reduceLoops(reduce.kind, reduce.type), axis, source).run(results);
  if (reduce.kind == ir::Reduce::Kind::Mean) {
    const auto divisor = std::bit_cast<Word>(static_cast<float>(axis.extent));
    parallelRanges(axis.outer * axis.inner, kWordsPerTask, [&](int64_t begin, int64_t end) {
      applyScalar(ir::Opcode::Div, ir::Type::Float, divisor, std::span(results + begin, results + end));
    });
  } else if (reduce.kind == ir::Reduce::Kind::Product && reduce.type == ir::Type::Float) {
    repairProducts(axis, source, operands.output());
  }
}

}  // namespace

Kernel prepare(const ir::Reduce& reduce, const std::optional<ir::Map>& prologue) {
  if (!prologue) {
    return
        [&reduce](const Operands& operands) { reduceSource(reduce, Source(operands.inputs[0]), operands); };
  }
  return [&reduce, &map = *prologue](const Operands& operands) {
    if (!StagedMap::isWorthwhile(map)) {
      return reduceSource(reduce, Source(MapEvaluator(map), operands.inputs), operands);
    }
    const StagedMap staged(map, operands.inputs);
    reduceSource(reduce, Source(MapEvaluator(staged.map()), staged.inputs()), operands);
  };
}

}  // namespace pentad::cpu
