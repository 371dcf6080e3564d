// Vector elementary functions, within 4 ULP over the whole float range and with libm's special values.
// A lane's result never depends on the other lanes. The coefficients are minimax fits.
#if defined(PENTAD_CPU_ELEMENTWISE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_ELEMENTWISE_MATH_INL_H
#undef PENTAD_CPU_ELEMENTWISE_MATH_INL_H
#else
#define PENTAD_CPU_ELEMENTWISE_MATH_INL_H
#endif

#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE::math {

using FloatMask = hn::Mask<Tag<float>>;

/// Whether MulAdd rounds once.
inline constexpr bool kHasFma = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && !HWY_ARCH_ARM_V7;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kPi = std::numbers::pi_v<float>;

/// ln 2 in two parts. The first is short, so that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693145751953125f;
inline constexpr float kLn2Low = 1.42860677e-6f;

/// Adding this rounds a small float to an integer, and leaves that in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23f;

HWY_INLINE Ints bitsOf(Floats x) {
  return hn::BitCast(kInts, x);
}

HWY_INLINE Floats fromBits(Ints bits) {
  return hn::BitCast(kFloats, bits);
}

/// The coefficients run from the constant term up.
template <typename V, typename T, typename... Rest>
HWY_INLINE V polynomial([[maybe_unused]] V x, T first, Rest... rest) {
  const V constant = hn::Set(hn::DFromV<V>(), first);
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, constant);
  }
}

/// Keeps `result` in the lanes where it `isGood`, and computes the rest one by one in double precision.
template <typename Exact, typename... Operands>
HWY_INLINE Floats orElse(FloatMask isGood, Floats result, Exact exact, Operands... operands) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, isGood))) return result;
  float lanes[sizeof...(operands)][kLanes];
  int next = 0;
  (store(operands, lanes[next++]), ...);
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    if constexpr (sizeof...(operands) == 1) {
      lanes[0][lane] = exact(double{lanes[0][lane]});
    } else {
      lanes[0][lane] = exact(double{lanes[0][lane]}, double{lanes[1][lane]});
    }
  }
  return hn::IfThenElse(isGood, result, load(lanes[0]));
}

// Highway's portable rounding loses the sign of zero, and rounds the float below one half up.
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
HWY_INLINE Floats floor(Floats x) {
  return orElse(hn::IsNaN(x), x, [](double value) { return std::floor(value); }, x);
}
HWY_INLINE Floats ceil(Floats x) {
  return orElse(hn::IsNaN(x), x, [](double value) { return std::ceil(value); }, x);
}
HWY_INLINE Floats round(Floats x) {
  return orElse(hn::IsNaN(x), x, [](double value) { return std::rint(value); }, x);
}
#else
HWY_INLINE Floats floor(Floats x) {
  return hn::Floor(x);
}
HWY_INLINE Floats ceil(Floats x) {
  return hn::Ceil(x);
}
HWY_INLINE Floats round(Floats x) {
  return hn::Round(x);
}
#endif

HWY_INLINE Floats minusAbs(Floats x) {
  return hn::Or(x, hn::SignBit(kFloats));
}

/// exp(x) = scale * (1 + excess) / 2^kShift. The shift keeps `scale` a normal float.
struct ExpParts {
  Floats scale, excess;
};

template <int kShift>
HWY_INLINE ExpParts splitExp(Floats x) {
  const Floats rounder = splat(kRounder + 127 + kShift);
  const Floats biased = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Floats n = biased - rounder;
  const Floats r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Floats tail = polynomial(r, 0.49999997f, 0.166665435f, 0.0416672006f, 0.00836655684f, 0.00138825143f);
  return {fromBits(hn::ShiftLeft<23>(bitsOf(biased))), hn::MulAdd(r * r, tail, r)};
}

/// exp, for x <= 0.
HWY_INLINE Floats expOfNegative(Floats x) {
  const auto [scale, excess] = splitExp<64>(atLeast(x, splat(-110.0f)));
  return hn::MulAdd(scale, excess, scale) * splat(0x1p-64f);
}

