#include "pentad/reductions.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;
using Kind = ir::Reduce::Kind;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The result of reducing no values.
double identityOf(Kind kind, DType dtype) {
  if (kind == Kind::Max) return dtype == DType::Bool ? 0 : -kInfinity;
  if (kind == Kind::Min) return kInfinity;
  if (kind == Kind::Mean) return std::numeric_limits<double>::quiet_NaN();
  return kind == Kind::Product ? 1 : 0;
}

Tensor asRows(const Tensor& x, const ir::AxisSplit& axis) {
  return withShape(x, {axis.outer, axis.extent, axis.inner});
}

Tensor reduceGradient(Kind kind, const ir::AxisSplit& axis, const Backward& b) {
  const Shape reduced{axis.outer, 1, axis.inner};
  const Shape whole{axis.outer, axis.extent, axis.inner};
  if (kind == Kind::Sum) return broadcastAs("grad", b.dy, reduced, whole, b.x.shape());
  if (kind == Kind::Mean) return broadcastAs("grad", b.dy / axis.extent, reduced, whole, b.x.shape());

  const Tensor x = asRows(b.x, axis);
  const Tensor dy = withShape(b.dy, reduced);
  if (kind == Kind::Product) {
    // The product of the others, without dividing by an element that may be zero.
    return withShape(dy * cumprod(x, 1, true) * cumprod(x, 1, true, true), b.x.shape());
  }
  // As in TF.js, every element of a tie gets the whole gradient.
  return withShape(where(x == withShape(b.y, reduced), dy, 0), b.x.shape());
}

Tensor reduceAxis(std::string_view op, Kind kind, const Tensor& x, const ir::AxisSplit& axis, Shape shape) {
  Tensor result =
      runtime::apply(op, ir::Reduce{kind, typeOf(x.dtype()), axis}, {x}, {x.dtype(), std::move(shape)});
  return withGradient(std::move(result), {x},
                      [kind, axis](const Backward& b) { return reduceGradient(kind, axis, b); });
}

/// The longest run of neighbouring axes that are still to be reduced, as [first, last).
std::pair<int, int> longestRun(const ir::Dims& dims, const ir::Dims& target) {
  std::pair<int, int> best{0, 0};
  int64_t bestExtent = 1;
  int first = 0;
  int64_t extent = 1;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (target[axis] != 1) {
      first = axis + 1;
      extent = 1;
      continue;
    }
    extent *= dims[axis];
    if (extent > bestExtent) {
      best = {first, axis + 1};
      bestExtent = extent;
    }
  }
  return best;
}

Tensor reduce(std::string_view op, Kind kind, const Tensor& x, const AxisList& axes, bool keepDims) {
  const Axes reduced = checkedAxes(op, axes, x.rank());
  Shape kept = x.shape();
  for (int axis : reduced) kept[axis] = 1;
  Shape shape = kept;
  if (!keepDims) {
    for (size_t index = reduced.size(); index-- > 0;) shape.erase(shape.begin() + reduced[index]);
  }
  return reduceAs(op, kind, x, x.shape(), kept, std::move(shape));
}

/// x in the dtype that holds its sums: at least int32.
Tensor toSummable(std::string_view op, const Tensor& x, DType least = DType::Int32) {
  checkDefined(op, "x", x);
  if (x.dtype() != DType::Complex64) checkReal(op, "x", x);
  return castTo(op, x, upcastType(op, x.dtype(), least));
}

Tensor argReduce(std::string_view op, bool largest, const Tensor& x, int axis) {
  checkReal(op, "x", x);
  axis = checkedAxis(op, axis, x.rank());
  const ir::AxisSplit along = splitAround(x.shape(), axis, axis + 1);
  if (along.extent == 0 && along.outer * along.inner > 0) {
    fail(op, "axis {} of shape {} is empty", axis, toString(x.shape()));
  }
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  const ir::ArgReduce primitive{largest, typeOf(x.dtype()), along};
  return withZeroGradient(runtime::apply(op, primitive, {x}, {DType::Int32, std::move(shape)}), {x});
}

/// Moves rows `distance` places against the direction of the scan, filling with zeros.
Tensor shifted(const Tensor& rows, int64_t distance, bool reversed) {
  const int64_t kept = rows.shape()[1] - distance;
  const Tensor rest = slice(rows, {0, reversed ? 0 : distance}, {-1, kept});
  return pad(rest, {{0, 0}, {reversed ? distance : 0, reversed ? 0 : distance}, {0, 0}});
}

