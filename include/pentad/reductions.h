// Reductions, scans and normalisations along axes. `keepDims` leaves each reduced axis with length one.
#pragma once

#include "pentad/tensor.h"

namespace pentad {

/// sum and prod count bools as int32.
Tensor sum(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
Tensor prod(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
/// Computed in float32 for any real dtype.
Tensor mean(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
/// max and min give NaN if any value is NaN. Over no values they give the far end of the dtype's range.
Tensor max(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
Tensor min(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
/// all and any take bool.
Tensor all(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);
Tensor any(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);

/// The int32 position of the first largest or smallest value. NaN is ignored.
Tensor argMax(const Tensor& x, int axis = 0);
Tensor argMin(const Tensor& x, int axis = 0);

/// Running sums or products. `exclusive` leaves each element out of its own result.
Tensor cumsum(const Tensor& x, int axis = 0, bool exclusive = false, bool reverse = false);
Tensor cumprod(const Tensor& x, int axis = 0, bool exclusive = false, bool reverse = false);

Tensor softmax(const Tensor& logits, int axis = -1);
Tensor logSoftmax(const Tensor& logits, int axis = -1);
/// log(sum(exp(x))), without overflow.
Tensor logSumExp(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);

struct Moments {
  Tensor mean, variance;
};
Moments moments(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);

/// A vector norm over one axis or, by default, all elements; a matrix norm over two axes.
Tensor norm(const Tensor& x, NormOrder order = {}, const AxisList& axes = {}, bool keepDims = false);
/// sqrt(sum(square(x))).
Tensor euclideanNorm(const Tensor& x, const AxisList& axes = {}, bool keepDims = false);

}  // namespace pentad
