// Products, convolutions, pools, normalisation and image ops.
#include <algorithm>

#include "io/strings.h"
#include "models/graph/call.h"
#include "models/keywords.h"
#include "models/layout.h"
#include "pentad/conv.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/normalization.h"
#include "pentad/pool.h"
#include "pentad/reductions.h"

namespace pentad::models::graph {
namespace {

/// An op's first input with its channels last.
Tensor imageOf(const Call& c, size_t index = 0) {
  return toChannelsLast(c[index], c.isChannelsFirst());
}

Tensor restore(const Call& c, const Tensor& y) {
  return fromChannelsLast(y, c.isChannelsFirst());
}

/// The entries for the spatial axes in an attribute that has `width` of them for every axis.
std::vector<int64_t> spatialEntries(const Call& c, std::string_view name, int width) {
  const std::vector<int64_t> all = c.attribute(name).integers();
  const int axes = static_cast<int>(all.size() / width) - 2;
  if (axes < 1 || axes > kMaxSpatialAxes || all.size() % width != 0) {
    fail(name, "cannot be {}", toString(all));
  }
  const auto first = all.begin() + (c.isChannelsFirst() ? 2 : 1) * width;
  return {first, first + axes * width};
}

PerAxis perAxis(const Call& c, std::string_view name) {
  return c.attribute(name).isNull() ? PerAxis(1) : PerAxis(spatialEntries(c, name, 1));
}

Padding paddingOf(const Call& c) {
  const std::string kind = c.keyword("padding");
  if (kind == "same") return Padding::Same;
  if (kind == "valid") return Padding::Valid;
  if (kind != "explicit") fail("padding", "'{}' is not supported", kind);
  const std::vector<int64_t> amounts = spatialEntries(c, "explicit_paddings", 2);
  std::vector<Padding::Sides> sides;
  for (size_t first = 0; first < amounts.size(); first += 2) {
    sides.push_back({amounts[first], amounts[first + 1]});
  }
  return Padding(sides);
}

WindowOptions windowOf(const Call& c, std::string_view dilations = "dilations") {
  return {.strides = perAxis(c, "strides"), .pad = paddingOf(c), .dilations = perAxis(c, dilations)};
}

/// A step that the converter fused after a product. It takes its arguments from input `next` on.
struct FusedStep {
  std::string_view name;
  size_t argumentCount;
  Tensor (*apply)(const Tensor& y, const Call& c, size_t next);
};

template <Tensor (*activation)(const Tensor&)>
Tensor activate(const Tensor& y, const Call& /*c*/, size_t /*next*/) {
  return activation(y);
}

/// The inputs from `next` on are the scale, offset, mean and variance.
Tensor normalize(const Tensor& x, const Call& c, size_t next) {
  const auto epsilon = static_cast<float>(c.attribute("epsilon").number(0.001));
  return batchNorm(x, c[next + 2], c[next + 3],
                   {.offset = c[next + 1], .scale = c[next], .varianceEpsilon = epsilon});
}

constexpr FusedStep kFusedSteps[] = {
    {"add", 1, [](const Tensor& y, const Call& c, size_t next) { return y + c[next]; }},
    {"biasadd", 1, [](const Tensor& y, const Call& c, size_t next) { return y + c[next]; }},
    {"fusedbatchnorm", 4, normalize},
    {"prelu", 1, [](const Tensor& y, const Call& c, size_t next) { return prelu(y, c[next]); }},
    {"leakyrelu", 0,
     [](const Tensor& y, const Call& c, size_t) {
       return leakyRelu(y, c.attribute("leakyrelu_alpha").number(0.2));
     }},
    {"elu", 0, activate<elu>},
    {"linear", 0, activate<clone>},
    {"noop", 0, activate<clone>},
    {"relu", 0, activate<relu>},
    {"relu6", 0, activate<relu6>},
    {"sigmoid", 0, activate<sigmoid>},
    {"tanh", 0, activate<tanh>},
};

const FusedStep* findFusedStep(std::string_view name) {
  const std::string key = io::toLowerCase(std::string(name));
  const auto* found = std::find_if(std::begin(kFusedSteps), std::end(kFusedSteps),
                                   [&](const FusedStep& step) { return step.name == key; });
  return found == std::end(kFusedSteps) ? nullptr : found;
}

Tensor applyFusedSteps(const Call& c, Tensor y) {
  size_t next = 2;
  for (const std::string& name : c.attributes.texts("fused_ops")) {
    const FusedStep* step = findFusedStep(name);
    if (step == nullptr) fail("fused_ops", "'{}' is not supported", name);
    y = step->apply(y, c, next);
    next += step->argumentCount;
  }
  return y;
}

Tensor product(const Call& c) {
  return applyFusedSteps(c, matMul(c[0], c[1], c.flag("transpose_a"), c.flag("transpose_b")));
}

Tensor batchProduct(const Call& c) {
  return matMul(c[0], c[1], c.flag("adj_x"), c.flag("adj_y"));
}

template <Tensor (*convolve)(const Tensor&, const Tensor&, const WindowOptions&)>
Tensor convolution(const Call& c) {
  return restore(c, applyFusedSteps(c, convolve(imageOf(c), c[1], windowOf(c))));
}

Tensor convolution1d(const Call& c) {
  const WindowOptions window{.strides = c.attribute("stride").integer(1),
                             .pad = paddingOf(c),
                             .dilations = c.attribute("dilation").integer(1)};
  return restore(c, conv1d(imageOf(c), c[1], window));
}

Tensor transposedConvolution(const Call& c) {
  Shape shape = c.integers(0);
  if (c.isChannelsFirst() && shape.size() > 1) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return restore(c, conv2dTranspose(imageOf(c, 2), c[1], shape, windowOf(c)));
}

template <Tensor (*reduce)(const Tensor&, const PerAxis&, const WindowOptions&)>
Tensor pooling(const Call& c) {
  return restore(c, reduce(imageOf(c), perAxis(c, "ksize"), windowOf(c)));
}

Results poolWithArgmax(Call& c) {
  const auto pooled =
      maxPoolWithArgmax(c[0], perAxis(c, "ksize"), windowOf(c), c.flag("include_batch_in_index"));
  return {pooled.result, pooled.indexes};
}

Results batchNormalization(Call& c) {
  const Tensor x = imageOf(c);
  // A graph that was frozen while training has no moving statistics.
  if (c[3].size() == 0) {
    Axes axes;
    for (int axis = 0; axis + 1 < x.rank(); ++axis) axes.push_back(axis);
    const Moments batch = moments(x, axes);
    c.value(3) = batch.mean;
    c.value(4) = batch.variance;
  }
  return {restore(c, normalize(x, c, 1)), c[3], c[4]};
}

Tensor localResponse(const Call& c) {
  const auto number = [&](std::string_view name, double fallback) {
    return static_cast<float>(c.attribute(name).number(fallback));
  };
  return localResponseNormalization(c[0], {c.attribute("depth_radius").integer(5), number("bias", 1),
                                           number("alpha", 1), number("beta", 0.5)});
}

image::Size sizeOf(const Call& c, size_t index) {
  const std::vector<int64_t> size = c.integers(index);
  if (size.size() != 2) fail("size", "needs a height and a width, but got {}", toString(size));
  return {size[0], size[1]};
}

template <Tensor (*resample)(const Tensor&, image::Size, image::ResizeOptions)>
Tensor resize(const Call& c) {
  return resample(c[0], sizeOf(c, 1), {c.flag("align_corners"), c.flag("half_pixel_centers")});
}

/// The enumerator at the keyword's position among `names`.
template <typename Enum>
Enum choose(const Call& c, std::string_view attribute, std::string_view fallback,
            std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(positionOf(attribute, c.keyword(attribute, fallback), names));
}

Tensor crop(const Call& c) {
  const auto method = choose<image::Interpolation>(c, "method", "bilinear", {"nearest", "bilinear"});
  const auto outside = static_cast<float>(c.attribute("extrapolation_value").number(0));
  return image::cropAndResize(c[0], c[1], c[2], sizeOf(c, 3), {method, outside});
}

Tensor project(const Call& c) {
  return image::transform(
      c[0], c[1],
      {choose<image::Interpolation>(c, "interpolation", "nearest", {"nearest", "bilinear"}),
       choose<image::FillMode>(c, "fill_mode", "constant", {"constant", "reflect", "wrap", "nearest"}),
       static_cast<float>(c.number(3)), sizeOf(c, 2)});
}

image::SuppressionOptions thresholdsOf(const Call& c) {
  image::SuppressionOptions options{.iouThreshold = c.number(3)};
  if (c.size() > 4) options.scoreThreshold = c.number(4);
  return options;
}

Tensor suppress(const Call& c) {
  return image::nonMaxSuppression(c[0], c[1], c.integer(2), thresholdsOf(c));
}

Results suppressPadded(Call& c) {
  const auto [indices, count] = image::nonMaxSuppressionPadded(c[0], c[1], c.integer(2), thresholdsOf(c),
                                                               c.flag("pad_to_max_output_size"));
  return {indices, count};
}

Results suppressSoftly(Call& c) {
  const auto [indices, scores] =
      image::nonMaxSuppressionWithScore(c[0], c[1], c.integer(2), thresholdsOf(c), c.number(5));
  const int64_t missing = c.flag("pad_to_max_output_size") ? c.integer(2) - indices.size() : 0;
  return {pad(indices, {0, missing}), pad(scores, {0, missing}), scalar(indices.size(), DType::Int32)};
}

constexpr Op kOps[] = {
    {"MatMul", product},
    {"_FusedMatMul", product},
    {"BatchMatMul", batchProduct},
    {"BatchMatMulV2", batchProduct},
    {"BatchMatMulV3", batchProduct},
    {"Einsum", [](const Call& c) { return einsum(c.attributes.text("equation"), c.tensors()); }},
    {"BiasAdd",
     [](const Call& c) { return c[0] + withTrailingAxes(c[1], c.isChannelsFirst() ? c[0].rank() - 1 : 0); }},

    {"Conv1D", convolution1d},
    {"Conv2D", convolution<conv2d>},
    {"_FusedConv2D", convolution<conv2d>},
    {"Conv3D", convolution<conv3d>},
    {"DepthwiseConv2d", convolution<depthwiseConv2d>},
    {"DepthwiseConv2dNative", convolution<depthwiseConv2d>},
    {"FusedDepthwiseConv2dNative", convolution<depthwiseConv2d>},
    {"Conv2DBackpropInput", transposedConvolution},
    {"Dilation2D", [](const Call& c) { return dilation2d(c[0], c[1], windowOf(c, "rates")); }},

    {"AvgPool", pooling<avgPool>},
    {"AvgPool3D", pooling<avgPool3d>},
    {"MaxPool", pooling<maxPool>},
    {"MaxPool3D", pooling<maxPool3d>},
    {"MaxPoolWithArgmax", poolWithArgmax},

    {"FusedBatchNorm", batchNormalization},
    {"FusedBatchNormV2", batchNormalization},
    {"FusedBatchNormV3", batchNormalization},
    {"LRN", localResponse},

    {"CropAndResize", crop},
    {"ImageProjectiveTransformV3", project},
    {"ResizeBilinear", resize<image::resizeBilinear>},
    {"ResizeNearestNeighbor", resize<image::resizeNearestNeighbor>},
    {"NonMaxSuppressionV2", suppress},
    {"NonMaxSuppressionV3", suppress},
    {"NonMaxSuppressionV4", suppressPadded},
    {"NonMaxSuppressionV5", suppressSoftly},
};

}  // namespace

std::span<const Op> networkOps() {
  return kOps;
}

bool isFusedStep(std::string_view name) {
  return findFusedStep(name) != nullptr;
}

}  // namespace pentad::models::graph
