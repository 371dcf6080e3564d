// Convolution and its gradients: as a contraction over patches that are never stored, or as a fold where each
// group has one input channel.
#include <algorithm>

#include "vulkan/shaders/contraction.h"
#include "vulkan/shaders/windows.h"

namespace pentad::vulkan {
namespace {

/// The sizes that every form works with.
struct Sizes : ir::ConvShape {
  explicit Sizes(const ir::ConvShape& shape) : ir::ConvShape(shape) {}

  int64_t inPerGroup = inChannels / groups, outPerGroup = outChannels / groups;
  int64_t inPixels = batch * ir::inputPixels(window), outPixels = batch * ir::outputPixels(window);
  int64_t taps = ir::tapCount(window), reach = product(reachOf(window));
  int64_t work = outPixels * taps * inPerGroup * outChannels;

  bool isDepthwise() const { return groups > 1 && inPerGroup == 1; }

  /// Whether it is a plain matrix product.
  bool isPointwise() const {
    const auto passesThrough = [](const ir::WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.padBefore == 0 && axis.input == axis.output;
    };
    return groups == 1 && std::all_of(window.begin(), window.end(), passesThrough);
  }

  int depthwiseWidth(const Lowering& step) const {
    return outPerGroup == 1 ? widthFor(work, {groups}, {step.inputs[0], step.inputs[1]}) : 1;
  }

  /// Declares the window, the channel counts, and the step's two inputs under these names.
  void declare(Shader& shader, const Lowering& step, std::string_view first, std::string_view second,
               bool knowsSize = false) const {
    defineWindow(shader, window, knowsSize);
    shader.source(first, step.inputs[0]);
    shader.source(second, step.inputs[1]);
    shader.divisor("inChannels", inChannels);
    shader.divisor("outChannels", outChannels);
    shader.divisor("inPerGroup", inPerGroup);
    shader.divisor("outPerGroup", outPerGroup);
  }
};

// The patches form a matrix of output pixels by taps and channels. Convolution multiplies it by the filter,
// and the filter's gradient is its transpose times dy.
constexpr std::string_view kPatchProduct = R"(
vec4 loadPatches(int group, int outputPixel, int tap, int width) {
  int channel = peel(tap, inPerGroup), pixel = tappedPixel(outputPixel, tap);
  if (pixel < 0) return vec4(0.0);
  return loadFloats(x, pixel * inChannels.value + group * inPerGroup.value + channel, width);
}
int resultPosition(int group, int row, int column) {
  return row * outChannels.value + group * outPerGroup.value + column;
}
vec4 loadLeft(int group, int row, int depth, int width) { return loadPatches(group, $0, width); }
vec4 loadRight(int group, int column, int depth, int width) {
  return loadFloats(other, resultPosition(group, depth, column), width);
})";

void lowerPatchProduct(Lowering& step, const Sizes& conv, bool isTransposed) {
  const int64_t patchLength = conv.taps * conv.inPerGroup;
  const auto defineOperands = [&](Shader& shader) {
    conv.declare(shader, step, "x", "other");
    shader.add(kPatchProduct, {isTransposed ? "depth, row" : "row, depth"});
  };
  runContraction(step, {.batches = conv.groups,
                        .rows = isTransposed ? patchLength : conv.outPixels,
                        .depth = isTransposed ? conv.outPixels : patchLength,
                        .columns = conv.outPerGroup,
                        .left = {!isTransposed, widthFor(conv.work, {conv.inPerGroup}, {step.inputs[0]})},
                        .right = {false, widthFor(conv.work, {conv.outPerGroup}, {step.inputs[1]})},
                        .resultWidth = widthFor(conv.work, {conv.outPerGroup}, {}),
                        .defineOperands = defineOperands});
}

constexpr std::string_view kDepthwiseTerm = R"(
uvec4 term(int position, int index) {
  int channel = peel(position, outChannels), pixel = tappedPixel($0);
  int inChannel = WIDTH == 4 ? channel : quotient(channel, outPerGroup);
  // Loading before the choice lets the loads of all taps overlap.
  vec4 inputs = loadFloats(x, max(pixel, 0) * inChannels.value + inChannel, WIDTH);
  vec4 factors = loadFloats(other, index * outChannels.value + channel, WIDTH);
  return pixel < 0 ? uvec4(0) : words(inputs * factors);
})";

void lowerDepthwise(Lowering& step, const Sizes& conv, bool isTransposed) {
  Fold fold{.count = (isTransposed ? conv.taps : conv.outPixels) * conv.outChannels,
            .extent = isTransposed ? conv.outPixels : conv.taps,
            .neighbours = conv.outChannels,
            .width = conv.depthwiseWidth(step)};
  fold.unrolls = !isTransposed && isWorthUnrolling(fold.count, conv.taps);
  fold.defineTerm = [&](Shader& shader) {
    conv.declare(shader, step, "x", "other", fold.unrolls);
    shader.add(kDepthwiseTerm, {isTransposed ? "index, position" : "position, index"});
  };
  fold.defineFinish = storeThroughEpilogue(step, fold.width);
  runFold(step, fold);
}