/// expm1, for x <= 0. Loses the sign of zero.
HWY_INLINE Floats expm1OfNegative(Floats x) {
  const auto [scale, excess] = splitExp<0>(atLeast(x, splat(-20.0f)));
  return hn::MulAdd(scale, excess, scale - splat(1.0f));
}

HWY_INLINE Floats exp(Floats x) {
  const auto [scale, excess] = splitExp<0>(atMost(atLeast(x, splat(-110.0f)), splat(90.0f)));
  // The exponent may have wrapped around. Moving it toward zero mends that, and a product moves it back.
  const Ints shift =
      bitsOf(hn::IfNegativeThenElse(x, fromBits(splat(64 << 23)), fromBits(splat(-(64 << 23)))));
  const Floats safeScale = fromBits(bitsOf(scale) + shift);
  return hn::MulAdd(safeScale, excess, safeScale) * fromBits(bitsOf(splat(1.0f)) - shift);
}

HWY_INLINE Floats expm1(Floats x) {
  const auto [scale, excess] = splitExp<-1>(atMost(atLeast(x, splat(-20.0f)), splat(89.0f)));
  const Floats half = hn::MulAdd(scale, excess, scale - splat(0.5f));
  return hn::IfThenElse(hn::Abs(x) < splat(0x1p-25f), x, half + half);
}

/// x = 2^exponent * (1 + excess), where 1 + excess is within a factor of sqrt(2) of one.
struct LogParts {
  Floats exponent, excess;
};

HWY_INLINE LogParts splitLog(Floats x) {
  const FloatMask isSubnormal = x < splat(std::numeric_limits<float>::min());
  const Ints bits = bitsOf(hn::IfThenElse(isSubnormal, x * splat(0x1p23f), x));
  const Ints exponent = hn::ShiftRight<23>(bits - bitsOf(splat(std::numbers::sqrt2_v<float> / 2)));
  return {hn::ConvertTo(kFloats, exponent) - hn::IfThenElseZero(isSubnormal, splat(23.0f)),
          fromBits(bits - hn::ShiftLeft<23>(exponent)) - splat(1.0f)};
}

HWY_INLINE Floats log(Floats x) {
  const auto [exponent, f] = splitLog(x);
  const Floats tail = polynomial(f, -0.499999911f, 0.333339512f, -0.250017643f, 0.199620247f, -0.165702641f,
                                 0.149182618f, -0.143096164f, 0.087367177f);
  const Floats low = hn::MulAdd(f * f, tail, exponent * splat(kLn2Low)) + f;
  const Floats result = hn::MulAdd(exponent, splat(kLn2High), low);
  const FloatMask isOrdinary = hn::And(x > splat(0.0f), x < splat(kInfinity));
  if (HWY_LIKELY(hn::AllTrue(kFloats, isOrdinary))) return result;
  const Floats special = hn::IfThenElse(x < splat(0.0f), splat(kNan), x);
  return hn::IfThenElse(isOrdinary, result, hn::IfThenElse(x == splat(0.0f), splat(-kInfinity), special));
}

HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = splat(1.0f) + x;
  const Floats lostInSum = (x - (sum - splat(1.0f))) / sum;
  return hn::CopySign(log(sum) + hn::IfThenZeroElse(hn::IsNaN(lostInSum), lostInSum), x);
}

HWY_INLINE Floats sigmoid(Floats x) {
  const Floats e = expOfNegative(minusAbs(x));
  return hn::IfNegativeThenElse(x, e, splat(1.0f)) / (splat(1.0f) + e);
}

HWY_INLINE Floats softplus(Floats x) {
  return atLeast(x, splat(0.0f)) + log1p(expOfNegative(minusAbs(x)));
}

HWY_INLINE Floats elu(Floats x) {
  return hn::IfThenElse(x < splat(0.0f), expm1OfNegative(x), x);
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats t = expm1OfNegative(minusAbs(x + x));
  return hn::CopySign(t / (t + splat(2.0f)), x);
}

