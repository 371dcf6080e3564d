#include <algorithm>

#include "vulkan/shaders/elementwise.h"
#include "vulkan/shaders/fold.h"

namespace pentad::vulkan {
namespace {

/// Output i lies at (start + i * stride) / pixel in the input. As on the CPU, that is an exact fraction.
struct ResizeAxis {
  ResizeAxis(const ir::Resize& resize, int64_t inputs, int64_t outputs) : inputs(inputs), outputs(outputs) {
    const int64_t corner = resize.alignCorners && outputs > 1 ? 1 : 0;
    stride = 2 * (inputs - corner);
    pixel = 2 * (outputs - corner);
    if (resize.halfPixelCenters) start += (resize.bilinear ? stride - pixel : stride) / 2;
    if (resize.alignCorners && !resize.bilinear) start += pixel / 2;
  }

  /// The most outputs that draw on one input.
  int64_t reach() const { return stride == 0 ? outputs : std::min(outputs, 2 * pixel / stride + 2); }

  void declare(Shader& shader, std::string_view name) const {
    shader.divisor(formatText("{}Inputs", name), inputs);
    shader.divisor(formatText("{}Outputs", name), outputs);
    shader.divisor(formatText("{}Pixel", name), pixel);
    shader.divisor(formatText("{}Reach", name), reach());
    shader.number(formatText("{}Start", name), start);
    shader.number(formatText("{}Stride", name), stride);
    shader.add(R"(
// The output blends input `low` with `weight` of the next.
void $0Source(int at, out int low, out float weight) {
  low = clamp($0Start + at * $0Stride, 0, ($0Inputs.value - 1) * $0Pixel.value);
  int remainder = peel(low, $0Pixel);
  weight = BILINEAR ? float(remainder) / float($0Pixel.value) : 0.0;
}
// The index-th output within reach of an input, and how much of that input it holds.
float $0Share(int source, int index, out int at) {
  at = index + min(max((source - 1) * $0Pixel.value - $0Start, 0) / max($0Stride, 1), $0Outputs.value - $0Reach.value);
  int low;
  float weight;
  $0Source(at, low, weight);
  return low == source ? 1.0 - weight : low == source - 1 ? weight : 0.0;
})",
               {name});
  }

  int64_t inputs, outputs, start = 0, stride, pixel;
};

constexpr std::string_view kInterpolate = R"(
// An infinite end gives infinity, though the difference of the ends may not.
vec4 interpolate(vec4 from, vec4 to, float weight) {
  vec4 result = from + (to - from) * weight;
  return mix(result, from + to, isnan(result));
})";

void declareResize(Shader& shader, const Lowering& step, const ir::Resize& resize) {
  shader.flag("BILINEAR", resize.bilinear);
  shader.source("x", step.inputs[0]);
  shader.divisor("channels", resize.channels);
  ResizeAxis(resize, resize.inHeight, resize.outHeight).declare(shader, "row");
  ResizeAxis(resize, resize.inWidth, resize.outWidth).declare(shader, "column");
}

constexpr std::string_view kResize = R"(
uvec4 valueAt(int position) {
  int channel = peel(position, channels), row, column;
  float down, across;
  columnSource(peel(position, columnOutputs), column, across);
  rowSource(peel(position, rowOutputs), row, down);
  int corner = ((position * rowInputs.value + row) * columnInputs.value + column) * channels.value + channel;
  if (!BILINEAR) return load(x, corner, WIDTH);
  int right = across > 0.0 ? channels.value : 0, below = down > 0.0 ? columnInputs.value * channels.value : 0;
  vec4 top = interpolate(loadFloats(x, corner, WIDTH), loadFloats(x, corner + right, WIDTH), across);
  vec4 bottom = interpolate(loadFloats(x, corner + below, WIDTH), loadFloats(x, corner + below + right, WIDTH), across);
  return words(interpolate(top, bottom, down));
})";

