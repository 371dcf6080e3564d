#include <bit>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/indexing/search_sorted.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// Binary searches without branches, one to a lane, and several vectors at once to hide the loads' latency.
template <typename T>
void searchRow(const T* sorted, int32_t extent, bool upper, const T* values, int64_t count,
               int32_t* results) {
  constexpr int64_t kVectors = 8;
  for (int64_t first = 0; first < count; first += kVectors * kLanes) {
    const int64_t vectors = std::min(kVectors, divideRoundingUp(count - first, kLanes));
    Ints bounds[kVectors];
    for (Ints& bound : bounds) bound = splat(0);
    // Each bound is at most `range` below its answer.
    for (int32_t range = extent; range > 0; range /= 2) {
      for (int64_t i = 0; i < vectors; ++i) {
        const Vector<T> wanted = load(values + first + i * kLanes);
        const Vector<T> probe = hn::GatherIndex(Tag<T>(), sorted + range / 2, bounds[i]);
        const auto isBefore = upper ? hn::Or(probe < wanted, probe == wanted) : probe < wanted;
        bounds[i] = bounds[i] + hn::IfThenElseZero(hn::RebindMask(kInts, isBefore), splat(range - range / 2));
      }
    }
    for (int64_t i = 0, at = first; i < vectors; ++i, at += kLanes) {
      storeFirst(bounds[i], results + at, count - at);
    }
  }
}

void searchPart(const ir::SearchSorted& search, const Operands& operands, const Rectangle& part) {
  const int64_t row = part.row * search.extent;
  const int64_t first = part.row * search.count + part.column;
  int32_t* results = operands.output<int32_t>() + first;
  if (search.type == ir::Type::Float) {
    searchRow(operands.input(0) + row, search.extent, search.upper, operands.input(1) + first, part.columns,
              results);
  } else {
    searchRow(operands.input<int32_t>(0) + row, search.extent, search.upper,
              operands.input<int32_t>(1) + first, part.columns, results);
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(searchPart);

Kernel prepare(const ir::SearchSorted& search) {
  return [&search](const Operands& operands) {
    const int64_t probes = std::bit_width(static_cast<uint64_t>(search.extent));
    parallelRanges(search.rows * search.count, grainFor(4 * probes), [&](int64_t begin, int64_t end) {
      forEachRectangle(begin, end, search.count, 1, [&](const Rectangle& part) {
        HWY_DYNAMIC_DISPATCH(searchPart)(search, operands, part);
      });
    });
  };
}

}  // namespace pentad::cpu
#endif
