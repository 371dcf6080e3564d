// Ops that read or write at indices. Gathering and scattering are each other's gradients.
#include <array>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

/// Checks the indices here if that costs no computing, or if no kernel will run to check them.
void checkIndices(const Tensor& indices, const ir::Indexing& indexing, bool hasKernel) {
  if (indexing.skipsBadIndices || (hasKernel && !runtime::isReady(indices))) return;
  size_t axis = 0;
  for (int32_t index : runtime::hostValues<int32_t>(indices)) {
    if (index < 0 || index >= indexing.extents[axis]) {
      fail(indexing.op, "the index value {} is not in [0, {}]", index, indexing.extents[axis] - 1);
    }
    if (++axis == indexing.extents.size()) axis = 0;
  }
}

ir::Indexing inWords(ir::Indexing indexing, DType dtype) {
  indexing.inner *= wordsPerElement(dtype);
  return indexing;
}

/// The gradient of written picks: that of the place each went to, unless a later pick replaced it.
Tensor writtenPicksGradient(const Tensor& dy, const Tensor& indices, const ir::Indexing& indexing) {
  ir::Indexing places = indexing;
  places.outer = 1;
  places.inner = 1;
  const Tensor numbers = iota("grad", {indexing.batch, 1, indexing.count, 1});
  const Tensor table = zeros({indexing.batch, product(indexing.extents)}, DType::Int32);
  const Tensor winners = gatherFrom(scatterInto(table, indices, numbers, places, /*adds=*/false), indices,
                                    places, numbers.shape());
  const Shape shape{indexing.batch, indexing.outer, indexing.count, indexing.inner};
  return where(winners == numbers, gatherFrom(dy, indices, indexing, shape), 0);
}

/// Indices whose last axis holds the leading coordinates of slices of a table.
struct Coordinates {
  Tensor indices;
  ir::Indexing indexing;
  Shape picksShape;
};

Coordinates coordinatesInto(std::string_view op, const Shape& table, const Tensor& indices) {
  checkRank(op, "indices", indices, 1, kMaxRank);
  checkDType(op, "indices", indices, DType::Int32);
  const int64_t depth = indices.shape().back();
  if (depth > table.size()) {
    fail(op, "indices of shape {} have too many coordinates for shape {}", toString(indices.shape()),
         toString(table));
  }
  Shape picksShape(indices.shape().begin(), indices.shape().end() - 1);
  ir::Indexing indexing{.op = op,
                        .batch = 1,
                        .outer = 1,
                        .extents = {table.begin(), table.begin() + depth},
                        .count = product(picksShape),
                        .inner = product(std::span(table).subspan(depth))};
  picksShape.insert(picksShape.end(), table.begin() + depth, table.end());
  checkedSize(op, picksShape);
  if (depth > 0) return {indices, indexing, picksShape};
  // With no coordinates, each pick is the whole table.
  indexing.extents = {1};
  return {zeros({indexing.count}, DType::Int32), indexing, picksShape};
}

Tensor scatterAt(std::string_view op, const Tensor& table, const Tensor& indices, const Tensor& updates,
                 bool adds) {
  checkRank(op, "the result", table, 1, kMaxRank);
  checkDefined(op, "indices", indices);
  // TF.js reads a vector as one coordinate for each update.
  const Coordinates at =
      coordinatesInto(op, table.shape(), indices.rank() == 1 ? expandDims(indices, 1) : indices);
  if (updates.shape() != at.picksShape) {
    fail(op, "indices of shape {} into shape {} need updates of shape {}, but got {}",
         toString(indices.shape()), toString(table.shape()), toString(at.picksShape),
         toString(updates.shape()));
  }
  return scatterInto(table, at.indices, updates, at.indexing, adds);
}

