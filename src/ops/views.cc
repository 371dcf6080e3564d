// Ops that see a tensor's elements in another shape or order.
#include <algorithm>
#include <numeric>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

void checkBlocks(std::string_view op, const Tensor& x, const std::vector<int64_t>& blockShape,
                 const Paddings& margins) {
  checkDefined(op, "x", x);
  if (x.rank() <= blockShape.size()) {
    fail(op, "x needs a batch axis and {} more, but has shape {}", blockShape.size(), toString(x.shape()));
  }
  if (margins.size() != blockShape.size()) {
    fail(op, "blockShape {} needs {} pairs, but got {}", toString(blockShape), blockShape.size(),
         margins.size());
  }
  for (size_t axis = 0; axis < blockShape.size(); ++axis) {
    checkCount(op, "each block length", blockShape[axis], 1);
    checkCount(op, "each padding or crop", margins[axis].first);
    checkCount(op, "each padding or crop", margins[axis].second);
  }
  checkedSize(op, blockShape);
}

struct Image {
  int64_t batch, height, width, channels;

  Shape shape(DataFormat format) const {
    if (format == DataFormat::ChannelsLast) return {batch, height, width, channels};
    return {batch, channels, height, width};
  }
};

Image checkedImage(std::string_view op, const Tensor& x, int64_t blockSize, DataFormat format) {
  checkRank(op, "x", x, 4);
  checkCount(op, "blockSize", blockSize, 2);
  checkedSize(op, {blockSize, blockSize});
  const Shape& shape = x.shape();
  if (format == DataFormat::ChannelsLast) return {shape[0], shape[1], shape[2], shape[3]};
  return {shape[0], shape[2], shape[3], shape[1]};
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  checkDefined("reshape", "x", x);
  Shape result = shape;
  const auto unknown = std::find(result.begin(), result.end(), -1);
  if (unknown != result.end()) {
    if (std::count(unknown, result.end(), -1) > 1) {
      fail("reshape", "shape {} has more than one -1", toString(shape));
    }
    *unknown = 1;
    const int64_t known = checkedSize("reshape", result);
    if (known == 0) fail("reshape", "cannot work out the -1 in {}, which has a length of 0", toString(shape));
    *unknown = x.size() / known;
  }
  if (checkedSize("reshape", result) != x.size()) {
    fail("reshape", "the {} elements of shape {} do not make shape {}", x.size(), toString(x.shape()),
         toString(shape));
  }
  return withShape(x, std::move(result));
}

Tensor flatten(const Tensor& x) {
  checkDefined("flatten", "x", x);
  return withShape(x, {x.size()});
}

Tensor expandDims(const Tensor& x, int axis) {
  checkDefined("expandDims", "x", x);
  Shape shape = x.shape();
  shape.insert(shape.begin() + checkedAxis("expandDims", axis, x.rank() + 1), 1);
  checkedSize("expandDims", shape);
  return withShape(x, std::move(shape));
}

Tensor squeeze(const Tensor& x, const AxisList& axes) {
  checkDefined("squeeze", "x", x);
  Shape shape = x.shape();
  // TF.js reads an empty list as the default here.
  if (axes.isAll() || axes.axes().empty()) {
    std::erase(shape, 1);
    return withShape(x, std::move(shape));
  }
  constexpr int64_t kDropped = -1;
  for (int axis : checkedAxes("squeeze", axes, x.rank())) {
    if (shape[axis] != 1) {
      fail("squeeze", "axis {} of shape {} is not of length 1", axis, toString(x.shape()));
    }
    shape[axis] = kDropped;
  }
  std::erase(shape, kDropped);
  return withShape(x, std::move(shape));
}

Tensor ensureShape(const Tensor& x, const Shape& shape) {
  checkDefined("ensureShape", "x", x);
  const auto matches = [](int64_t wanted, int64_t length) { return wanted == -1 || wanted == length; };
  if (!std::equal(shape.begin(), shape.end(), x.shape().begin(), x.shape().end(), matches)) {
    fail("ensureShape", "shape {} does not match {}", toString(x.shape()), toString(shape));
  }
  return x;
}