HWY_INLINE Floats erf(Floats x) {
  const Floats a = hn::Abs(x);
  const Floats excess = polynomial(a * a, 0.128379121f, -0.37612325f, 0.112801798f, -0.0267113112f,
                                   0.0049175513f, -0.000563142297f);
  const Floats logErfc =
      polynomial(atMost(a, splat(4.0f)) - splat(1.0f), -1.84960556f, -2.6389668f, -0.84311831f,
                 -0.0415006876f, 0.00989088975f, -0.00182616175f, 0.000185573634f);
  const auto [scale, erfcExcess] = splitExp<0>(logErfc);
  const Floats far = hn::NegMulAdd(scale, erfcExcess, splat(1.0f) - scale);
  return hn::CopySignToAbs(hn::IfThenElse(a < splat(1.0f), hn::MulAdd(a, excess, a), far), x);
}

HWY_INLINE Floats sinh(Floats x) {
  const Floats t = expm1(hn::Abs(x));
  const Floats result = hn::CopySignToAbs(splat(0.5f) * (t + t / (t + splat(1.0f))), x);
  return orElse(t < splat(kInfinity), result, [](double value) { return std::sinh(value); }, x);
}

HWY_INLINE Floats cosh(Floats x) {
  const Floats e = exp(hn::Abs(x));
  const Floats result = hn::MulAdd(splat(0.5f), e, splat(0.5f) / e);
  return orElse(e < splat(kInfinity), result, [](double value) { return std::cosh(value); }, x);
}

HWY_INLINE Floats asinh(Floats x) {
  const Floats square = x * x;
  const Floats result = log1p(hn::Abs(x) + square / (splat(1.0f) + hn::Sqrt(square + splat(1.0f))));
  const auto exact = [](double value) { return std::asinh(value); };
  return orElse(square < splat(kInfinity), hn::CopySignToAbs(result, x), exact, x);
}

HWY_INLINE Floats acosh(Floats x) {
  const Floats t = hn::IfThenElse(x < splat(1.0f), splat(kNan), x - splat(1.0f));
  const Floats result = log1p(t + hn::Sqrt(hn::MulAdd(t, t, t + t)));
  return orElse(x < splat(1e18f), result, [](double value) { return std::acosh(value); }, x);
}

HWY_INLINE Floats atanh(Floats x) {
  const Floats a = hn::Abs(x);
  return hn::CopySign(splat(0.5f) * log1p((a + a) / (splat(1.0f) - a)), x);
}

/// An angle as quarter turns and a remainder, with the remainder's sine and cosine.
struct Angle {
  FloatMask isAccurate;
  Ints quarters;
  Floats sine, cosine;
};

HWY_INLINE Angle splitAngle(Floats x) {
  const Floats biased = hn::MulAdd(x, splat(2 / kPi), splat(kRounder));
  const Floats n = biased - splat(kRounder);
  Floats r = hn::NegMulAdd(n, splat(1.57079637f), x);
  r = hn::NegMulAdd(n, splat(-4.37113883e-08f), r);
  r = hn::NegMulAdd(n, splat(-1.71512451e-15f), r);
  const Floats square = r * r;
  const Floats tail = polynomial(square, -0.166666538f, 0.00833209045f, -0.000195052402f);
  return {x < splat(kHasFma ? 1e5f : kPi / 4), bitsOf(biased), hn::MulAdd(r * square, tail, r),
          polynomial(square, 1.0f, -0.5f, 0.0416666195f, -0.00138866017f, 2.43751438e-05f)};
}

HWY_INLINE Floats sineAfterTurning(const Angle& angle, int32_t extraQuarters) {
  const Ints quarters = angle.quarters + splat(extraQuarters);
  const FloatMask isOdd = hn::RebindMask(kFloats, hn::TestBit(quarters, splat(1)));
  const Floats value = hn::IfThenElse(isOdd, angle.cosine, angle.sine);
  return hn::Xor(value, hn::And(fromBits(hn::ShiftLeft<30>(quarters)), hn::SignBit(kFloats)));
}