/// Counts the values in each of `rows` rows of x.
Tensor countRows(std::string_view op, const Tensor& x, const Tensor& weights, int64_t rows, int64_t size,
                 bool binaryOutput) {
  checkDType(op, "x", x, DType::Int32);
  checkCount(op, "size", size);
  checkedSize(op, {rows, size});
  if (weights.defined()) checkReal(op, "weights", weights);
  const bool hasWeights = weights.defined() && weights.size() > 0;
  if (hasWeights && weights.size() != x.size()) checkSameShape(op, x, weights);
  if (runtime::isReady(x)) {
    for (int32_t value : runtime::hostValues<int32_t>(x)) {
      if (value < 0) fail(op, "x must be non-negative, but holds {}", value);
    }
  }

  const DType dtype = weights.defined() ? weights.dtype() : DType::Float32;
  if (x.size() == 0) return withZeroGradient(zeros({rows, size}, dtype), {weights});

  // Values past the end go to a spare bin, which leaves only negative ones out of range.
  const Tensor bins = minimum(x, constant(size, DType::Int32));
  const ir::Indexing indexing{
      .op = op, .batch = rows, .outer = 1, .extents = {size + 1}, .count = x.size() / rows, .inner = 1};
  checkedSize(op, {rows, size + 1});
  const Tensor amounts = hasWeights && !binaryOutput ? weights : ones(x.shape(), DType::Int32);
  const Tensor totals =
      scatterInto(zeros({rows, size + 1}, amounts.dtype()), bins, amounts, indexing, !binaryOutput);
  return castTo(op, slice(totals, 0, {rows, size}), dtype);
}

}  // namespace

Tensor ops::gatherFrom(const Tensor& table, const Tensor& indices, const ir::Indexing& indexing,
                       Shape shape) {
  const DType dtype = table.dtype();
  if (dtype == DType::String) {
    checkIndices(indices, indexing, /*hasKernel=*/false);
    return gatherStrings(table, indices, indexing, std::move(shape));
  }
  const bool hasKernel = checkedSize(indexing.op, shape) > 0 && table.size() > 0;
  checkIndices(indices, indexing, hasKernel);
  if (!hasKernel) return withZeroGradient(zeros(shape, dtype), {table, indices});

  Tensor picks = runtime::apply(indexing.op, ir::Gather{inWords(indexing, dtype)}, {table, indices},
                                {dtype, std::move(shape)});
  if (!isTaping()) return picks;
  return withGradient(std::move(picks), {table, indices}, [indexing](const Backward& b) {
    return scatterInto(zeros(b.x.shape(), b.x.dtype()), b.inputs[1], b.dy, indexing, /*adds=*/true);
  });
}

Tensor ops::scatterInto(const Tensor& table, const Tensor& indices, const Tensor& picks,
                        const ir::Indexing& indexing, bool adds) {
  const std::string_view op = indexing.op;
  const DType dtype = table.dtype();
  if (dtype == DType::String) {
    // Strings have no sum, so they are always written.
    return moveStrings(op, std::array{table, picks}, [&](const std::vector<Tensor>& numbers) {
      return scatterInto(numbers[0], indices, numbers[1], indexing, /*adds=*/false);
    });
  }
  if (dtype == DType::Bool && adds) {
    return castTo(op, scatterInto(castTo(op, table, DType::Int32), indices, picks, indexing, adds), dtype);
  }
  const bool hasKernel = table.size() > 0 && picks.size() > 0;
  checkIndices(indices, indexing, hasKernel);
  Tensor result = hasKernel ? runtime::apply(op, ir::Scatter{inWords(indexing, dtype), adds, typeOf(dtype)},
                                             {table, indices, picks}, {dtype, table.shape()})
                            : runtime::alias(table, dtype, table.shape());
  if (!isTaping()) return result;
  return withGradient(std::move(result), {table, indices, picks}, [indexing, adds](const Backward& b) {
    const Tensor& at = b.inputs[1];
    const Shape& picksShape = b.inputs[2].shape();
    if (adds) return b.index == 0 ? b.dy : gatherFrom(b.dy, at, indexing, picksShape);
    if (b.index == 0) return scatterInto(b.dy, at, zeros(picksShape, b.dy.dtype()), indexing, adds);
    return withShape(writtenPicksGradient(b.dy, at, indexing), picksShape);
  });
}

