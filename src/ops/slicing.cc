// Blocks and strided slices of a tensor.
#include <algorithm>
#include <bit>

#include "ops/lowering.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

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

}  // namespace pentad
