// Kernels that make, rearrange and index tensors.
#include "kernels/call.h"
#include "pentad/creation.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"

namespace pentad::node {
namespace {

using C = const Call&;

Tensor fillKernel(C c) {
  const Shape shape = c.integers("shape");
  return c.isText("value") ? fill(shape, c.text("value")) : fill(shape, c.number("value"), c.dtype());
}

Tensor oneHotKernel(C c) {
  const DType dtype = c.has("dtype") ? c.dtype() : DType::Int32;
  return oneHot(c["indices"], c.integer("depth"), c.number("onValue", 1), c.number("offValue", 0), dtype);
}

Tensor depthToSpaceKernel(C c) {
  using enum DataFormat;
  const auto format = c.choice<DataFormat>("dataFormat", {{"NHWC", ChannelsLast}, {"NCHW", ChannelsFirst}});
  return depthToSpace(c["x"], c.integer("blockSize"), format);
}

Tensor mirrorPadKernel(C c) {
  using enum MirrorMode;
  const auto mode = c.choice<MirrorMode>("mode", {{"reflect", Reflect}, {"symmetric", Symmetric}});
  return mirrorPad(c["x"], c.pairs("paddings"), mode);
}

std::vector<int64_t> integersIfAny(C c, std::string_view name) {
  return c.has(name) ? c.integers(name) : std::vector<int64_t>();
}

Tensor stridedSliceKernel(C c) {
  const auto mask = [&](std::string_view name) { return static_cast<uint32_t>(c.integer(name, 0)); };
  return stridedSlice(c["x"], c.integers("begin"), c.integers("end"), integersIfAny(c, "strides"),
                      {mask("beginMask"), mask("endMask"), mask("ellipsisMask"), mask("newAxisMask"),
                       mask("shrinkAxisMask")});
}

std::vector<Tensor> splitKernel(C c) {
  const int axis = c.axis("axis");
  if (c.isList("numOrSizeSplits")) return split(c["x"], c.integers("numOrSizeSplits"), axis);
  return split(c["x"], c.integer("numOrSizeSplits"), axis);
}

Tensor searchSortedKernel(C c) {
  const auto side = c.choice<Side>("side", {{"left", Side::Left}, {"right", Side::Right}});
  return searchSorted(c["sortedSequence"], c["values"], side);
}

std::vector<Tensor> both(const ValuesAndIndices& result) {
  return {result.values, result.indices};
}

constexpr Kernel kKernels[] = {
    {"Diag", [](C c) { return diag(c["x"]); }},
    {"Fill", fillKernel},
    {"LinSpace", [](C c) { return linspace(c.number("start"), c.number("stop"), c.integer("num")); }},
    {"OneHot", oneHotKernel},
    {"OnesLike", [](C c) { return onesLike(c["x"]); }},
    {"Range", [](C c) { return range(c.number("start"), c.number("stop"), c.number("step"), c.dtype()); }},
    {"ZerosLike", [](C c) { return zerosLike(c["x"]); }},

    {"BatchToSpaceND",
     [](C c) { return batchToSpaceND(c["x"], c.integers("blockShape"), c.pairs("crops")); }},
    {"BroadcastArgs", [](C c) { return broadcastArgs(c["s0"], c["s1"]); }},
    {"BroadcastTo", [](C c) { return broadcastTo(c["x"], c.integers("shape")); }},
    {"Concat", [](C c) { return concat(c.tensors(), c.axis("axis")); }},
    {"DepthToSpace", depthToSpaceKernel},
    {"ExpandDims", [](C c) { return expandDims(c["input"], c.axis("dim")); }},
    {"MirrorPad", mirrorPadKernel},
    {"Pack", [](C c) { return stack(c.tensors(), c.axis("axis")); }},
    {"PadV2", [](C c) { return pad(c["x"], c.pairs("paddings"), c.number("constantValue", 0)); }},
    {"Reverse", [](C c) { return reverse(c["x"], c.axes("dims")); }},
    {"Slice", [](C c) { return slice(c["x"], c.integers("begin"), integersIfAny(c, "size")); }},
    {"SpaceToBatchND",
     [](C c) { return spaceToBatchND(c["x"], c.integers("blockShape"), c.pairs("paddings")); }},
    {"SplitV", splitKernel},
    {"StridedSlice", stridedSliceKernel},
    {"Tile", [](C c) { return tile(c["x"], c.integers("reps")); }},
    {"Transpose", [](C c) { return transpose(c["x"], c.has("perm") ? c.axes("perm").axes() : Axes()); }},
    {"Unpack", [](C c) { return unstack(c["value"], c.axis("axis")); }},

    {"Bincount", [](C c) { return bincount(c["x"], c["weights"], c.integer("size")); }},
    {"DenseBincount",
     [](C c) { return denseBincount(c["x"], c["weights"], c.integer("size"), c.flag("binaryOutput")); }},
    {"GatherNd", [](C c) { return gatherND(c["params"], c["indices"]); }},
    {"GatherV2", [](C c) { return gather(c["x"], c["indices"], c.axis("axis"), c.axis("batchDims")); }},
    {"ScatterNd", [](C c) { return scatterND(c["indices"], c["updates"], c.integers("shape")); }},
    {"SearchSorted", searchSortedKernel},
    {"TensorScatterUpdate", [](C c) { return tensorScatterUpdate(c["tensor"], c["indices"], c["updates"]); }},
    {"TopK", [](C c) { return both(topk(c["x"], c.integer("k"))); }},
    {"Unique", [](C c) { return both(unique(c["x"], c.axis("axis"))); }},
    {"UnsortedSegmentSum",
     [](C c) { return unsortedSegmentSum(c["x"], c["segmentIds"], c.integer("numSegments")); }},
};

}  // namespace

std::span<const Kernel> arrayKernels() {
  return kKernels;
}

}  // namespace pentad::node
