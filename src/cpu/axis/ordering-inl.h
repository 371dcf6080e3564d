// Floats and ints as integer keys with the same order, so that one loop ranks both.
#if defined(PENTAD_CPU_AXIS_ORDERING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_AXIS_ORDERING_INL_H
#undef PENTAD_CPU_AXIS_ORDERING_INL_H
#else
#define PENTAD_CPU_AXIS_ORDERING_INL_H
#endif

#include "base/shape.h"
#include "cpu/simd-inl.h"
#include "ir/opcode.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {

struct Ordering {
  ir::Type type;
  bool isReversed;
  int32_t keyOfNan;

  HWY_INLINE Ints loadKeys(const Word* words) const {
    const Ints flip = splat<int32_t>(isReversed ? -1 : 0);
    if (type == ir::Type::Int) return hn::Xor(hn::BitCast(kInts, load(words)), flip);
    // Adding zero gives both zeros one key.
    const Floats values = hn::BitCast(kFloats, load(words)) + splat(0.0f);
    const Ints bits = hn::BitCast(kInts, values);
    const Ints keys = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), splat(INT32_MAX)));
    return hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(values)), splat(keyOfNan), hn::Xor(keys, flip));
  }
};

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