Tensor transpose(const Tensor& x, const Axes& perm, bool conjugate) {
  checkDefined("transpose", "x", x);
  if (conjugate && x.dtype() == DType::Complex64) return transpose(complex(real(x), -imag(x)), perm);
  const int rank = x.rank();
  Axes order = perm;
  if (perm.empty()) {
    order.resize(rank);
    std::iota(order.rbegin(), order.rend(), 0);
  } else if (perm.size() != rank) {
    fail("transpose", "perm {} does not fit shape {}", toString(perm), toString(x.shape()));
  }
  Shape shape(rank);
  uint64_t seen = 0;
  for (int axis = 0; axis < rank; ++axis) {
    order[axis] = checkedAxis("transpose", order[axis], rank);
    seen |= uint64_t{1} << order[axis];
    shape[axis] = x.shape()[order[axis]];
  }
  if (seen + 1 != uint64_t{1} << rank) fail("transpose", "perm {} names one axis twice", toString(perm));
  return permuteAs("transpose", x, x.shape(), order, std::move(shape));
}

Tensor reverse(const Tensor& x, const AxisList& axes) {
  checkDefined("reverse", "x", x);
  View walk{x.shape(), contiguousStrides(x.shape())};
  Axes reversed = checkedAxes("reverse", axes, x.rank());
  for (int axis : reversed) {
    walk.offset += (walk.dims[axis] - 1) * walk.strides[axis];
    walk.strides[axis] = -walk.strides[axis];
  }
  return withGradient(
      untapedView("reverse", x, std::move(walk), x.shape()), {x},
      [reversed = std::move(reversed)](const Backward& b) { return reverse(b.dy, reversed); });
}

Tensor detail::ReverseOfRank::operator()(const Tensor& x, const AxisList& axes) const {
  checkRank(formatText("reverse{}d", rank), "x", x, rank);
  return reverse(x, axes);
}

Tensor broadcastTo(const Tensor& x, const Shape& shape) {
  checkDefined("broadcastTo", "x", x);
  checkedSize("broadcastTo", shape);
  if (broadcastShapes("broadcastTo", x.shape(), shape) != shape) {
    fail("broadcastTo", "shape {} cannot be broadcast to {}", toString(x.shape()), toString(shape));
  }
  return broadcastAs("broadcastTo", x, x.shape(), shape, shape);
}

Tensor broadcastArgs(const Tensor& s0, const Tensor& s1) {
  constexpr std::string_view kOp = "broadcastArgs";
  return tensor(broadcastShapes(kOp, readShape(kOp, "s0", s0), readShape(kOp, "s1", s1)));
}

Tensor tile(const Tensor& x, const std::vector<int64_t>& reps) {
  checkDefined("tile", "x", x);
  if (reps.size() != x.rank()) {
    fail("tile", "reps {} does not fit shape {}", toString(reps), toString(x.shape()));
  }
  Shape shape = x.shape();
  ir::Dims once, repeated;
  for (size_t axis = 0; axis < reps.size(); ++axis) {
    checkCount("tile", "each of reps", reps[axis]);
    once.insert(once.end(), {1, shape[axis]});
    // Repeats of an empty axis are left out, since nothing else limits their product.
    repeated.insert(repeated.end(), {shape[axis] == 0 ? 1 : reps[axis], shape[axis]});
    shape[axis] *= reps[axis];
  }
  return broadcastAs("tile", x, std::move(once), std::move(repeated), std::move(shape));
}

Tensor spaceToBatchND(const Tensor& x, const std::vector<int64_t>& blockShape, const Paddings& paddings) {
  constexpr std::string_view kOp = "spaceToBatchND";
  checkBlocks(kOp, x, blockShape, paddings);
  const int spatial = blockShape.size();
  Paddings allPaddings = Paddings::Pairs(x.rank());
  std::copy(paddings.begin(), paddings.end(), allPaddings.begin() + 1);
  const Tensor padded = pad(x, allPaddings);

  // [batch, count, block, count, block, ..., rest] becomes [blocks..., batch, counts..., rest].
  Shape shape = padded.shape();
  ir::Dims dims{shape[0]};
  Axes perm(2 * spatial + 2);
  for (int axis = 0; axis < spatial; ++axis) {
    if (shape[axis + 1] % blockShape[axis] != 0) {
      fail(kOp, "the padded shape {} is not divisible by blockShape {}", toString(padded.shape()),
           toString(blockShape));
    }
    shape[axis + 1] /= blockShape[axis];
    dims.insert(dims.end(), {shape[axis + 1], blockShape[axis]});
    perm[axis] = 2 * axis + 2;
    perm[spatial + 1 + axis] = 2 * axis + 1;
  }
  dims.push_back(product(std::span(shape).subspan(spatial + 1)));
  perm.back() = 2 * spatial + 1;
  shape[0] *= product(blockShape);
  return permuteAs(kOp, padded, dims, perm, std::move(shape));
}

