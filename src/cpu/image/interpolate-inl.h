#if defined(PENTAD_CPU_IMAGE_INTERPOLATE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_IMAGE_INTERPOLATE_INL_H
#undef PENTAD_CPU_IMAGE_INTERPOLATE_INL_H
#else
#define PENTAD_CPU_IMAGE_INTERPOLATE_INL_H
#endif

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {

/// Exact where both ends are equal. An infinite end gives infinity, though the difference of the ends may
/// not.
HWY_INLINE Floats interpolate(Floats from, Floats to, Floats fraction) {
  const Floats result = hn::MulAdd(to - from, fraction, from);
  return hn::IfThenElse(hn::IsNaN(result), from + to, result);
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
