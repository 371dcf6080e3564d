// Cutting tensors apart, joining them, and padding them. Each is the gradient of another.
#include <algorithm>
#include <bit>

#include "ops/lowering.h"
#include "pentad/creation.h"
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
    return moveStrings(parts,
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

/// The shape after padding.
Shape checkedPadding(std::string_view op, const Tensor& x, const Paddings& paddings) {
  checkDefined(op, "x", x);
  if (paddings.size() != x.rank()) {
    fail(op, "paddings has {} pairs, but x has rank {}", paddings.size(), x.rank());
  }
  Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    checkCount(op, "each padding", paddings[axis].first);
    checkCount(op, "each padding", paddings[axis].second);
    shape[axis] += paddings[axis].first + paddings[axis].second;
  }
  checkedSize(op, shape);
  return shape;
}

/// Pads any dtype, untaped.
Tensor applyPad(std::string_view op, ir::Pad::Mode mode, const Tensor& x, const Paddings& paddings,
                double value, const Shape& shape) {
  const DType dtype = x.dtype();
  if (shape == x.shape()) return runtime::alias(x, dtype, shape);
  if (dtype == DType::String) {
    if (value != 0) fail(op, "strings can only be padded with empty strings");
    return moveStrings({&x, 1}, [&](const std::vector<Tensor>& numbers) {
      return applyPad(op, mode, numbers[0], paddings, 0, shape);
    });
  }
  if (dtype == DType::Complex64) {
    return complex(applyPad(op, mode, real(x), paddings, value, shape),
                   applyPad(op, mode, imag(x), paddings, 0, shape));
  }
  if (x.size() == 0) return broadcastTo(constant(value, dtype), shape);

  ir::Pad primitive{mode, x.shape(), ir::Dims(shape.size()), ir::Dims(shape.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    primitive.before[axis] = paddings[axis].first;
    primitive.after[axis] = paddings[axis].second;
  }
  if (toWord(value, dtype) == 0) return runtime::apply(op, std::move(primitive), {x}, {dtype, shape});
  return runtime::apply(op, std::move(primitive), {x, constant(value, dtype)}, {dtype, shape});
}

Tensor padAs(std::string_view op, const Tensor& x, const Paddings& paddings, double value) {
  Tensor result = applyPad(op, ir::Pad::Mode::Constant, x, paddings, value, checkedPadding(op, x, paddings));
  if (!isTaping()) return result;
  IndexList begin;
  for (const auto& sides : paddings) begin.push_back(sides.first);
  return withGradient(std::move(result), {x},
                      [begin](const Backward& b) { return slice(b.dy, begin, b.x.shape()); });
}

Tensor sliceAs(std::string_view op, const Tensor& x, const IndexList& begin, const IndexList& size) {
  checkDefined(op, "x", x);
  const auto refuse = [&] {
    fail(op, "begin {} and size {} do not fit in shape {}", toString(begin), toString(size),
         toString(x.shape()));
  };
  if (begin.size() > x.rank() || size.size() > x.rank()) refuse();
  Shape shape = x.shape();
  View walk{.strides = contiguousStrides(shape)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t first = axis < begin.size() ? begin[axis] : 0;
    const int64_t length = axis < size.size() ? size[axis] : -1;
    if (first < 0) fail(op, "slice() does not support negative begin indexing; begin is {}", toString(begin));
    if (first > shape[axis] || length < -1 || length > shape[axis] - first) refuse();
    shape[axis] = length == -1 ? shape[axis] - first : length;
    walk.offset += first * walk.strides[axis];
  }
  walk.dims = shape;
  Tensor result = untapedView(op, x, std::move(walk), std::move(shape));
  if (!isTaping()) return result;
  return withGradient(std::move(result), {x}, [begin](const Backward& b) {
    Paddings paddings;
    for (size_t axis = 0; axis < b.x.rank(); ++axis) {
      const int64_t before = axis < begin.size() ? begin[axis] : 0;
      paddings.emplace_back(before, b.x.shape()[axis] - before - b.y.shape()[axis]);
    }
    return pad(b.dy, paddings);
  });
}

/// What a strided slice takes from one axis.
struct Steps {
  int64_t first, count, stride;
};

/// Python's rules: a negative bound counts from the end, and one out of range is clamped.
Steps stepsBetween(std::optional<int64_t> begin, std::optional<int64_t> end, int64_t stride, int64_t length) {
  const bool isForward = stride > 0;
  const int64_t lowest = isForward ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto resolve = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + length : bound, lowest, highest);
  };
  const int64_t first = begin ? resolve(*begin) : (isForward ? lowest : highest);
  const int64_t stop = end ? resolve(*end) : (isForward ? highest : lowest);
  const int64_t distance = isForward ? stop - first : first - stop;
  // Any longer stride takes the same one element, and could overflow.
  const int64_t bounded = std::clamp(stride, -length - 1, length + 1);
  return {first, distance > 0 ? divideRoundingUp(distance, std::abs(bounded)) : 0, bounded};
}

