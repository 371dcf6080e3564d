#include <algorithm>
#include <bit>

#include "base/parallel.h"
#include "base/text.h"
#include "cpu/elementwise/block_functions.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "device/memory.h"

namespace pentad::cpu {
namespace {

constexpr int32_t kSkipped = -1;

/// Whether every index is in [0, extent).
bool areInRange(const Word* indices, int64_t count, Word extent) {
  // A fixed length lets the compiler vectorise the loop.
  constexpr int64_t kBlock = 64;
  Word faults = 0;
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t lane = 0; lane < kBlock; ++lane) faults |= indices[i + lane] >= extent;
  }
  for (; i < count; ++i) faults |= indices[i] >= extent;
  return faults == 0;
}

/// For each [batch, count], which row of a table [extents..., inner] its indices name, or kSkipped.
class PickedRows {
 public:
  PickedRows(const ir::Indexing& indexing, const Word* indices)
      : rows_(reinterpret_cast<const int32_t*>(indices)) {
    const int64_t count = indexing.batch * indexing.count;
    if (indexing.extents.size() == 1 && areInRange(indices, count, indexing.extents[0])) return;
    storage_ = device::Block(count);
    // In order and on one thread, so that the error names the first bad index.
    const int32_t* next = rows_;
    for (int32_t& row : std::span(storage_.data<int32_t>(), count)) {
      row = rowOf(indexing, next);
      next += indexing.extents.size();
    }
    rows_ = storage_.data<int32_t>();
  }

  const int32_t* data() const { return rows_; }

 private:
  static int32_t rowOf(const ir::Indexing& indexing, const int32_t* indices) {
    int64_t row = 0;
    for (const int64_t extent : indexing.extents) {
      const int32_t index = *indices++;
      if (index < 0 || index >= extent) {
        if (indexing.skipsBadIndices) return kSkipped;
        fail(indexing.op, "the index value {} is not in [0, {}]", index, extent - 1);
      }
      row = row * extent + index;
    }
    return static_cast<int32_t>(row);
  }

  const int32_t* rows_;
  device::Block storage_;
};

/// Adds or writes, in order, those picks of one table whose rows are in [begin, end).
void scatterRows(const ir::Scatter& scatter, const int32_t* rows, const Word* picks, int64_t begin,
                 int64_t end, Word* table) {
  const int64_t count = scatter.indexing.count;
  const int64_t inner = scatter.indexing.inner;
  const auto forEachPick = [&](const auto& apply) {
    for (int64_t i = 0; i < count; ++i) {
      if (rows[i] >= begin && rows[i] < end) apply(picks + i * inner, table + rows[i] * inner);
    }
  };
  const auto forEachWord = [&](const auto& combine) {
    forEachPick([&](const Word* pick, Word* target) {
      for (int64_t i = 0; i < inner; ++i) target[i] = combine(target[i], pick[i]);
    });
  };
  const bool isWide = inner >= kMaxLanes / 2;
  if (isWide && scatter.adds) {
    const BlockFunction add =
        blockFunctions()[static_cast<int>(ir::Opcode::Add)][static_cast<int>(scatter.type)];
    forEachPick(
        [&](const Word* pick, Word* target) { add({target, 1}, {pick, 1}, {pick, 0}, target, inner); });
  } else if (isWide) {
    forEachPick([&](const Word* pick, Word* target) { copyWords(pick, inner, target); });
  } else if (!scatter.adds) {
    forEachWord([](Word, Word pick) { return pick; });
  } else if (scatter.type == ir::Type::Int) {
    forEachWord([](Word old, Word pick) { return old + pick; });
  } else {
    forEachWord([](Word old, Word pick) {
      return std::bit_cast<Word>(std::bit_cast<float>(old) + std::bit_cast<float>(pick));
    });
  }
}

}  // namespace

Kernel prepare(const ir::Gather& gather) {
  return [&indexing = gather.indexing](const Operands& operands) {
    const PickedRows rows(indexing, operands.inputs[1]);
    const int64_t count = indexing.count;
    const int64_t inner = indexing.inner;
    const int64_t tableWords = product(indexing.extents) * inner;
    parallelRanges(
        indexing.batch * indexing.outer * count, grainFor(inner + 4), [&](int64_t begin, int64_t end) {
          forEachRectangle(begin, end, count, indexing.batch * indexing.outer, [&](const Rectangle& part) {
            for (int64_t table = part.row; table < part.row + part.rows; ++table) {
              const int64_t batch = indexing.batch == 1 ? 0 : table / indexing.outer;
              copyPickedRows(operands.inputs[0] + table * tableWords, inner,
                             std::span(rows.data() + batch * count + part.column, part.columns),
                             operands.outputs[0] + (table * count + part.column) * inner);
            }
          });
        });
  };
}

// Each task owns some rows of the result, so that their picks arrive in order whatever the thread count.
Kernel prepare(const ir::Scatter& scatter) {
  return [&scatter](const Operands& operands) {
    const ir::Indexing& indexing = scatter.indexing;
    const PickedRows rows(indexing, operands.inputs[1]);
    const int64_t tables = indexing.batch * indexing.outer;
    const int64_t tableRows = product(indexing.extents);
    const int64_t inner = indexing.inner;
    // Every task reads all of its tables' indices, which only wide picks or long tables repay.
    const bool splitsTables = inner >= kMaxLanes || tableRows >= 16 * indexing.count;
    const int64_t worthwhile = tables * (tableRows + indexing.count) * inner / kWordsPerTask;
    const int64_t tasks = std::clamp<int64_t>(worthwhile, 1, poolSize());
    const int64_t unit = splitsTables ? 1 : tableRows;
    const auto firstRowOf = [&](int64_t task) { return tables * tableRows / unit * task / tasks * unit; };
    parallelFor(tasks, [&](int64_t task) {
      forEachRectangle(firstRowOf(task), firstRowOf(task + 1), tableRows, 1, [&](const Rectangle& part) {
        const int64_t table = part.row * tableRows * inner;
        const int64_t start = table + part.column * inner;
        copyWords(operands.inputs[0] + start, part.columns * inner, operands.outputs[0] + start);
        scatterRows(scatter, rows.data() + part.row / indexing.outer * indexing.count,
                    operands.inputs[2] + part.row * indexing.count * inner, part.column,
                    part.column + part.columns, operands.outputs[0] + table);
      });
    });
  };
}

}  // namespace pentad::cpu
