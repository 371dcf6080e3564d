// Convolutions, pools, padding, cropping and resizing, each written once for one to three spatial axes.
#include <algorithm>

#include "models/layers/call.h"
#include "models/layout.h"
#include "pentad/conv.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/movement.h"
#include "pentad/pool.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

/// Gives a lowering its input with the channels last.
template <Tensor (*lower)(const Call&, const Tensor&)>
Tensor spatial(const Call& c) {
  const Tensor x = toChannelsLast(c.x(c.spatialRank() + 2), c.isChannelsFirst());
  return fromChannelsLast(lower(c, x), c.isChannelsFirst());
}

/// Gives a convolution its bias and activation too.
template <Tensor (*convolve)(const Call&, const Tensor&)>
Tensor biased(const Call& c, const Tensor& x) {
  return c.activate(c.addBias(convolve(c, x)));
}

/// A window over one axis becomes one over two, of which the first has length one.
PerAxis atLeast2d(std::vector<int64_t> numbers) {
  if (numbers.size() == 1) numbers.insert(numbers.begin(), 1);
  return PerAxis(numbers);
}

Tensor as2d(const Tensor& x, int axis = 1) {
  return x.rank() == 3 ? expandDims(x, axis) : x;
}

Tensor from2d(const Call& c, const Tensor& y) {
  return c.spatialRank() == 1 ? squeeze(y, 1) : y;
}

WindowOptions windowOf(const Call& c) {
  const std::string_view padding = c.config["padding"].text("valid");
  WindowOptions window{.strides = atLeast2d(c.perAxis("strides", 1)),
                       .pad = padding == "same" ? Padding::Same : Padding::Valid,
                       .dilations = atLeast2d(c.perAxis("dilation_rate", 1))};
  if (padding == "causal") {
    window.pad = {{0, 0}, {(c.perAxis("kernel_size").back() - 1) * window.dilations[1], 0}};
  }
  return window;
}

Tensor kernelOf(const Call& c, std::string_view name, int64_t inChannels, int64_t outChannels) {
  Shape shape = c.perAxis("kernel_size");
  shape.insert(shape.end(), {inChannels, outChannels});
  return as2d(c.weight(name, shape), 0);
}

Tensor convolve(const Call& c, const Tensor& x) {
  const int groups = std::max(c.config["groups"].integer(1), 1);
  const Tensor kernel = kernelOf(c, "kernel", x.shape().back() / groups, c.config["filters"].integer());
  return from2d(c, (c.spatialRank() == 3 ? conv3d : conv2d)(as2d(x), kernel, windowOf(c)));
}

Tensor convolveDepthwise(const Call& c, const Tensor& x) {
  const std::string_view name =
      c.run.weights.contains(c.layer.scope + "kernel") ? "kernel" : "depthwise_kernel";
  // TF.js saves a SeparableConv2D without its multiplier.
  const int64_t multiplier =
      c.config["depth_multiplier"].integer(withTrailingAxes(c.weight(name), 1).shape().back());
  const Tensor kernel = kernelOf(c, name, x.shape().back(), multiplier);
  return from2d(c, depthwiseConv2d(as2d(x), kernel, windowOf(c)));
}

Tensor convolveSeparably(const Call& c, const Tensor& x) {
  const Tensor y = convolveDepthwise(c, x);
  return contractLastAxis(y, c.weight("pointwise_kernel", {y.shape().back(), c.config["filters"].integer()}));
}

Tensor convolveTransposed(const Call& c, const Tensor& x) {
  const bool isSame = c.config["padding"].text("valid") == "same";
  const std::vector<int64_t> extra = c.config["output_padding"].integers();
  Shape shape = x.shape();
  shape.back() = c.config["filters"].integer();
  for (int axis = 0; axis < c.spatialRank(); ++axis) {
    const int64_t stride = c.perAxis("strides", 1)[axis];
    const int64_t span = (c.perAxis("kernel_size")[axis] - 1) * c.perAxis("dilation_rate", 1)[axis] + 1;
    // How far the result reaches past the start of the last window.
    int64_t reach = isSame ? stride : std::max(span, stride);
    if (!extra.empty()) reach = (isSame ? span % 2 : span) + extra[axis % extra.size()];
    shape[axis + 1] = (shape[axis + 1] - 1) * stride + reach;
  }
  const Tensor kernel = kernelOf(c, "kernel", shape.back(), x.shape().back());
  if (c.spatialRank() == 1) shape.insert(shape.begin() + 1, 1);
  return from2d(
      c, (c.spatialRank() == 3 ? conv3dTranspose : conv2dTranspose)(as2d(x), kernel, shape, windowOf(c)));
}

