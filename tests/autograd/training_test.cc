// The tape, variables and optimizers.
#include <cmath>
#include <thread>

#include "support/reference.h"

namespace pentad::test {
namespace {

using Xs = const std::vector<Tensor>&;

Tensor cube(const Tensor& x) {
  return x * x * x;
}

TEST(Tape, HigherOrdersReachZero) {
  const Tensor x = tensor({2, -1});
  expectEqual(grad(cube)(x), tensor({12, 3}));
  expectEqual(grad(grad(cube))(x), tensor({12, -6}));
  expectEqual(grad(grad(grad(cube)))(x), tensor({6, 6}));
  expectEqual(grad(grad(grad(grad(grad(cube)))))(x), tensor({0, 0}));
}

TEST(Tape, ValuesWeightsAndSeveralArguments) {
  const auto [value, gradient] = valueAndGrad(cube)(tensor({1, 2}), tensor({10, 1}));
  expectEqual(value, tensor({1, 8}));
  expectEqual(gradient, tensor({30, 12}));

  const Tensor x = scalar(3);
  const ValueAndGrads both = valueAndGrads([](Xs xs) { return xs[0] * square(xs[1]); })({x, x});
  expectEqual(both.value, scalar(27));
  expectEqual(both.grads[0], scalar(9));
  expectEqual(both.grads[1], scalar(18));
  expectEqual(grad([](const Tensor& t) { return t; })(x), scalar(1));
}

TEST(Tape, NestedTapesKeepTheirArgumentsApart) {
  const auto outer = [](const Tensor& x) { return x * grad([&](const Tensor& y) { return x + y; })(x); };
  expectEqual(grad(outer)(scalar(5)), scalar(1));
}

TEST(Tape, MasksAndStoppedValuesAreConstants) {
  const Tensor x = tensor({-1, 2});
  expectEqual(grad([](const Tensor& t) { return t * (t > 0); })(x), tensor({0, 1}));
  expectEqual(grad([](const Tensor& t) { return argMax(t).toFloat(); })(x), tensor({0, 0}));
  expectEqual(grad([](const Tensor& t) { return t * stopGradient(t); })(x), x);
}

TEST(Tape, CustomGradReplacesTheRule) {
  int calls = 0;
  const NaryFunction swapped = customGrad([&](Xs xs) {
    return CustomGradResult{xs[0] + xs[1], [&calls, xs](const Tensor& dy) {
                              ++calls;
                              return std::vector{dy * xs[1], dy * square(xs[0])};
                            }};
  });
  const std::vector<Tensor> gradients = grads(swapped)({scalar(3), scalar(5)});
  expectEqual(gradients[0], scalar(5));
  expectEqual(gradients[1], scalar(9));
  EXPECT_EQ(calls, 1);
  expectEqual(grad(grad([&](const Tensor& x) { return swapped({x, x}); }))(scalar(3)), scalar(7));
}

TEST(Tape, LongChainsNeedNoRecursion) {
  const auto chain = [](Tensor x) {
    for (int step = 0; step < 20000; ++step) x = -x;
    return x;
  };
  expectEqual(grad(chain)(scalar(1)), scalar(1));
}

TEST(Tape, SeesThroughCompiledFunctions) {
  const TensorFunction compiled = compile([](Xs xs) { return std::vector{cube(xs[0])}; });
  for (int call = 0; call < 2; ++call) expectEqual(compiled({scalar(2)})[0], scalar(8));
  expectEqual(grad([&](const Tensor& x) { return compiled({x})[0]; })(scalar(2)), scalar(12));
}

TEST(Tape, BelongsToItsThread) {
  const auto f = [](const Tensor& x) {
    Tensor elsewhere;
    std::thread([&] { elsewhere = grad(cube)(x); }).join();
    return x * elsewhere;
  };
  expectEqual(grad(f)(scalar(2)), scalar(12));
}

TEST(Tape, RefusesWhatItCannotDifferentiate) {
  const Tensor x = ones({2});
  expectError([&] { grad([](const Tensor& t) { return t > 0; })(x); },
              "grad: the result of f must be float32");
  expectError([&] { grad(cube)(x.toInt()); }, "grad: x must be float32");
  expectError([&] { grad(cube)(x, ones({3})); }, "grad: shapes [2] and [3] must match");
  expectError([&] { grads([](Xs xs) { return xs[0]; })({x, x}); }, "does not depend on argument 1");
  expectError([&] { grad([](const Tensor& t) { return reshape(t, {3}); })(x); }, "reshape");
  const NaryFunction tooFew = customGrad(
      [](Xs xs) { return CustomGradResult{xs[0], [](const Tensor&) { return std::vector<Tensor>(); }}; });
  expectError([&] { grads(tooFew)({x}); }, "customGrad: gradFunc gave 0 gradients for 1 inputs");
  expectEqual(grad(cube)(x), tensor({3, 3}));
}

TEST(Variables, AreSharedAndLeaveOldValuesAlone) {
  const Variable weights = variable(tensor({1, 2}), true, "weights");
  const std::vector<Variable> copies{weights};
  const Tensor before = weights;
  copies[0].assign(weights * 2);
  expectEqual(weights, tensor({2, 4}));
  expectEqual(before, tensor({1, 2}));
  EXPECT_EQ(weights.square().sum().item(), 20);
  expectError([&] { weights.assign(ones({3})); }, "variable 'weights' has shape [2]");
  expectError([&] { weights.assign(ones({2}, DType::Int32)); }, "assign: the new value must be float32");
}

TEST(Variables, CompiledFunctionsSeeAssignments) {
  const Variable scale = variable(scalar(2));
  const TensorFunction scaled = compile([&](Xs xs) { return std::vector{xs[0] * scale}; });
  for (double value : {2, 2, 3}) {
    if (value != scale.item()) scale.assign(scalar(value));
    expectEqual(scaled({scalar(5)})[0], scalar(5 * value));
  }
}

TEST(Variables, GradientsGoToThoseThatAreTrainableAndUsed) {
  const Tensor three = scalar(3);
  const Variable a = variable(three);
  const Variable b = variable(three);
  const Variable frozen = variable(three, false);
  const auto f = [&] { return a * a * b * frozen; };
  const VariableGrads result = variableGrads(f);
  ASSERT_EQ(result.grads.size(), 2);
  expectEqual(result.of(a), scalar(54));
  expectEqual(result.of(b), scalar(27));
  EXPECT_FALSE(variableGrads(f, {b}).of(a).defined());
  expectError([&] { variableGrads(f, {frozen}); }, "depends on no trainable variable");
  expectError([&] { variableGrads([&] { return a * ones({2}); }); }, "the result of f must have rank 0");
}

struct OptimizerCase {
  Optimizer (*make)();
  std::vector<double> afterFourSteps;
};

// Where TF.js 4.22 takes [2, -3] in four steps down the sum of squares.
const OptimizerCase kOptimizers[] = {
    {[] { return train::sgd(0.1); }, {0.81919992, -1.2288001}},
    {[] { return train::momentum(0.1, 0.5); }, {0.24519995, -0.3678}},
    {[] { return train::momentum(0.1, 0.5, true); }, {0.2432, -0.36479998}},
    {[] { return train::adagrad(0.1); }, {1.7290686, -2.7263799}},
    {[] { return train::adadelta(); }, {1.984048, -2.9760721}},
    {[] { return train::adadelta(0.1, 0.9, 1e-3); }, {0.81919992, -1.2288001}},
    {[] { return train::rmsprop(0.1); }, {1.1698399, -2.141057}},
    {[] { return train::rmsprop(0.1, {.decay = 0.8, .momentum = 0.5, .centered = true}); },
     {0.79721189, -1.7450368}},
    {[] { return train::adam(); }, {1.9960002, -2.9960003}},
    {[] { return train::adam(0.1, {.beta1 = 0.8, .beta2 = 0.9}); }, {1.6016448, -2.6010029}},
    {[] { return train::adamax(); }, {1.9919945, -2.9919963}},
    {[] { return train::adamax(0.1, {.decay = 0.2}); }, {1.6925967, -2.6891944}},
};

void descend(Optimizer& optimizer, const Variable& x, int steps) {
  for (int step = 0; step < steps; ++step) optimizer.minimize([&] { return x.square().sum(); });
}

TEST(Optimizers, StepAsTensorFlowJsDoes) {
  for (const OptimizerCase& each : kOptimizers) {
    SCOPED_TRACE(&each - kOptimizers);
    Optimizer optimizer = each.make();
    const Variable x = variable(tensor({2, -3}));
    descend(optimizer, x, 4);
    expectClose(x, Array{{2}, each.afterFourSteps}, 2e-6);
  }
}

TEST(Optimizers, ResumeFromTheirWeights) {
  for (const OptimizerCase& each : kOptimizers) {
    SCOPED_TRACE(&each - kOptimizers);
    Optimizer first = each.make();
    const Variable x = variable(tensor({2, -3}), true, "x");
    descend(first, x, 2);
    Optimizer second = each.make();
    second.setWeights(first.getWeights());
    const Variable restored = variable(x, true, "x");
    descend(second, restored, 2);
    EXPECT_EQ(second.iterations(), 4);
    expectClose(restored, Array{{2}, each.afterFourSteps}, 2e-6);
  }
}

TEST(Optimizers, ResumeInOrderWhereNamesDoNotTellVariablesApart) {
  for (const char* name : {"", "shared"}) {
    const auto stepOnNewVariables = [&](Optimizer& optimizer) {
      const Variable a = variable(scalar(0), true, name);
      const Variable b = variable(scalar(0), true, name);
      optimizer.applyGradients({{a, scalar(2)}, {b, scalar(4)}});
      return stack({a.value(), b.value()});
    };
    Optimizer first = train::momentum(1, 0.5);
    expectEqual(stepOnNewVariables(first), tensor({-2, -4}));
    Optimizer second = train::momentum(1, 0.5);
    second.setWeights(first.getWeights());
    expectEqual(stepOnNewVariables(second), tensor({-3, -6}));
  }
}

TEST(Optimizers, RefuseToStartAfreshWhileSavedStateIsUnused) {
  const Variable saved = variable(scalar(0), true, "saved");
  const Variable other = variable(scalar(0), true, "other");
  Optimizer optimizer = train::momentum(1, 0.5);
  optimizer.applyGradients({{saved, scalar(2)}});
  optimizer.setWeights(optimizer.getWeights());
  expectError([&] { optimizer.applyGradients({{other, scalar(2)}}); },
              "variable 'other' has no saved state, while the saved 'saved/momentum'");
  optimizer.applyGradients({{other, scalar(2)}, {saved, scalar(2)}});
  EXPECT_EQ(other.item(), -2);
  EXPECT_EQ(saved.item(), -5);
}

TEST(Optimizers, LeaveVariablesAloneWhenTheGradientIsZeroOrRefused) {
  for (const OptimizerCase& each : kOptimizers) {
    Optimizer optimizer = each.make();
    const Variable x = variable(ones({2}));
    optimizer.applyGradients({{x, zeros({2})}});
    expectError([&] { optimizer.applyGradients({{x, ones({2})}, {x, ones({3})}}); },
                "applyGradients: shapes");
    expectEqual(x, ones({2}));
  }
}

TEST(Optimizers, ALoopThatNeverReadsRunsInFlatMemory) {
  const Variable x = variable(ones({4096}));
  Optimizer optimizer = train::adam(0.01);
  descend(optimizer, x, 20);
  const int64_t early = memoryUsage().bytesInUse;
  int64_t peak = early;
  for (int step = 0; step < 400; ++step) {
    optimizer.setLearningRate(0.02 / (1 + step * 0.001));
    descend(optimizer, x, 1);
    peak = std::max(peak, memoryUsage().bytesInUse);
  }
  EXPECT_LT(peak - early, 64 * x.size() * sizeof(float));
  EXPECT_LT(max(abs(x)).item(), 0.01);
}

}  // namespace
}  // namespace pentad::test