/// value, negated where x has its sign bit set.
HWY_INLINE Floats timesSignOf(Floats value, Floats x) {
  return hn::Xor(value, hn::And(x, hn::SignBit(kFloats)));
}

HWY_INLINE Floats sin(Floats x) {
  const Angle angle = splitAngle(hn::Abs(x));
  const Floats result = timesSignOf(sineAfterTurning(angle, 0), x);
  return orElse(angle.isAccurate, result, [](double value) { return std::sin(value); }, x);
}

HWY_INLINE Floats cos(Floats x) {
  const Angle angle = splitAngle(hn::Abs(x));
  return orElse(
      angle.isAccurate, sineAfterTurning(angle, 1), [](double value) { return std::cos(value); }, x);
}

HWY_INLINE Floats tan(Floats x) {
  const Angle angle = splitAngle(hn::Abs(x));
  const Floats result = timesSignOf(sineAfterTurning(angle, 0) / sineAfterTurning(angle, 1), x);
  return orElse(angle.isAccurate, result, [](double value) { return std::tan(value); }, x);
}

/// asin(a) for a <= 1/2, and acos(a) for the lanes that are `isFar`, above that.
HWY_INLINE Floats nearestArc(Floats a, FloatMask isFar) {
  const Floats square = hn::IfThenElse(isFar, hn::NegMulAdd(a, splat(0.5f), splat(0.5f)), a * a);
  const Floats sine = hn::IfThenElse(isFar, hn::Sqrt(square), a);
  const Floats tail =
      polynomial(square, 0.166667536f, 0.0749524161f, 0.0454770997f, 0.0241475999f, 0.0422185659f);
  const Floats arc = hn::MulAdd(sine * square, tail, sine);
  return hn::IfThenElse(isFar, arc + arc, arc);
}

HWY_INLINE Floats asin(Floats x) {
  const FloatMask isFar = hn::Abs(x) > splat(0.5f);
  const Floats arc = nearestArc(hn::Abs(x), isFar);
  return timesSignOf(hn::IfThenElse(isFar, splat(kPi / 2) - arc, arc), x);
}

HWY_INLINE Floats acos(Floats x) {
  const FloatMask isFar = hn::Abs(x) > splat(0.5f);
  const Floats arc = nearestArc(hn::Abs(x), isFar);
  return hn::IfThenElse(isFar, hn::IfNegativeThenElse(x, splat(kPi) - arc, arc),
                        splat(kPi / 2) - timesSignOf(arc, x));
}

/// The angle of a point with no negative coordinate. NaN if both are zero or both are infinite.
HWY_INLINE Floats firstQuadrantAngle(Floats y, Floats x) {
  const FloatMask isSteep = y > x;
  const Floats t = hn::IfThenElse(isSteep, x, y) / hn::IfThenElse(isSteep, y, x);
  const Floats square = t * t;
  const Floats tail = polynomial(square, -0.333331674f, 0.199941367f, -0.142142087f, 0.10678941f,
                                 -0.0758057907f, 0.0435535535f, -0.0165811926f, 0.00297459261f);
  const Floats arc = hn::MulAdd(t * square, tail, t);
  return hn::IfThenElse(isSteep, splat(kPi / 2) - arc, arc);
}

HWY_INLINE Floats atan(Floats x) {
  return timesSignOf(firstQuadrantAngle(hn::Abs(x), splat(1.0f)), x);
}

HWY_INLINE Floats atan2(Floats y, Floats x) {
  const Floats arc = firstQuadrantAngle(hn::Abs(y), hn::Abs(x));
  const Floats result = timesSignOf(hn::IfNegativeThenElse(x, splat(kPi) - arc, arc), y);
  return orElse(hn::Not(hn::IsNaN(arc)), result, [](double a, double b) { return std::atan2(a, b); }, y, x);
}

}  // namespace pentad::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
