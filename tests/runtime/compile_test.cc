#include <future>

#include "runtime/fixtures.h"

namespace pentad {
namespace {

using testing::Each;
using Tensors = std::vector<Tensor>;

class CompileTest : public TestInMode<EvalMode::Auto> {
 protected:
  /// Compiles a function of one tensor, and counts the times that it is really called.
  UnaryFunction counted(UnaryFunction function) {
    const TensorFunction compiled = compile([this, function = std::move(function)](const Tensors& x) {
      ++calls;
      return Tensors{function(x[0])};
    });
    return [compiled](const Tensor& x) { return compiled({x})[0]; };
  }

  std::atomic<int> calls = 0;
};

TEST_F(CompileTest, CapturesOnceForEachShape) {
  const UnaryFunction doubled = counted([](const Tensor& x) { return x * 2; });
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(doubled(fill({3}, round)).data<float>(), Each(2 * round));
    EXPECT_THAT(doubled(fill({500}, round)).data<float>(), Each(2 * round));
  }
  EXPECT_EQ(calls, 2);
}

TEST_F(CompileTest, ResultsMayBeArgumentsConstantsOrRepeats) {
  const TensorFunction function = compile([](const Tensors& x) {
    const Tensor total = x[0] + x[1];
    return Tensors{x[1], ones({2}), total, reshape(total, {1, 2})};
  });
  const Tensor same = fill({2}, 1);
  EXPECT_THAT(function({same, same})[0].data<float>(), Each(1));
  const Tensors results = function({fill({2}, 3), fill({2}, 4)});
  EXPECT_THAT(results[0].data<float>(), Each(4));
  EXPECT_THAT(results[1].data<float>(), Each(1));
  EXPECT_THAT(results[2].data<float>(), Each(7));
  EXPECT_EQ(results[3].shape(), (Shape{1, 2}));
}

TEST_F(CompileTest, SeesAnAssignedVariable) {
  const Variable weights = variable(ones({40, 40}));
  const UnaryFunction layer = counted([&](const Tensor& x) { return matMul(x, weights); });
  for (int value = 1; value <= 3; ++value) {
    weights.assign(fill({40, 40}, value));
    for (int round = 0; round < 3; ++round) EXPECT_THAT(layer(ones({9, 40})).data<float>(), Each(40 * value));
  }
  EXPECT_EQ(calls, 3);
}

TEST_F(CompileTest, NeverReplaysWhatAPlanCannotRepeat) {
  const UnaryFunction branches = counted([](const Tensor& x) { return sum(x).item<float>() > 0 ? x : -x; });
  for (int value : {2, -2, 2}) EXPECT_THAT(branches(fill({3}, value)).data<float>(), Each(2));

  const UnaryFunction draws = counted([](const Tensor& x) { return x + randomUniform({8}); });
  EXPECT_NE(draws(zeros({8})).data<float>(), draws(zeros({8})).data<float>());

  const Variable total = variable(scalar(0));
  const UnaryFunction accumulates = counted([&](const Tensor& x) {
    total.assign(total + x);
    return x;
  });
  for (int round = 0; round < 3; ++round) accumulates(scalar(5));
  EXPECT_EQ(total.value().item<float>(), 15);

  Tensor kept;
  const UnaryFunction keeps = counted([&](const Tensor& x) { return exp(kept = x * 2); });
  for (int value : {1, 2, 3}) keeps(scalar(value));
  EXPECT_EQ(kept.item<float>(), 6);
}

TEST_F(CompileTest, GradientsFlowThroughACompiledFunction) {
  const UnaryFunction squared = counted([](const Tensor& x) { return x * x; });
  squared(scalar(1));
  EXPECT_EQ(grad(squared)(scalar(3)).item<float>(), 6);
}

TEST_F(CompileTest, NestsAndRecoversFromExceptions) {
  const UnaryFunction inner = counted([](const Tensor& x) { return reshape(x, {2}) + 1; });
  const UnaryFunction outer = counted([&](const Tensor& x) { return inner(inner(x)); });
  EXPECT_THROW(outer(zeros({3})), Error);
  for (int value : {1, 5}) EXPECT_THAT(outer(fill({2}, value)).data<float>(), Each(value + 2));
}

TEST_F(CompileTest, AChainOfUnreadReplaysNeedsNoDeepStack) {
  const UnaryFunction next = counted([](const Tensor& x) { return x + 1; });
  Tensor x = scalar(0);
  for (int step = 0; step < 50000; ++step) x = next(x);
  EXPECT_EQ(x.item<float>(), 50000);
}

TEST_F(CompileTest, ServesManyThreads) {
  const Tensor weights = ones({64, 64});
  const UnaryFunction layer = counted([&](const Tensor& x) { return max(matMul(x, weights)); });
  std::vector<std::future<void>> threads(6);
  for (int thread = 0; thread < 6; ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      for (int round = 0; round < 30; ++round) {
        EXPECT_EQ(layer(fill({50, 64}, thread + round)).item<float>(), 64 * (thread + round));
      }
    });
  }
}

}  // namespace
}  // namespace pentad
