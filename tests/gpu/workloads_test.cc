// Whole jobs that must stay on the GPU from input to output.
#include <gtest/gtest.h>

#include "gpu/compare.h"
#include "gpu/mobilenet.h"
#include "pentad/pentad.h"

namespace pentad::test {
namespace {

TEST(GpuWorkloads, MovementAndElementwiseOpsAtRanksOneToEight) {
  const Shape lengths = {2, 3, 2, 3, 2, 3, 5, 4};
  for (int rank = 1; rank <= 8; ++rank) {
    SCOPED_TRACE(rank);
    const Tensor x = noise(Shape(lengths.end() - rank, lengths.end()));
    Axes alternateAxes;
    for (int axis = 0; axis < rank; axis += 2) alternateAxes.push_back(axis);
    std::vector<int64_t> repeats(rank, 1);
    for (int axis : alternateAxes) repeats[axis] = 2;
    const auto applyEach = [&] {
      return std::vector{pad(x, Paddings::Pairs(rank, {1, 0}), 0.5),
                         reverse(x, alternateAxes),
                         transpose(x),
                         tile(x, repeats),
                         slice(x, std::vector<int64_t>(rank, 1)),
                         mean(x, alternateAxes),
                         square(x),
                         abs(x),
                         relu(x)};
    };
    expectSameOnGpu(applyEach, {1e-6, 1e-7});
  }
}

TEST(GpuWorkloads, MobileNetV2) {
  const MobileNetV2 model;
  const Tensor image = noise({1, 64, 64, 3});
  expectSameOnGpu([&] { return std::vector{model(image)}; }, {1e-4, 1e-5});
}

TEST(GpuWorkloads, TrainingAConvolutionalNetwork) {
  const Tensor images = noise({4, 12, 12, 3}), classes = integers({4}, 10);
  const auto train = [&] {
    const Variable first(noise({3, 3, 3, 8}, 2)), depthwise(noise({3, 3, 8, 1}, 3)),
        second(noise({3, 3, 8, 8}, 4));
    const Variable bias(noise({8}, 5)), dense(mul(noise({32, 10}, 6), scalar(0.02)));
    const auto loss = [&] {
      Tensor x = maxPool(relu(add(conv2d(images, first, {.pad = Padding::Same}), bias)), 2, {.strides = 2});
      x = avgPool(relu(conv2d(depthwiseConv2d(x, depthwise, {.pad = Padding::Same}), second)), 2,
                  {.strides = 2});
      return losses::softmaxCrossEntropy(oneHot(classes, 10), matMul(reshape(x, {4, -1}), dense));
    };
    Optimizer optimizer = train::momentum(0.001, 0.9);
    optimizer.minimize(loss);
    return std::vector<Tensor>{optimizer.minimize(loss), first, depthwise, second, bias, dense};
  };
  expectSameOnGpu(train, {1e-4, 1e-5});
}

}  // namespace
}  // namespace pentad::test
