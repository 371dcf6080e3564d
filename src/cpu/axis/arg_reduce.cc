#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"
#include "device/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/arg_reduce.cc"
#include <hwy/foreach_target.h>

#include "cpu/axis/ordering-inl.h"
#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripColumns = 512;
constexpr int64_t kMaxTransposedExtent = 12;

/// The first largest key that each lane has seen, and where it was.
struct Leaders {
  Ints keys, positions;

  HWY_INLINE void consider(Ints newKeys, Ints newPositions) {
    positions = hn::IfThenElse(newKeys > keys, newPositions, positions);
    keys = hn::Max(keys, newKeys);
  }
};

int32_t bestInRow(Ordering ordering, const Word* values, int64_t extent) {
  Leaders leaders{splat(INT32_MIN), splat(0)};
  Ints positions = hn::Iota(kInts, 0);
  int64_t i = 0;
  for (; i + kLanes <= extent; i += kLanes, positions = positions + splat<int32_t>(kLanes)) {
    leaders.consider(ordering.loadKeys(values + i), positions);
  }
  leaders.consider(
      hn::IfThenElse(hn::FirstN(kInts, extent - i), ordering.loadKeys(values + i), splat(INT32_MIN)),
      positions);
  const auto isBest = leaders.keys == combineLanes<Maximum<int32_t>>(leaders.keys);
  return hn::GetLane(
      combineLanes<Minimum<int32_t>>(hn::IfThenElse(isBest, leaders.positions, splat(INT32_MAX))));
}

/// For at most kStripColumns columns. Takes a few rows at a time, which the prefetcher can follow.
void bestInColumns(Ordering ordering, const Word* values, int64_t rows, int64_t columns, int64_t stride,
                   int32_t* results) {
  const int64_t rowsAtOnce = columns <= kLanes ? rows : 8;
  Leaders strip[kStripColumns / kLanes];
  for (int64_t first = 0; first < rows; first += rowsAtOnce) {
    const int64_t end = std::min(first + rowsAtOnce, rows);
    for (int64_t column = 0; column < columns; column += kLanes) {
      Leaders leaders = first == 0 ? Leaders{splat(INT32_MIN), splat(0)} : strip[column / kLanes];
      Ints positions = splat<int32_t>(first);
      for (int64_t row = first; row < end; ++row, positions = positions + splat(1)) {
        leaders.consider(ordering.loadKeys(values + row * stride + column), positions);
      }
      strip[column / kLanes] = leaders;
      if (end == rows) storeFirst(leaders.positions, results + column, columns - column);
    }
  }
}

void bestInShortRows(Ordering ordering, const Word* values, int64_t rows, int64_t extent, int32_t* results) {
  alignas(64) Word transposed[kMaxTransposedExtent * kStripColumns + kMaxLanes];
  for (int64_t row = 0; row < rows; row += kStripColumns) {
    const int64_t count = std::min(kStripColumns, rows - row);
    transposeWords(values + row * extent, count, extent, transposed);
    bestInColumns(ordering, transposed, extent, count, count, results + row);
  }
}

/// Finds the best of each slab of `slabRows` rows -> [outer, slabs, inner], counting from the slab's start.
void bestInSlabs(Ordering ordering, const ir::AxisSplit& axis, int64_t slabRows, const Word* values,
                 int32_t* results) {
  const int64_t slabs = divideRoundingUp(axis.extent, slabRows);
  const int64_t strips = divideRoundingUp(axis.inner, kStripColumns);
  const int64_t grain = grainFor(slabRows * std::min(axis.inner, kStripColumns));
  parallelRanges(axis.outer * slabs * strips, grain, [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto [outer, extent, inner] = axis;
    if (inner == 1 && extent <= kMaxTransposedExtent) {
      return bestInShortRows(ordering, values + begin * extent, end - begin, extent, results + begin);
    }
    if (inner == 1 && slabs == 1) {
      for (int64_t row = begin; row < end; ++row) {
        results[row] = bestInRow(ordering, values + row * extent, extent);
      }
      return;
    }
    for (int64_t task = begin; task < end; ++task) {
      const int64_t slab = task / strips;
      const int64_t column = task % strips * kStripColumns;
      const int64_t row = slab % slabs * slabRows;
      const int64_t rows = std::min(slabRows, extent - row);
      const Word* first = values + (slab / slabs * extent + row) * inner + column;
      if (inner == 1) {
        results[slab] = bestInRow(ordering, first, rows);
      } else {
        bestInColumns(ordering, first, rows, std::min(kStripColumns, inner - column), inner,
                      results + slab * inner + column);
      }
    }
  });
}

void argReduce(const ir::ArgReduce& reduce, const Word* values, int32_t* results) {
  const Ordering ordering{reduce.type, !reduce.largest, INT32_MIN};
  const auto [outer, extent, inner] = reduce.axis;
  const int64_t slabRows = std::max<int64_t>(2 * grainFor(inner), 256);
  const bool hasFewTasks = outer * divideRoundingUp(inner, kStripColumns) < 32;
  if (!hasFewTasks || extent <= slabRows) return bestInSlabs(ordering, reduce.axis, extent, values, results);

  const int64_t slabs = divideRoundingUp(extent, slabRows);
  const device::Block block(outer * slabs * inner);
  auto* winners = block.data<int32_t>();
  bestInSlabs(ordering, reduce.axis, slabRows, values, winners);
  for (int64_t i = 0; i < outer * inner; ++i) {
    const Word* column = values + i / inner * extent * inner + i % inner;
    const int32_t* slabWinners = winners + i / inner * slabs * inner + i % inner;
    Leaders leaders{splat(INT32_MIN), splat(0)};
    for (int64_t slab = 0; slab < slabs; ++slab) {
      const int32_t row = slab * slabRows + slabWinners[slab * inner];
      leaders.consider(ordering.loadKeys(column + row * inner), splat(row));
    }
    results[i] = hn::GetLane(leaders.positions);
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(argReduce);

Kernel prepare(const ir::ArgReduce& reduce) {
  return [&reduce](const Operands& operands) {
    HWY_DYNAMIC_DISPATCH(argReduce)(reduce, operands.inputs[0], operands.output<int32_t>());
  };
}

}  // namespace pentad::cpu
#endif
