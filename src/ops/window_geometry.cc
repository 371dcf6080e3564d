#include "ops/window_geometry.h"

#include <algorithm>
#include <numeric>

#include "ops/lowering.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"

namespace pentad {
namespace {

void checkAxisCount(size_t count) {
  if (count < 1 || count > kMaxSpatialAxes) {
    fail("window", "an option lists {} spatial axes, but there can only be 1 to {}", count, kMaxSpatialAxes);
  }
}

}  // namespace

PerAxis::PerAxis(std::span<const int64_t> values) : count_(static_cast<int>(values.size())) {
  checkAxisCount(values.size());
  values_.fill(values[0]);
  std::copy(values.begin(), values.end(), values_.begin());
}

Padding::Padding(std::span<const Sides> sides) {
  checkAxisCount(sides.size());
  std::array<int64_t, kMaxSpatialAxes> before{}, after{};
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    before[axis] = sides[axis].before;
    after[axis] = sides[axis].after;
  }
  before_ = PerAxis(std::span(before.data(), sides.size()));
  after_ = PerAxis(std::span(after.data(), sides.size()));
}

namespace ops {
namespace {

void checkPerAxis(std::string_view op, std::string_view name, const PerAxis& values, int axes,
                  int64_t least) {
  if (!values.fits(axes)) fail(op, "{} must be one number, or one for each of {} spatial axes", name, axes);
  for (int axis = 0; axis < axes; ++axis) checkCount(op, name, values[axis], least);
}

int64_t spanOf(const ir::WindowAxis& axis) {
  return (axis.taps - 1) * axis.dilation + 1;
}

int64_t divide(int64_t value, int64_t divisor, Rounding rounding) {
  if (rounding == Rounding::Ceil) return divideRoundingUp(value, divisor);
  if (rounding == Rounding::Round) return (value + divisor / 2) / divisor;
  return value / divisor;
}

ir::WindowAxis slideAlong(std::string_view op, int index, int64_t input, int64_t taps,
                          const WindowOptions& options) {
  ir::WindowAxis axis{.input = input, .taps = taps};
  axis.stride = options.strides[index];
  axis.dilation = options.dilations[index];
  if (options.pad.kind() == Padding::Same) {
    axis.output = divideRoundingUp(input, axis.stride);
    axis.padBefore = std::max<int64_t>(reachOf(axis) - input, 0) / 2;
  } else {
    axis.padBefore = options.pad.before()[index];
    const int64_t slack = axis.padBefore + input + options.pad.after()[index] - spanOf(axis);
    axis.output = slack < 0 ? 0 : divide(slack, axis.stride, options.dimRoundingMode) + 1;
  }
  if (axis.output > 0 && reachOf(axis) > kMaxElements) {
    fail(op, "the windows cover {} cells of one axis, but the limit is {}", reachOf(axis), kMaxElements);
  }
  return axis;
}

Shape shapeWith(const WindowGeometry& geometry, int64_t ir::WindowAxis::* length, int64_t channels) {
  Shape shape;
  shape.reserve(geometry.axes + 2);
  if (geometry.batched) shape.push_back(geometry.batch);
  for (const ir::WindowAxis& axis : std::span(geometry.window).last(geometry.axes)) {
    shape.push_back(axis.*length);
  }
  shape.push_back(channels);
  return shape;
}

}  // namespace

Tensor moveAxis(const Tensor& x, int from, int to) {
  from = checkedAxis("transpose", from, x.rank());
  to = checkedAxis("transpose", to, x.rank());
  if (from == to) return x;
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

int64_t reachOf(const ir::WindowAxis& axis) {
  return (axis.output - 1) * axis.stride + spanOf(axis);
}

bool isMostlyPadding(const ir::WindowAxis& axis) {
  return std::max(reachOf(axis), axis.padBefore) / 4 > axis.input + axis.output * axis.taps;
}

Tensor gatherTaps(std::string_view op, const Tensor& x, int64_t batch, int64_t channels, ir::Window& window,
                  int axis, const Tensor& positions) {
  const int64_t count = positions.size();
  const int64_t taps = positions.shape()[1];
  ir::Indexing picks{op, 1, batch, {window[axis].input}, count, channels, /*skipsBadIndices=*/true};
  for (int other = 0; other < kMaxSpatialAxes; ++other) {
    if (other != axis) (other < axis ? picks.outer : picks.inner) *= window[other].input;
  }
  window[axis] = {.input = count, .output = window[axis].output, .taps = taps, .stride = taps};
  return gatherFrom(x, positions, picks, {picks.outer, count, picks.inner});
}

Tensor windowStarts(std::string_view op, const ir::WindowAxis& axis) {
  return iota(op, {axis.output, 1}) * integer(axis.stride) - integer(axis.padBefore);
}

Tensor layTapsSideBySide(std::string_view op, const Tensor& x, int64_t batch, int64_t channels,
                         ir::Window& window, int axis) {
  const ir::WindowAxis old = window[axis];
  const Tensor positions = windowStarts(op, old) + iota(op, {old.taps}) * integer(old.dilation);
  return gatherTaps(op, x, batch, channels, window, axis, positions);
}

WindowGeometry::WindowGeometry(std::string_view op, int axes, const Shape& input, const PerAxis& taps,
                               const WindowOptions& options)
    : op(op),
      axes(axes),
      batched(input.size() == axes + 2),
      channelsFirst(options.dataFormat == DataFormat::ChannelsFirst) {
  if (!batched && input.size() != axes + 1) {
    fail(op, "the input must have rank {} or {}, but has shape {}", axes + 1, axes + 2, toString(input));
  }
  checkedSize(op, input);
  checkPerAxis(op, "the window size", taps, axes, 1);
  checkPerAxis(op, "strides", options.strides, axes, 1);
  checkPerAxis(op, "dilations", options.dilations, axes, 1);
  checkPerAxis(op, "pad", options.pad.before(), axes, 0);
  checkPerAxis(op, "pad", options.pad.after(), axes, 0);
  if (options.dimRoundingMode != Rounding::Floor && options.pad.kind() != Padding::Explicit) {
    fail(op, "pad must be given in numbers when using dimRoundingMode");
  }

  batch = batched ? input.front() : 1;
  channels = channelsFirst ? input[batched] : input.back();
  const int firstAxis = int{batched} + int{channelsFirst};
  int64_t tapCount = 1;
  for (int i = 0; i < axes; ++i) {
    window[kMaxSpatialAxes - axes + i] = slideAlong(op, i, input[firstAxis + i], taps[i], options);
    tapCount *= taps[i];
    checkCount(op, "the window's number of cells", tapCount);
  }
}

Shape WindowGeometry::inputShape() const {
  return shapeWith(*this, &ir::WindowAxis::input, channels);
}

Shape WindowGeometry::outputShape(int64_t outChannels) const {
  Shape shape = shapeWith(*this, &ir::WindowAxis::output, outChannels);
  checkedSize(op, shape);
  return shape;
}

Tensor WindowGeometry::toChannelsLast(const Tensor& x) const {
  return channelsFirst ? moveAxis(x, batched, x.rank() - 1) : x;
}

Tensor WindowGeometry::toCallersFormat(Tensor x) const {
  if (channelsFirst) x = moveAxis(x, x.rank() - 1, batched);
  return x;
}

Tensor WindowGeometry::checkedOutput(std::string_view name, const Tensor& dy, int64_t outChannels) const {
  checkDType(op, name, dy, DType::Float32);
  Shape expected = outputShape(outChannels);
  if (channelsFirst) std::rotate(expected.begin() + batched, expected.end() - 1, expected.end());
  if (dy.shape() != expected) {
    fail(op, "{} has shape {}, but the other arguments call for {}", name, toString(dy.shape()),
         toString(expected));
  }
  return toChannelsLast(dy);
}

Tensor WindowGeometry::elementPositions(const Tensor& pixels, bool includeBatch) const {
  if (pixels.size() == 0) return pixels;
  Tensor positions = pixels * integer(channels) + iota(op, {channels});
  if (includeBatch) positions += iota(op, {batch, 1, 1}) * integer(ir::inputPixels(window) * channels);
  return where(pixels < integer(0), pixels, positions);
}

}  // namespace ops
}  // namespace pentad
