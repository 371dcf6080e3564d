#include "cpu/elementwise/chain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/chain.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/basic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

using Group = Floats[kChainVectors];

template <auto function>
HWY_INLINE void apply(Group& values) {
#pragma GCC unroll 8
  for (Floats& value : values) value = function(value);
}

template <auto function>
HWY_INLINE void apply(Group& values, const Stream& operand, int64_t position) {
  const auto* words = reinterpret_cast<const float*>(operand.words);
  if (operand.step == 0) {
    const Floats scalar = load(words);
#pragma GCC unroll 8
    for (Floats& value : values) value = function(value, scalar);
  } else {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kChainVectors; ++i) {
      values[i] = function(values[i], load(words + position + i * kLanes));
    }
  }
}

HWY_INLINE Floats second(Floats, Floats b) {
  return b;
}

HWY_INLINE Floats square(Floats a) {
  return a * a;
}

template <auto function>
HWY_INLINE Floats swapped(Floats a, Floats b) {
  return function(b, a);
}

HWY_INLINE void applyLink(Group& values, const MapLink& link, int64_t position) {
  using F = basic::Typed<float>;
  // clang-format off
  switch (link.op) {
    case LinkOp::Abs:            return apply<F::abs>(values);
    case LinkOp::Neg:            return apply<F::neg>(values);
    case LinkOp::Relu:           return apply<F::relu>(values);
    case LinkOp::Relu6:          return apply<F::relu6>(values);
    case LinkOp::Sqrt:           return apply<basic::sqrt>(values);
    case LinkOp::Square:         return apply<square>(values);
    case LinkOp::Load:           return apply<second>(values, link.operand, position);
    case LinkOp::Add:            return apply<Sum<float>::combine>(values, link.operand, position);
    case LinkOp::Sub:            return apply<F::sub>(values, link.operand, position);
    case LinkOp::SubFromOperand: return apply<swapped<F::sub>>(values, link.operand, position);
    case LinkOp::Mul:            return apply<Product<float>::combine>(values, link.operand, position);
    case LinkOp::Div:            return apply<basic::divide>(values, link.operand, position);
    case LinkOp::DivIntoOperand: return apply<swapped<basic::divide>>(values, link.operand, position);
    case LinkOp::Maximum:        return apply<Maximum<float>::combine>(values, link.operand, position);
    case LinkOp::Minimum:        return apply<Minimum<float>::combine>(values, link.operand, position);
    case LinkOp::Prelu:          return apply<basic::prelu>(values, link.operand, position);
    case LinkOp::Step:           return apply<basic::step>(values, link.operand, position);
  }
  // clang-format on
  __builtin_unreachable();
}

int64_t runLinks(std::span<const MapLink> links, int64_t count) {
  Group values;
#pragma GCC unroll 8
  for (Floats& value : values) value = splat(0.0f);
  int64_t position = 0;
  for (; position + kChainVectors * kLanes <= count; position += kChainVectors * kLanes) {
    for (const MapLink& link : links) {
      applyLink(values, link, position);
      if (link.results == nullptr) continue;
      float* results = reinterpret_cast<float*>(link.results) + position;
#pragma GCC unroll 8
      for (int64_t i = 0; i < kChainVectors; ++i) store(values[i], results + i * kLanes);
    }
  }
  return position;
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(runLinks);

int64_t runMapChain(std::span<const MapLink> links, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(runLinks)(links, count);
}

}  // namespace pentad::cpu
#endif
