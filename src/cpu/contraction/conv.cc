#include "cpu/contraction/conv.h"

#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

bool isPointwise(const ir::WindowAxis& axis) {
  return axis.taps == 1 && axis.padBefore == 0 && axis.input == axis.output &&
         (axis.stride == 1 || axis.output == 1);
}

/// A depthwise convolution with several outputs for each channel, as a plain one of repeated channels.
Kernel prepareMultipliedDepthwise(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue) {
  ir::ConvShape repeated = shape;
  repeated.inChannels = repeated.groups = shape.outChannels;
  const ir::Dims dims = {shape.batch * ir::inputPixels(shape.window) * shape.inChannels,
                         shape.outChannels / shape.inChannels};
  return [dims, depthwise = prepareDepthwiseConv(repeated, epilogue)](const Operands& operands) {
    const device::Block copy(product(dims));
    copyStrided(operands.input(0), dims, {1, 0}, copy.data<float>());
    std::vector<const Word*> inputs(operands.inputs.begin(), operands.inputs.end());
    inputs[0] = copy.data();
    depthwise({inputs, operands.outputs, operands.buffers});
  };
}

/// The same convolution with the longest possible rows: trivial axes lead, and pointwise ones are merged.
ir::ConvShape withLongRows(ir::ConvShape shape) {
  ir::Window& window = shape.window;
  if (std::all_of(window.begin(), window.end(), isPointwise)) {
    const int64_t pixels = shape.batch * ir::inputPixels(window);
    shape.batch = 1;
    window = {{{}, {}, {.input = pixels, .output = pixels}}};
    return shape;
  }
  while (isPointwise(window[2]) && window[2].input == 1) window = {{{}, window[0], window[1]}};
  return shape;
}

/// Drops taps that only ever see padding, as on an image smaller than the filter, while those that are left
/// lie together in the filter. Returns how many it dropped from the front.
int64_t dropIdleTaps(ir::Window& window) {
  int64_t dropped = 0;
  for (ir::WindowAxis& axis : window) {
    const int64_t first =
        divideRoundingUp(std::max<int64_t>(0, -inputPosition(axis, axis.output - 1, 0)), axis.dilation);
    const int64_t end = std::min(
        axis.taps, divideRoundingUp(std::max<int64_t>(0, axis.input + axis.padBefore), axis.dilation));
    if (first >= end) break;
    dropped += first * ir::tapCount(window) / axis.taps;
    axis.taps = end - first;
    axis.padBefore -= first * axis.dilation;
    if (axis.taps > 1) break;
  }
  return dropped;
}

}  // namespace

Kernel prepareConvByDefinition(const ir::ConvShape& given, const std::optional<ir::Map>& epilogue) {
  const ir::ConvShape shape = withLongRows(given);
  if (shape.groups > 1 && shape.groups == shape.inChannels) {
    return shape.outChannels == shape.groups ? prepareDepthwiseConv(shape, epilogue)
                                             : prepareMultipliedDepthwise(shape, epilogue);
  }
  return prepareDirectConv(shape, epilogue);
}

Kernel prepare(const ir::Conv& conv, const std::optional<ir::Map>& epilogue) {
  ir::ConvShape shape = conv.shape;
  const int64_t skippedWords =
      dropIdleTaps(shape.window) * (shape.inChannels / shape.groups) * shape.outChannels;
  Kernel kernel = favoursWinograd(shape) ? prepareWinogradConv(shape, epilogue)
                                         : prepareConvByDefinition(shape, epilogue);
  if (skippedWords == 0) return kernel;
  return [skippedWords, kernel = std::move(kernel)](const Operands& operands) {
    std::vector<const Word*> inputs(operands.inputs.begin(), operands.inputs.end());
    inputs[1] += skippedWords;
    kernel({inputs, operands.outputs, operands.buffers});
  };
}

}  // namespace pentad::cpu
