// Tensors made from a pattern, and complex tensors from their parts.
#include "pentad/creation.h"

#include <cmath>

#include "ops/lowering.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

Tensor repeat(std::string_view op, const Tensor& value, const Shape& shape) {
  return untapedView(op, value, {{checkedSize(op, shape)}, {0}}, shape);
}

Tensor onesFor(std::string_view op, const Shape& shape, DType dtype) {
  if (dtype == DType::String) fail(op, "does not support strings");
  return repeat(op, constant(1, dtype), shape);
}

/// Each value is worked out on its own and rounded once, so that no error builds up.
Tensor progression(std::string_view op, double start, double step, int64_t count, DType dtype) {
  return runtime::fromHost(op, dtype, {count}, [&](Word* words) {
    for (int64_t index = 0; index < count; ++index) words[index] = toWord(start + index * step, dtype);
  });
}

Tensor diagonalMask(std::string_view op, int64_t rows, int64_t columns) {
  checkedSize(op, {rows, columns});
  return iota(op, {rows, 1}) == iota(op, {columns});
}

Tensor partOf(std::string_view op, const Tensor& z, int part) {
  ir::Map everyOtherWord{.dims = {z.size()}, .inputs = {{2}}, .outputs = {0}};
  Tensor result = runtime::apply(op, std::move(everyOtherWord), {{z, part}}, {DType::Float32, z.shape()});
  return withGradient(std::move(result), {z}, [part](const Backward& b) {
    const Tensor nothing = zeros(b.dy.shape());
    return part == 0 ? complex(b.dy, nothing) : complex(nothing, b.dy);
  });
}

}  // namespace

Tensor fill(const Shape& shape, const Values& value, std::optional<DType> dtype) {
  return repeat("fill", value.toTensor("fill", 0, nullptr, dtype), shape);
}

Tensor zeros(const Shape& shape, DType dtype) {
  return repeat("zeros", dtype == DType::String ? scalar("") : constant(0, dtype), shape);
}

Tensor ones(const Shape& shape, DType dtype) {
  return onesFor("ones", shape, dtype);
}

Tensor zerosLike(const Tensor& x) {
  checkDefined("zerosLike", "x", x);
  return withZeroGradient(zeros(x.shape(), x.dtype()), {x});
}

Tensor onesLike(const Tensor& x) {
  checkDefined("onesLike", "x", x);
  return withZeroGradient(onesFor("onesLike", x.shape(), x.dtype()), {x});
}

Tensor range(double start, double stop, double step, DType dtype) {
  if (dtype != DType::Float32 && dtype != DType::Int32) {
    fail("range", "dtype must be float32 or int32, but is {}", toString(dtype));
  }
  if (step == 0) fail("range", "cannot have a step of zero");
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step)) {
    fail("range", "start {}, stop {} and step {} must be finite", start, stop, step);
  }
  if (step == 1 && stop < start) step = -1;
  const double count = std::max(0.0, std::ceil((stop - start) / step));
  if (count > kMaxElements) fail("range", "{} values are past the limit of {}", count, kMaxElements);
  const double last = start + (count - 1) * step;
  if (dtype == DType::Int32 && count > 0 &&
      (std::min(start, last) < INT32_MIN || std::max(start, last) > INT32_MAX)) {
    fail("range", "values from {} to {} do not fit in int32", start, last);
  }
  return progression("range", start, step, static_cast<int64_t>(count), dtype);
}

Tensor linspace(double start, double stop, int64_t num) {
  checkCount("linspace", "num", num, 1);
  return runtime::fromHost("linspace", DType::Float32, {num}, [&](Word* words) {
    const double last = std::max<int64_t>(num - 1, 1);
    for (int64_t index = 0; index < num; ++index) {
      words[index] = toWord(std::lerp(start, stop, index / last), DType::Float32);
    }
  });
}

Tensor eye(int64_t numRows, std::optional<int64_t> numColumns, const Shape& batchShape, DType dtype) {
  Shape shape = batchShape;
  shape.insert(shape.end(), {numRows, numColumns.value_or(numRows)});
  if (checkedSize("eye", shape) == 0) return zeros(shape, dtype);
  return broadcastTo(castTo("eye", diagonalMask("eye", numRows, shape.back()), dtype), shape);
}

Tensor diag(const Tensor& x) {
  checkDefined("diag", "x", x);
  Shape shape = x.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  checkedSize("diag", shape);
  const Tensor mask = diagonalMask("diag", x.size(), x.size());
  return withShape(where(mask, flatten(x), zeros({}, x.dtype())), std::move(shape));
}

Tensor oneHot(const Tensor& indices, int64_t depth, double onValue, double offValue, DType dtype) {
  checkDType("oneHot", "indices", indices, DType::Int32);
  checkCount("oneHot", "depth", depth);
  if (dtype == DType::String) fail("oneHot", "does not support strings");
  Shape shape = indices.shape();
  shape.push_back(depth);
  if (checkedSize("oneHot", shape) == 0) return zeros(shape, dtype);
  const Tensor isOn = expandDims(indices, -1) == iota("oneHot", {depth});
  return where(isOn, constant(onValue, dtype), constant(offValue, dtype));
}

std::vector<Tensor> meshgrid(const Tensor& x, const Tensor& y, GridIndexing indexing) {
  checkDefined("meshgrid", "x", x);
  if (!y.defined()) return {x};
  const bool xIsColumns = indexing == GridIndexing::XY;
  const Shape shape = xIsColumns ? Shape{y.size(), x.size()} : Shape{x.size(), y.size()};
  const auto spread = [&](const Tensor& values, bool isColumns) {
    return broadcastAs("meshgrid", values, isColumns ? Shape{1, shape[1]} : Shape{shape[0], 1}, shape, shape);
  };
  return {spread(x, xIsColumns), spread(y, !xIsColumns)};
}

Tensor clone(const Tensor& x) {
  checkDefined("clone", "x", x);
  return withShape(x, x.shape());
}

Tensor complex(const Tensor& real, const Tensor& imag) {
  checkSameShape("complex", real, imag);
  const Tensor re = toFloat("complex", real, "real");
  const Tensor im = toFloat("complex", imag, "imag");
  Tensor pairs =
      runtime::apply("complex", ir::Concat{re.size(), {1, 1}}, {re, im}, {DType::Complex64, re.shape()});
  return withGradient(std::move(pairs), {re, im},
                      [](const Backward& b) { return partOf("grad", b.dy, b.index); });
}

Tensor real(const Tensor& x) {
  checkDefined("real", "x", x);
  return x.dtype() == DType::Complex64 ? partOf("real", x, 0) : toFloat("real", x);
}

Tensor imag(const Tensor& x) {
  checkDefined("imag", "x", x);
  return x.dtype() == DType::Complex64 ? partOf("imag", x, 1) : zerosLike(toFloat("imag", x));
}

}  // namespace pentad
