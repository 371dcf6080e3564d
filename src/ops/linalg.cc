#include "pentad/linalg.h"

#include <algorithm>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/gradients.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::linalg {
namespace {

using namespace ops;

/// Mirrors the columns of [batch, m, n] matrices in the plane normal to v, [batch, m, 1]. A zero v mirrors
/// nothing.
Tensor reflect(const Tensor& matrices, const Tensor& v) {
  const Tensor factor = divNoNan(2, sum(square(v), 1, true));
  return matrices - v * (factor * matMul(v, matrices, true, false));
}

/// The normal of the reflection that clears this column below the diagonal.
Tensor householderVector(const Tensor& matrices, int64_t column) {
  const Tensor row = iota("qr", {matrices.shape()[1], 1});
  const Tensor values = where(row >= integer(column), slice(matrices, {0, 0, column}, {-1, -1, 1}), 0);
  // Scaling by the largest value keeps the squares from overflowing or vanishing.
  const Tensor tail = divNoNan(values, stopGradient(max(abs(values), 1, true)));
  const Tensor length = euclideanNorm(tail, 1, true);
  // Moving the diagonal away from zero avoids cancellation.
  return where(row == integer(column), where(tail > 0, tail + length, tail - length), tail);
}

}  // namespace

Tensor bandPart(const Tensor& a, int64_t numLower, int64_t numUpper) {
  constexpr std::string_view kOp = "bandPart";
  checkRank(kOp, "a", a, 2, kMaxRank);
  const int64_t rows = a.shape()[a.rank() - 2];
  const int64_t columns = a.shape().back();
  if (numLower > rows) {
    fail(kOp, "numLower ({}) must not be greater than the number of rows ({})", numLower, rows);
  }
  if (numUpper > columns) {
    fail(kOp, "numUpper ({}) must not be greater than the number of columns ({})", numUpper, columns);
  }
  if (a.size() == 0) return clone(a);
  const Tensor below = iota(kOp, {rows, 1}) - iota(kOp, {columns});
  const Tensor inBand = below <= integer(numLower < 0 ? rows : numLower) &&
                        below >= integer(numUpper < 0 ? -columns : -numUpper);
  return where(inBand, a, zeros({}, a.dtype()));
}

Tensor gramSchmidt(const Tensor& rows) {
  constexpr std::string_view kOp = "gramSchmidt";
  checkRank(kOp, "the matrix", rows, 2);
  const int64_t count = rows.shape()[0];
  if (count == 0 || count > rows.shape()[1]) {
    fail(kOp, "cannot make {} vectors of length {} orthonormal", count, rows.shape()[1]);
  }
  std::vector<Tensor> basis;
  Tensor rest = toFloat(kOp, rows);
  for (int64_t i = 0; i < count; ++i) {
    const Tensor first = slice(rest, 0, 1);
    basis.push_back(first / euclideanNorm(first));
    rest = slice(rest, 1);
    rest -= matMul(rest, basis.back(), false, true) * basis.back();
  }
  return concat(basis);
}

std::vector<Tensor> gramSchmidt(const std::vector<Tensor>& vectors) {
  constexpr std::string_view kOp = "gramSchmidt";
  if (vectors.empty()) fail(kOp, "needs at least one vector");
  for (const Tensor& vector : vectors) {
    checkRank(kOp, "each vector", vector, 1);
    checkSameShape(kOp, vectors.front(), vector);
  }
  return unstack(gramSchmidt(stack(vectors)));
}

QR qr(const Tensor& x, bool fullMatrices) {
  constexpr std::string_view kOp = "qr";
  checkRank(kOp, "x", x, 2, kMaxRank);
  const int64_t m = x.shape()[x.rank() - 2];
  const int64_t n = x.shape().back();
  const int64_t inner = fullMatrices ? m : std::min(m, n);
  Shape qShape = x.shape(), rShape = x.shape();
  qShape.back() = inner;
  rShape[x.rank() - 2] = inner;
  if (checkedSize(kOp, qShape) == 0) return {zeros(qShape), zeros(rShape)};

  const int64_t batch = product(qShape) / (m * inner);
  Tensor r = withShape(toFloat(kOp, x), {batch, m, n});
  std::vector<Tensor> normals;
  for (int64_t column = 0; column < std::min(m, n); ++column) {
    normals.push_back(householderVector(r, column));
    r = reflect(r, normals.back());
  }
  // Applying the reflections last to first builds only the columns of q that are wanted.
  Tensor q = eye(m, inner, {batch});
  for (auto normal = normals.rbegin(); normal != normals.rend(); ++normal) q = reflect(q, *normal);
  return {withShape(q, qShape), withShape(bandPart(slice(r, 0, {-1, inner}), 0, -1), rShape)};
}

}  // namespace pentad::linalg
