// Image, random, sparse, ragged and string kernels.
#include "kernels/call.h"
#include "pentad/image.h"
#include "pentad/ragged.h"
#include "pentad/random.h"
#include "pentad/sparse.h"
#include "pentad/string_ops.h"

namespace pentad::node {
namespace {

using C = const Call&;
using namespace image;

Size size(C c, std::string_view name) {
  const std::vector<int64_t> sides = c.integers(name);
  if (sides.size() != 2) c.refuse(name, "must be a height and a width");
  return {sides[0], sides[1]};
}

ResizeOptions resizing(C c) {
  return {c.flag("alignCorners"), c.flag("halfPixelCenters")};
}

Interpolation interpolation(C c, std::string_view name) {
  return c.choice<Interpolation>(
      name, {{"nearest", Interpolation::Nearest}, {"bilinear", Interpolation::Bilinear}});
}

Tensor cropAndResizeKernel(C c) {
  const CropOptions options = {interpolation(c, "method"), c.real("extrapolationValue")};
  return cropAndResize(c["image"], c["boxes"], c["boxInd"], size(c, "cropSize"), options);
}

Tensor transformKernel(C c) {
  using enum FillMode;
  const auto fillMode = c.choice<FillMode>(
      "fillMode", {{"constant", Constant}, {"reflect", Reflect}, {"wrap", Wrap}, {"nearest", Nearest}});
  TransformOptions options = {interpolation(c, "interpolation"), fillMode, c.real("fillValue")};
  if (c.has("outputShape")) options.outputShape = size(c, "outputShape");
  return transform(c["image"], c["transforms"], options);
}

Tensor rotateKernel(C c) {
  const std::span<const double> fill = c.numbers("fillValue"), center = c.numbers("center");
  if (center.empty() || center.size() > 2) c.refuse("center", "must be one number or two");
  return rotateWithOffset(c["image"], c.number("radians"),
                          {std::vector<float>(fill.begin(), fill.end()), {center.front(), center.back()}});
}

SuppressionOptions suppression(C c) {
  return {c.number("iouThreshold"), c.number("scoreThreshold")};
}

std::vector<Tensor> suppressPadded(C c) {
  const auto [indices, count] = nonMaxSuppressionPadded(c["boxes"], c["scores"], c.integer("maxOutputSize"),
                                                        suppression(c), c.flag("padToMaxOutputSize"));
  return {indices, count};
}

std::vector<Tensor> suppressWithScore(C c) {
  const auto [indices, scores] = nonMaxSuppressionWithScore(
      c["boxes"], c["scores"], c.integer("maxOutputSize"), suppression(c), c.number("softNmsSigma", 0));
  return {indices, scores};
}

Tensor multinomialKernel(C c) {
  const Seed seed = c.has("seed") ? Seed(c.number("seed")) : Seed();
  return multinomial(c["logits"], c.integer("numSamples"), seed, c.flag("normalized"));
}

std::vector<Tensor> fillEmptyRowsKernel(C c) {
  const auto [indices, values, isEmpty, reverseMap] =
      sparse::sparseFillEmptyRows(c["indices"], c["values"], c["denseShape"], c["defaultValue"]);
  return {indices, values, isEmpty, reverseMap};
}

std::vector<Tensor> sparseReshapeKernel(C c) {
  const auto [indices, shape] = sparse::sparseReshape(c["inputIndices"], c["inputShape"], c["newShape"]);
  return {indices, shape};
}

Tensor sparseToDenseKernel(C c) {
  return sparseToDense(c["sparseIndices"], c["sparseValues"], c.integers("outputShape"), c["defaultValue"]);
}

std::vector<Tensor> raggedGatherKernel(C c) {
  auto [outputs, values] =
      raggedGather(c.tensors("paramsNestedSplits"), c["paramsDenseValues"], c["indices"]);
  outputs.push_back(values);
  return outputs;
}

std::vector<Tensor> raggedRangeKernel(C c) {
  const auto [splits, values] = raggedRange(c["starts"], c["limits"], c["deltas"]);
  return {splits, values};
}

Tensor raggedToTensorKernel(C c) {
  std::vector<RowPartitionType> types;
  const std::string names = c.text("rowPartitionTypes");
  for (size_t begin = 0, end = 0; begin < names.size(); begin = end + 1) {
    end = std::min(names.find(',', begin), names.size());
    const std::string name = names.substr(begin, end - begin);
    if (name == "FIRST_DIM_SIZE") {
      types.push_back(RowPartitionType::FirstDimSize);
    } else if (name == "VALUE_ROWIDS") {
      types.push_back(RowPartitionType::ValueRowIds);
    } else if (name == "ROW_SPLITS") {
      types.push_back(RowPartitionType::RowSplits);
    } else {
      c.refuse("rowPartitionTypes", "cannot hold '" + name + "'");
    }
  }
  return raggedTensorToTensor(c["shape"], c["values"], c["defaultValue"], c.tensors("rowPartitionTensors"),
                              types);
}

std::vector<Tensor> nGramsKernel(C c) {
  const auto [nGrams, splits] =
      string::stringNGrams(c["data"], c["dataSplits"],
                           {c.text("separator"), c.integers("nGramWidths"), c.text("leftPad"),
                            c.text("rightPad"), c.integer("padWidth"), c.flag("preserveShortSequences")});
  return {nGrams, splits};
}

std::vector<Tensor> stringSplitKernel(C c) {
  const Tensor delimiter = c["delimiter"];
  if (delimiter.rank() != 0) c.refuse("delimiter", "must be a scalar");
  const auto [indices, values, shape] =
      string::stringSplit(c["input"], delimiter.strings()[0], c.flag("skipEmpty"));
  return {indices, values, shape};
}

Tensor regexReplaceKernel(C c) {
  return string::staticRegexReplace(c["x"], c.text("pattern"), c.text("rewrite"), c.flag("replaceGlobal"));
}

constexpr Kernel kKernels[] = {
    {"CropAndResize", cropAndResizeKernel},
    {"FlipLeftRight", [](C c) { return flipLeftRight(c["image"]); }},
    {"NonMaxSuppressionV3",
     [](C c) {
       return nonMaxSuppression(c["boxes"], c["scores"], c.integer("maxOutputSize"), suppression(c));
     }},
    {"NonMaxSuppressionV4", suppressPadded},
    {"NonMaxSuppressionV5", suppressWithScore},
    {"ResizeBilinear", [](C c) { return resizeBilinear(c["images"], size(c, "size"), resizing(c)); }},
    {"ResizeBilinearGrad", [](C c) { return resizeBilinearGrad(c["dy"], c["images"], resizing(c)); }},
    {"ResizeNearestNeighbor",
     [](C c) { return resizeNearestNeighbor(c["images"], size(c, "size"), resizing(c)); }},
    {"ResizeNearestNeighborGrad",
     [](C c) { return resizeNearestNeighborGrad(c["dy"], c["images"], resizing(c)); }},
    {"RotateWithOffset", rotateKernel},
    {"Transform", transformKernel},

    {"Multinomial", multinomialKernel},
    // TF.js has no such kernel. Dropout uses it.
    {"RandomUniform",
     [](C c) { return randomUniform(c.integers("shape"), 0, 1, DType::Float32, c.number("seed")); }},

    {"SparseFillEmptyRows", fillEmptyRowsKernel},
    {"SparseReshape", sparseReshapeKernel},
    {"SparseSegmentMean",
     [](C c) { return sparse::sparseSegmentMean(c["data"], c["indices"], c["segmentIds"]); }},
    {"SparseSegmentSum",
     [](C c) { return sparse::sparseSegmentSum(c["data"], c["indices"], c["segmentIds"]); }},
    {"SparseToDense", sparseToDenseKernel},

    {"RaggedGather", raggedGatherKernel},
    {"RaggedRange", raggedRangeKernel},
    {"RaggedTensorToTensor", raggedToTensorKernel},

    {"StaticRegexReplace", regexReplaceKernel},
    {"StringNGrams", nGramsKernel},
    {"StringSplit", stringSplitKernel},
    {"StringToHashBucketFast",
     [](C c) { return string::stringToHashBucketFast(c["input"], c.integer("numBuckets")); }},
};

}  // namespace

std::span<const Kernel> irregularKernels() {
  return kKernels;
}

}  // namespace pentad::node
