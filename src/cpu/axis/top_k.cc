#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/top_k.cc"
#include <hwy/foreach_target.h>

#include "cpu/axis/ordering-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// Orders a short row with no branch to mispredict, by counting the values that precede each.
/// Returns false, having done nothing, if the row is too long for that to be fast.
bool orderShortRow(const ir::TopK& topK, const Word* values, std::vector<int64_t>& positions) {
  constexpr int64_t kMaxShortExtent = 6 * kLanes;
  if (topK.extent > kMaxShortExtent) return false;
  const Ordering ordering{topK.type, true, INT32_MIN};
  const int32_t extent = topK.extent;
  int32_t keys[kMaxShortExtent], ranks[kMaxShortExtent];
  for (int32_t i = 0; i < extent; i += kLanes) store(ordering.loadKeys(values + i), keys + i);
  for (int32_t i = 0; i < extent; i += kLanes) {
    const Ints own = load(keys + i);
    Ints count = splat(0);
    for (int32_t other = 0; other < extent; ++other) {
      const Ints key = splat(keys[other]);
      const auto precedes = hn::Or(key < own, hn::And(key == own, splat(other) < hn::Iota(kInts, i)));
      count = count - hn::VecFromMask(kInts, precedes);
    }
    store(count, ranks + i);
  }
  positions.resize(extent);
  for (int32_t i = 0; i < extent; ++i) positions[ranks[i]] = i;
  return true;
}

/// Collects candidates for the best k of a row, and thins them out whenever there are more than `capacity`.
/// A candidate is a value's key, in reverse order, above its position. So the smallest are the best.
void collect(const ir::TopK& topK, const Word* values, int64_t capacity, std::vector<int64_t>& candidates) {
  const Ordering ordering{topK.type, true, INT32_MIN};
  // Once there are k candidates, only a better key than the worst of them matters.
  int64_t bound = INT64_MAX;
  candidates.clear();
  for (int64_t i = 0; i < topK.extent; i += kLanes) {
    const Ints keys = ordering.loadKeys(values + i);
    if (bound != INT64_MAX && hn::AllFalse(kInts, keys < splat<int32_t>(bound))) continue;
    int32_t lanes[kLanes];
    store(keys, lanes);
    for (int64_t lane = 0; lane < std::min(kLanes, topK.extent - i); ++lane) {
      if (lanes[lane] < bound) candidates.push_back(int64_t{lanes[lane]} << 32 | (i + lane));
    }
    if (std::ssize(candidates) > capacity) {
      std::nth_element(candidates.begin(), candidates.begin() + (topK.k - 1), candidates.end());
      candidates.resize(topK.k);
      bound = candidates.back() >> 32;
    }
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {
namespace {

HWY_EXPORT(orderShortRow);
HWY_EXPORT(collect);

/// Sorts by the keys alone, a byte at a time, and keeps the order of ties.
void radixSort(std::vector<int64_t>& candidates) {
  std::vector<int64_t> sorted(candidates.size());
  for (int shift = 32; shift < 64; shift += 8) {
    const auto digitOf = [shift](int64_t candidate) { return ((candidate ^ INT64_MIN) >> shift) & 0xff; };
    std::array<uint32_t, 256> starts{};
    for (const int64_t candidate : candidates) ++starts[digitOf(candidate)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0u);
    for (const int64_t candidate : candidates) sorted[starts[digitOf(candidate)]++] = candidate;
    candidates.swap(sorted);
  }
}

/// Leaves the positions of at least the best k, in order, in the low words of `candidates`.
void orderRow(const ir::TopK& topK, const Word* values, std::vector<int64_t>& candidates) {
  if (HWY_DYNAMIC_DISPATCH(orderShortRow)(topK, values, candidates)) return;
  const bool sortsAll = topK.extent >= 128 && topK.k * 16 >= topK.extent;
  HWY_DYNAMIC_DISPATCH(collect)(topK, values, sortsAll ? topK.extent : 2 * topK.k, candidates);
  sortsAll ? radixSort(candidates) : std::sort(candidates.begin(), candidates.end());
}

}  // namespace

Kernel prepare(const ir::TopK& topK) {
  return [&topK](const Operands& operands) {
    const int64_t k = topK.k;

    parallelRanges(topK.rows, grainFor(topK.extent + 128 * k), [&](int64_t begin, int64_t end) {
      std::vector<int64_t> candidates;
      for (int64_t row = begin; row < end; ++row) {
        const Word* values = operands.inputs[0] + row * topK.extent;
        orderRow(topK, values, candidates);
        for (int64_t rank = 0; rank < k; ++rank) {
          const auto position = static_cast<Word>(candidates[rank]);
          operands.outputs[0][row * k + rank] = values[position];
          operands.outputs[1][row * k + rank] = position;
        }
      }
    });
  };
}

}  // namespace pentad::cpu
#endif
