// Powers, floored division and modulo, which need more than a float's precision on the way.
#if defined(PENTAD_CPU_ELEMENTWISE_ARITHMETIC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_ELEMENTWISE_ARITHMETIC_INL_H
#undef PENTAD_CPU_ELEMENTWISE_ARITHMETIC_INL_H
#else
#define PENTAD_CPU_ELEMENTWISE_ARITHMETIC_INL_H
#endif

#include "cpu/elementwise/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE::math {

using Doubles = Vector<double>;

/// Applies a function of doubles to vectors of floats or ints.
template <auto function, typename V, typename... Rest>
HWY_INLINE V inDoubles(V first, Rest... rest) {
  const Tag<double> doubles;
  const hn::Rebind<hn::TFromV<V>, Tag<double>> half;
#if HWY_TARGET == HWY_SCALAR
  return hn::DemoteTo(half, function(hn::PromoteTo(doubles, first), hn::PromoteTo(doubles, rest)...));
#else
  const Doubles lower = function(hn::PromoteTo(doubles, hn::LowerHalf(half, first)),
                                 hn::PromoteTo(doubles, hn::LowerHalf(half, rest))...);
  const Doubles upper = function(hn::PromoteTo(doubles, hn::UpperHalf(half, first)),
                                 hn::PromoteTo(doubles, hn::UpperHalf(half, rest))...);
  return hn::Combine(hn::DFromV<V>(), hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

/// (2^exponent * (1 + excess))^y, closely enough that a power which is a float comes out exactly.
HWY_INLINE Doubles powerOfParts(Doubles exponent, Doubles excess, Doubles y) {
  constexpr double kLn2 = std::numbers::ln2;
  const Doubles s = excess / (excess + splat(2.0));
  const Doubles logOfMantissa = s * polynomial(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11);
  Doubles log2 = y * hn::MulAdd(logOfMantissa, splat(1 / kLn2), exponent);
  log2 = hn::Min(hn::Max(log2, splat(-200.0)), splat(200.0));
  const Doubles rounder = splat(0x1.8p52 + 1023);
  const Doubles biased = log2 + rounder;
  const Doubles r = (log2 - (biased - rounder)) * splat(kLn2);
  const Doubles scale = hn::BitCast(Tag<double>(), hn::ShiftLeft<52>(hn::BitCast(Tag<uint64_t>(), biased)));
  return scale *
         polynomial(r, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320);
}

HWY_INLINE Floats generalPower(Floats x, Floats y) {
  const Floats zero = splat(0.0f);
  const auto [exponent, excess] = splitLog(hn::Abs(x));
  Floats result = inDoubles<powerOfParts>(exponent, excess, y);
  result = hn::IfThenZeroElse(x == zero, result);
  const Floats halfOfY = y * splat(0.5f);
  const FloatMask isWhole = floor(y) == y;
  const FloatMask isOdd = hn::And(isWhole, floor(halfOfY) < halfOfY);
  result = hn::IfThenElse(isOdd, timesSignOf(result, x), result);
  result = hn::IfThenElse(hn::AndNot(isWhole, x < zero), splat(kNan), result);
  const FloatMask isPole = hn::And(x == zero, y <= zero);
  // Without an FMA this is the portable target, where libm is as fast.
  const FloatMask isGood = hn::AndNot(isPole, hn::Abs(x) + hn::Abs(y) < splat(kHasFma ? kInfinity : 0.0f));
  return orElse(isGood, result, [](double a, double b) { return std::pow(a, b); }, x, y);
}

/// The exponents that models use have cheap forms. They apply lane by lane, so neighbours change nothing.
HWY_INLINE Floats pow(Floats x, Floats y) {
  const FloatMask isSquare = y == splat(2.0f);
  const FloatMask isCube = y == splat(3.0f);
  const FloatMask isProduct = hn::Or(hn::Or(isSquare, isCube), y == splat(1.0f));
  const Floats product = hn::IfThenElse(isSquare, x * x, hn::IfThenElse(isCube, x * x * x, x));
  if (hn::AllTrue(kFloats, isProduct)) return product;

  const FloatMask isRoot = hn::And(y == splat(0.5f), x >= splat(0.0f));
  const Floats cheap = hn::IfThenElse(isRoot, hn::Sqrt(hn::Abs(x)), product);
  if (hn::AllTrue(kFloats, isRoot)) return cheap;
  return hn::IfThenElse(hn::Or(isProduct, isRoot), cheap, generalPower(x, y));
}

HWY_INLINE Ints intPow(Ints base, Ints exponent) {
  const Ints one = splat(1);
  const auto isFraction = hn::And(exponent < splat(0), hn::Not(hn::Abs(base) == one));
  Ints result = one;
  Words bits = hn::BitCast(kWords, hn::Abs(exponent));
  for (; !hn::AllTrue(kWords, bits == hn::Zero(kWords)); bits = hn::ShiftRight<1>(bits)) {
    result = hn::IfThenElse(hn::TestBit(hn::BitCast(kInts, bits), one), result * base, result);
    base = base * base;
  }
  return hn::IfThenZeroElse(isFraction, result);
}

/// The floor of the exact quotient, which can be just below an integer that the rounded one reaches.
HWY_INLINE Floats floorDiv(Floats a, Floats b) {
  if constexpr (kHasFma) {
    const Floats quotient = floor(a / b);
    const FloatMask isOver = timesSignOf(hn::NegMulAdd(quotient, b, a), b) < splat(0.0f);
    return quotient - hn::IfThenElseZero(isOver, splat(1.0f));
  } else {
    return orElse(hn::IsNaN(a), a, [](double x, double y) { return std::floor(x / y); }, a, b);
  }
}

HWY_INLINE Floats mod(Floats a, Floats b) {
  const Floats quotient = floorDiv(a, b);
  const FloatMask isExact = hn::And(hn::Abs(quotient) < splat(kHasFma ? 0x1p23f : 0.0f), hn::IsFinite(b));
  const auto exact = [](double x, double y) {
    const double remainder = std::fmod(x, y);
    return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
  };
  return hn::CopySign(orElse(isExact, hn::NegMulAdd(quotient, b, a), exact, a, b), b);
}

HWY_INLINE Doubles flooredQuotient(Doubles a, Doubles b) {
  return hn::Floor(a / b);
}

HWY_INLINE Ints intFloorDiv(Ints a, Ints b) {
  // Dividing by -1 can overflow, so that and dividing by zero are both done as products.
  const auto isProduct = hn::Or(b == splat(0), b == splat(-1));
  return hn::IfThenElse(isProduct, a * b,
                        inDoubles<flooredQuotient>(a, hn::IfThenElse(isProduct, splat(1), b)));
}

HWY_INLINE Ints intMod(Ints a, Ints b) {
  return hn::IfThenZeroElse(b == splat(0), a - intFloorDiv(a, b) * b);
}

}  // namespace pentad::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
