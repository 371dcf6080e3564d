#include "pentad/fused.h"

#include "ops/lowering.h"
#include "pentad/conv.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"

namespace pentad::fused {
namespace {

using namespace ops;

Tensor finish(std::string_view op, Tensor y, const Epilogue& epilogue,
              DataFormat format = DataFormat::ChannelsLast) {
  const auto perChannel = [&](std::string_view name, const Tensor& values) {
    checkReal(op, name, values);
    const bool needsAxes = format == DataFormat::ChannelsFirst && values.rank() == 1;
    Tensor aligned = needsAxes ? withShape(values, {values.size(), 1, 1}) : values;
    checkBroadcastsTo(op, name, aligned.shape(), y.shape());
    return aligned;
  };
  if (epilogue.bias.defined()) y += perChannel("bias", epilogue.bias);
  switch (epilogue.activation) {
    case Activation::Linear:
      break;
    case Activation::Relu:
      return relu(y);
    case Activation::Relu6:
      return relu6(y);
    case Activation::Elu:
      return elu(y);
    case Activation::Prelu:
      return prelu(y, perChannel("preluActivationWeights", epilogue.preluActivationWeights));
    case Activation::LeakyRelu:
      return leakyRelu(y, epilogue.leakyreluAlpha);
    case Activation::Sigmoid:
      return sigmoid(y);
  }
  return y;
}

}  // namespace

Tensor matMul(const Tensor& a, const Tensor& b, const Epilogue& epilogue, bool transposeA, bool transposeB) {
  return finish("fused.matMul", pentad::matMul(a, b, transposeA, transposeB), epilogue);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options, const Epilogue& epilogue) {
  return finish("fused.conv2d", pentad::conv2d(x, filter, options), epilogue, options.dataFormat);
}

Tensor depthwiseConv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options,
                       const Epilogue& epilogue) {
  return finish("fused.depthwiseConv2d", pentad::depthwiseConv2d(x, filter, options), epilogue,
                options.dataFormat);
}

}  // namespace pentad::fused