Tensor takeSteps(const Tensor& x, const std::vector<Steps>& steps, Shape shape) {
  View walk{.strides = contiguousStrides(x.shape())};
  IndexList begin;
  bool isBlock = true;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    const auto [first, count, stride] = steps[axis];
    begin.push_back(std::max<int64_t>(first, 0));
    walk.dims.push_back(count);
    walk.offset += first * walk.strides[axis];
    walk.strides[axis] *= stride;
    isBlock = isBlock && (stride == 1 || count <= 1);
  }
  checkedSize("stridedSlice", shape);
  if (isBlock) return withShape(slice(x, begin, walk.dims), std::move(shape));
  return view("stridedSlice", x, std::move(walk), std::move(shape));
}

}  // namespace

Tensor slice(const Tensor& x, const IndexList& begin, const IndexList& size) {
  return sliceAs("slice", x, begin, size);
}

Tensor detail::SliceOfRank::operator()(const Tensor& x, const IndexList& begin, const IndexList& size) const {
  const std::string op = formatText("slice{}d", rank);
  checkRank(op, "x", x, rank);
  return sliceAs(op, x, begin, size);
}

Tensor stridedSlice(const Tensor& x, const std::vector<int64_t>& begin, const std::vector<int64_t>& end,
                    const std::vector<int64_t>& strides, const SliceMasks& masks) {
  constexpr std::string_view kOp = "stridedSlice";
  checkDefined(kOp, "x", x);
  const int entries = std::min<size_t>(strides.empty() ? begin.size() : strides.size(), INT32_MAX);
  if (begin.size() < entries || end.size() < entries) {
    fail(kOp, "begin {}, end {} and strides {} must be of one length", toString(begin), toString(end),
         toString(strides));
  }
  if (std::popcount(masks.ellipsisMask) > 1) fail(kOp, "multiple ellipses are not allowed");
  const auto isSet = [](uint32_t mask, int entry) { return entry < 32 && (mask >> entry & 1) != 0; };
  int untouchedAxes = x.rank();
  for (int entry = 0; entry < entries; ++entry) {
    if (!isSet(masks.ellipsisMask | masks.newAxisMask, entry)) --untouchedAxes;
  }
  if (untouchedAxes < 0) fail(kOp, "begin {} is too long for shape {}", toString(begin), toString(x.shape()));

  std::vector<Steps> steps;
  Shape shape;
  const auto takeUntouchedAxes = [&] {
    for (; untouchedAxes > 0; --untouchedAxes) {
      shape.push_back(x.shape()[steps.size()]);
      steps.push_back({0, shape.back(), 1});
    }
  };
  for (int entry = 0; entry < entries; ++entry) {
    if (isSet(masks.ellipsisMask, entry)) {
      takeUntouchedAxes();
      continue;
    }
    if (isSet(masks.newAxisMask, entry)) {
      shape.push_back(1);
      continue;
    }
    const int64_t length = x.shape()[steps.size()];
    const int64_t stride = strides.empty() ? 1 : strides[entry];
    if (stride == 0) fail(kOp, "strides[{}] must be non-zero", entry);
    if (isSet(masks.shrinkAxisMask, entry)) {
      if (begin[entry] < -length || begin[entry] >= length) {
        fail(kOp, "index {} is outside axis {} of shape {}", begin[entry], steps.size(), toString(x.shape()));
      }
      steps.push_back({begin[entry] < 0 ? begin[entry] + length : begin[entry], 1, 1});
      continue;
    }
    const auto unlessMasked = [&](uint32_t mask, int64_t bound) {
      return isSet(mask, entry) ? std::nullopt : std::optional(bound);
    };
    steps.push_back(stepsBetween(unlessMasked(masks.beginMask, begin[entry]),
                                 unlessMasked(masks.endMask, end[entry]), stride, length));
    shape.push_back(steps.back().count);
  }
  takeUntouchedAxes();
  return takeSteps(x, steps, std::move(shape));
}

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
  for (size_t index = 0; index < parts.size(); ++index)
    parts[index] = castTo("concat", tensors[index], dtype);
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

Tensor pad(const Tensor& x, const Paddings& paddings, double constantValue) {
  return padAs("pad", x, paddings, constantValue);
}

Tensor detail::PadOfRank::operator()(const Tensor& x, const Paddings& paddings, double constantValue) const {
  const std::string op = formatText("pad{}d", rank);
  checkRank(op, "x", x, rank);
  return padAs(op, x, paddings, constantValue);
}

Tensor mirrorPad(const Tensor& x, const Paddings& paddings, MirrorMode mode) {
  const Shape shape = checkedPadding("mirrorPad", x, paddings);
  const bool reflects = mode == MirrorMode::Reflect;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t most = std::max<int64_t>(x.shape()[axis] - (reflects ? 1 : 0), 0);
    if (std::max(paddings[axis].first, paddings[axis].second) > most) {
      fail("mirrorPad", "axis {} of shape {} can be padded by at most {}", axis, toString(x.shape()), most);
    }
  }
  const ir::Pad::Mode kind = reflects ? ir::Pad::Mode::Reflect : ir::Pad::Mode::Symmetric;
  Tensor result = applyPad("mirrorPad", kind, x, paddings, 0, shape);
  if (!isTaping()) return result;
  return withGradient(std::move(result), {x}, [paddings, mode](const Backward& b) {
    return scatterBack(b.dy, mirrorPad(iota("grad", b.x.shape()), paddings, mode), b.x);
  });
}

}  // namespace pentad
