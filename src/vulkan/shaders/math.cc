// Scalar maths in GLSL.
//
// Vulkan leaves its built-in functions undefined outside their domains and loose inside them: sine may be off
// by 2^-11, and arctangent by 4096 units in the last place. These reduce the argument themselves, sum a
// Taylor series, and give libm's answers for NaN, infinities and zeros.
#include "vulkan/shaders/library.h"

namespace pentad::vulkan {
namespace {

constexpr std::string_view kArithmetic = R"(
const float PI = 3.14159265359, LN2 = 0.69314718056;
const uint SIGN_BIT = 0x80000000u;
#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

// These read bits, which no optimiser may assume anything about.
bool isNan(float x) { return (word(x) & ~SIGN_BIT) > 0x7f800000u; }
bool isFinite(float x) { return (word(x) & ~SIGN_BIT) < 0x7f800000u; }
bool hasSignBit(float x) { return word(x) >= SIGN_BIT; }
float withSign(float x, float signGiver) {
  return uintBitsToFloat(word(x) & ~SIGN_BIT | word(signGiver) & SIGN_BIT);
}

// `precise` rounds each result by itself, so that fusing ops does not change them.
float add(float a, float b) { precise float result = a + b; return result; }
float subtract(float a, float b) { precise float result = a - b; return result; }
float multiply(float a, float b) { precise float result = a * b; return result; }
int add(int a, int b) { return a + b; }
int subtract(int a, int b) { return a - b; }
int multiply(int a, int b) { return a * b; }

float maximum(float a, float b) { return a > b || isNan(a) ? a : b; }
float minimum(float a, float b) { return a < b || isNan(a) ? a : b; }
int maximum(int a, int b) { return max(a, b); }
int minimum(int a, int b) { return min(a, b); }
float signOf(float a) { return a > 0.0 ? 1.0 : a < 0.0 ? -1.0 : 0.0; }
int signOf(int a) { return sign(a); }
int saturate(float a) { return isNan(a) ? 0 : a >= 2147483648.0 ? 0x7fffffff : int(max(a, -2147483648.0)); }
float squareRoot(float a) { return a < 0.0 ? NAN : a == 0.0 || !isFinite(a) ? a : sqrt(a); }

float upperHalf(float x) { return uintBitsToFloat(word(x) & 0xfffff000u); }
// x - q * y without rounding the product. Vulkan's fma need not be fused.
float residualOf(float x, float q, float y) {
  precise float qHigh = upperHalf(q), qLow = q - qHigh, yHigh = upperHalf(y), yLow = y - yHigh;
  precise float residual = x - qHigh * yHigh - qHigh * yLow - qLow * yHigh - qLow * yLow;
  return residual;
}
// GPUs multiply by an approximate reciprocal, after which 6 / 3 could be less than 2. The residual mends that.
float divide(float a, float b) {
  float scale = abs(b) > 1e37 ? 0.25 : 1.0;  // The reciprocal of such a b would be flushed to zero.
  precise float x = a * scale, y = b * scale;
  precise float q = x / y;
  precise float refined = q + residualOf(x, q, y) / y;
  return isFinite(refined) && q != 0.0 && abs(x) > 1e-30 ? refined : q;
}
vec4 divide(vec4 a, float b) { return vec4(divide(a.x, b), divide(a.y, b), divide(a.z, b), divide(a.w, b)); }
// The exact quotient can be just below a whole number that the rounded one reaches.
float floorDivide(float a, float b) {
  float q = floor(divide(a, b));
  return residualOf(a, q, b) * sign(b) < 0.0 ? q - 1.0 : q;
}
// Vulkan defines integer remainders only for operands that are not negative.
int floorDivide(int a, int b) {
  if (b == 0) return 0;
  uint x = uint(abs(a)), y = uint(abs(b));
  return (a ^ b) >= 0 ? int(x / y) : -int((x + y - 1u) / y);
}
int modulo(int a, int b) { return b == 0 ? 0 : a - floorDivide(a, b) * b; }
// Exact, by long division of the significands.
float modulo(float a, float b) {
  if (!isFinite(a) || isNan(b) || b == 0.0) return NAN;
  float remainder = a;
  if (abs(a) >= abs(b)) {
    int aExponent, bExponent;
    uint x = uint(frexp(abs(a), aExponent) * 16777216.0), y = uint(frexp(abs(b), bExponent) * 16777216.0);
    x %= y;
    for (int bits = aExponent - bExponent; bits > 0; bits -= 8) x = (x << min(bits, 8)) % y;
    remainder = withSign(ldexp(float(x) / 16777216.0, bExponent), a);
  }
  return remainder != 0.0 && (remainder < 0.0) != (b < 0.0) ? remainder + b : remainder;
}
)";

constexpr std::string_view kExponentials = R"(
float powerOfTwo(int exponent) { return intBitsToFloat((exponent + 127) << 23); }
float exponential(float a) {
  float x = clamp(a, -104.0, 89.0);
  precise float doublings = round(x * 1.44269504089);
  // ln 2 is in two parts, the first of which has an exact product. The series' first terms are exact for
  // `coarse`, so only the last addition rounds by much.
  precise float reduced = x - doublings * 0.693145751953125, coarse = roundEven(reduced * 256.0) * (1.0 / 256);
  precise float fine = reduced - coarse - doublings * 1.42860682e-6, r = coarse + fine;
  float tail = 1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320))));
  precise float rest = fine * (1.0 + coarse + 0.5 * fine) + r * r * r * (1.0 / 6 + r * tail);
  int first = int(doublings) >> 1;
  precise float result = (1.0 + coarse + 0.5 * coarse * coarse + rest) * powerOfTwo(first);
  return isNan(a) ? a : multiply(result, powerOfTwo(int(doublings) - first));
}
float expm1(float x) {
  float tail = 1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040 + x * (1.0 / 40320 + x * (1.0 / 362880))));
  float series = x * (1.0 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * tail))));
  return abs(x) < 0.5 ? series : exponential(x) - 1.0;
}
// For -0.3 < x < 0.42, as 2 atanh(x / (2 + x)).
float log1pNearZero(float x) {
  float s = x / (2.0 + x), t = s * s;
  return x - s * (x - t * (2.0 / 3 + t * (2.0 / 5 + t * (2.0 / 7 + t * (2.0 / 9)))));
}
float logarithm(float x) {
  int exponent = (floatBitsToInt(x) - floatBitsToInt(0.70710678)) >> 23;
  float significand = intBitsToFloat(floatBitsToInt(x) - (exponent << 23));
  float result = float(exponent) * LN2 + log1pNearZero(subtract(significand, 1.0));
  return x == 0.0 ? -INFINITY : x < 0.0 ? NAN : isFinite(x) ? result : x;
}
float log1p(float x) { return x > -0.29 && x < 0.41 ? log1pNearZero(x) : logarithm(1.0 + x); }
float sigmoid(float x) {
  float small = exponential(-abs(x));
  return (x < 0.0 ? small : 1.0) / (1.0 + small);
}

