#include "pentad/matmul.h"

#include <algorithm>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/reductions.h"

namespace pentad {
namespace {

using namespace ops;

constexpr std::string_view kMatMul = "matMul";

/// How many integer products may exist at once, unless the result itself is larger.
constexpr int64_t kIntegerProductsPerStep = int64_t{1} << 22;

/// The last two axes of a tensor, after any transposition.
struct Matrix {
  Matrix(const Shape& shape, bool transposed)
      : rows(shape[shape.size() - 2]), columns(shape.back()), rowStride(columns) {
    if (transposed) {
      std::swap(rows, columns);
      std::swap(rowStride, columnStride);
    }
  }

  int64_t rows, columns, rowStride, columnStride = 1;
};

Shape batchOf(const Tensor& x) {
  return {x.shape().begin(), x.shape().end() - 2};
}

ir::Strides batchStrides(const Tensor& x, const Matrix& matrix, const Shape& batch) {
  ir::Strides strides = broadcastStrides(batchOf(x), batch);
  for (int64_t& stride : strides) stride *= matrix.rows * matrix.columns;
  return strides;
}

ir::MatMul lower(const Tensor& a, const Matrix& left, const Tensor& b, const Matrix& right,
                 const Shape& batch) {
  ir::MatMul product{.m = left.rows, .k = left.columns, .n = right.columns};
  const int64_t matrices = pentad::product(batch);
  const bool sharesRight = b.size() == right.rows * right.columns;
  const bool rowsAreConsecutive = left.rowStride == left.columns && left.columnStride == 1;
  if (matrices == 1 || (sharesRight && rowsAreConsecutive)) {
    product.m *= matrices;
  } else {
    ir::Map walk{batch, {batchStrides(a, left, batch), batchStrides(b, right, batch)}};
    ir::mergeAxes(walk);
    product.batch = std::move(walk.dims);
    product.a = std::move(walk.inputs[0]);
    product.b = std::move(walk.inputs[1]);
  }
  product.a.insert(product.a.end(), {left.rowStride, left.columnStride});
  product.b.insert(product.b.end(), {right.rowStride, right.columnStride});
  return product;
}

/// The MatMul primitive is for floats, which would round integers above 2^24.
Tensor multiplyIntegers(const ir::MatMul& product, const Tensor& a, const Tensor& b, const Shape& shape) {
  const size_t rowAxis = product.batch.size();
  const int64_t size = checkedSize(kMatMul, shape);
  const int64_t depthPerStep = std::max<int64_t>(kIntegerProductsPerStep / size, 1);
  Tensor total;
  for (int64_t begin = 0; begin < product.k; begin += depthPerStep) {
    const int64_t depth = std::min(depthPerStep, product.k - begin);
    ir::Dims dims = product.batch;
    dims.insert(dims.end(), {product.m, depth, product.n});
    View left{dims, product.a, begin * product.a[rowAxis + 1]};
    left.strides.push_back(0);
    View right{dims, product.b, begin * product.b[rowAxis]};
    right.strides.insert(right.strides.begin() + rowAxis, 0);

    const Shape terms{size / product.n, depth, product.n};
    const Tensor part = sum(view(kMatMul, a, left, terms) * view(kMatMul, b, right, terms), 1);
    total = total.defined() ? total + part : part;
  }
  return withShape(total, shape);
}

Tensor stackRows(const Tensor& x) {
  const int64_t columns = x.shape().back();
  return withShape(x, {product(std::span(x.shape()).first(x.rank() - 1)), columns});
}

Tensor gradientOf(const Backward& backward, bool transposeA, bool transposeB) {
  const Tensor& a = backward.inputs[0];
  const Tensor& b = backward.inputs[1];
  const Tensor& dy = backward.dy;
  if (backward.index == 0) {
    return sumToShape(transposeA ? matMul(b, dy, transposeB, true) : matMul(dy, b, false, !transposeB),
                      a.shape());
  }
  const auto forB = [&](const Tensor& left, const Tensor& outer) {
    return transposeB ? matMul(outer, left, true, transposeA) : matMul(left, outer, !transposeA, false);
  };
  // One product over all the rows spares a whole gradient for each matrix of the batch.
  if (b.rank() == 2 && a.rank() > 2 && !transposeA) return forB(stackRows(a), stackRows(dy));
  return sumToShape(forB(a, dy), b.shape());
}

Tensor multiply(const Tensor& a, const Tensor& b, bool transposeA, bool transposeB) {
  const Matrix left(a.shape(), transposeA);
  const Matrix right(b.shape(), transposeB);
  if (left.columns != right.rows) {
    fail(kMatMul,
         "inner shapes ({}) and ({}) of Tensors with shapes {} and {} and transposeA={} and transposeB={} "
         "must match",
         left.columns, right.rows, toString(a.shape()), toString(b.shape()), transposeA, transposeB);
  }
  const Shape batch = broadcastShapes(kMatMul, batchOf(a), batchOf(b));
  Shape shape = batch;
  shape.insert(shape.end(), {left.rows, right.columns});
  if (checkedSize(kMatMul, shape) == 0 || left.columns == 0) return zeros(shape, a.dtype());

  ir::MatMul product = lower(a, left, b, right, batch);
  if (a.dtype() == DType::Int32) return multiplyIntegers(product, a, b, shape);
  return runtime::apply(kMatMul, std::move(product), {a, b}, {DType::Float32, std::move(shape)});
}

}  // namespace

Tensor matMul(const Tensor& a, const Tensor& b, bool transposeA, bool transposeB) {
  checkReal(kMatMul, "a", a);
  checkReal(kMatMul, "b", b);
  checkRank(kMatMul, "a", a, 2, kMaxRank);
  checkRank(kMatMul, "b", b, 2, kMaxRank);
  const bool isFloat = a.dtype() == DType::Float32 || b.dtype() == DType::Float32;
  const DType dtype = isFloat ? DType::Float32 : DType::Int32;
  const Tensor left = castTo(kMatMul, a, dtype);
  const Tensor right = castTo(kMatMul, b, dtype);
  return withGradient(multiply(left, right, transposeA, transposeB), {left, right},
                      [=](const Backward& backward) { return gradientOf(backward, transposeA, transposeB); });
}

Tensor dot(const Tensor& a, const Tensor& b) {
  constexpr std::string_view kOp = "dot";
  checkReal(kOp, "a", a);
  checkReal(kOp, "b", b);
  checkRank(kOp, "a", a, 1, 2);
  checkRank(kOp, "b", b, 1, 2);
  const int64_t depth = a.shape().back();
  if (depth != b.shape().front()) {
    fail(kOp, "the inner dimensions of {} and {} must match", toString(a.shape()), toString(b.shape()));
  }
  Shape shape(a.shape().begin(), a.shape().end() - 1);
  shape.insert(shape.end(), b.shape().begin() + 1, b.shape().end());
  const Tensor left = a.rank() == 1 ? withShape(a, {1, depth}) : a;
  const Tensor right = b.rank() == 1 ? withShape(b, {depth, 1}) : b;
  return withShape(matMul(left, right), std::move(shape));
}

Tensor outerProduct(const Tensor& a, const Tensor& b) {
  checkRank("outerProduct", "a", a, 1);
  checkRank("outerProduct", "b", b, 1);
  return withShape(a, {a.size(), 1}) * b;
}

}  // namespace pentad
