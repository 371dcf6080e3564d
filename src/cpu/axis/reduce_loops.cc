#include "cpu/axis/reduce_loops.h"

#include "cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/reduce_loops.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// The hardware's prefetcher loses track of short rows that are read side by side.
constexpr int64_t kPrefetchWords = 512;

template <int64_t kWords, typename T>
HWY_INLINE void prefetchWords(const T* values) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < kWords; i += kLineWords) __builtin_prefetch(values + i);
}

/// Combines kCount vectors that are `stride` apart, pairwise.
template <typename Monoid, int64_t kCount, typename T>
HWY_INLINE Vector<T> combineTree(const T* values, [[maybe_unused]] int64_t stride) {
  if constexpr (kCount == 1) {
    return load(values);
  } else {
    return Monoid::combine(combineTree<Monoid, kCount / 2>(values, stride),
                           combineTree<Monoid, kCount / 2>(values + kCount / 2 * stride, stride));
  }
}

template <typename Monoid>
void downColumns(const Word* words, const RowBlocks& matrices, Word* resultWords, bool continues) {
  using T = typename Monoid::Value;
  constexpr int64_t kGroup = ReduceLoops::kRowGroup;
  const auto [count, rows, columns, stride] = matrices;
  auto* results = reinterpret_cast<T*>(resultWords);
  for (int64_t matrix = 0; matrix < count; ++matrix, results += columns) {
    for (int64_t row = 0; row < rows; row += kGroup) {
      const T* values = reinterpret_cast<const T*>(words) + (matrix * rows + row) * stride;
      const bool hasResults = continues || row > 0;
      for (int64_t column = 0; column < columns; column += kLanes) {
        Vector<T> total;
        if (row + kGroup <= rows) {
          total = combineTree<Monoid, kGroup>(values + column, stride);
          if (stride < kPrefetchWords) {
            prefetchWords<kGroup * kLanes>(values + kPrefetchWords + kGroup * (stride + column));
          }
        } else {
          total = load(values + column);
          for (int64_t i = 1; i < rows - row; ++i) {
            total = Monoid::combine(total, load(values + column + i * stride));
          }
        }
        if (hasResults) total = Monoid::combine(load(results + column), total);
        storeFirst(total, results + column, columns - column);
      }
    }
  }
}

template <typename Monoid>
void alongRows(const Word* words, int64_t rows, int64_t extent, Word* results) {
  using T = typename Monoid::Value;
  const auto* values = reinterpret_cast<const T*>(words);
  const int64_t whole = (extent - 1) / kLanes * kLanes;
  for (int64_t row = 0; row < rows; ++row, values += extent) {
    Vector<T> total = loadFirst(values + whole, extent - whole, Monoid::kIdentity);
    int64_t i = 0;
    for (; i + 4 * kLanes <= whole; i += 4 * kLanes) {
      total = Monoid::combine(total, combineTree<Monoid, 4>(values + i, kLanes));
    }
    for (; i < whole; i += kLanes) total = Monoid::combine(total, load(values + i));
    reinterpret_cast<T*>(results)[row] = hn::GetLane(combineLanes<Monoid>(total));
  }
}

template <template <typename> typename Monoid>
ReduceLoops loopsOf(ir::Type type) {
  if (type == ir::Type::Float) return {downColumns<Monoid<float>>, alongRows<Monoid<float>>};
  return {downColumns<Monoid<int32_t>>, alongRows<Monoid<int32_t>>};
}

ReduceLoops chooseLoops(ir::Reduce::Kind kind, ir::Type type) {
  switch (kind) {
    case ir::Reduce::Kind::Sum:
    case ir::Reduce::Kind::Mean:
      return loopsOf<Sum>(type);
    case ir::Reduce::Kind::Product:
      return loopsOf<Product>(type);
    case ir::Reduce::Kind::Max:
      return loopsOf<Maximum>(type);
    case ir::Reduce::Kind::Min:
      return loopsOf<Minimum>(type);
  }
  return {};
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(chooseLoops);

ReduceLoops reduceLoops(ir::Reduce::Kind kind, ir::Type type) {
  return HWY_DYNAMIC_DISPATCH(chooseLoops)(kind, type);
}

}  // namespace pentad::cpu
#endif