int power(int base, int exponent) {
  if (exponent < 0) return abs(base) != 1 ? 0 : (exponent & 1) == 1 ? base : 1;
  int result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) result *= (exponent & 1) == 1 ? base : 1;
  return result;
}
float power(float x, float y) {
  if (y == 0.0 || x == 1.0 || (x == -1.0 && abs(y) == INFINITY)) return 1.0;
  bool isWhole = y == floor(y);
  if (x < 0.0 && isFinite(x) && !isWhole) return NAN;
  float result = 1.0;
  if (isWhole && abs(y) < 64.0) {
    // Repeated squaring keeps whole results whole.
    float base = abs(x);
    for (int bits = int(abs(y)); bits > 0; bits >>= 1, base *= base) result *= (bits & 1) == 1 ? base : 1.0;
    if (y < 0.0) result = divide(1.0, result);
  } else {
    result = y == 0.5 ? squareRoot(abs(x)) : exponential(y * logarithm(abs(x)));
  }
  return isWhole && fract(y * 0.5) == 0.5 ? withSign(result, x) : result;
}

// Half of e^x, which is finite for some x where e^x is not.
float halfExponential(float x) { return multiply(multiply(0.5, exponential(0.5 * x)), exponential(0.5 * x)); }
float hyperbolicSine(float x) {
  float grown = expm1(abs(x));
  return withSign(abs(x) < 20.0 ? 0.5 * (grown + grown / (grown + 1.0)) : halfExponential(abs(x)), x);
}
float hyperbolicCosine(float x) {
  return abs(x) < 20.0 ? 0.5 * (exponential(x) + exponential(-x)) : halfExponential(abs(x));
}
float hyperbolicTangent(float x) {
  float grown = expm1(2.0 * abs(x));
  return withSign(abs(x) > 9.0 ? 1.0 : grown / (grown + 2.0), x);
}
float inverseHyperbolicSine(float a) {
  float x = abs(a);
  return withSign(x > 1e4 ? logarithm(x) + LN2 : log1p(x + x * x / (1.0 + sqrt(1.0 + x * x))), a);
}
float inverseHyperbolicCosine(float x) {
  float over = subtract(x, 1.0);
  return x < 1.0 ? NAN : x > 1e4 ? logarithm(x) + LN2 : log1p(over + squareRoot(over * (over + 2.0)));
}
float errorFunction(float x) {
  float square = x * x, series = 0.0;
  [[unroll]] for (int n = 10; n > 0; --n) series = (series + 1.0 / (2 * n + 1)) * square * (-1.0 / n);
  // Formula 7.1.26 of Abramowitz and Stegun.
  float t = 1.0 / (1.0 + 0.3275911 * min(abs(x), 10.0));
  float tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return abs(x) < 1.0 ? 1.12837916710 * x * (1.0 + series) : withSign(1.0 - tail * exponential(-square), x);
}
)";

