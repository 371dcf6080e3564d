// The opcodes that are a few machine instructions long.
#if defined(PENTAD_CPU_ELEMENTWISE_BASIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_ELEMENTWISE_BASIC_INL_H
#undef PENTAD_CPU_ELEMENTWISE_BASIC_INL_H
#else
#define PENTAD_CPU_ELEMENTWISE_BASIC_INL_H
#endif

#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE::basic {

/// Those that take either type.
template <typename T>
struct Typed {
  using V = Vector<T>;
  using Mask = hn::Mask<Tag<T>>;

  static HWY_INLINE Ints toBool(Mask mask) {
    return hn::IfThenElseZero(hn::RebindMask(kInts, mask), splat(1));
  }
  static HWY_INLINE V abs(V a) { return hn::Abs(a); }
  static HWY_INLINE V neg(V a) { return hn::Neg(a); }
  static HWY_INLINE V sign(V a) {
    return hn::IfThenElse(a < splat<T>(0), splat<T>(-1), hn::IfThenElseZero(a > splat<T>(0), splat<T>(1)));
  }
  static HWY_INLINE V relu(V a) { return atLeast(a, splat<T>(0)); }
  static HWY_INLINE V relu6(V a) { return atMost(relu(a), splat<T>(6)); }
  static HWY_INLINE V sub(V a, V b) { return a - b; }
  static HWY_INLINE Ints equal(V a, V b) { return toBool(a == b); }
  // Highway's != is false for NaN on x86.
  static HWY_INLINE Ints notEqual(V a, V b) { return toBool(hn::Not(a == b)); }
  static HWY_INLINE Ints less(V a, V b) { return toBool(a < b); }
  static HWY_INLINE V clip(V a, V low, V high) { return hn::IfThenElse(a < low, low, atMost(a, high)); }
};

HWY_INLINE Floats sqrt(Floats a) {
  return hn::Sqrt(a);
}
HWY_INLINE Floats rsqrt(Floats a) {
  return splat(1.0f) / hn::Sqrt(a);
}
HWY_INLINE Ints toInt(Floats a) {
  return hn::ConvertTo(kInts, hn::IfThenZeroElse(hn::IsNaN(a), a));
}
HWY_INLINE Floats toFloat(Ints a) {
  return hn::ConvertTo(kFloats, a);
}
HWY_INLINE Ints floatLessEqual(Floats a, Floats b) {
  return Typed<float>::toBool(a <= b);
}
HWY_INLINE Ints intLessEqual(Ints a, Ints b) {
  return Typed<int32_t>::toBool(hn::Not(a > b));
}
HWY_INLINE Floats divide(Floats a, Floats b) {
  return a / b;
}
HWY_INLINE Floats prelu(Floats a, Floats b) {
  return hn::IfThenElse(a < splat(0.0f), a * b, a);
}
HWY_INLINE Floats step(Floats a, Floats b) {
  return withNansOf(a, hn::IfThenElse(a > splat(0.0f), splat(1.0f), b));
}
HWY_INLINE Ints bitwiseAnd(Ints a, Ints b) {
  return hn::And(a, b);
}
HWY_INLINE Ints bitwiseOr(Ints a, Ints b) {
  return hn::Or(a, b);
}
HWY_INLINE Ints bitwiseXor(Ints a, Ints b) {
  return hn::Xor(a, b);
}
HWY_INLINE Ints select(Ints condition, Ints a, Ints b) {
  return hn::IfThenElse(condition == splat(0), b, a);
}

}  // namespace pentad::cpu::HWY_NAMESPACE::basic
HWY_AFTER_NAMESPACE();

#endif
