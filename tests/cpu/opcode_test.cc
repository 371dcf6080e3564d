// Every opcode against libm in double precision, over the whole float range.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "harness.h"

namespace pentad::cpu {
namespace {

using ir::Opcode;
using ir::Type;

using Opcodes = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(Cpu, Opcodes, testing::ValuesIn(Opcodes::targets()), Opcodes::nameOf);

double flooredMod(double a, double b) {
  const double remainder = std::fmod(a, b);
  return std::copysign(remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder, b);
}

/// Nothing for an opcode that takes no floats.
std::optional<double> floatReference(Opcode opcode, double a, double b, double c) {
  // clang-format off
  switch (opcode) {
    case Opcode::Abs:       return std::abs(a);
    case Opcode::Neg:       return -a;
    case Opcode::Sign:      return (a > 0) - (a < 0);
    case Opcode::Relu:      return a < 0 ? 0 : a;
    case Opcode::Relu6:     return a < 0 ? 0 : a > 6 ? 6 : a;
    case Opcode::Ceil:      return std::ceil(a);
    case Opcode::Floor:     return std::floor(a);
    case Opcode::Round:     return std::rint(a);
    case Opcode::Sqrt:      return std::sqrt(a);
    case Opcode::Rsqrt:     return 1 / std::sqrt(a);
    case Opcode::Exp:       return std::exp(a);
    case Opcode::Expm1:     return std::expm1(a);
    case Opcode::Log:       return std::log(a);
    case Opcode::Log1p:     return std::log1p(a);
    case Opcode::Sin:       return std::sin(a);
    case Opcode::Cos:       return std::cos(a);
    case Opcode::Tan:       return std::tan(a);
    case Opcode::Asin:      return std::asin(a);
    case Opcode::Acos:      return std::acos(a);
    case Opcode::Atan:      return std::atan(a);
    case Opcode::Sinh:      return std::sinh(a);
    case Opcode::Cosh:      return std::cosh(a);
    case Opcode::Tanh:      return std::tanh(a);
    case Opcode::Asinh:     return std::asinh(a);
    case Opcode::Acosh:     return std::acosh(a);
    case Opcode::Atanh:     return std::atanh(a);
    case Opcode::Erf:       return std::erf(a);
    case Opcode::Sigmoid:   return 1 / (1 + std::exp(-a));
    case Opcode::Softplus:  return a > 100 ? a : std::log1p(std::exp(a));
    case Opcode::Elu:       return a < 0 ? std::expm1(a) : a;
    case Opcode::ToInt:     return std::isnan(a) ? 0 : std::clamp<double>(std::trunc(a), INT32_MIN, INT32_MAX);
    case Opcode::Add:       return a + b;
    case Opcode::Sub:       return a - b;
    case Opcode::Mul:       return a * b;
    case Opcode::FloorDiv:  return std::floor(a / b);
    case Opcode::Mod:       return flooredMod(a, b);
    case Opcode::Pow:       return std::pow(a, b);
    case Opcode::Maximum:   return std::isnan(b) ? b : std::max(a, b);
    case Opcode::Minimum:   return std::isnan(b) ? b : std::min(a, b);
    case Opcode::Equal:     return a == b;
    case Opcode::NotEqual:  return a != b;
    case Opcode::Less:      return a < b;
    case Opcode::LessEqual: return a <= b;
    case Opcode::Div:       return a / b;
    case Opcode::Atan2:     return std::atan2(a, b);
    case Opcode::Prelu:     return a < 0 ? a * b : a;
    case Opcode::Step:      return std::isnan(a) ? a : a > 0 ? 1 : b;
    case Opcode::Clip:      return a < b ? b : a > c ? c : a;
    case Opcode::ToFloat: case Opcode::BitwiseAnd: case Opcode::BitwiseOr: case Opcode::BitwiseXor:
    case Opcode::Select:    return std::nullopt;
  }
  // clang-format on
  return std::nullopt;
}

int64_t intPow(int64_t base, int64_t exponent) {
  if (exponent < 0) return std::abs(base) == 1 ? intPow(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const auto root = static_cast<Word>(intPow(base, exponent / 2));
  return root * root * static_cast<Word>(exponent % 2 == 1 ? base : 1);
}

/// Nothing for an opcode that takes no ints. Only the low 32 bits count.
std::optional<int64_t> intReference(Opcode opcode, int64_t a, int64_t b, int64_t c) {
  // clang-format off
  switch (opcode) {
    case Opcode::ToFloat:    return asWord(a);
    case Opcode::Mul:        return a * b;
    case Opcode::Pow:        return intPow(a, b);
    case Opcode::BitwiseAnd: return a & b;
    case Opcode::BitwiseOr:  return a | b;
    case Opcode::BitwiseXor: return a ^ b;
    case Opcode::Select:     return a != 0 ? b : c;
    case Opcode::FloorDiv:
    case Opcode::Mod:        return b == 0 ? 0 : static_cast<int64_t>(*floatReference(opcode, a, b, c));
    default:                 break;
  }
  // clang-format on
  const bool takesInts = opcode <= Opcode::Relu6 || (opcode >= Opcode::Add && opcode <= Opcode::LessEqual) ||
                         opcode == Opcode::Clip;
  return takesInts ? std::optional<int64_t>(*floatReference(opcode, a, b, c)) : std::nullopt;
}

double allowedUlps(Opcode opcode) {
  const bool isApproximated =
      (opcode >= Opcode::Rsqrt && opcode <= Opcode::Elu) || opcode == Opcode::Pow || opcode == Opcode::Atan2;
  // Above 2^24, a quotient's floor is rounded twice.
  return isApproximated ? 4 : opcode == Opcode::FloorDiv ? 1.5 : 0;
}

bool isRight(Opcode opcode, Word result, double exact) {
  if (opcode == Opcode::ToInt || (opcode >= Opcode::Equal && opcode <= Opcode::LessEqual)) {
    return static_cast<int32_t>(result) == exact;
  }
  const float got = asFloat(result);
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) && std::isnan(got);
  if (result == asWord(exact)) return true;
  if (std::signbit(got) != std::signbit(exact) || exact == 0 || std::isinf(exact)) return false;
  if (opcode == Opcode::FloorDiv && std::abs(exact) < 0x1p24) return false;
  const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact), FLT_MIN_EXP - 1) - (FLT_MANT_DIG - 1));
  return std::abs(got - exact) <= allowedUlps(opcode) * ulp;
}

