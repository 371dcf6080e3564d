#include <bit>

#include "base/parallel.h"
#include "cpu/elementwise/block_functions.h"
#include "cpu/kernel.h"
#include "device/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/scan.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripColumns = 1024;

/// Out of order, one part of a float product could overflow while another is zero.
template <typename Monoid>
constexpr bool kKeepsOrder = std::is_same_v<Monoid, Product<float>>;

/// Moves each lane up by `distance`, and the identity into those left empty.
template <typename Monoid, typename V>
HWY_INLINE V shiftUp(V values, int32_t distance) {
  const hn::DFromV<V> tag;
  const auto sources = hn::IndicesFromVec(tag, hn::Max(hn::Iota(kInts, -distance), splat(0)));
  return hn::IfThenElse(hn::FirstN(tag, distance), splat(Monoid::kIdentity),
                        hn::TableLookupLanes(values, sources));
}

/// Returns the row's total.
template <typename Monoid, typename T>
T scanRow(const T* values, int64_t count, bool exclusive, bool reversed, T* results) {
  const Tag<T> tag;
  Vector<T> carry = splat(Monoid::kIdentity);
  int64_t done = 0;
  if constexpr (kLanes > 1 && !kKeepsOrder<Monoid>) {
    const auto lastLane = hn::IndicesFromVec(tag, splat<int32_t>(kLanes - 1));
    for (; done + kLanes <= count; done += kLanes) {
      const int64_t at = reversed ? count - done - kLanes : done;
      Vector<T> running = reversed ? hn::Reverse(tag, load(values + at)) : load(values + at);
#pragma GCC unroll 4
      for (int32_t distance = 1; distance < kLanes; distance *= 2) {
        running = Monoid::combine(running, shiftUp<Monoid>(running, distance));
      }
      const Vector<T> result = Monoid::combine(carry, exclusive ? shiftUp<Monoid>(running, 1) : running);
      carry = Monoid::combine(carry, hn::TableLookupLanes(running, lastLane));
      store(reversed ? hn::Reverse(tag, result) : result, results + at);
    }
  }
  for (; done < count; ++done) {
    const int64_t at = reversed ? count - done - 1 : done;
    const Vector<T> next = Monoid::combine(carry, splat(values[at]));
    results[at] = hn::GetLane(exclusive ? carry : next);
    carry = next;
  }
  return hn::GetLane(carry);
}

/// Long rows are scanned in blocks, which threads can share and which lose less to rounding.
template <typename Monoid, typename T>
void scanLongRows(const ir::Scan& scan, const T* values, T* results) {
  const int64_t extent = scan.axis.extent;
  const int64_t blocks = divideRoundingUp(extent, kWordsPerTask);
  const int64_t tasks = scan.axis.outer * blocks;
  const device::Block memory(2 * tasks);
  T* totals = memory.data<T>();
  T* bases = totals + tasks;
  const auto startOf = [&](int64_t task) { return task / blocks * extent + task % blocks * kWordsPerTask; };
  parallelFor(tasks, [&](int64_t task) {
    const int64_t start = startOf(task);
    totals[task] = scanRow<Monoid>(values + start, startOf(task + 1) - start, scan.exclusive, scan.reversed,
                                   results + start);
  });
  for (int64_t task = 0; task < tasks; task += blocks) {
    scanRow<Monoid>(totals + task, blocks, true, scan.reversed, bases + task);
  }
  parallelFor(tasks, [&](int64_t task) {
    auto* words = reinterpret_cast<Word*>(results);
    applyScalar(scan.multiplies ? ir::Opcode::Mul : ir::Opcode::Add, scan.type,
                std::bit_cast<Word>(bases[task]),
                std::span(words + startOf(task), words + startOf(task + 1)));
  });
}

template <typename Monoid, typename T>
HWY_INLINE Vector<T> scanStep(Vector<T> carry, const T* values, bool exclusive, T* results, int64_t count) {
  const Vector<T> next = Monoid::combine(carry, load(values));
  storeFirst(exclusive ? carry : next, results, count);
  return next;
}

template <typename Monoid, typename T>
void scanColumns(const ir::Scan& scan, const T* values, int64_t columns, T* results) {
  const auto [outer, extent, inner] = scan.axis;
  if (columns <= kLanes) {
    Vector<T> carry = splat(Monoid::kIdentity);
    for (int64_t done = 0; done < extent; ++done) {
      const int64_t start = (scan.reversed ? extent - done - 1 : done) * inner;
      carry = scanStep<Monoid>(carry, values + start, scan.exclusive, results + start, columns);
    }
    return;
  }
  Vector<T> carries[kStripColumns / kLanes];
  for (int64_t column = 0; column < columns; column += kLanes) {
    carries[column / kLanes] = splat(Monoid::kIdentity);
  }
  for (int64_t done = 0; done < extent; ++done) {
    const int64_t start = (scan.reversed ? extent - done - 1 : done) * inner;
    for (int64_t column = 0; column < columns; column += kLanes) {
      Vector<T>& carry = carries[column / kLanes];
      carry = scanStep<Monoid>(carry, values + start + column, scan.exclusive, results + start + column,
                               columns - column);
    }
  }
}

template <typename Monoid>
void scanWith(const ir::Scan& scan, const Operands& operands) {
  using T = typename Monoid::Value;
  const T* values = operands.input<T>(0);
  T* results = operands.output<T>();
  const ir::AxisSplit& axis = scan.axis;
  if (axis.inner == 1 && axis.extent > 2 * kWordsPerTask && !kKeepsOrder<Monoid>) {
    return scanLongRows<Monoid>(scan, values, results);
  }
  const int64_t strips = divideRoundingUp(axis.inner, kStripColumns);
  const int64_t columns = std::min(axis.inner, kStripColumns);
  parallelRanges(axis.outer * strips, grainFor(axis.extent * columns), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      if (axis.inner == 1) {
        const int64_t start = task * axis.extent;
        scanRow<Monoid>(values + start, axis.extent, scan.exclusive, scan.reversed, results + start);
      } else {
        const int64_t column = task % strips * kStripColumns;
        const int64_t start = task / strips * axis.extent * axis.inner + column;
        scanColumns<Monoid>(scan, values + start, std::min(columns, axis.inner - column), results + start);
      }
    }
  });
}

void runScan(const ir::Scan& scan, const Operands& operands) {
  if (scan.type == ir::Type::Float) {
    return scan.multiplies ? scanWith<Product<float>>(scan, operands) : scanWith<Sum<float>>(scan, operands);
  }
  scan.multiplies ? scanWith<Product<int32_t>>(scan, operands) : scanWith<Sum<int32_t>>(scan, operands);
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(runScan);

Kernel prepare(const ir::Scan& scan) {
  return [&scan](const Operands& operands) { HWY_DYNAMIC_DISPATCH(runScan)(scan, operands); };
}

}  // namespace pentad::cpu
#endif
