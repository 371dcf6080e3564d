// Gathering, scattering, counting, sorting and searching. Indices are int32. One that is out of range is an
// Error: at the call if the indices are already computed, and otherwise from each read that depends on it.
#pragma once

#include "pentad/tensor.h"

namespace pentad {

/// Picks slices along `axis`. The first `batchDims` axes of x and indices are matched up.
Tensor gather(const Tensor& x, const Tensor& indices, int axis = 0, int batchDims = 0);
/// Picks the slices whose leading coordinates lie along the last axis of `indices`.
Tensor gatherND(const Tensor& x, const Tensor& indices);
/// Adds `updates` into zeros of this shape, at the places that gatherND would read.
Tensor scatterND(const Tensor& indices, const Tensor& updates, const Shape& shape);
/// x with those places overwritten. The last of repeated indices wins.
Tensor tensorScatterUpdate(const Tensor& x, const Tensor& indices, const Tensor& updates);

/// Sums the slices of x that have the same id. Ids that are out of range are dropped.
Tensor unsortedSegmentSum(const Tensor& x, const Tensor& segmentIds, int64_t numSegments);
/// How often each value below `size` occurs in x, or the sum of its weights. Those may be left out or empty.
Tensor bincount(const Tensor& x, const Tensor& weights, int64_t size);
/// bincount of a vector, or of each row of a matrix. `binaryOutput` caps each count at 1.
Tensor denseBincount(const Tensor& x, const Tensor& weights, int64_t size, bool binaryOutput = false);
/// An int32 matrix whose element [i, j] counts the examples with label i and prediction j.
Tensor confusionMatrix(const Tensor& labels, const Tensor& predictions, int64_t numClasses);

struct ValuesAndIndices {
  Tensor values, indices;
};

/// The k largest along the last axis, always in descending order. Ties keep their order; NaN is largest.
ValuesAndIndices topk(const Tensor& x, int64_t k = 1, bool sorted = true);
/// Whether each target is among the k largest predictions of its row.
Tensor inTopK(const Tensor& predictions, const Tensor& targets, int64_t k = 1);

enum class Side : uint8_t { Left, Right };
/// Where each value would go in its sorted row: before equal elements (Left) or after them (Right).
Tensor searchSorted(const Tensor& sortedSequence, const Tensor& values, Side side = Side::Left);
Tensor lowerBound(const Tensor& sortedSequence, const Tensor& values);
Tensor upperBound(const Tensor& sortedSequence, const Tensor& values);

// The shapes of these results depend on values, so they compute their arguments at the call.

/// The distinct slices along `axis` in order of appearance, and which of them each slice of x is.
ValuesAndIndices unique(const Tensor& x, int axis = 0);
/// The coordinates of the true elements, as [count, rank].
Tensor where(const Tensor& condition);
/// The slices of x where `mask`, laid over the axes from `axis` on, is true.
Tensor booleanMask(const Tensor& x, const Tensor& mask, int axis = 0);
/// The elements of the vector x that are not in y, and their positions in x.
ValuesAndIndices setdiff1d(const Tensor& x, const Tensor& y);

// TF.js's names for the ops that it can only offer asynchronously.
Tensor whereAsync(const Tensor& condition);
Tensor booleanMaskAsync(const Tensor& x, const Tensor& mask, int axis = 0);
ValuesAndIndices setdiff1dAsync(const Tensor& x, const Tensor& y);
Tensor inTopKAsync(const Tensor& predictions, const Tensor& targets, int64_t k = 1);

}  // namespace pentad