ir::Map mapOf(Opcode opcode, Type type, int64_t count) {
  const int arity = ir::arity(opcode);
  const ir::Instruction instruction{
      opcode, type, {0, ir::Register(arity > 1 ? 1 : 0), ir::Register(arity > 2 ? 2 : 0)}};
  return {{count}, {{1}, {1}, {1}}, {instruction}, {3}};
}

struct Triples {
  Words a, b, c;

  void add(Word first, Word second, Word third) {
    a.push_back(first);
    b.push_back(second);
    c.push_back(third);
  }
  void addAllPairs(const Words& values, Dice& dice) {
    for (const Word first : values) {
      for (const Word second : values) add(first, second, values[dice.word() % values.size()]);
    }
  }
};

Triples floatOperands(Dice& dice) {
  Words specials;
  for (const float value :
       {0.0f, FLT_TRUE_MIN, FLT_MIN, 1e-20f,      0.1f,  0.49999997f, 0.5f,     0.99999994f,
        1.0f, 1.0000001f,   1.5f,    1.57079637f, 2.0f,  2.5f,        3.0f,     3.14159274f,
        6.0f, 7.0f,         88.7f,   89.0f,       90.0f, 103.9f,      105.0f,   252.898209f,
        1e6f, 8388609.0f,   0x1p31f, 1e10f,       1e20f, FLT_MAX,     INFINITY, NAN}) {
    specials.insert(specials.end(), {asWord(value), asWord(-value)});
  }
  Triples triples;
  triples.addAllPairs(specials, dice);
  const auto uniform = [&](double bound) { return asWord(bound * (std::ldexp(dice.word(), -31) - 1)); };
  for (int i = 0; i < 8000; ++i) {
    triples.add(dice.word(), dice.word(), dice.word());
    triples.add(dice.word(), uniform(2), uniform(2));
    triples.add(uniform(1.5), uniform(200), uniform(1));
    triples.add(uniform(10), asWord(dice.between(-20, 20) / 2.0), uniform(10));
    triples.add(uniform(110), uniform(20), uniform(110));
    triples.add(uniform(2e5), uniform(3), uniform(3));
  }
  return triples;
}