constexpr std::string_view kDepthwiseInputGradTerm = R"(
uvec4 term(int position, int index) {
  int channel = peel(position, inChannels);
  if (WIDTH == 1) channel = channel * outPerGroup.value + peel(index, outPerGroup);
  ivec2 tapping = tappingPixel(position, index), at = max(tapping, 0) * outChannels.value + channel;
  vec4 products = loadFloats(dy, at.x, WIDTH) * loadFloats(weights, at.y, WIDTH);
  return tapping.x < 0 ? uvec4(0) : words(products);
})";

void lowerDepthwiseInputGrad(Lowering& step, const Sizes& conv) {
  Fold fold{.count = conv.inPixels * conv.inChannels,
            .extent = conv.reach * conv.outPerGroup,
            .neighbours = conv.inChannels,
            .width = conv.depthwiseWidth(step),
            .defineFinish = storeTo(step.outputs[0])};
  fold.unrolls = isWorthUnrolling(fold.count, fold.extent);
  fold.defineTerm = [&](Shader& shader) {
    conv.declare(shader, step, "dy", "weights", fold.unrolls);
    shader.add(kDepthwiseInputGradTerm);
  };
  runFold(step, fold);
}

// Input pixels of one phase within the stride meet the same taps, so each phase of each group is a batch,
// whose rows are cells. No work is then spent on the zeros between the pixels of a strided dy.
constexpr std::string_view kInputGradProduct = R"(
ivec3 peelCell(inout int row) { return peel(row, cellGrid) + quotient(padBefore, strides); }
vec4 loadLeft(int group, int row, int depth, int width) {
  ivec3 phase = peel(group, strides), cell = peelCell(row);
  int channel = peel(depth, outPerGroup), pixel = tappingPixel(row, cell, phase, depth).x;
  if (pixel < 0) return vec4(0.0);
  return loadFloats(dy, pixel * outChannels.value + group * outPerGroup.value + channel, width);
}
vec4 loadRight(int group, int column, int depth, int width) {
  ivec3 phase = peel(group, strides);
  int channel = peel(depth, outPerGroup), tap = tappingPixel(0, ivec3(0), phase, depth).y;
  if (tap < 0) return vec4(0.0);
  int row = tap * inPerGroup.value + column;
  return loadFloats(weights, row * outChannels.value + group * outPerGroup.value + channel, width);
}
int resultPosition(int group, int row, int column) {
  ivec3 phase = peel(group, strides), cell = peelCell(row);
  int pixel = pixelAt(row, cell * lengthsOf(strides) + phase - padBefore, inputGrid);
  return pixel < 0 ? -1 : pixel * inChannels.value + group * inPerGroup.value + column;
})";

void lowerInputGradProduct(Lowering& step, const Sizes& conv) {
  Triple cells;
  std::transform(conv.window.begin(), conv.window.end(), cells.begin(), [](const ir::WindowAxis& axis) {
    return (axis.padBefore + axis.input - 1) / axis.stride - axis.padBefore / axis.stride + 1;
  });
  const auto defineOperands = [&](Shader& shader) {
    conv.declare(shader, step, "dy", "weights");
    shader.grid("cellGrid", cells);
    shader.add(kInputGradProduct);
  };
  runContraction(step, {.batches = conv.groups * product(along(conv.window, &ir::WindowAxis::stride)),
                        .rows = conv.batch * product(cells),
                        .depth = conv.reach * conv.outPerGroup,
                        .columns = conv.inPerGroup,
                        .left = {true, widthFor(conv.work, {conv.outPerGroup}, {step.inputs[0]})},
                        .right = {true, widthFor(conv.work, {conv.outPerGroup}, {step.inputs[1]})},
                        .resultWidth = widthFor(conv.work, {conv.inPerGroup}, {}),
                        .defineOperands = defineOperands});
}

}  // namespace

void lower(Lowering& step, const ir::Conv& primitive) {
  const Sizes conv(primitive.shape);
  const int64_t in = conv.inChannels, out = conv.outChannels;
  if (conv.isPointwise()) return lower(step, ir::MatMul{{}, conv.outPixels, in, out, {in, 1}, {out, 1}});
  conv.isDepthwise() ? lowerDepthwise(step, conv, false) : lowerPatchProduct(step, conv, false);
}

void lower(Lowering& step, const ir::ConvFilterGrad& grad) {
  const Sizes conv(grad.shape);
  const int64_t in = conv.inChannels, out = conv.outChannels;
  if (conv.isPointwise()) return lower(step, ir::MatMul{{}, in, conv.outPixels, out, {1, in}, {out, 1}});
  conv.isDepthwise() ? lowerDepthwise(step, conv, true) : lowerPatchProduct(step, conv, true);
}

void lower(Lowering& step, const ir::ConvInputGrad& grad) {
  const Sizes conv(grad.shape);
  const int64_t in = conv.inChannels, out = conv.outChannels;
  if (conv.isPointwise()) return lower(step, ir::MatMul{{}, conv.outPixels, out, in, {out, 1}, {1, out}});
  conv.isDepthwise() ? lowerDepthwiseInputGrad(step, conv) : lowerInputGradProduct(step, conv);
}

}  // namespace pentad::vulkan
