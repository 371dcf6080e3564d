// Vector helpers that every kernel shares. Compiled once for each target, so include it after
// hwy/foreach_target.h. Vectors have 1, 4, 8 or 16 lanes.
#if defined(PENTAD_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_SIMD_INL_H
#undef PENTAD_CPU_SIMD_INL_H
#else
#define PENTAD_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;

using Floats = Vector<float>;
using Ints = Vector<int32_t>;
using Words = Vector<uint32_t>;

inline constexpr Tag<float> kFloats;
inline constexpr Tag<int32_t> kInts;
inline constexpr Tag<uint32_t> kWords;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

template <typename T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <typename T>
HWY_INLINE Vector<T> load(const T* source) {
  return hn::LoadU(Tag<T>(), source);
}

template <typename T>
HWY_INLINE void store(Vector<T> values, T* target) {
  hn::StoreU(values, Tag<T>(), target);
}

/// Stores fewer lanes than `tag` has, in pieces of a half, a quarter and so on.
template <typename D>
HWY_INLINE void storePieces([[maybe_unused]] D tag, [[maybe_unused]] hn::Vec<D> values,
                            [[maybe_unused]] hn::TFromD<D>* target, [[maybe_unused]] int64_t count) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(D()) / 2; kHalf > 0) {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, values);
    if (count & kHalf) {
      hn::StoreU(rest, half, target);
      target += kHalf;
      rest = hn::UpperHalf(half, values);
    }
    storePieces(half, rest, target, count);
  }
#endif
}

/// Stores the first `count` lanes, or all if it is kLanes or more, and touches no other memory.
template <typename T>
HWY_INLINE void storeFirst(Vector<T> values, T* target, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(values, target);
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(values, hn::FirstN(Tag<T>(), count), Tag<T>(), target);
#else
  // AVX2's masked store is microcoded on AMD, and NEON has none.
  storePieces(Tag<T>(), values, target, count);
#endif
}

/// value < low ? low : value. So a NaN in `value` passes through, and one in `low` is ignored.
template <typename V>
HWY_INLINE V atLeast(V value, V low) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Max(low, value);  // x86 gives the second operand unless the first is larger.
#else
  return hn::IfThenElse(hn::Lt(value, low), low, value);
#endif
}

/// value > high ? high : value. So a NaN in `value` passes through, and one in `high` is ignored.
template <typename V>
HWY_INLINE V atMost(V value, V high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Min(high, value);
#else
  return hn::IfThenElse(hn::Gt(value, high), high, value);
#endif
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