Tensor batchToSpaceND(const Tensor& x, const std::vector<int64_t>& blockShape, const Paddings& crops) {
  constexpr std::string_view kOp = "batchToSpaceND";
  checkBlocks(kOp, x, blockShape, crops);
  const int spatial = blockShape.size();
  Shape shape = x.shape();
  if (shape[0] % product(blockShape) != 0) {
    fail(kOp, "the batch of shape {} is not divisible by blockShape {}", toString(shape),
         toString(blockShape));
  }
  shape[0] /= product(blockShape);

  // [blocks..., batch, counts..., rest] becomes [batch, count, block, count, block, ..., rest].
  ir::Dims dims = blockShape;
  dims.insert(dims.end(), shape.begin(), shape.begin() + spatial + 1);
  dims.push_back(product(std::span(shape).subspan(spatial + 1)));
  Axes perm{spatial};
  IndexList begin = 0;
  IndexList size = shape[0];
  for (int axis = 0; axis < spatial; ++axis) {
    perm.insert(perm.end(), {spatial + 1 + axis, axis});
    shape[axis + 1] *= blockShape[axis];
    const auto [before, after] = crops[axis];
    if (before + after > shape[axis + 1]) {
      fail(kOp, "crops of {} and {} are more than the {} of axis {}", before, after, shape[axis + 1],
           axis + 1);
    }
    begin.push_back(before);
    size.push_back(shape[axis + 1] - before - after);
  }
  perm.push_back(2 * spatial + 1);
  return slice(permuteAs(kOp, x, dims, perm, std::move(shape)), begin, size);
}

Tensor depthToSpace(const Tensor& x, int64_t blockSize, DataFormat dataFormat) {
  constexpr std::string_view kOp = "depthToSpace";
  const auto [batch, height, width, channels] = checkedImage(kOp, x, blockSize, dataFormat);
  if (channels % (blockSize * blockSize) != 0) {
    fail(kOp, "the channels of shape {} are not divisible by {}", toString(x.shape()), blockSize * blockSize);
  }
  const int64_t depth = channels / (blockSize * blockSize);
  Shape shape = Image{batch, height * blockSize, width * blockSize, depth}.shape(dataFormat);
  if (dataFormat == DataFormat::ChannelsLast) {
    return permuteAs(kOp, x, {batch, height, width, blockSize, blockSize, depth}, {0, 1, 3, 2, 4, 5},
                     std::move(shape));
  }
  return permuteAs(kOp, x, {batch, blockSize, blockSize, depth, height, width}, {0, 3, 4, 1, 5, 2},
                   std::move(shape));
}

Tensor spaceToDepth(const Tensor& x, int64_t blockSize, DataFormat dataFormat) {
  constexpr std::string_view kOp = "spaceToDepth";
  const auto [batch, height, width, channels] = checkedImage(kOp, x, blockSize, dataFormat);
  if (height % blockSize != 0 || width % blockSize != 0) {
    fail(kOp, "the height and width of shape {} are not divisible by {}", toString(x.shape()), blockSize);
  }
  const int64_t rows = height / blockSize;
  const int64_t columns = width / blockSize;
  Shape shape = Image{batch, rows, columns, channels * blockSize * blockSize}.shape(dataFormat);
  if (dataFormat == DataFormat::ChannelsLast) {
    return permuteAs(kOp, x, {batch, rows, blockSize, columns, blockSize, channels}, {0, 1, 3, 2, 4, 5},
                     std::move(shape));
  }
  return permuteAs(kOp, x, {batch, channels, rows, blockSize, columns, blockSize}, {0, 3, 5, 1, 2, 4},
                   std::move(shape));
}

}  // namespace pentad
