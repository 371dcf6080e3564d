#include "pentad/conv.h"

#include "ops/lowering.h"
#include "ops/window_geometry.h"
#include "pentad/creation.h"

namespace pentad {
namespace {

using namespace ops;

/// A convolution and its two gradients, with channels last. Each is linear in both of its operands, and the
/// gradients of any one are the other two.
struct Convolution {
  std::string_view op;
  ir::ConvShape shape;

  Tensor output(const Tensor& x, const Tensor& filter, Shape result) const {
    return withGradient(record(ir::Conv{shape}, x, filter, std::move(result)), {x, filter},
                        [*this](const Backward& b) {
                          return b.index == 0 ? inputGrad(b.dy, b.inputs[1], b.x.shape())
                                              : filterGrad(b.inputs[0], b.dy, b.x.shape());
                        });
  }

  Tensor inputGrad(const Tensor& dy, const Tensor& filter, Shape result) const {
    return withGradient(record(ir::ConvInputGrad{shape}, dy, filter, std::move(result)), {dy, filter},
                        [*this](const Backward& b) {
                          return b.index == 0 ? output(b.dy, b.inputs[1], b.x.shape())
                                              : filterGrad(b.dy, b.inputs[0], b.x.shape());
                        });
  }

  Tensor filterGrad(const Tensor& x, const Tensor& dy, Shape result) const {
    // The kernel pads whole rows of x.
    if (constexpr int kWidth = 2; dy.size() > 0 && isMostlyPadding(shape.window[kWidth])) {
      Convolution dense = *this;
      const Tensor taps = layTapsSideBySide(op, x, shape.batch, shape.inChannels, dense.shape.window, kWidth);
      return dense.filterGrad(taps, dy, std::move(result));
    }
    return withGradient(record(ir::ConvFilterGrad{shape}, x, dy, std::move(result)), {x, dy},
                        [*this](const Backward& b) {
                          return b.index == 0 ? inputGrad(b.inputs[1], b.dy, b.x.shape())
                                              : output(b.inputs[0], b.dy, b.x.shape());
                        });
  }

  Tensor record(ir::Primitive primitive, const Tensor& a, const Tensor& b, Shape result) const {
    if (a.size() == 0 || b.size() == 0) return zeros(result);
    return runtime::apply(op, std::move(primitive), {a, b}, {DType::Float32, std::move(result)});
  }
};

/// What sets one public family of convolutions apart.
struct Form {
  std::string_view op;
  int axes;
  bool depthwise = false;
};

WindowGeometry geometryOf(const Form& form, const Shape& x, const Shape& filter,
                          const WindowOptions& options) {
  if (filter.size() != form.axes + 2) {
    fail(form.op, "the filter must have rank {}, but has shape {}", form.axes + 2, toString(filter));
  }
  checkedSize(form.op, filter);
  return {form.op, form.axes, x, PerAxis(std::span(filter).first(form.axes)), options};
}

Convolution convolutionOf(const Form& form, const WindowGeometry& geometry, const Shape& filter) {
  const int64_t channels = geometry.channels;
  const int64_t filterIn = filter[form.axes];
  const int64_t filterOut = filter.back();
  ir::ConvShape shape{geometry.batch, channels, filterOut, 1, geometry.window};
  if (filterIn == channels) {
    if (form.depthwise) {
      shape.groups = channels;
      shape.outChannels = channels * filterOut;
    }
    return {form.op, shape};
  }
  if (form.depthwise || filterIn == 0 || channels == 0 || channels % filterIn != 0) {
    fail(form.op, "the depth of the input ({}) must match the input depth ({}) of the filter {}", channels,
         filterIn, toString(filter));
  }
  shape.groups = channels / filterIn;
  if (filterOut % shape.groups != 0) {
    fail(form.op, "the filter {} splits {} channels into {} groups, which cannot share its {} outputs",
         toString(filter), channels, shape.groups, filterOut);
  }
  return {form.op, shape};
}

Tensor convolve(const Form& form, const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  checkDType(form.op, "x", x, DType::Float32);
  checkDType(form.op, "filter", filter, DType::Float32);
  const WindowGeometry geometry = geometryOf(form, x.shape(), filter.shape(), options);
  const Convolution convolution = convolutionOf(form, geometry, filter.shape());
  return geometry.toCallersFormat(convolution.output(geometry.toChannelsLast(x), filter,
                                                     geometry.outputShape(convolution.shape.outChannels)));
}

Tensor backpropInput(const Form& form, const Shape& xShape, std::string_view dyName, const Tensor& dy,
                     const Tensor& filter, const WindowOptions& options) {
  checkDType(form.op, "filter", filter, DType::Float32);
  const WindowGeometry geometry = geometryOf(form, xShape, filter.shape(), options);
  const Convolution convolution = convolutionOf(form, geometry, filter.shape());
  const Tensor gradient = geometry.checkedOutput(dyName, dy, convolution.shape.outChannels);
  return geometry.toCallersFormat(convolution.inputGrad(gradient, filter, geometry.inputShape()));
}

Tensor backpropFilter(const Form& form, const Tensor& x, const Tensor& dy, const Shape& filterShape,
                      const WindowOptions& options) {
  checkDType(form.op, "x", x, DType::Float32);
  const WindowGeometry geometry = geometryOf(form, x.shape(), filterShape, options);
  const Convolution convolution = convolutionOf(form, geometry, filterShape);
  const Tensor gradient = geometry.checkedOutput("dy", dy, convolution.shape.outChannels);
  return convolution.filterGrad(geometry.toChannelsLast(x), gradient, filterShape);
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  return convolve({"conv1d", 1}, x, filter, options);
}

Tensor conv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  return convolve({"conv2d", 2}, x, filter, options);
}

Tensor conv3d(const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  return convolve({"conv3d", 3}, x, filter, options);
}

Tensor depthwiseConv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options) {
  return convolve({"depthwiseConv2d", 2, true}, x, filter, options);
}

