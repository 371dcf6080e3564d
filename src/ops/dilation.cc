#include "ops/lowering.h"
#include "ops/window_maximum.h"
#include "pentad/conv.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"

namespace pentad {
namespace {

using namespace ops;

WindowGeometry geometryOf(std::string_view op, const Tensor& x, const Tensor& filter,
                          const WindowOptions& options) {
  checkDefined(op, "x", x);
  const DType dtype = x.dtype() == DType::Int32 ? DType::Int32 : DType::Float32;
  checkDType(op, "x", x, dtype);
  checkDType(op, "filter", filter, dtype);
  checkRank(op, "filter", filter, 3);
  const Shape& taps = filter.shape();
  const WindowGeometry geometry(op, 2, x.shape(), {taps[0], taps[1]}, options);
  if (taps[2] != geometry.channels) {
    fail(op, "x has {} channels, but the filter has shape {}", geometry.channels, toString(taps));
  }
  return geometry;
}

/// Adds each element of dy into its flat position of a tensor of this shape.
Tensor addAt(const Tensor& positions, const Tensor& dy, const Shape& shape) {
  return withShape(unsortedSegmentSum(flatten(dy), flatten(positions), product(shape)), shape);
}

}  // namespace

Tensor dilation2d(const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  const WindowGeometry geometry = geometryOf("dilation2d", x, filter, options);
  Shape shape = geometry.outputShape(geometry.channels);
  const Tensor largest = WindowMaximum(geometry, geometry.toChannelsLast(x), filter).values();
  // Unlike max, which would credit every tied tap, this gives the gradient to the first.
  return withGradient(geometry.toCallersFormat(withShape(largest, std::move(shape))), {x, filter},
                      [options](const Backward& b) {
                        const auto backprop =
                            b.index == 0 ? dilation2dBackpropInput : dilation2dBackpropFilter;
                        return backprop(b.inputs[0], b.inputs[1], b.dy, options);
                      });
}

Tensor dilation2dBackpropInput(const Tensor& x, const Tensor& filter, const Tensor& dy,
                               const WindowOptions& options) {
  const WindowGeometry geometry = geometryOf("dilation2dBackpropInput", x, filter, options);
  const Tensor gradient = geometry.checkedOutput("dy", dy, geometry.channels);
  const Tensor pixels = WindowMaximum(geometry, geometry.toChannelsLast(x), filter).winners().pixels;
  return geometry.toCallersFormat(addAt(geometry.elementPositions(pixels), gradient, geometry.inputShape()));
}

Tensor dilation2dBackpropFilter(const Tensor& x, const Tensor& filter, const Tensor& dy,
                                const WindowOptions& options) {
  const WindowGeometry geometry = geometryOf("dilation2dBackpropFilter", x, filter, options);
  const Tensor gradient = geometry.checkedOutput("dy", dy, geometry.channels);
  const Tensor taps = WindowMaximum(geometry, geometry.toChannelsLast(x), filter).winners().taps;
  return addAt(geometry.elementPositions(taps, false), gradient, filter.shape());
}

}  // namespace pentad
