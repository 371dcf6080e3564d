// Convolutions. Filters are [taps..., inChannels, outChannels] whatever the data format.
#pragma once

#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad {

/// Correlates x with a filter: `conv2d(x, filter, {.strides = 2, .pad = Padding::Same})`.
/// A filter with 1/g of x's channels makes it a convolution in g groups.
Tensor conv1d(const Tensor& x, const Tensor& filter, const WindowOptions& options = {});
Tensor conv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options = {});
Tensor conv3d(const Tensor& x, const Tensor& filter, const WindowOptions& options = {});

/// Filters each channel alone. [height, width, channels, multiplier] gives channels * multiplier channels.
Tensor depthwiseConv2d(const Tensor& x, const Tensor& filter, const WindowOptions& options = {});

/// depthwiseConv2d, then a [1, 1, channels * multiplier, outChannels] convolution.
Tensor separableConv2d(const Tensor& x, const Tensor& depthwiseFilter, const Tensor& pointwiseFilter,
                       const WindowOptions& options = {});

/// The transpose of the convolution that takes `outputShape` to x's shape, so the filter is
/// [taps..., the result's channels, x's channels].
Tensor conv1dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options = {});
Tensor conv2dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options = {});
Tensor conv3dTranspose(const Tensor& x, const Tensor& filter, const Shape& outputShape,
                       const WindowOptions& options = {});

/// The gradients of a convolution's input and filter, given that of its result.
Tensor conv2DBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                           const WindowOptions& options = {});
Tensor conv2DBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                            const WindowOptions& options = {});
Tensor conv3DBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                           const WindowOptions& options = {});
Tensor conv3DBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                            const WindowOptions& options = {});
Tensor depthwiseConv2dNativeBackpropInput(const Shape& xShape, const Tensor& dy, const Tensor& filter,
                                          const WindowOptions& options = {});
Tensor depthwiseConv2dNativeBackpropFilter(const Tensor& x, const Tensor& dy, const Shape& filterShape,
                                           const WindowOptions& options = {});

/// Grey-scale dilation: the largest x + filter in each window, for a [height, width, channels] filter.
Tensor dilation2d(const Tensor& x, const Tensor& filter, const WindowOptions& options = {});
Tensor dilation2dBackpropInput(const Tensor& x, const Tensor& filter, const Tensor& dy,
                               const WindowOptions& options = {});
Tensor dilation2dBackpropFilter(const Tensor& x, const Tensor& filter, const Tensor& dy,
                                const WindowOptions& options = {});

}  // namespace pentad
