// First and second derivatives of the core ops, against finite differences.
#include <gtest/gtest-spi.h>

#include <cmath>

#include "support/reference.h"

namespace pentad::test {
namespace {

using Xs = const std::vector<Tensor>&;

Tensor ints(const Values& values) {
  return tensor(values, DType::Int32);
}

void expectGradient(const UnaryFunction& f, const Array& x,
                    std::source_location caller = std::source_location::current()) {
  expectGradients([&](Xs xs) { return f(xs[0]); }, {x}, {}, caller);
}

TEST(Rules, TheCheckCatchesAWrongRule) {
  const auto halfRight = [](Xs xs) { return xs[0] * stopGradient(xs[0]); };
  EXPECT_NONFATAL_FAILURE(expectGradients(halfRight, {ramp({2})}, {.secondOrder = false}), "input 0");
}

TEST(Rules, UnaryOps) {
  const Array mixed{{2, 2}, {-0.7, -0.2, 0.3, 0.6}};
  const Array positive{{3}, {1.3, 2.1, 6.8}};
  using Op = Tensor (*)(const Tensor&);
  int number = 0;
  for (Op op : std::initializer_list<Op>{
           abs,   neg, sign,    square,   ceil,       floor, round, relu,  relu6,     exp,     expm1,
           log1p, sin, cos,     tan,      asin,       acos,  atan,  sinh,  cosh,      tanh,    asinh,
           atanh, erf, sigmoid, softplus, logSigmoid, elu,   selu,  clone, zerosLike, onesLike}) {
    SCOPED_TRACE(number++);
    expectGradient(op, mixed);
  }
  for (Op op : std::initializer_list<Op>{reciprocal, sqrt, rsqrt, log, acosh, relu6}) {
    SCOPED_TRACE(number++);
    expectGradient(op, positive);
  }
  expectGradient([](const Tensor& x) { return leakyRelu(x, 0.3); }, mixed);
  expectGradient([](const Tensor& x) { return clipByValue(x, -0.5, 0.5); }, mixed);
  expectGradient([](const Tensor& x) { return x * step(x, 0.5) + x.toInt(); }, mixed);
}

TEST(Rules, BinaryOpsWithBroadcasting) {
  const Array a{{2, 1, 2}, {0.7, 1.3, 1.9, 2.3}};
  const Array b{{3, 1}, {-0.85, 1.05, 1.6}};
  using Op = Tensor (*)(const TensorLike&, const TensorLike&);
  int number = 0;
  for (Op op : std::initializer_list<Op>{add, sub, mul, div, divNoNan, floorDiv, mod, pow, maximum, minimum,
                                         squaredDifference, atan2}) {
    SCOPED_TRACE(number++);
    expectGradients([&](Xs xs) { return op(xs[0], xs[1]); }, {a, b});
  }
  expectGradients([](Xs xs) { return prelu(xs[1], xs[0]); }, {a, b});
  expectGradients([](Xs xs) { return where(xs[0] > xs[1], xs[0], square(xs[1])); }, {a, b});
  expectGradients([](Xs xs) { return addN({xs[0], square(xs[0]), xs[0]}) * xs[1]; }, {a, b});
  expectGradients([](Xs xs) { return movingAverage(xs[0], square(xs[0]), xs[1], 2); }, {a, {{}, {0.4}}});
}

TEST(Rules, ComplexNumbers) {
  Random random(1);
  expectGradients(
      [](Xs xs) {
        const Tensor z = complex(xs[0], xs[1]);
        const Tensor w = pad(transpose(z), {{0, 1}, {0, 0}}, 1) * sum(z) / (cast(max(xs[0]), z.dtype()) + 1);
        return abs(w) + real(gather(w, ints({1}))) - imag(concat({z, -z}).slice(0, 3));
      },
      {random.distinct({2, 2}, 0.5, 1.5), random.reals({2, 2})});
}

TEST(Rules, Movement) {
  const Array x = Random(2).reals({2, 3, 2});
  // Squaring gives the second derivative something to carry.
  const auto check = [&](const UnaryFunction& move,
                         std::source_location caller = std::source_location::current()) {
    expectGradient([&](const Tensor& t) { return square(move(t)); }, x, caller);
  };
  check([](const Tensor& t) { return squeeze(expandDims(reshape(t, {4, 3}), 1)); });
  check([](const Tensor& t) { return transpose(t, {1, 2, 0}); });
  check([](const Tensor& t) { return reverse(t, {0, 1}); });
  check([](const Tensor& t) { return slice(t, {1, 1}, {1, 2, 1}); });
  check([](const Tensor& t) {
    return stridedSlice(t, {1, 2, 1}, {2, -9, 0}, {1, -2, 1}, {.shrinkAxisMask = 4});
  });
  check([](const Tensor& t) { return tile(t, {2, 1, 2}); });
  check([](const Tensor& t) { return broadcastTo(expandDims(t, 1), {2, 2, 2, 3, 2}); });
  check([](const Tensor& t) { return concat({t, slice(t, 0, {2, 0}), slice(t, 0, {2, 1}) * 2}, 1); });
  check([](const Tensor& t) { return stack({t, -t}, 2); });
  check([](const Tensor& t) { return split(t, {1, 2}, 1)[1]; });
  check([](const Tensor& t) { return unstack(t, 1)[0] * unstack(t, 1)[2]; });
  check([](const Tensor& t) { return pad(t, {{1, 0}, {0, 2}, {0, 0}}, 3); });
  check([](const Tensor& t) { return mirrorPad(t, {{0, 0}, {2, 1}, {1, 0}}, MirrorMode::Reflect); });
  check([](const Tensor& t) { return mirrorPad(t, {{1, 0}, {0, 3}, {0, 0}}, MirrorMode::Symmetric); });
  check([](const Tensor& t) { return spaceToBatchND(t, {2}, {1, 0}); });
  check([](const Tensor& t) { return batchToSpaceND(t, {2}, {1, 0}); });
  check([](const Tensor& t) { return depthToSpace(reshape(t, {1, 1, 3, 4}), 2); });
  check([](const Tensor& t) { return spaceToDepth(reshape(t, {1, 2, 2, 3}), 2); });
  check([](const Tensor& t) { return diag(sum(t, {0, 2})); });
  check([](const Tensor& t) { return meshgrid(sum(t, {0, 2}), sum(t, {1, 2}))[1]; });
}

TEST(Rules, Reductions) {
  const Array x = Random(3).distinct({2, 3, 2}, -1.5, 1.5);
  using Op = Tensor (*)(const Tensor&, const AxisList&, bool);
  int number = 0;
  for (Op op : std::initializer_list<Op>{sum, mean, prod, max, min, logSumExp, euclideanNorm}) {
    SCOPED_TRACE(number++);
    expectGradient([&](const Tensor& t) { return op(t, 1, true); }, x);
    expectGradient([&](const Tensor& t) { return op(t, {0, 2}, false); }, x);
  }
  expectGradient([](const Tensor& t) { return moments(t, 1).variance + moments(t, 1).mean; }, x);
  expectGradient([](const Tensor& t) { return norm(t, 1, 1); }, x);
  expectGradient([](const Tensor& t) { return softmax(t); }, x);
  expectGradient([](const Tensor& t) { return softmax(t, 1); }, x);
  expectGradient([](const Tensor& t) { return logSoftmax(t, 1); }, x);
  expectGradient([](const Tensor& t) { return square(sum(slice(t, 0, {2, 0}), 1)); }, x);
}

TEST(Rules, ProductsWithZeros) {
  const Array x{{2, 5}, {0.5, 0, -1.5, 0.8, 1.1, 1.2, 0, 0.7, 0, -0.9}};
  expectGradient([](const Tensor& t) { return prod(t, 1); }, x);
  for (bool exclusive : {false, true}) {
    for (bool reversed : {false, true}) {
      expectGradient([&](const Tensor& t) { return cumprod(t, 1, exclusive, reversed); }, x);
      expectGradient([&](const Tensor& t) { return cumsum(t, 0, exclusive, reversed); }, x);
    }
  }
}

TEST(Rules, Indexing) {
  Random random(4);
  const Array x = random.distinct({2, 3, 2});
  const Array updates = random.reals({3, 2});
  const Tensor repeated = ints({{0, 1}, {1, 2}, {0, 1}});
  expectGradient([](const Tensor& t) { return square(gather(t, ints({{2, 0}, {2, 2}}), 1)); }, x);
  expectGradient([](const Tensor& t) { return square(gather(t, ints({{1, 1}, {0, 1}}), 2, 1)); }, x);
  expectGradient([&](const Tensor& t) { return square(gatherND(t, repeated)); }, x);
  expectGradient([&](const Tensor& t) { return square(scatterND(repeated, t, x.shape)); }, updates);
  expectGradients([&](Xs xs) { return square(tensorScatterUpdate(xs[0], repeated, xs[1])); }, {x, updates});
  expectGradient([](const Tensor& t) { return square(unsortedSegmentSum(t, ints({1, -1, 1}), 2)); }, updates);
  expectGradient([](const Tensor& t) { return square(bincount(ints({1, 7, 1, 0, 2, 2}), flatten(t), 3)); },
                 updates);
  expectGradient([](const Tensor& t) { return square(topk(reshape(t, {2, 6}), 3).values); }, x);
  expectGradient([](const Tensor& t) { return square(booleanMask(t, tensor({true, false, true}), 1)); }, x);
  expectGradient([](const Tensor& t) { return square(unique(flatten(t)).values); }, x);
}

TEST(Rules, TiesAndKinksFollowTensorFlowJs) {
  const auto slopeAt = [](double x, const UnaryFunction& f) { return grad(f)(scalar(x)).item(); };
  EXPECT_EQ(slopeAt(0, relu), 0);
  EXPECT_EQ(slopeAt(0, relu6), 0);
  EXPECT_EQ(slopeAt(6, relu6), 1);
  EXPECT_EQ(slopeAt(0, [](const Tensor& x) { return abs(x); }), -1);
  EXPECT_EQ(slopeAt(0, elu), 1);
  EXPECT_FLOAT_EQ(slopeAt(0, selu), 1.7580993);
  EXPECT_EQ(slopeAt(0, [](const Tensor& x) { return leakyRelu(x, 0.5); }), 0.5);
  EXPECT_EQ(slopeAt(0, [](const Tensor& x) { return maximum(x, 0); }), 1);
  EXPECT_EQ(slopeAt(0, [](const Tensor& x) { return maximum(0, x); }), 0);
  EXPECT_EQ(slopeAt(0, [](const Tensor& x) { return minimum(x, 0); }), 1);
  EXPECT_EQ(slopeAt(1, [](const Tensor& x) { return clipByValue(x, 0, 1); }), 1);
  expectEqual(grad([](const Tensor& x) { return max(x); })(tensor({2, 1, 2})), tensor({1, 0, 1}));
}

TEST(Rules, StayFiniteAtTheExtremes) {
  const Tensor extremes = tensor({-200, 200});
  expectClose(grad(sigmoid)(extremes), tensor({0, 0}));
  expectClose(grad(softplus)(extremes), tensor({0, 1}));
  expectClose(grad(logSigmoid)(extremes), tensor({1, 0}));
  expectClose(grad(selu)(extremes), tensor({0, 1.050701}));
  expectClose(grad([](const Tensor& x) { return logSumExp(x); })(extremes), tensor({0, 1}));
  expectEqual(grad([](const Tensor& x) { return pow(x, tensor({0, 1, 2})); })(zeros({3})), tensor({0, 1, 0}));
  expectEqual(grad([](const Tensor& x) { return divNoNan(1, x); })(scalar(0)), scalar(0));
}

}  // namespace
}  // namespace pentad::test
