// Joining tensors, and cutting them into parts. Each is the gradient of the other.
#include <algorithm>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

/// Each part costs a few hundred bytes, even if it is empty.
constexpr int64_t kMaxParts = int64_t{1} << 24;

/// Elements [first, first + length) along one axis, untaped.
Tensor partAlong(std::string_view op, const Tensor& x, const ir::AxisSplit& axis, int64_t first,
                 int64_t length, Shape shape) {
  View walk{{axis.outer, length * axis.inner}, {axis.extent * axis.inner, 1}, first * axis.inner};
  return untapedView(op, x, std::move(walk), std::move(shape));
}

/// Joins tensors of one dtype, each seen as `rows` rows, into a tensor of `shape`.
Tensor joinRows(std::string_view op, const std::vector<Tensor>& parts, int64_t rows, const Shape& shape) {
  const DType dtype = parts[0].dtype();
  if (dtype == DType::String) {
    return moveStrings(op, parts,
                       [&](const std::vector<Tensor>& each) { return joinRows(op, each, rows, shape); });
  }
  ir::Concat concat{rows};
  std::vector<runtime::Argument> arguments;
  for (const Tensor& part : parts) {
    if (part.size() == 0) continue;
    concat.widths.push_back(part.size() / rows * wordsPerElement(dtype));
    arguments.emplace_back(part);
  }
  Tensor result = arguments.size() == 1 ? runtime::alias(*arguments[0].tensor, dtype, shape)
                                        : runtime::apply(op, std::move(concat), arguments, {dtype, shape});
  if (!isTaping()) return result;

  std::vector<int64_t> starts{0};
  for (const Tensor& part : parts) starts.push_back(starts.back() + (rows > 0 ? part.size() / rows : 0));
  tapeOp({&result, 1}, parts, [rows, starts](const Backward& b) {
    const int64_t width = starts[b.index + 1] - starts[b.index];
    const Tensor matrix = withShape(b.dy, {rows, starts.back()});
    return withShape(slice(matrix, {0, starts[b.index]}, {rows, width}), b.x.shape());
  });
  return result;
}

/// Tapes parts as one op, so that their gradients are joined once and not each padded to the whole.
std::vector<Tensor> tapedAsParts(std::vector<Tensor> parts, const Tensor& whole, int64_t rows) {
  if (isTaping()) {
    tapeOp(parts, {&whole, 1}, [rows](const Backward& b) {
      return joinRows("grad", {b.dys.begin(), b.dys.end()}, rows, b.x.shape());
    });
  }
  return parts;
}

void checkPartCount(std::string_view op, int64_t count) {
  if (count > kMaxParts) fail(op, "{} parts are past the limit of {}", count, kMaxParts);
}

void checkParts(std::string_view op, const std::vector<Tensor>& tensors) {
  if (tensors.empty()) fail(op, "needs at least one tensor");
  for (const Tensor& part : tensors) checkDefined(op, "a part", part);
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, int axis) {
  checkParts("concat", tensors);
  const Shape& first = tensors[0].shape();
  axis = checkedAxis("concat", axis, first.size());
  Shape shape = first;
  int64_t total = 0;
  DType dtype = tensors[0].dtype();
  for (const Tensor& part : tensors) {
    if (part.rank() == first.size()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape) {
      fail("concat", "shapes {} and {} must match except along axis {}", toString(first),
           toString(part.shape()), axis);
    }
    total += shape[axis];
    dtype = upcastType("concat", dtype, part.dtype());
  }
  shape[axis] = total;
  checkedSize("concat", shape);
  std::vector<Tensor> parts(tensors.size());
  for (size_t index = 0; index < parts.size(); ++index) {
    parts[index] = castTo("concat", tensors[index], dtype);
  }
  return joinRows("concat", parts, splitAround(shape, axis, axis).outer, shape);
}

Tensor detail::ConcatOfRank::operator()(const std::vector<Tensor>& tensors, int axis) const {
  const std::string op = formatText("concat{}d", rank);
  for (const Tensor& part : tensors) checkRank(op, "each tensor", part, rank);
  return concat(tensors, axis);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  checkParts("stack", tensors);
  for (const Tensor& part : tensors) {
    checkSameShape("stack", tensors[0], part);
    checkDType("stack", "each tensor", part, tensors[0].dtype());
  }
  Shape shape = tensors[0].shape();
  axis = checkedAxis("stack", axis, shape.size() + 1);
  shape.insert(shape.begin() + axis, tensors.size());
  checkedSize("stack", shape);
  return joinRows("stack", tensors, splitAround(shape, axis, axis).outer, shape);
}

std::vector<Tensor> split(const Tensor& x, int64_t count, int axis) {
  checkDefined("split", "x", x);
  checkCount("split", "the number of parts", count, 1);
  checkPartCount("split", count);
  const int64_t length = x.shape()[checkedAxis("split", axis, x.rank())];
  if (length % count != 0) {
    fail("split", "{} parts do not evenly divide axis {} of shape {}", count, axis, toString(x.shape()));
  }
  return split(x, std::vector<int64_t>(count, length / count), axis);
}

std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, int axis) {
  checkDefined("split", "x", x);
  axis = checkedAxis("split", axis, x.rank());
  const ir::AxisSplit along = splitAround(x.shape(), axis, axis + 1);
  int64_t rest = along.extent;
  for (int64_t size : sizes) {
    checkCount("split", "each size", size, -1);
    rest -= std::max<int64_t>(size, 0);
  }
  const int64_t unknowns = std::count(sizes.begin(), sizes.end(), -1);
  if (unknowns > 1) fail("split", "sizes {} has more than one -1", toString(sizes));
  if (rest < 0 || (rest > 0 && unknowns == 0)) {
    fail("split", "sizes {} do not add up to axis {} of shape {}", toString(sizes), axis,
         toString(x.shape()));
  }

  std::vector<Tensor> parts;
  parts.reserve(sizes.size());
  Shape shape = x.shape();
  int64_t first = 0;
  for (int64_t size : sizes) {
    shape[axis] = size == -1 ? rest : size;
    parts.push_back(partAlong("split", x, along, first, shape[axis], shape));
    first += shape[axis];
  }
  return tapedAsParts(std::move(parts), x, along.outer);
}

std::vector<Tensor> split(const Tensor& x, std::initializer_list<int64_t> sizes, int axis) {
  return split(x, std::vector<int64_t>(sizes), axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  checkDefined("unstack", "x", x);
  axis = checkedAxis("unstack", axis, x.rank());
  const ir::AxisSplit along = splitAround(x.shape(), axis, axis + 1);
  checkPartCount("unstack", along.extent);
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  std::vector<Tensor> parts(along.extent);
  for (int64_t index = 0; index < along.extent; ++index) {
    parts[index] = partAlong("unstack", x, along, index, 1, shape);
  }
  return tapedAsParts(std::move(parts), x, along.outer);
}

}  // namespace pentad