/// dx[i] is the product before i, times s[i] = dy[i] + x[i + 1] * s[i + 1]. Doubling solves that recurrence
/// in log(extent) passes and never divides, so zeros in x are no special case.
Tensor cumprodGradient(const ir::Scan& scan, const Backward& b) {
  if (b.x.size() == 0) return {};
  const Tensor x = asRows(b.x, scan.axis);
  Tensor sums = asRows(b.dy, scan.axis);
  if (scan.exclusive) sums = shifted(sums, 1, scan.reversed);
  Tensor factors = shifted(x, 1, scan.reversed);
  for (int64_t distance = 1; distance < scan.axis.extent; distance *= 2) {
    sums += factors * shifted(sums, distance, scan.reversed);
    factors *= shifted(factors, distance, scan.reversed);
  }
  return withShape(cumprod(x, 1, true, scan.reversed) * sums, b.x.shape());
}

Tensor scanAlong(std::string_view op, const Tensor& input, int axis, ir::Scan scan) {
  checkReal(op, "x", input);
  const Tensor x = toSummable(op, input);
  axis = checkedAxis(op, axis, x.rank());
  scan.type = typeOf(x.dtype());
  scan.axis = splitAround(x.shape(), axis, axis + 1);
  return withGradient(runtime::apply(op, scan, {x}, {x.dtype(), x.shape()}), {x},
                      [scan, axis](const Backward& b) {
                        if (scan.multiplies) return cumprodGradient(scan, b);
                        return cumsum(b.dy, axis, scan.exclusive, !scan.reversed);
                      });
}

/// The largest values, to subtract before exp. They cancel out, so the tape need not see them.
Tensor expShift(const Tensor& x, const AxisList& axes) {
  const Tensor largest = max(x, axes, true);
  return detach(where(isFinite(largest), largest, 0));
}

Tensor vectorNorm(const Tensor& x, const NormOrder& order, const AxisList& axes, bool keepDims) {
  if (order.name == NormOrder::Frobenius) fail("norm", "the Frobenius norm needs two axes");
  if (order.name || order.p == 2) return euclideanNorm(x, axes, keepDims);
  if (order.p == 1) return sum(abs(x), axes, keepDims);
  if (order.p == kInfinity) return max(abs(x), axes, keepDims);
  if (order.p == -kInfinity) return min(abs(x), axes, keepDims);
  fail("norm", "{} is not an order of a vector norm", order.p);
}

Tensor matrixNorm(const Tensor& x, const NormOrder& order, const Axes& axes, bool keepDims) {
  if (order.name) return euclideanNorm(x, axes, keepDims);
  if (order.p == 1) return max(sum(abs(x), axes[0], true), axes, keepDims);
  if (order.p == kInfinity) return max(sum(abs(x), axes[1], true), axes, keepDims);
  if (order.p == -kInfinity) return min(sum(abs(x), axes[1], true), axes, keepDims);
  fail("norm", "{} is not an order of a matrix norm", order.p);
}

}  // namespace

Tensor ops::reduceAs(std::string_view op, Kind kind, const Tensor& x, const ir::Dims& from,
                     const ir::Dims& to, Shape shape) {
  if (x.dtype() == DType::Complex64) {
    return complex(reduceAs(op, kind, real(x), from, to, shape),
                   reduceAs(op, kind, imag(x), from, to, shape));
  }
  if (x.size() == 0) {
    return withZeroGradient(broadcastTo(constant(identityOf(kind, x.dtype()), x.dtype()), shape), {x});
  }
  const int64_t size = product(shape);
  if (size == x.size()) return withShape(x, std::move(shape));

  // Taking the longest run first keeps what lies between the passes small.
  ir::Dims dims = from;
  ir::Dims target = to;
  target.insert(target.begin(), from.size() - to.size(), 1);
  Tensor partial = x;
  while (true) {
    const auto [first, last] = longestRun(dims, target);
    const ir::AxisSplit axis = splitAround(dims, first, last);
    if (axis.outer * axis.inner == size) return reduceAxis(op, kind, partial, axis, std::move(shape));
    partial = reduceAxis(op, kind, partial, axis, {axis.outer * axis.inner});
    std::fill(dims.begin() + first, dims.begin() + last, 1);
  }
}

Tensor sum(const Tensor& x, const AxisList& axes, bool keepDims) {
  return reduce("sum", Kind::Sum, toSummable("sum", x), axes, keepDims);
}

Tensor prod(const Tensor& x, const AxisList& axes, bool keepDims) {
  checkReal("prod", "x", x);
  return reduce("prod", Kind::Product, toSummable("prod", x), axes, keepDims);
}

