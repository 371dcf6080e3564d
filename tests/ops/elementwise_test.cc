#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <complex>

#include "support/reference.h"

namespace pentad::test {
namespace {

struct UnaryCase {
  const char* name;
  Tensor (*op)(const Tensor&);
  double (*reference)(double);
};

double softplusOf(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

const UnaryCase kUnary[] = {
    {"abs", abs, std::fabs},
    {"neg", neg, [](double x) { return -x; }},
    {"sign", sign, [](double x) -> double { return (x > 0) - (x < 0); }},
    {"square", square, [](double x) { return x * x; }},
    {"ceil", ceil, std::ceil},
    {"floor", floor, std::floor},
    {"round", round, std::nearbyint},
    {"relu", relu, [](double x) { return x < 0 ? 0 : x; }},
    {"relu6", relu6, [](double x) { return std::clamp(x, 0.0, 6.0); }},
    {"reciprocal", reciprocal, [](double x) { return 1 / x; }},
    {"sqrt", sqrt, std::sqrt},
    {"rsqrt", rsqrt, [](double x) { return 1 / std::sqrt(x); }},
    {"exp", exp, std::exp},
    {"expm1", expm1, std::expm1},
    {"log", log, std::log},
    {"log1p", log1p, std::log1p},
    {"sin", sin, std::sin},
    {"cos", cos, std::cos},
    {"tan", tan, std::tan},
    {"asin", asin, std::asin},
    {"acos", acos, std::acos},
    {"atan", atan, std::atan},
    {"sinh", sinh, std::sinh},
    {"cosh", cosh, std::cosh},
    {"tanh", tanh, std::tanh},
    {"asinh", asinh, std::asinh},
    {"acosh", acosh, std::acosh},
    {"atanh", atanh, std::atanh},
    {"erf", erf, std::erf},
    {"sigmoid", sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"softplus", softplus, softplusOf},
    {"logSigmoid", logSigmoid, [](double x) { return -softplusOf(-x); }},
    {"elu", elu, [](double x) { return x < 0 ? std::expm1(x) : x; }},
    {"selu", selu,
     [](double x) { return x < 0 ? 1.7580993408473766 * std::expm1(x) : 1.0507009873554805 * x; }},
    {"leakyRelu", [](const Tensor& x) { return leakyRelu(x); }, [](double x) { return x < 0 ? 0.2 * x : x; }},
    {"clipByValue", [](const Tensor& x) { return clipByValue(x, -0.5, 2); },
     [](double x) { return std::clamp(x, -0.5, 2.0); }},
    {"step", [](const Tensor& x) { return step(x, 0.25); },
     [](double x) { return std::isnan(x) ? x : (x > 0 ? 1 : 0.25); }},
    {"isNaN", isNaN, [](double x) -> double { return std::isnan(x); }},
    {"isInf", isInf, [](double x) -> double { return std::isinf(x); }},
    {"isFinite", isFinite, [](double x) -> double { return std::isfinite(x); }},
};

struct BinaryCase {
  const char* name;
  Tensor (*op)(const TensorLike&, const TensorLike&);
  double (*reference)(double, double);
};

const BinaryCase kBinary[] = {
    {"add", add, [](double a, double b) { return a + b; }},
    {"sub", sub, [](double a, double b) { return a - b; }},
    {"mul", mul, [](double a, double b) { return a * b; }},
    {"floorDiv", floorDiv, [](double a, double b) { return std::floor(a / b); }},
    {"mod", mod, [](double a, double b) { return a - b * std::floor(a / b); }},
    {"maximum", maximum, [](double a, double b) { return std::max(a, b); }},
    {"minimum", minimum, [](double a, double b) { return std::min(a, b); }},
    {"squaredDifference", squaredDifference, [](double a, double b) { return (a - b) * (a - b); }},
    {"atan2", atan2, std::atan2},
    {"equal", equal, [](double a, double b) -> double { return a == b; }},
    {"notEqual", notEqual, [](double a, double b) -> double { return a != b; }},
    {"less", less, [](double a, double b) -> double { return a < b; }},
    {"lessEqual", lessEqual, [](double a, double b) -> double { return a <= b; }},
    {"greater", greater, [](double a, double b) -> double { return a > b; }},
    {"greaterEqual", greaterEqual, [](double a, double b) -> double { return a >= b; }},
};

Array mapped(Array x, double (*function)(double)) {
  for (double& value : x.values) value = function(value);
  return x;
}

Array combined(const Shape& shape, const Array& a, const Array& b, double (*function)(double, double)) {
  return generate(shape, [&](const Index& i) { return function(a.broadcastAt(i), b.broadcastAt(i)); });
}

/// A shape that broadcasts to this one.
Shape narrowed(Random& random, const Shape& shape) {
  Shape result(shape.begin() + random.integer(0, shape.size()), shape.end());
  for (int64_t& length : result) length = random.flip() ? 1 : length;
  return result;
}

Tensor ints(const Values& values) {
  return tensor(values, DType::Int32);
}

TEST(Elementwise, UnaryOpsAtEveryRank) {
  Random random(1);
  for (const UnaryCase& each : kUnary) {
    SCOPED_TRACE(each.name);
    for (int rank = 0; rank <= 8; ++rank) {
      for (int shortest : {0, 1}) {
        const Array x = random.reals(random.shape(rank, shortest, 5, 300), -1.5, 1.5);
        expectClose(each.op(x.toTensor()), mapped(x, each.reference), 1e-4);
      }
    }
  }
}

TEST(Elementwise, UnaryOpsOverTheWholeFloatRange) {
  // Only the CPU promises 4 ULP. Vulkan lets a GPU be far less exact, and flush tiny numbers to zero.
  const bool isCpu = deviceName().starts_with("cpu");
  Array x{.values = {0, -0.0, 1, -1, 0.5, 2.5, INFINITY, -INFINITY, NAN}};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 214631) {
    const float value = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (isCpu || (std::abs(value) > 1e-3 && std::abs(value) < 1.5)) x.values.push_back(value);
  }
  x.shape = {static_cast<int64_t>(x.values.size())};
  for (const UnaryCase& each : kUnary) {
    const std::vector<double> results = each.op(x.toTensor()).data<double>();
    for (size_t index = 0; index < results.size(); ++index) {
      const double exact = each.reference(x.values[index]);
      const float rounded = exact;
      if (std::isnan(rounded) ? std::isnan(results[index]) : rounded == results[index]) continue;
      const double ulp = std::ldexp(1.0, std::max(std::ilogb(exact), FLT_MIN_EXP - 1) - (FLT_MANT_DIG - 1));
      const double allowed = isCpu ? 4 * ulp : 1e-3 * (1 + std::abs(exact));
      if (std::isfinite(exact) && std::abs(results[index] - exact) <= allowed) continue;
      ADD_FAILURE() << each.name << " of " << x.values[index] << " is " << results[index] << ", not "
                    << exact;
      break;
    }
  }
}

TEST(Elementwise, BinaryOpsBroadcastAtEveryRank) {
  Random random(2);
  for (const BinaryCase& each : kBinary) {
    SCOPED_TRACE(each.name);
    for (int trial = 0; trial < 36; ++trial) {
      const Shape shape = random.shape(trial % 9, trial % 4 == 0 ? 0 : 1, 6, 400);
      Array a = random.integers(shape, 1, 9);
      Array b = random.integers(narrowed(random, shape), 1, 9);
      for (double& value : a.values) value *= random.flip() ? 1 : -1;
      if (random.flip()) std::swap(a, b);
      const auto anyType = [&] { return random.flip() ? DType::Int32 : DType::Float32; };
      expectClose(each.op(a.toTensor(anyType()), b.toTensor(anyType())),
                  combined(shape, a, b, each.reference));
    }
  }
}

TEST(Elementwise, ChainsAtSizesThatReachTheThreads) {
  Random random(3);
  for (const Shape& shape : {Shape{37, 61, 67}, Shape{50001, 1, 3}, Shape{2, 3, 20011}}) {
    const Array a = random.reals(shape);
    const Array b = random.reals({shape[2]}, 1, 2);
    const Array c = random.reals({shape[0], 1, 1});
    const Tensor x = a.toTensor();
    const Tensor result =
        where(x > c.toTensor(), pow(b.toTensor(), x), prelu(x, c.toTensor()) / b.toTensor());
    expectClose(result, generate(shape, [&](const Index& i) {
                  const double value = a(i);
                  if (value > c.broadcastAt(i)) return std::pow(b.broadcastAt(i), value);
                  return (value < 0 ? value * c.broadcastAt(i) : value) / b.broadcastAt(i);
                }));
  }
}

TEST(Elementwise, Int32IsExactAndNeverTraps) {
  const Tensor big = ints({16777217, -123456789, INT32_MIN});
  expectEqual(big + ints(2), ints({16777219, -123456787, INT32_MIN + 2}));
  expectEqual(abs(big), ints({16777217, 123456789, INT32_MIN}));
  expectEqual(round(big), big);
  expectEqual(clipByValue(big, -123456788, INFINITY), ints({16777217, -123456788, -123456788}));
  expectEqual(big / ints(-1), ints({-16777217, 123456789, INT32_MIN}));
  expectEqual(big / ints(0), ints({0, 0, 0}));
  expectEqual(big % ints(0), ints({0, 0, 0}));
  expectEqual(ints({7, -7, 7, -7}) / ints({2, 2, -2, -2}), ints({3, -4, -4, 3}));
  expectEqual(pow(ints({3, 2}), ints({19, -1})), ints({1162261467, 0}));
  expectEqual(bitwiseAnd(ints({12, -1}), ints({10, 5})), ints({8, 5}));
}

TEST(Elementwise, PromotesAndCasts) {
  const Tensor flags = tensor({true, false});
  expectEqual(ints({1, 3}) / 2, tensor({0.5, 1.5}));
  expectEqual(flags + flags, ints({2, 0}));
  expectEqual(flags * flags, flags);
  expectEqual(-flags, ints({-1, 0}));
  expectEqual(cast(tensor({-1.9, NAN, 1e20}), DType::Int32), ints({-1, 0, INT32_MAX}));
  expectEqual(cast(tensor({-0.0, 0.1, NAN}), DType::Bool), tensor({false, true, true}));
  expectEqual(flags.toFloat(), tensor({1, 0}));
  expectEqual(flags.cast(DType::Complex64).toInt(), ints({1, 0}));
  expectEqual(divNoNan(tensor({1, 0, 6}), tensor({0, 0, 3})), tensor({0, 0, 2}));
  expectEqual(maximum(tensor({NAN, 1}), tensor({1, NAN})), tensor({NAN, NAN}));
  expectClose(movingAverage(tensor({1}), tensor({3}), 0.5, 2), tensor({1 + 1 / 0.75}));
}

TEST(Elementwise, OperatorsAndChainedCalls) {
  Tensor x = tensor({1, 2, 3});
  const Tensor before = x;
  x += 1;
  x *= x;
  x -= before;
  x /= 2;
  expectClose(x, tensor({1.5, 3.5, 6.5}));
  expectEqual(before.square().sub(1).relu().sum(), scalar(11));
  expectEqual(addN({before, before, before}), 3 * before);
  expectEqual(before >= 2 && !(before == 3), tensor({false, true, false}));
  expectEqual(before < 2 || 3 <= before, before != 2);
  expectEqual(logicalXor(before > 1, before > 2), tensor({false, true, false}));
  expectEqual(before.where(before > 1, 0), tensor({0, 2, 3}));
}

TEST(Elementwise, ComplexNumbers) {
  using Complex = std::complex<double>;
  const Complex a(1, 2);
  const Complex b(-3, 0.5);
  expectClose(scalar(a) + scalar(b), scalar(a + b));
  expectClose(scalar(a) - 2, scalar(a - 2.0));
  expectClose(scalar(a) * tensor({a, b}), tensor({a * a, a * b}));
  expectClose(scalar(a * 1e30) / scalar(b * 1e30), scalar(a / b));
  expectClose(abs(tensor({Complex(3e30, -4e30), Complex(), Complex(INFINITY, 1)})),
              tensor({5e30, 0, INFINITY}));
  expectEqual(tensor({a, std::conj(a)}) == scalar(a), tensor({true, false}));
  expectEqual(where(tensor({true, false}), scalar(a), scalar(b)), tensor({a, b}));
}

TEST(Elementwise, Strings) {
  const Tensor words = tensor({"b", "ab", "", "b"});
  expectEqual(words == scalar("b"), tensor({true, false, false, true}));
  expectEqual(words < scalar("b"), tensor({false, true, true, false}));
  expectEqual(where(words > scalar("a"), words, scalar("-")), tensor({"b", "ab", "-", "b"}));
}

TEST(Elementwise, RefusesBadOperands) {
  expectError([] { add(ones({2, 3}), ones({2})); }, "add: shapes [2,3] and [2] could not be broadcast");
  expectError([] { greater(ones({3}), ones({2})); }, "greater: shapes [3] and [2]");
  expectError([] { mul(ones({1 << 16, 1}), ones({1 << 16})); }, "mul: shape [65536,65536] is past the limit");
  expectError([] { add(scalar("a"), scalar("b")); }, "add: a must be float32, int32 or bool, but is string");
  expectError([] { equal(scalar("a"), 1); }, "equal: cannot mix string and float32");
  expectError([] { exp(ones({}, DType::Complex64)); }, "exp: x must be float32, int32 or bool");
  expectError([] { cast(scalar("1"), DType::Float32); }, "cast: cannot cast string to float32");
  expectError([] { logicalAnd(scalar(1), true); }, "logicalAnd: a must be bool");
  expectError([] { where(scalar(1), 1, 2); }, "where: condition must be bool");
  expectError([] { clipByValue(scalar(1), 2, 1); }, "clipByValue: min (2)");
  expectError([] { addN({ones({1}), ones({2})}); }, "addN: shapes [1] and [2] must match");
}

}  // namespace
}  // namespace pentad::test