Tensor poolWindows(const Call& c, const Tensor& x) {
  const bool isMax = c.layer.className.starts_with("Max");
  const auto reduce = c.spatialRank() == 3 ? (isMax ? maxPool3d : avgPool3d) : (isMax ? maxPool : avgPool);
  const PerAxis size = atLeast2d(c.perAxis("pool_size", 2));
  WindowOptions window = windowOf(c);
  if (c.config["strides"].isNull()) window.strides = size;
  return from2d(c, reduce(as2d(x), size, window));
}

Tensor poolGlobally(const Call& c) {
  const Tensor x = c.x(c.spatialRank() + 2);
  const bool keepDims = c.config["keepdims"].flag();
  Axes axes;
  for (int axis = 0; axis < c.spatialRank(); ++axis) axes.push_back(axis + (c.isChannelsFirst() ? 2 : 1));
  if (c.layer.className.starts_with("GlobalMax")) return max(x, axes, keepDims);
  if (!c.config["keras3"].flag() || !c.mask().defined() || c.spatialRank() != 1)
    return mean(x, axes, keepDims);
  const Tensor weights = expandDims(cast(c.mask(), DType::Float32), c.isChannelsFirst() ? 1 : 2);
  return sum(x * weights, axes, keepDims) / sum(weights, axes, keepDims);
}

/// The amounts before and after every axis. A setting has one number, one for each axis, or a pair for each.
Paddings marginsOf(const Call& c, std::string_view key) {
  std::vector<Config> axes = c.config[key].items();
  if (c.spatialRank() == 1 && axes.size() == 2) axes = {c.config[key]};
  if (axes.size() == 1) axes.resize(c.spatialRank(), Config(axes[0]));
  if (std::ssize(axes) != c.spatialRank()) fail(key, "needs amounts for {} axes", c.spatialRank());
  Paddings margins(0, 0);
  for (const Config& axis : axes) {
    const std::vector<int64_t> sides = axis.integers();
    if (sides.empty() || sides.size() > 2) fail(key, "needs one or two amounts for each axis");
    margins.emplace_back(sides.front(), sides.back());
  }
  margins.emplace_back(0, 0);
  return margins;
}

Tensor padWithZeros(const Call& c, const Tensor& x) {
  return pad(x, marginsOf(c, "padding"));
}

Tensor crop(const Call& c, const Tensor& x) {
  IndexList begin;
  IndexList size;
  for (const auto& [before, after] : marginsOf(c, "cropping")) {
    size.push_back(x.shape()[begin.size()] - before - after);
    begin.push_back(before);
    if (size.back() < 0) fail("cropping", "is larger than the input {}", toString(x.shape()));
  }
  return slice(x, begin, size);
}

Tensor upsample(const Call& c, const Tensor& x) {
  const std::vector<int64_t> factors = c.perAxis("size", 2);
  Shape shape = x.shape();
  for (size_t axis = 0; axis < factors.size(); ++axis) shape[axis + 1] *= factors[axis];
  if (c.spatialRank() == 2 && c.config["interpolation"].text("nearest") == "bilinear") {
    return image::resizeBilinear(x, {shape[1], shape[2]},
                                 {.halfPixelCenters = c.config["half_pixel_centers"].flag()});
  }
  // Each spatial axis is followed by a new one, along which its values repeat.
  Shape spread{x.shape()[0]};
  Shape repeated{x.shape()[0]};
  for (size_t axis = 0; axis < factors.size(); ++axis) {
    spread.insert(spread.end(), {x.shape()[axis + 1], 1});
    repeated.insert(repeated.end(), {x.shape()[axis + 1], factors[axis]});
  }
  spread.push_back(shape.back());
  repeated.push_back(shape.back());
  return reshape(broadcastTo(reshape(x, spread), repeated), shape);
}

image::Size sizeOf(const Call& c) {
  const image::Size size{c.config["height"].integer(), c.config["width"].integer()};
  if (size[0] < 1 || size[1] < 1) fail(c.layer.className, "needs a positive height and width");
  return size;
}

Tensor cutCenter(const Tensor& x, int64_t height, int64_t width) {
  return slice(x, {0, (x.shape()[1] - height) / 2, (x.shape()[2] - width) / 2}, {-1, height, width});
}

Tensor cutToAspectRatio(const Tensor& x, const image::Size& size) {
  const int64_t height = x.shape()[1];
  const int64_t width = x.shape()[2];
  return cutCenter(x, std::min(height, std::max<int64_t>(width * size[0] / size[1], 1)),
                   std::min(width, std::max<int64_t>(height * size[1] / size[0], 1)));
}

