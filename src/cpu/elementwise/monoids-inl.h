// The associative operations, which Maps, reductions, scans and pools share.
#if defined(PENTAD_CPU_ELEMENTWISE_MONOIDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_ELEMENTWISE_MONOIDS_INL_H
#undef PENTAD_CPU_ELEMENTWISE_MONOIDS_INL_H
#else
#define PENTAD_CPU_ELEMENTWISE_MONOIDS_INL_H
#endif

#include <limits>
#include <type_traits>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {

template <typename T>
inline constexpr T kHighest =
    std::is_same_v<T, float> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();

template <typename T>
inline constexpr T kLowest = std::is_same_v<T, float> ? -kHighest<T> : std::numeric_limits<T>::min();

template <typename T>
struct Sum {
  using Value = T;
  static constexpr T kIdentity = 0;
  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) { return a + b; }
};

template <typename T>
struct Product {
  using Value = T;
  static constexpr T kIdentity = 1;
  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) { return a * b; }
};

/// `result`, or NaN where `operand` is one.
template <typename V>
HWY_INLINE V withNansOf([[maybe_unused]] V operand, V result) {
  if constexpr (std::is_same_v<V, Floats>) {
    return hn::Or(result, hn::VecFromMask(kFloats, hn::IsNaN(operand)));
  } else {
    return result;
  }
}

template <typename T>
struct Maximum {
  using Value = T;
  static constexpr T kIdentity = kLowest<T>;
  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) { return withNansOf(b, atLeast(a, b)); }
};

template <typename T>
struct Minimum {
  using Value = T;
  static constexpr T kIdentity = kHighest<T>;
  static HWY_INLINE Vector<T> combine(Vector<T> a, Vector<T> b) { return withNansOf(b, atMost(a, b)); }
};

/// Combines all the lanes, and leaves the result in each.
template <typename Monoid, typename V>
HWY_INLINE V combineLanes(V values) {
#if HWY_TARGET != HWY_SCALAR
  const hn::DFromV<V> tag;
  if constexpr (kLanes > 8) values = Monoid::combine(values, hn::Reverse(tag, values));
#if HWY_MAX_BYTES > 16
  values = Monoid::combine(values, hn::SwapAdjacentBlocks(values));
#endif
  values = Monoid::combine(values, hn::Shuffle1032(values));
  values = Monoid::combine(values, hn::Shuffle2301(values));
#endif
  return values;
}

/// Loads `count` values, and `filler` in the other lanes.
template <typename T>
HWY_INLINE Vector<T> loadFirst(const T* source, int64_t count, T filler) {
  return hn::IfThenElse(hn::FirstN(Tag<T>(), count), load(source), splat(filler));
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