constexpr std::string_view kTrigonometry = R"(
// 32 bits of 2 / pi, from `first` on. Bit 32 is the first after the binary point.
uint bitsOfTwoOverPi(int first) {
  const uint BITS[] = {0u,          0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
                       0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu};
  return BITS[first >> 5] << (first & 31) | BITS[(first >> 5) + 1] >> 1 >> (31 - (first & 31));
}
// Payne and Hanek's reduction: x / (pi / 2) modulo 4, in fixed point with 62 bits after the point.
// Here and below, a vec2 is a sum whose second part holds what the first could not.
vec2 removeQuarterTurns(float x, out uint quarters) {
  uint significand = word(x) & 0x7fffffu | 0x800000u;
  int first = int(word(x) >> 23) - 120;
  uint high, middle, low, unused, carry;
  umulExtended(significand, bitsOfTwoOverPi(first + 32), high, middle);
  umulExtended(significand, bitsOfTwoOverPi(first + 64), low, unused);
  low = uaddCarry(middle, low, carry);
  high += significand * bitsOfTwoOverPi(first) + carry;
  quarters = (high + (1u << 29)) >> 30;
  high -= quarters << 30;
  uint negation = uint(int(high) >> 31), angle;
  int shift = 31 - findMSB(high ^ negation | 1u);
  const uint QUARTER_PI = 0xc90fdaa2u;
  umulExtended((high ^ negation) << shift | (low ^ negation) >> (32 - shift), QUARTER_PI, angle, unused);
  return vec2(angle & ~0xffu, angle & 0xffu) * (negation == 0u ? 1.0 : -1.0) * powerOfTwo(-29 - shift);
}
// The sine in xy, and the cosine in zw.
vec4 sineAndCosine(float a) {
  if (!isFinite(a)) return vec4(NAN);
  uint quarters = 0u;
  vec2 angle = vec2(abs(a), 0.0);
  if (abs(a) > PI / 4) angle = removeQuarterTurns(abs(a), quarters);
  float x = angle.x + angle.y, t = x * x;
  vec2 sine = angle + vec2(0.0, x * t * (-1.0 / 6 + t * (1.0 / 120 + t * (-1.0 / 5040 + t * (1.0 / 362880)))));
  vec2 cosine = vec2(1.0, t * (-0.5 + t * (1.0 / 24 + t * (-1.0 / 720 + t * (1.0 / 40320 - t * (1.0 / 3628800))))));
  vec4 result = (quarters & 1u) == 0u ? vec4(sine, cosine) : vec4(cosine, -sine);
  if (quarters >= 2u) result = -result;
  return vec4(hasSignBit(a) ? -result.xy : result.xy, result.zw);
}
float sumOf(vec2 parts) { return add(parts.x, parts.y); }
float tangent(float a) {
  vec4 both = sineAndCosine(a);
  float cosine = sumOf(both.zw), q = sumOf(both.xy) / cosine;
  precise float refined = q + (residualOf(both.x, q, both.z) + both.y - q * both.w) / cosine;
  return a == 0.0 ? a : refined;
}
float angleOf(float y, float x) {
  if (isNan(x) || isNan(y)) return NAN;
  float smaller = min(abs(x), abs(y)), larger = max(abs(x), abs(y));
  float slope = smaller == 0.0 ? 0.0 : smaller == larger ? 1.0 : divide(smaller, larger);
  bool isSteep = slope > 0.41421356;
  float t = isSteep ? (slope - 1.0) / (slope + 1.0) : slope, series = 0.0;
  [[unroll]] for (int n = 17; n > 1; n -= 2) series = -t * t * (series + 1.0 / n);
  float angle = t + t * series + (isSteep ? PI / 4 : 0.0);
  if (abs(y) > abs(x)) angle = PI / 2 - angle;
  return withSign(hasSignBit(x) ? PI - angle : angle, y);
}
)";

}  // namespace

std::string mathFunctions() {
  return std::string(kArithmetic).append(kExponentials).append(kTrigonometry);
}

}  // namespace pentad::vulkan