Tensor resize(const Call& c, const Tensor& x) {
  const bool isNearest = c.config["interpolation"].text("bilinear") == "nearest";
  const auto resample = isNearest ? image::resizeNearestNeighbor : image::resizeBilinear;
  const bool crops = c.config["crop_to_aspect_ratio"].flag();
  if (!c.config["keras3"].flag()) return resample(x, sizeOf(c), {.alignCorners = !crops});
  return resample(crops ? cutToAspectRatio(x, sizeOf(c)) : x, sizeOf(c), {.halfPixelCenters = true});
}

/// TF.js samples the centre as a box that is a pixel too large, and models trained there have learned that.
Tensor cropCenterAsTfjs(const Tensor& x, const image::Size& size) {
  const auto height = static_cast<double>(x.shape()[1]);
  const auto width = static_cast<double>(x.shape()[2]);
  const int64_t top = (x.shape()[1] - size[0]) / 2;
  const int64_t left = x.shape()[2] == size[1] ? 0 : std::max<int64_t>((x.shape()[2] - size[1]) / 2, 1);
  const Tensor box = tensor({top / height, left / width, (top + size[0]) / height, (left + size[1]) / width});
  const int64_t batch = x.shape()[0];
  return image::cropAndResize(x, broadcastTo(box, {batch, 4}), range(0, batch, 1, DType::Int32), size,
                              {.method = image::Interpolation::Nearest});
}

Tensor cropCenter(const Call& c, const Tensor& x) {
  const image::Size size = sizeOf(c);
  const bool fits = size[0] <= x.shape()[1] && size[1] <= x.shape()[2];
  if (!c.config["keras3"].flag()) return fits ? cropCenterAsTfjs(x, size) : image::resizeBilinear(x, size);
  if (fits) return cutCenter(x, size[0], size[1]);
  return image::resizeBilinear(cutToAspectRatio(x, size), size, {.halfPixelCenters = true});
}

/// The preprocessing layers also take one image without a batch axis.
template <Tensor (*lower)(const Call&, const Tensor&)>
Tensor onImages(const Call& c) {
  if (c[0].rank() != 3) return spatial<lower>(c);
  const Tensor x = toChannelsLast(expandDims(c.x()), c.isChannelsFirst());
  return squeeze(fromChannelsLast(lower(c, x), c.isChannelsFirst()), 0);
}

constexpr LayerClass kClasses[] = {
    {"Conv1D", spatial<biased<convolve>>},
    {"Conv2D", spatial<biased<convolve>>},
    {"Conv3D", spatial<biased<convolve>>},
    {"Conv1DTranspose", spatial<biased<convolveTransposed>>},
    {"Conv2DTranspose", spatial<biased<convolveTransposed>>},
    {"Conv3DTranspose", spatial<biased<convolveTransposed>>},
    {"DepthwiseConv1D", spatial<biased<convolveDepthwise>>},
    {"DepthwiseConv2D", spatial<biased<convolveDepthwise>>},
    {"SeparableConv1D", spatial<biased<convolveSeparably>>},
    {"SeparableConv2D", spatial<biased<convolveSeparably>>},

    {"AveragePooling1D", spatial<poolWindows>},
    {"AveragePooling2D", spatial<poolWindows>},
    {"AveragePooling3D", spatial<poolWindows>},
    {"MaxPooling1D", spatial<poolWindows>},
    {"MaxPooling2D", spatial<poolWindows>},
    {"MaxPooling3D", spatial<poolWindows>},
    {"GlobalAveragePooling1D", poolGlobally},
    {"GlobalAveragePooling2D", poolGlobally},
    {"GlobalAveragePooling3D", poolGlobally},
    {"GlobalMaxPooling1D", poolGlobally},
    {"GlobalMaxPooling2D", poolGlobally},
    {"GlobalMaxPooling3D", poolGlobally},

    {"Cropping1D", spatial<crop>},
    {"Cropping2D", spatial<crop>},
    {"Cropping3D", spatial<crop>},
    {"UpSampling1D", spatial<upsample>},
    {"UpSampling2D", spatial<upsample>},
    {"UpSampling3D", spatial<upsample>},
    {"ZeroPadding1D", spatial<padWithZeros>},
    {"ZeroPadding2D", spatial<padWithZeros>},
    {"ZeroPadding3D", spatial<padWithZeros>},
    {"CenterCrop", onImages<cropCenter>},
    {"Resizing", onImages<resize>},
};

}  // namespace

std::span<const LayerClass> spatialClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
