// Linear algebra.
#pragma once

#include <vector>

#include "pentad/tensor.h"

namespace pentad::linalg {

/// Zeroes what lies more than numLower below or numUpper above the diagonal of the last two axes.
/// A negative count keeps that whole triangle.
Tensor bandPart(const Tensor& a, int64_t numLower, int64_t numUpper);

/// Makes vectors, or a matrix's rows, orthonormal in order.
std::vector<Tensor> gramSchmidt(const std::vector<Tensor>& vectors);
Tensor gramSchmidt(const Tensor& rows);

struct QR {
  Tensor q;  ///< [..., m, min(m, n)] with orthonormal columns, or [..., m, m] for full matrices.
  Tensor r;  ///< Upper triangular.
};

/// Factors each [m, n] matrix as q times r, by Householder reflections.
QR qr(const Tensor& x, bool fullMatrices = false);

}  // namespace pentad::linalg
