// MobileNetV2 with random weights and its batch normalisation folded, for the GPU's tests and benchmarks.
#pragma once

#include <cmath>

#include "pentad/elementwise.h"
#include "pentad/fused.h"
#include "pentad/random.h"
#include "pentad/reductions.h"

namespace pentad::test {

class MobileNetV2 {
 public:
  MobileNetV2() {
    constexpr struct {
      int64_t expansion, channels, repeats, stride;
    } kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                   {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    blocks_.push_back({{makeLayer({3, 3, 3, 32}, 2)}});
    int64_t channels = 32;
    for (const auto& stage : kStages) {
      for (int64_t repeat = 0; repeat < stage.repeats; ++repeat) {
        const int64_t hidden = channels * stage.expansion;
        Block& block = blocks_.emplace_back(Block{.addsInput = repeat > 0});
        if (hidden > channels) block.layers.push_back(makeLayer({1, 1, channels, hidden}));
        block.layers.push_back(makeLayer({3, 3, hidden, 1}, repeat == 0 ? stage.stride : 1));
        block.layers.push_back(makeLayer({1, 1, hidden, stage.channels}, 1, fused::Activation::Linear));
        channels = stage.channels;
      }
    }
    blocks_.push_back({{makeLayer({1, 1, channels, 1280})}});
    classifier_ = makeLayer({1, 1, 1280, 1000}, 1, fused::Activation::Linear);
  }

  /// From images [batch, height, width, 3] to logits [batch, 1, 1, 1000].
  Tensor operator()(Tensor x) const {
    for (const Block& block : blocks_) {
      Tensor y = x;
      for (const Layer& layer : block.layers) y = layer(y);
      x = block.addsInput ? add(x, y) : y;
    }
    return classifier_(mean(x, {1, 2}, true));
  }

 private:
  struct Layer {
    Tensor operator()(const Tensor& x) const {
      const auto convolve = filter.shape()[3] == 1 ? fused::depthwiseConv2d : fused::conv2d;
      return convolve(x, filter, {.strides = stride, .pad = Padding::Same}, epilogue);
    }

    Tensor filter;
    int64_t stride;
    fused::Epilogue epilogue;
  };

  struct Block {
    std::vector<Layer> layers;
    bool addsInput = false;
  };

  /// A filter with one output for each input channel is depthwise.
  Layer makeLayer(const Shape& shape, int64_t stride = 1,
                  fused::Activation activation = fused::Activation::Relu6) {
    const bool isDepthwise = shape[3] == 1;
    const double limit =
        std::sqrt(4.0 / static_cast<double>(shape[0] * shape[1] * (isDepthwise ? 1 : shape[2])));
    const Tensor bias = randomUniform({shape[isDepthwise ? 2 : 3]}, -0.1, 0.1, DType::Float32, ++seed_);
    return {randomUniform(shape, -limit, limit, DType::Float32, ++seed_), stride, {bias, activation}};
  }

  double seed_ = 0;
  std::vector<Block> blocks_;
  Layer classifier_;
};

}  // namespace pentad::test
