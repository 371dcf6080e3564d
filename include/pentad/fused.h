// TF.js's fused ops. They are shorthand: the planner fuses the same steps written one by one.
#pragma once

#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad::fused {

enum class Activation : uint8_t { Linear, Relu, Relu6, Elu, Prelu, LeakyRelu, Sigmoid };

/// What follows the product. A bias or weights of rank 1 run along the channels in either data format.
struct Epilogue {
  Tensor bias;
  Activation activation = Activation::Linear;
  Tensor preluActivationWeights;
  float leakyreluAlpha = 0.2f;
};

Tensor matMul(const Tensor& a, const Tensor& b, const Epilogue& epilogue, bool transposeA = false,
              bool transposeB = false);
Tensor conv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options, const Epilogue& epilogue);
Tensor depthwiseConv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options,
                       const Epilogue& epilogue);

}  // namespace pentad::fused