Tensor separableConv2d(const Tensor& x, const Tensor& depthwiseFilter, const Tensor& pointwiseFilter,
                       const WindowOptions& options) {
  constexpr std::string_view kOp = "separableConv2d";
  const Tensor filtered = convolve({kOp, 2, true}, x, depthwiseFilter, options);
  checkRank(kOp, "pointwiseFilter", pointwiseFilter, 4);
  const Shape& pointwise = pointwiseFilter.shape();
  const int64_t channels = depthwiseFilter.shape()[2] * depthwiseFilter.shape()[3];
  if (pointwise[0] != 1 || pointwise[1] != 1 || pointwise[2] != channels) {
    fail(kOp, "pointwiseFilter must have shape [1,1,{},outChannels], but has {}", channels,
         toString(pointwise));
  }
  return convolve({kOp, 2}, filtered, pointwiseFilter, {.dataFormat = options.dataFormat});
}

Tensor conv1dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options) {
  return backpropInput({"conv1dTranspose", 1}, outputShape, "x", x, filter, options);
}

Tensor conv2dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options) {
  return backpropInput({"conv2dTranspose", 2}, outputShape, "x", x, filter, options);
}

Tensor conv3dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options) {
  return backpropInput({"conv3dTranspose", 3}, outputShape, "x", x, filter, options);
}

Tensor conv2DBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                           const WindowOptions& options) {
  return backpropInput({"conv2DBackpropInput", 2}, xShape, "dy", dy, filter, options);
}

Tensor conv2DBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                            const WindowOptions& options) {
  return backpropFilter({"conv2DBackpropFilter", 2}, x, dy, filterShape, options);
}

Tensor conv3DBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                           const WindowOptions& options) {
  return backpropInput({"conv3DBackpropInput", 3}, xShape, "dy", dy, filter, options);
}

Tensor conv3DBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                            const WindowOptions& options) {
  return backpropFilter({"conv3DBackpropFilter", 3}, x, dy, filterShape, options);
}

Tensor depthwiseConv2dNativeBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                                          const WindowOptions& options) {
  return backpropInput({"depthwiseConv2dNativeBackpropInput", 2, true}, xShape, "dy", dy, filter, options);
}

Tensor depthwiseConv2dNativeBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                                           const WindowOptions& options) {
  return backpropFilter({"depthwiseConv2dNativeBackpropFilter", 2, true}, x, dy, filterShape, options);
}

}  // namespace pentad
