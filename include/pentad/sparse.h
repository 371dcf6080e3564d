// Sparse tensors, held as int32 [count, rank] indices, [count] values and an int32 dense shape.
#pragma once

#include "pentad/tensor.h"

namespace pentad {

/// A tensor of `defaultValue` (zero if absent) with the values at their indices. The last of a repeat wins.
/// Indices of rank 0 or 1 address a vector, and a scalar value goes to every index.
Tensor sparseToDense(const Tensor& sparseIndices, const Tensor& sparseValues, const Shape& outputShape,
                     const Tensor& defaultValue = {});

namespace sparse {

struct FilledRows {
  Tensor outputIndices;
  Tensor outputValues;
  Tensor emptyRowIndicator;  ///< bool [rows].
  Tensor reverseIndexMap;    ///< Where each input value went.
};

/// Orders the entries by row, and gives each empty row one entry of `defaultValue` in column 0.
FilledRows sparseFillEmptyRows(const Tensor& indices, const Tensor& values, const Tensor& denseShape,
                               const Tensor& defaultValue);

struct Reshaped {
  Tensor outputIndices;
  Tensor outputShape;
};

/// The same entries' indices under another dense shape, in which one length may be -1.
Reshaped sparseReshape(const Tensor& inputIndices, const Tensor& inputShape, const Tensor& newShape);

/// Row s of the result sums or averages the rows data[indices[i]] whose sorted segmentIds[i] is s.
Tensor sparseSegmentSum(const Tensor& data, const Tensor& indices, const Tensor& segmentIds);
Tensor sparseSegmentMean(const Tensor& data, const Tensor& indices, const Tensor& segmentIds);

}  // namespace sparse
}  // namespace pentad
