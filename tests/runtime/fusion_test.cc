// Which kernels the planner leaves.
#include "runtime/fixtures.h"

namespace pentad {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class FusionTest : public TestInMode<EvalMode::Lazy> {
 protected:
  const Tensor image = noise({1, 12, 12, 8});
  const Tensor filter = noise({3, 3, 8, 8}, 2);
  const Tensor perChannel = noise({8}, 3);
  const Tensor matrix = noise({12, 8}, 4);
  const WindowOptions same{.pad = Padding::Same};
};

// A temporary lives to the end of its statement, and so is gone by the time that kernelsOf runs the work.

TEST_F(FusionTest, AnElementwiseChainIsOneKernel) {
  EXPECT_THAT(kernelsOf([&] { return relu(abs(square(image * 1.5 + perChannel) - image)); }),
              ElementsAre("Map"));
}

TEST_F(FusionTest, ViewsFoldIntoTheirReader) {
  EXPECT_THAT(kernelsOf([&] { return exp(reverse(slice(transpose(image), {1, 2}), 1)); }),
              ElementsAre("Map"));
  EXPECT_THAT(kernelsOf([&] { return matMul(transpose(matrix), matrix); }), ElementsAre("MatMul"));
  EXPECT_THAT(kernelsOf([&] { return softmax(slice(matrix, 3, 4)); }), ElementsAre("Softmax"));
}

TEST_F(FusionTest, BiasResidualAndActivationJoinAConvolution) {
  EXPECT_THAT(kernelsOf([&] { return relu6(conv2d(image, filter, same) + perChannel + image); }),
              ElementsAre("Conv"));
  EXPECT_THAT(kernelsOf([&] { return tanh(matMul(matrix, matrix, true) + perChannel); }),
              ElementsAre("MatMul"));
}

TEST_F(FusionTest, BatchNormCostsNoPassOverTheImage) {
  const Tensor variance = noise({8}, 5);
  const auto block = [&] {
    return relu(batchNorm(conv2d(image, filter, same), perChannel, variance,
                          {.offset = perChannel, .scale = perChannel}));
  };
  EXPECT_THAT(kernelsOf(block), testing::UnorderedElementsAre("Map", "Conv"));
  const TensorFunction compiled = compile([&](const std::vector<Tensor>& x) {
    return std::vector{batchNorm(conv2d(x[0], filter, same), perChannel, variance)};
  });
  compiled({image});
  EXPECT_THAT(kernelsOf([&] { return compiled({image}); }), ElementsAre("Conv"));
}

TEST_F(FusionTest, ZeroPaddingFoldsIntoConvolutionOnly) {
  const Paddings border = {{0, 0}, {1, 2}, {0, 1}, {0, 0}};
  EXPECT_THAT(kernelsOf([&] { return conv2d(pad(image, border), filter); }), ElementsAre("Conv"));
  EXPECT_THAT(kernelsOf([&] { return conv2d(pad(image, border, 1), filter); }), ElementsAre("Pad", "Conv"));
  EXPECT_THAT(kernelsOf([&] { return maxPool(pad(image, border), 2); }), ElementsAre("Pad", "Pool"));
}

TEST_F(FusionTest, TransposesAroundChannelsFirstLayersCancel) {
  const Tensor slopes = noise({8, 1, 1}, 5);
  const Tensor wide = noise({3, 3, 16, 8}, 6);
  const auto layers = [&] {
    const Tensor first = prelu(transpose(conv2d(image, filter, same), {0, 3, 1, 2}), slopes);
    const Tensor joined = concat({first, transpose(image, {0, 3, 1, 2})}, 1);
    return conv2d(transpose(pad(joined, {{0, 0}, {0, 0}, {1, 1}, {1, 1}}), {0, 2, 3, 1}), wide);
  };
  EXPECT_THAT(kernelsOf(layers), ElementsAre("Conv", "Concat", "Conv"));
  const std::vector<float> planned = layers().data<float>();
  setEvalMode(EvalMode::Eager);
  EXPECT_TRUE(isClose(planned, layers().data<float>(), 1e-5f));
}

TEST_F(FusionTest, AMapJoinsTheReductionAfterIt) {
  EXPECT_THAT(kernelsOf([&] { return sum(square(image - 1), {1, 2}); }), ElementsAre("Reduce"));
}

TEST_F(FusionTest, ValuesWithHandlesAreOutputsOfOneKernel) {
  const auto update = [&] {
    const Tensor moment = image * 0.9 + 1;
    const Tensor variance = square(image) * 0.99;
    return std::vector{moment, variance, image - moment / sqrt(variance)};
  };
  EXPECT_THAT(kernelsOf(update), ElementsAre("Map"));
}

TEST_F(FusionTest, PartsOfNestedConcatsAreComputedInPlace) {
  const Tensor x = noise({20001});
  const auto joined = [&] {
    const Tensor shared = exp(x);
    const Tensor inner = concat({x + 1, x, shared, cumsum(x)});
    return reverse(concat({shared, inner, slice(x * 2, 3), x * 3}));
  };
  const Tensor planned = joined();
  const std::vector<float> values = planned.data<float>();
  setEvalMode(EvalMode::Eager);
  EXPECT_TRUE(isClose(values, joined().data<float>(), 0));
}

TEST_F(FusionTest, WorkWithNoHandleNeverRuns) {
  EXPECT_THAT(profile([&] { exp(conv2d(image, filter)); }), IsEmpty());
}

TEST_F(FusionTest, NothingRunsTwice) {
  const Tensor shared = conv2d(image, filter);
  relu(shared).data<float>();
  EXPECT_THAT(kernelsOf([&] { return exp(shared); }), ElementsAre("Map"));
}

TEST_F(FusionTest, NonFiniteValuesSurviveFusion) {
  const Tensor x = tensor({{NAN, 1}, {INFINITY, 1}});
  const std::vector<float> result = (relu(matMul(x, ones({2, 1}))) * 0).data<float>();
  EXPECT_THAT(result, testing::Each(testing::IsNan()));
}

}  // namespace
}  // namespace pentad
