// Ops that make, measure, rearrange and index tensors.
#include "models/graph/call.h"
#include "models/graph/executor.h"
#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/linalg.h"
#include "pentad/model.h"
#include "pentad/movement.h"
#include "pentad/random.h"
#include "runtime/apply.h"

namespace pentad::models::graph {
namespace {

Tensor shapeOfTensor(const Tensor& x) {
  return tensor(x.shape(), Shape{x.rank()}, DType::Int32);
}

Results shapesOfTensors(Call& c) {
  Results shapes;
  for (const Tensor& x : c.tensors()) shapes.emplace_back(shapeOfTensor(x));
  return shapes;
}

Tensor filled(const Call& c) {
  return broadcastTo(cast(reshape(c[1], {}), c.attributes.dtype("T", c[1].dtype())), c.integers(0));
}

Tensor countRange(const Call& c) {
  const double start = c.number(0);
  const double limit = c.number(1);
  const double delta = c.number(2);
  const DType dtype = c.attributes.dtype("Tidx", c[0].dtype());
  // `range` would count down, as TF.js does when the step is 1.
  return delta > 0 && limit < start ? zeros({0}, dtype) : range(start, limit, delta, dtype);
}

Tensor oneHotAlongAxis(const Call& c) {
  const Tensor hot = oneHot(c[0], c.integer(1), c.size() > 2 ? c.number(2) : 1,
                            c.size() > 3 ? c.number(3) : 0, c.attributes.dtype("T"));
  return moveAxis(hot, -1, c.attribute("axis").integer(-1));
}

/// As in TensorFlow, two zeros ask for fresh numbers, and other seeds fix a sequence that each run continues.
Seed seedOf(const Call& c) {
  const double seed = c.attribute("seed").number(0);
  const double seed2 = c.attribute("seed2").number(0);
  if (seed == 0 && seed2 == 0) return {};
  runtime::forbidReplay();
  const int64_t earlierRuns = c.run.library.countRun(c.node);
  // TF.js knows only `seed`, and this gives its numbers.
  if (seed2 == 0 && earlierRuns == 0) return seed;
  return formatText("{} {} {}", *Seed(seed).text(), *Seed(seed2).text(), earlierRuns);
}

Tensor uniform(const Call& c) {
  return randomUniform(c.integers(0), c.attribute("minval").number(0), c.attribute("maxval").number(1),
                       c.attributes.dtype("dtype"), seedOf(c));
}

/// TensorFlow passes the bounds as inputs, and TF.js looks for attributes.
Tensor uniformIntegers(const Call& c) {
  const int low = c.size() > 1 ? c.integer(1) : c.attribute("minval").integer();
  const int high = c.size() > 1 ? c.integer(2) : c.attribute("maxval").integer();
  return randomUniformInt(c.integers(0), low, high, seedOf(c));
}

Tensor truncated(const Call& c) {
  return truncatedNormal(c.integers(0), c.attribute("means").number(0), c.attribute("stddev").number(1),
                         c.attributes.dtype("dtype"), seedOf(c));
}

Paddings pairsOf(const Call& c, size_t index) {
  const std::vector<int64_t> numbers = c.integers(index);
  if (numbers.size() % 2 != 0) fail("paddings", "needs pairs, but has shape {}", toString(c[index].shape()));
  Paddings pairs;
  for (size_t first = 0; first < numbers.size(); first += 2) {
    pairs.emplace_back(numbers[first], numbers[first + 1]);
  }
  return pairs;
}

Tensor mirror(const Call& c) {
  const std::string mode = c.keyword("mode");
  if (mode != "reflect" && mode != "symmetric") fail("MirrorPad", "the mode '{}' is not supported", mode);
  return mirrorPad(c[0], pairsOf(c, 1), mode == "reflect" ? MirrorMode::Reflect : MirrorMode::Symmetric);
}

Tensor squeezeAxes(const Call& c) {
  std::vector<int64_t> axes = c.attribute("squeeze_dims").integers();
  if (axes.empty()) axes = c.attribute("axis").integers();
  return axes.empty() ? squeeze(c[0]) : squeeze(c[0], Axes(axes.begin(), axes.end()));
}

Tensor checkShape(const Call& c) {
  const std::optional<Shape> shape = c.size() > 1 ? c.integers(1) : c.attributes.shape("shape");
  return shape ? ensureShape(c[0], *shape) : c[0];
}

Tensor reverseFlagged(const Call& c) {
  Axes axes;
  const Axes flags = c.axes(1);
  for (int axis = 0; axis < std::ssize(flags); ++axis) {
    if (flags[axis] != 0) axes.push_back(axis);
  }
  return reverse(c[0], axes);
}

Tensor sliceWithStrides(const Call& c) {
  const auto mask = [&](std::string_view name) {
    return static_cast<uint32_t>(c.attribute(name).integer(0));
  };
  return stridedSlice(c[0], c.integers(1), c.integers(2), c.integers(3),
                      {mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"),
                       mask("shrink_axis_mask")});
}

/// Converted graphs rely on TF.js letting the parts differ by axes of length one.
Tensor pack(const Call& c) {
  std::vector<Tensor> parts = c.tensors();
  for (Tensor& part : parts) {
    const bool isAlike = part.shape() != c[0].shape() && squeeze(part).shape() == squeeze(c[0]).shape();
    if (isAlike) part = reshape(part, c[0].shape());
  }
  return stack(parts, c.attribute("axis").integer(0));
}

void checkPartCount(int64_t count) {
  if (count > kMaxModelIterations) {
    fail("split", "would give {} parts, and the limit is {}", count, kMaxModelIterations);
  }
}

Results unpack(Call& c) {
  const int axis = ops::checkedAxis("Unpack", c.attribute("axis").integer(0), c[0].rank());
  checkPartCount(c[0].shape()[axis]);
  return toResults(unstack(c[0], axis));
}

Results splitEvenly(Call& c) {
  const int count = c.attribute("num_split").integer(1);
  checkPartCount(count);
  return toResults(split(c[1], count, c.integer(0)));
}

DataFormat formatOf(const Call& c) {
  return c.isChannelsFirst() ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast;
}

Tensor gatherSlices(const Call& c) {
  const int axis = c.size() > 2 ? c.integer(2) : 0;
  return gather(c[0], cast(c[1], DType::Int32), axis, c.attribute("batch_dims").integer(0));
}

Results both(const ValuesAndIndices& pair) {
  return {pair.values, pair.indices};
}

constexpr Op kOps[] = {
    {"Rank", [](const Tensor& x) { return scalar(x.rank(), DType::Int32); }},
    {"Shape", shapeOfTensor},
    {"ShapeN", shapesOfTensors},
    {"Size", [](const Tensor& x) { return scalar(x.size(), DType::Int32); }},

    {"Fill", filled},
    {"LinSpace", [](const Call& c) { return linspace(c.number(0), c.number(1), c.integer(2)); }},
    {"OneHot", oneHotAlongAxis},
    {"Ones", [](const Call& c) { return ones(c.integers(0), c.attributes.dtype("T")); }},
    {"OnesLike", onesLike},
    {"Range", countRange},
    {"Zeros", [](const Call& c) { return zeros(c.integers(0), c.attributes.dtype("T")); }},
    {"ZerosLike", zerosLike},

    {"Multinomial", [](const Call& c) { return multinomial(c[0], c.integer(1), seedOf(c)); }},
    {"RandomStandardNormal",
     [](const Call& c) {
       return randomStandardNormal(c.integers(0), c.attributes.dtype("dtype"), seedOf(c));
     }},
    {"RandomUniform", uniform},
    {"RandomUniformInt", uniformIntegers},
    {"TruncatedNormal", truncated},

    {"BroadcastArgs", [](const Call& c) { return broadcastArgs(c[0], c[1]); }},
    {"BroadcastTo", [](const Call& c) { return broadcastTo(c[0], c.integers(1)); }},
    {"EnsureShape", checkShape},
    {"ExpandDims", [](const Call& c) { return expandDims(c[0], c.integer(1)); }},
    {"Reshape", [](const Call& c) { return reshape(c[0], c.integers(1)); }},
    {"Squeeze", squeezeAxes},
    {"Tile", [](const Call& c) { return tile(c[0], c.integers(1)); }},
    {"Transpose", [](const Call& c) { return transpose(c[0], c.axes(1)); }},
    {"Reverse", reverseFlagged},
    {"ReverseV2", [](const Call& c) { return reverse(c[0], c.axes(1)); }},
    {"MatrixBandPart", [](const Call& c) { return linalg::bandPart(c[0], c.integer(1), c.integer(2)); }},

    {"MirrorPad", mirror},
    {"Pad", [](const Call& c) { return pad(c[0], pairsOf(c, 1), c.attribute("constant_value").number(0)); }},
    {"PadV2", [](const Call& c) { return pad(c[0], pairsOf(c, 1), c.number(2)); }},
    {"BatchToSpaceND", [](const Call& c) { return batchToSpaceND(c[0], c.integers(1), pairsOf(c, 2)); }},
    {"SpaceToBatchND", [](const Call& c) { return spaceToBatchND(c[0], c.integers(1), pairsOf(c, 2)); }},
    {"DepthToSpace",
     [](const Call& c) { return depthToSpace(c[0], c.attribute("block_size").integer(), formatOf(c)); }},
    {"SpaceToDepth",
     [](const Call& c) { return spaceToDepth(c[0], c.attribute("block_size").integer(), formatOf(c)); }},

    {"Concat", [](const Call& c) { return concat(c.tensors(1), c.integer(0)); }},
    {"ConcatV2", [](const Call& c) { return concat(c.tensors(0, 1), c.integer(c.size() - 1)); }},
    {"Pack", pack},
    {"Slice", [](const Call& c) { return slice(c[0], c.integers(1), c.integers(2)); }},
    {"Split", splitEvenly},
    {"SplitV", [](Call& c) { return toResults(split(c[0], c.integers(1), c.integer(2))); }},
    {"StridedSlice", sliceWithStrides},
    {"Unpack", unpack},

    {"Gather", gatherSlices},
    {"GatherV2", gatherSlices},
    {"GatherNd", [](const Call& c) { return gatherND(c[0], c[1]); }},
    {"ScatterNd", [](const Call& c) { return scatterND(c[0], c[1], c.integers(2)); }},
    {"TensorScatterUpdate", [](const Call& c) { return tensorScatterUpdate(c[0], c[1], c[2]); }},
    {"Bincount", [](const Call& c) { return bincount(flatten(c[0]), flatten(c[2]), c.integer(1)); }},
    {"DenseBincount",
     [](const Call& c) { return denseBincount(c[0], c[2], c.integer(1), c.flag("binary_output")); }},
    {"LowerBound", [](const Call& c) { return lowerBound(c[0], c[1]); }},
    {"UpperBound", [](const Call& c) { return upperBound(c[0], c[1]); }},
    {"TopKV2", [](Call& c) { return both(topk(c[0], c.integer(1))); }},
    {"ListDiff", [](Call& c) { return both(setdiff1d(c[0], c[1])); }},
    {"Unique", [](Call& c) { return both(unique(c[0])); }},
    {"UniqueV2", [](Call& c) { return both(unique(c[0], c[1].size() == 0 ? 0 : c.integer(1))); }},
    {"Where", [](const Tensor& x) { return where(cast(x, DType::Bool)); }},
};

}  // namespace

std::span<const Op> arrayOps() {
  return kOps;
}

}  // namespace pentad::models::graph