Tensor mean(const Tensor& x, const AxisList& axes, bool keepDims) {
  return reduce("mean", Kind::Mean, toSummable("mean", x, DType::Float32), axes, keepDims);
}

Tensor max(const Tensor& x, const AxisList& axes, bool keepDims) {
  checkReal("max", "x", x);
  return reduce("max", Kind::Max, x, axes, keepDims);
}

Tensor min(const Tensor& x, const AxisList& axes, bool keepDims) {
  checkReal("min", "x", x);
  return reduce("min", Kind::Min, x, axes, keepDims);
}

Tensor all(const Tensor& x, const AxisList& axes, bool keepDims) {
  checkDType("all", "x", x, DType::Bool);
  return reduce("all", Kind::Min, x, axes, keepDims);
}

Tensor any(const Tensor& x, const AxisList& axes, bool keepDims) {
  checkDType("any", "x", x, DType::Bool);
  return reduce("any", Kind::Max, x, axes, keepDims);
}

Tensor argMax(const Tensor& x, int axis) {
  return argReduce("argMax", true, x, axis);
}

Tensor argMin(const Tensor& x, int axis) {
  return argReduce("argMin", false, x, axis);
}

Tensor cumsum(const Tensor& x, int axis, bool exclusive, bool reverse) {
  return scanAlong("cumsum", x, axis, {.multiplies = false, .exclusive = exclusive, .reversed = reverse});
}

Tensor cumprod(const Tensor& x, int axis, bool exclusive, bool reverse) {
  return scanAlong("cumprod", x, axis, {.multiplies = true, .exclusive = exclusive, .reversed = reverse});
}

Tensor softmax(const Tensor& logits, int axis) {
  const Tensor x = toFloat("softmax", logits, "logits");
  axis = checkedAxis("softmax", axis, x.rank());
  const auto [outer, extent, inner] = splitAround(x.shape(), axis, axis + 1);
  if (inner > 1) {
    const Tensor rows = permuteAs("softmax", x, {outer, extent, inner}, {0, 2, 1}, {outer * inner, extent});
    return permuteAs("softmax", softmax(rows), {outer, inner, extent}, {0, 2, 1}, x.shape());
  }
  Tensor result = runtime::apply("softmax", ir::Softmax{outer, extent}, {x}, {DType::Float32, x.shape()});
  return withGradient(std::move(result), {x},
                      [axis](const Backward& b) { return (b.dy - sum(b.dy * b.y, axis, true)) * b.y; });
}

Tensor logSoftmax(const Tensor& logits, int axis) {
  const Tensor x = toFloat("logSoftmax", logits, "logits");
  axis = checkedAxis("logSoftmax", axis, x.rank());
  const Tensor centered = x - expShift(x, axis);
  return centered - log(sum(exp(centered), axis, true));
}

Tensor logSumExp(const Tensor& x, const AxisList& axes, bool keepDims) {
  const Tensor values = toFloat("logSumExp", x);
  const Axes reduced = checkedAxes("logSumExp", axes, x.rank());
  const Tensor shift = expShift(values, reduced);
  const Tensor total = sum(exp(values - shift), reduced, keepDims);
  return log(total) + withShape(shift, total.shape());
}

Moments moments(const Tensor& x, const AxisList& axes, bool keepDims) {
  const Tensor values = toFloat("moments", x);
  const Axes reduced = checkedAxes("moments", axes, x.rank());
  const Tensor average = mean(values, reduced, true);
  const Tensor variance = mean(squaredDifference(values, average), reduced, keepDims);
  return {withShape(average, variance.shape()), variance};
}

Tensor norm(const Tensor& x, NormOrder order, const AxisList& axes, bool keepDims) {
  const Tensor values = toSummable("norm", x);
  const size_t count = checkedAxes("norm", axes, x.rank()).size();
  if (axes.isAll() || count == 1) return vectorNorm(values, order, axes, keepDims);
  if (count != 2) fail("norm", "needs one axis or two, but got {}", toString(axes.axes()));
  return matrixNorm(values, order, axes.axes(), keepDims);
}

Tensor euclideanNorm(const Tensor& x, const AxisList& axes, bool keepDims) {
  const Tensor values = toSummable("euclideanNorm", x, DType::Float32);
  const Tensor squares = square(values.dtype() == DType::Complex64 ? abs(values) : values);
  return sqrt(reduce("euclideanNorm", Kind::Sum, squares, axes, keepDims));
}

}  // namespace pentad