TEST_P(Opcodes, FloatsAreWithinFourUlpsAndHaveLibmsSpecialValues) {
  const auto [a, b, c] = floatOperands(dice);
  for (int number = 0; number < ir::kOpcodeCount; ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (!floatReference(opcode, 1, 1, 1)) continue;
    const Words results = run(mapOf(opcode, Type::Float, a.size()), {a, b, c}, a.size());
    for (size_t i = 0; i < a.size(); ++i) {
      const double exact = *floatReference(opcode, asFloat(a[i]), asFloat(b[i]), asFloat(c[i]));
      if (isRight(opcode, results[i], exact)) continue;
      ADD_FAILURE() << ir::nameOf(opcode) << "(" << asFloat(a[i]) << ", " << asFloat(b[i]) << ") is "
                    << asFloat(results[i]) << ", not " << exact;
      break;
    }
  }
}

TEST_P(Opcodes, IntsAreExactAndWrapAround) {
  Triples triples;
  Words specials;
  for (const Word value : {0u, 1u, 2u, 3u, 6u, 7u, 31u, 16777217u, 0x7fffffffu, 0x80000000u}) {
    specials.insert(specials.end(), {value, -value});
  }
  triples.addAllPairs(specials, dice);
  for (int i = 0; i < 2000; ++i) {
    triples.add(dice.word(), static_cast<int32_t>(dice.word()) >> i % 32, dice.word());
  }
  const auto& [a, b, c] = triples;
  for (int number = 0; number < ir::kOpcodeCount; ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (!intReference(opcode, 1, 1, 1)) continue;
    Words expected;
    for (size_t i = 0; i < a.size(); ++i) {
      expected.push_back(*intReference(opcode, int32_t(a[i]), int32_t(b[i]), int32_t(c[i])));
    }
    EXPECT_TRUE(areSame(run(mapOf(opcode, Type::Int, a.size()), {a, b, c}, a.size()), expected))
        << ir::nameOf(opcode);
  }
}

TEST_P(Opcodes, AResultDoesNotDependOnItsNeighbours) {
  Triples triples = floatOperands(dice);
  for (size_t i = 10000; i < 20000; ++i) triples.b[i] = asWord(i / 21 % 7 * 0.5);
  const int64_t count = triples.a.size() - 3;
  const auto& [a, b, c] = triples;
  for (const Opcode opcode :
       {Opcode::Pow, Opcode::Mod, Opcode::Atan2, Opcode::Sin, Opcode::Log, Opcode::Sinh}) {
    const Words whole = run(mapOf(opcode, Type::Float, count + 3), {a, b, c}, count + 3);
    const Words shifted = run(mapOf(opcode, Type::Float, count), {{a, 3}, {b, 3}, {c, 3}}, count);
    EXPECT_TRUE(areSame(shifted, Words(whole.begin() + 3, whole.end()))) << ir::nameOf(opcode);
  }
}

TEST_P(Opcodes, PowersThatAreFloatsAreExact) {
  Triples triples;
  Words expected;
  for (int base = 2; base < 50; ++base) {
    for (int exponent = 0; std::pow(base, exponent) < 0x1p24; ++exponent) {
      triples.add(asWord(-base), asWord(exponent), 0);
      expected.push_back(asWord(std::pow(-base, exponent)));
    }
  }
  EXPECT_TRUE(areSame(run(mapOf(Opcode::Pow, Type::Float, expected.size()), {triples.a, triples.b, triples.c},
                          expected.size()),
                      expected));
}

}  // namespace
}  // namespace pentad::cpu