Tensor gather(const Tensor& x, const Tensor& indices, int axis, int batchDims) {
  checkDefined("gather", "x", x);
  checkDType("gather", "indices", indices, DType::Int32);
  axis = checkedAxis("gather", axis, x.rank());
  const int rank = indices.rank();
  if (batchDims < -rank || batchDims > rank) {
    fail("gather", "Expect batchDims in the range of [{}, {}], but got {}", -rank, rank, batchDims);
  }
  if (batchDims < 0) batchDims += rank;
  if (batchDims > axis) {
    fail("gather", "batchDims ({}) must be less than or equal to axis ({})", batchDims, axis);
  }
  for (int dim = 0; dim < batchDims; ++dim) {
    if (x.shape()[dim] != indices.shape()[dim]) {
      fail("gather", "x.shape[{0}] of {1} should be equal to indices.shape[{0}] of {2}", dim,
           toString(x.shape()), toString(indices.shape()));
    }
  }

  const std::span<const int64_t> lengths(x.shape());
  const std::span<const int64_t> picked = std::span(indices.shape()).subspan(batchDims);
  Shape shape(lengths.begin(), lengths.begin() + axis);
  shape.insert(shape.end(), picked.begin(), picked.end());
  shape.insert(shape.end(), lengths.begin() + axis + 1, lengths.end());
  // TF.js's specs look for its kernel's name in the error for a bad index.
  const ir::Indexing indexing{.op = "gather/GatherV2",
                              .batch = product(lengths.first(batchDims)),
                              .outer = product(lengths.subspan(batchDims, axis - batchDims)),
                              .extents = {lengths[axis]},
                              .count = product(picked),
                              .inner = product(lengths.subspan(axis + 1))};
  return gatherFrom(x, indices, indexing, std::move(shape));
}

Tensor gatherND(const Tensor& x, const Tensor& indices) {
  checkRank("gatherND", "x", x, 1, kMaxRank);
  Coordinates at = coordinatesInto("gatherND", x.shape(), indices);
  return gatherFrom(x, at.indices, at.indexing, std::move(at.picksShape));
}

Tensor scatterND(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  checkDefined("scatterND", "updates", updates);
  checkedSize("scatterND", shape);
  return scatterAt("scatterND", zeros(shape, updates.dtype()), indices, updates, /*adds=*/true);
}

Tensor tensorScatterUpdate(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  checkDefined("tensorScatterUpdate", "x", x);
  checkDType("tensorScatterUpdate", "updates", updates, x.dtype());
  return scatterAt("tensorScatterUpdate", x, indices, updates, /*adds=*/false);
}

Tensor unsortedSegmentSum(const Tensor& x, const Tensor& segmentIds, int64_t numSegments) {
  constexpr std::string_view kOp = "unsortedSegmentSum";
  checkReal(kOp, "x", x);
  checkDType(kOp, "segmentIds", segmentIds, DType::Int32);
  checkCount(kOp, "numSegments", numSegments);
  const Shape& leading = segmentIds.shape();
  if (leading.size() > x.rank() || !std::equal(leading.begin(), leading.end(), x.shape().begin())) {
    fail(kOp, "shape {} must begin with that of segmentIds, {}", toString(x.shape()), toString(leading));
  }
  Shape shape{numSegments};
  shape.insert(shape.end(), x.shape().begin() + leading.size(), x.shape().end());
  checkedSize(kOp, shape);
  const ir::Indexing indexing{.op = kOp,
                              .batch = 1,
                              .outer = 1,
                              .extents = {numSegments},
                              .count = segmentIds.size(),
                              .inner = product(std::span(shape).subspan(1)),
                              .skipsBadIndices = true};
  const DType dtype = upcastType(kOp, x.dtype(), DType::Int32);
  return scatterInto(zeros(shape, dtype), segmentIds, x, indexing, /*adds=*/true);
}

Tensor bincount(const Tensor& x, const Tensor& weights, int64_t size) {
  return flatten(countRows("bincount", x, weights, 1, size, false));
}

Tensor denseBincount(const Tensor& x, const Tensor& weights, int64_t size, bool binaryOutput) {
  checkRank("denseBincount", "x", x, 0, 2);
  if (x.rank() == 2) return countRows("denseBincount", x, weights, x.shape()[0], size, binaryOutput);
  return flatten(countRows("denseBincount", x, weights, 1, size, binaryOutput));
}

Tensor confusionMatrix(const Tensor& labels, const Tensor& predictions, int64_t numClasses) {
  constexpr std::string_view kOp = "confusionMatrix";
  checkRank(kOp, "labels", labels, 1);
  checkSameShape(kOp, labels, predictions);
  checkCount(kOp, "numClasses", numClasses, 1);
  const Shape shape{numClasses, numClasses};
  checkedSize(kOp, shape);
  const Tensor cells = stack({castTo(kOp, labels, DType::Int32), castTo(kOp, predictions, DType::Int32)}, 1);
  const ir::Indexing indexing{.op = kOp,
                              .batch = 1,
                              .outer = 1,
                              .extents = shape,
                              .count = labels.size(),
                              .inner = 1,
                              .skipsBadIndices = true};
  return scatterInto(zeros(shape, DType::Int32), cells, ones(labels.shape(), DType::Int32), indexing,
                     /*adds=*/true);
}

}  // namespace pentad
