// Products, convolutions, pools and normalisation.
#include "kernels/call.h"
#include "pentad/conv.h"
#include "pentad/fused.h"
#include "pentad/matmul.h"
#include "pentad/normalization.h"
#include "pentad/pool.h"

namespace pentad::node {
namespace {

using C = const Call&;

DataFormat dataFormat(C c) {
  using enum DataFormat;
  return c.choice<DataFormat>(
      "dataFormat",
      {{"NHWC", ChannelsLast}, {"NCHW", ChannelsFirst}, {"NDHWC", ChannelsLast}, {"NCDHW", ChannelsFirst}});
}

PerAxis perAxis(C c, std::string_view name) {
  return c.has(name) ? PerAxis(c.integers(name)) : PerAxis(1);
}

Padding padding(C c, DataFormat format) {
  if (c.isText("pad")) {
    return c.choice<Padding::Kind>("pad", {{"valid", Padding::Valid}, {"same", Padding::Same}});
  }
  if (!c.isList("pad")) return c.integer("pad");
  // TF.js gives pairs for the batch and the channels too, and ignores them.
  const Paddings pairs = c.pairs("pad");
  if (pairs.size() < 3) c.refuse("pad", "needs a pair for each axis");
  const size_t first = format == DataFormat::ChannelsFirst ? 2 : 1;
  std::vector<Padding::Sides> sides;
  for (size_t axis = first; axis < first + pairs.size() - 2; ++axis) {
    sides.push_back({pairs[axis].first, pairs[axis].second});
  }
  return Padding(sides);
}

WindowOptions window(C c) {
  using enum Rounding;
  const DataFormat format = dataFormat(c);
  return {perAxis(c, "strides"), padding(c, format), format, perAxis(c, "dilations"),
          c.choice<Rounding>("dimRoundingMode", {{"floor", Floor}, {"round", Round}, {"ceil", Ceil}})};
}

fused::Epilogue epilogue(C c) {
  using enum fused::Activation;
  const auto activation = c.choice<fused::Activation>("activation", {{"linear", Linear},
                                                                     {"relu", Relu},
                                                                     {"relu6", Relu6},
                                                                     {"elu", Elu},
                                                                     {"prelu", Prelu},
                                                                     {"leakyrelu", LeakyRelu},
                                                                     {"sigmoid", Sigmoid}});
  return {c.optional("bias"), activation, c.optional("preluActivationWeights"),
          static_cast<float>(c.number("leakyreluAlpha", 0.2))};
}

template <Tensor (*op)(const Tensor&, const Tensor&, const WindowOptions&)>
Tensor convolution(C c) {
  return op(c["x"], c["filter"], window(c));
}

template <Tensor (*op)(const Shape&, const Tensor&, const Tensor&, const WindowOptions&)>
Tensor inputGradient(C c) {
  return op(c.integers("inputShape"), c["dy"], c["filter"], window(c));
}

template <Tensor (*op)(const Tensor&, const Tensor&, const Shape&, const WindowOptions&)>
Tensor filterGradient(C c) {
  return op(c["x"], c["dy"], c.integers("filterShape"), window(c));
}

template <Tensor (*op)(const Tensor&, const Tensor&, const Tensor&, const WindowOptions&)>
Tensor dilationGradient(C c) {
  return op(c["x"], c["filter"], c["dy"], window(c));
}

template <Tensor (*op)(const Tensor&, const PerAxis&, const WindowOptions&)>
Tensor pooling(C c) {
  return op(c["x"], perAxis(c, "filterSize"), window(c));
}

template <Tensor (*op)(const Tensor&, const Tensor&, const PerAxis&, const WindowOptions&)>
Tensor poolGradient(C c) {
  return op(c["dy"], c["input"], perAxis(c, "filterSize"), window(c));
}

std::vector<Tensor> maxPoolWithArgmaxKernel(C c) {
  const auto [result, indexes] =
      maxPoolWithArgmax(c["x"], perAxis(c, "filterSize"), window(c), c.flag("includeBatchInIndex"));
  return {result, indexes};
}

Tensor batchNormKernel(C c) {
  const auto epsilon = static_cast<float>(c.number("varianceEpsilon", 0.001));
  return batchNorm(c["x"], c["mean"], c["variance"], {c.optional("offset"), c.optional("scale"), epsilon});
}

LocalResponseOptions localResponse(C c) {
  return {c.integer("depthRadius"), c.real("bias"), c.real("alpha"), c.real("beta")};
}

constexpr Kernel kKernels[] = {
    {"BatchMatMul", [](C c) { return matMul(c["a"], c["b"], c.flag("transposeA"), c.flag("transposeB")); }},
    {"Einsum", [](C c) { return einsum(c.text("equation"), c.tensors()); }},
    {"_FusedMatMul",
     [](C c) {
       return fused::matMul(c["a"], c["b"], epilogue(c), c.flag("transposeA"), c.flag("transposeB"));
     }},
    {"FusedConv2D", [](C c) { return fused::conv2d(c["x"], c["filter"], window(c), epilogue(c)); }},
    {"FusedDepthwiseConv2D",
     [](C c) { return fused::depthwiseConv2d(c["x"], c["filter"], window(c), epilogue(c)); }},

    {"Conv2D", convolution<conv2d>},
    {"Conv2DBackpropFilter", filterGradient<conv2DBackpropFilter>},
    {"Conv2DBackpropInput", inputGradient<conv2DBackpropInput>},
    {"Conv3D", convolution<conv3d>},
    {"Conv3DBackpropFilterV2", filterGradient<conv3DBackpropFilter>},
    {"Conv3DBackpropInputV2", inputGradient<conv3DBackpropInput>},
    {"DepthwiseConv2dNative", convolution<depthwiseConv2d>},
    {"DepthwiseConv2dNativeBackpropFilter", filterGradient<depthwiseConv2dNativeBackpropFilter>},
    {"DepthwiseConv2dNativeBackpropInput", inputGradient<depthwiseConv2dNativeBackpropInput>},
    {"Dilation2D", convolution<dilation2d>},
    {"Dilation2DBackpropFilter", dilationGradient<dilation2dBackpropFilter>},
    {"Dilation2DBackpropInput", dilationGradient<dilation2dBackpropInput>},

    {"AvgPool", pooling<avgPool>},
    {"AvgPool3D", pooling<avgPool3d>},
    {"AvgPool3DGrad", poolGradient<avgPool3dGrad>},
    {"AvgPoolGrad", poolGradient<avgPoolGrad>},
    {"MaxPool", pooling<maxPool>},
    {"MaxPool3D", pooling<maxPool3d>},
    {"MaxPool3DGrad", poolGradient<maxPool3dGrad>},
    {"MaxPoolGrad", poolGradient<maxPoolGrad>},
    {"MaxPoolWithArgmax", maxPoolWithArgmaxKernel},

    {"FusedBatchNorm", batchNormKernel},
    {"LRN", [](C c) { return localResponseNormalization(c["x"], localResponse(c)); }},
    {"LRNGrad",
     [](C c) { return localResponseNormalizationBackprop(c["x"], c["y"], c["dy"], localResponse(c)); }},
};

}  // namespace

std::span<const Kernel> networkKernels() {
  return kKernels;
}

}  // namespace pentad::node