constexpr std::string_view kResizeGradTerm = R"(
uvec4 term(int position, int index) {
  int channel = peel(position, channels), row, column;
  float share = columnShare(peel(position, columnInputs), peel(index, columnReach), column);
  share *= rowShare(peel(position, rowInputs), index, row);
  if (share == 0.0) return uvec4(0);
  int pixel = (position * rowOutputs.value + row) * columnOutputs.value + column;
  return words(loadFloats(x, pixel * channels.value + channel, WIDTH) * share);
})";

constexpr std::string_view kWarp = R"(
vec4 pixelOrFill(int image, vec2 at, int channel) {
  bool isInside = at.x >= 0.0 && at.x < float(height) && at.y >= 0.0 && at.y < float(width);
  if (!isInside) return loadFloats(fill, channel, WIDTH);
  ivec2 pixel = min(ivec2(at), ivec2(height, width) - 1);
  return loadFloats(images, ((image * height + pixel.x) * width + pixel.y) * channels.value + channel, WIDTH);
}
vec4 blendColumns(int image, vec2 at, float weight, int channel) {
  vec4 left = pixelOrFill(image, at, channel);
  return weight > 0.0 ? interpolate(left, pixelOrFill(image, at + vec2(0, 1), channel), weight) : left;
}
uvec4 valueAt(int position) {
  int channel = peel(position, channels), image = int(which.at[quotient(position, points)]);
  if (!isInRange(image, imageCount)) return uvec4(0);
  vec2 place = uintBitsToFloat(uvec2(ys.at[position], xs.at[position])), at = floor(place);
  vec2 weight = BILINEAR ? place - at : vec2(0.0);
  vec4 top = blendColumns(image, at, weight.y, channel);
  if (weight.x > 0.0) top = interpolate(top, blendColumns(image, at + vec2(1, 0), weight.y, channel), weight.x);
  return words(top);
})";

}  // namespace

void lower(Lowering& step, const ir::Resize& resize) {
  const int64_t count = resize.batch * resize.outHeight * resize.outWidth * resize.channels;
  const int width = widthFor(count, {resize.channels}, {step.inputs[0]});
  Shader shader;
  shader.constant("WIDTH", width);
  declareResize(shader, step, resize);
  shader.add(kInterpolate);
  shader.add(kResize);
  computeEach(step, shader, step.outputs[0], count, width);
}

void lower(Lowering& step, const ir::ResizeGrad& grad) {
  const ir::Resize& resize = grad.resize;
  const int64_t count = resize.batch * resize.inHeight * resize.inWidth * resize.channels;
  const ResizeAxis rows(resize, resize.inHeight, resize.outHeight),
      columns(resize, resize.inWidth, resize.outWidth);
  const auto defineTerm = [&](Shader& shader) {
    declareResize(shader, step, resize);
    shader.add(kResizeGradTerm);
  };
  runFold(step, {.count = count,
                 .extent = rows.reach() * columns.reach(),
                 .neighbours = resize.channels,
                 .width = widthFor(count, {resize.channels}, {step.inputs[0]}),
                 .defineTerm = defineTerm,
                 .defineFinish = storeTo(step.outputs[0])});
}

void lower(Lowering& step, const ir::Warp& warp) {
  const int64_t count = warp.batch * warp.points * warp.channels;
  const int width = widthFor(count, {warp.channels}, {step.inputs[0], step.inputs[4]});
  Shader shader;
  shader.constant("WIDTH", width);
  shader.flag("BILINEAR", warp.bilinear);
  size_t input = 0;
  for (std::string_view name : {"images", "which", "ys", "xs", "fill"}) {
    shader.source(name, step.inputs[input++]);
  }
  shader.number("imageCount", warp.images);
  shader.number("height", warp.height);
  shader.number("width", warp.width);
  shader.divisor("channels", warp.channels);
  shader.divisor("points", warp.points);
  step.defineIndexCheck(shader, warp.op, "image index");
  shader.add(kInterpolate);
  shader.add(kWarp);
  computeEach(step, shader, step.outputs[0], count, width);
}

}  // namespace pentad::vulkan
