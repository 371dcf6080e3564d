#include "ops/checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pentad::ops {

void checkDefined(std::string_view op, std::string_view name, const Tensor& x) {
  if (!x.defined()) fail(op, "{} is an undefined tensor", name);
}

void checkRank(std::string_view op, std::string_view name, const Tensor& x, int rank) {
  checkDefined(op, name, x);
  if (x.rank() != rank) fail(op, "{} must have rank {}, but has shape {}", name, rank, toString(x.shape()));
}

void checkRank(std::string_view op, std::string_view name, const Tensor& x, int minRank, int maxRank) {
  checkDefined(op, name, x);
  if (x.rank() >= minRank && x.rank() <= maxRank) return;
  const std::string wanted =
      maxRank >= kMaxRank ? formatText("{} or higher", minRank) : formatText("{} to {}", minRank, maxRank);
  fail(op, "{} must have rank {}, but has shape {}", name, wanted, toString(x.shape()));
}

void checkDType(std::string_view op, std::string_view name, const Tensor& x, DType dtype) {
  checkDefined(op, name, x);
  if (x.dtype() != dtype) fail(op, "{} must be {}, but is {}", name, toString(dtype), toString(x.dtype()));
}

void checkReal(std::string_view op, std::string_view name, const Tensor& x) {
  checkDefined(op, name, x);
  if (x.dtype() == DType::Complex64 || x.dtype() == DType::String) {
    fail(op, "{} must be float32, int32 or bool, but is {}", name, toString(x.dtype()));
  }
}

void checkSameShape(std::string_view op, const Tensor& a, const Tensor& b) {
  checkDefined(op, "an argument", a);
  checkDefined(op, "an argument", b);
  if (a.shape() != b.shape()) {
    fail(op, "shapes {} and {} must match", toString(a.shape()), toString(b.shape()));
  }
}

void checkCount(std::string_view op, std::string_view name, int64_t value, int64_t least) {
  if (value < least) fail(op, "{} must be at least {}, but is {}", name, least, value);
  if (value > kMaxElements) fail(op, "{} must be at most {}, but is {}", name, kMaxElements, value);
}

void checkFinite(std::string_view op, std::string_view name, double value) {
  if (!std::isfinite(value)) fail(op, "{} must be finite, but is {}", name, value);
}

void checkFraction(std::string_view op, std::string_view name, double value) {
  if (!(value >= 0 && value <= 1)) fail(op, "{} must be in [0, 1], but is {}", name, value);
}

int checkedAxis(std::string_view op, int axis, int rank) {
  if (axis < -rank || axis >= rank) fail(op, "axis {} is not in [{}, {})", axis, -rank, rank);
  return axis < 0 ? axis + rank : axis;
}

Axes checkedAxes(std::string_view op, const AxisList& axes, int rank) {
  if (axes.isAll()) {
    Axes every(rank);
    std::iota(every.begin(), every.end(), 0);
    return every;
  }
  Axes sorted = axes.axes();
  for (int& axis : sorted) axis = checkedAxis(op, axis, rank);
  std::sort(sorted.begin(), sorted.end());
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) {
    fail(op, "axes {} name one axis twice", toString(axes.axes()));
  }
  return sorted;
}

Shape broadcastShapes(std::string_view op, const Shape& a, const Shape& b) {
  const bool aIsLonger = a.size() >= b.size();
  Shape result = aIsLonger ? a : b;
  const Shape& shorter = aIsLonger ? b : a;
  const size_t skipped = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& length = result[skipped + axis];
    if (length == 1) {
      length = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != length) {
      fail(op, "shapes {} and {} could not be broadcast together", toString(a), toString(b));
    }
  }
  return result;
}

void checkBroadcastsTo(std::string_view op, std::string_view name, const Shape& shape, const Shape& target) {
  const auto fits = [](int64_t length, int64_t wanted) { return length == 1 || length == wanted; };
  if (shape.size() > target.size() || !std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits)) {
    fail(op, "{} has shape {}, which does not broadcast to {}", name, toString(shape), toString(target));
  }
}

DType upcastType(std::string_view op, DType a, DType b) {
  if (a == b) return a;
  if (a == DType::String || b == DType::String) fail(op, "cannot mix {} and {}", toString(a), toString(b));
  for (DType dtype : {DType::Complex64, DType::Float32}) {
    if (a == dtype || b == dtype) return dtype;
  }
  return DType::Int32;
}

ir::AxisSplit splitAround(const Shape& shape, int first, int last) {
  const std::span<const int64_t> lengths(shape);
  return {product(lengths.first(first)), product(lengths.subspan(first, last - first)),
          product(lengths.subspan(last))};
}

}  // namespace pentad::ops
