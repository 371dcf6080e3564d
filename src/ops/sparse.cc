#include "pentad/sparse.h"

#include <algorithm>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"

namespace pentad {
namespace {

using namespace ops;

/// A sparse tensor's dense size may be far beyond kMaxElements.
int64_t denseSize(std::string_view op, const Shape& shape) {
  int64_t size = 1;
  int64_t ofNonzeroLengths = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) fail(op, "size {} must be non-negative, not {}", axis, shape[axis]);
    if (__builtin_mul_overflow(ofNonzeroLengths, std::max<int64_t>(shape[axis], 1), &ofNonzeroLengths)) {
      fail(op, "the dense shape {} has 2^63 elements or more", toString(shape));
    }
    size *= shape[axis];
  }
  return size;
}

/// Works out the length that is -1, if any, and checks that the sizes agree.
Shape resolveShape(std::string_view op, const Shape& from, Shape to) {
  const int64_t size = denseSize(op, from);
  const auto unknown = std::find(to.begin(), to.end(), -1);
  if (unknown != to.end()) {
    *unknown = 1;
    if (const auto second = std::find(unknown, to.end(), -1); second != to.end()) {
      fail(op, "only one output dimension may be -1, not both {} and {}", unknown - to.begin(),
           second - to.begin());
    }
    const int64_t known = denseSize(op, to);
    if (known == 0) {
      fail(op, "a length of -1 cannot be worked out unless all specified input sizes are non-zero");
    }
    if (size % known != 0) {
      fail(op, "the shape {} has {} dense values, not a multiple of {}", toString(from), size, known);
    }
    *unknown = size / known;
    checkCount(op, "the length for -1", *unknown);
  }
  if (denseSize(op, to) != size) {
    fail(op, "Input to reshape is a tensor with {} dense values, which do not fit the shape {}", size,
         toString(to));
  }
  return to;
}

void checkCoordinate(std::string_view op, int64_t entry, int64_t axis, int64_t value, int64_t length) {
  if (value < 0) fail(op, "indices({}, {}) is invalid: {} < 0", entry, axis, value);
  if (value >= length) fail(op, "indices({}, {}) is invalid: {} >= {}", entry, axis, value, length);
}

/// Checks the arguments of a segment reduction, and gives the number of segments.
int64_t countSegments(std::string_view op, const Tensor& data, const Tensor& indices,
                      const Tensor& segmentIds) {
  checkReal(op, "data", data);
  if (data.rank() == 0) fail(op, "data should be at least 1 dimensional, but is a scalar");
  const std::span<const int32_t> rows = readIntegers(op, "indices", indices, 1);
  const std::span<const int32_t> ids = readIntegers(op, "segmentIds", segmentIds, 1);
  checkSameShape(op, indices, segmentIds);
  if (ids.empty()) return 0;
  if (ids.back() < 0) fail(op, "segment ids must be >= 0");
  const int64_t segments = int64_t{ids.back()} + 1;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i + 1 < ids.size() && ids[i + 1] < ids[i]) fail(op, "segment ids are not increasing");
    if (ids[i] < 0 || ids[i] >= segments) {
      fail(op, "Segment id {} out of range [0, {}), possibly because segmentIds input is not sorted.", ids[i],
           segments);
    }
    if (rows[i] < 0 || rows[i] >= data.shape()[0]) {
      fail(op, "indices[{}] == {} out of range [0, {})", i, rows[i], data.shape()[0]);
    }
  }
  return segments;
}

}  // namespace

Tensor sparseToDense(const Tensor& sparseIndices, const Tensor& sparseValues, const Shape& outputShape,
                     const Tensor& defaultValue) {
  constexpr std::string_view kOp = "sparseToDense";
  checkDType(kOp, "sparseIndices", sparseIndices, DType::Int32);
  checkRank(kOp, "sparseIndices", sparseIndices, 0, 2);
  checkDefined(kOp, "sparseValues", sparseValues);
  checkedSize(kOp, outputShape);
  const int64_t count = sparseIndices.rank() > 0 ? sparseIndices.shape()[0] : 1;
  const int64_t rank = sparseIndices.rank() > 1 ? sparseIndices.shape()[1] : 1;
  if (rank == 0 || rank != std::ssize(outputShape)) {
    fail(kOp, "sparseIndices of shape {} cannot index the shape {}", toString(sparseIndices.shape()),
         toString(outputShape));
  }
  if (sparseValues.rank() > 0 && sparseValues.shape() != Shape{count}) {
    fail(kOp, "sparseValues must have shape [] or [{}], but has {}", count, toString(sparseValues.shape()));
  }
  const Tensor background = defaultValue.defined() ? defaultValue : zeros({}, sparseValues.dtype());
  checkDType(kOp, "defaultValue", background, sparseValues.dtype());
  checkRank(kOp, "defaultValue", background, 0);
  return scatterInto(broadcastTo(background, outputShape), sparseIndices, broadcastTo(sparseValues, {count}),
                     {kOp, 1, 1, outputShape, count, 1}, false);
}

namespace sparse {

FilledRows sparseFillEmptyRows(const Tensor& indices, const Tensor& values, const Tensor& denseShape,
                               const Tensor& defaultValue) {
  constexpr std::string_view kOp = "sparseFillEmptyRows";
  const std::span<const int32_t> coordinates = readIntegers(kOp, "indices", indices, 2);
  const Shape shape = readShape(kOp, "denseShape", denseShape);
  checkRank(kOp, "values", values, 1);
  checkRank(kOp, "defaultValue", defaultValue, 0);
  const int64_t count = indices.shape()[0];
  const int64_t rank = indices.shape()[1];
  if (values.size() != count || rank == 0 || shape.empty()) {
    fail(kOp, "indices of shape {}, {} values and the dense shape {} do not make a sparse tensor",
         toString(indices.shape()), values.size(), toString(shape));
  }
  const int64_t rows = shape[0];
  if (rows == 0 && count > 0) fail(kOp, "denseShape[0] = 0, but indices.shape[0] = {}", count);
  checkedSize(kOp, {rows, rank});

  std::vector<int32_t> isEmpty(rows, 1);
  std::vector<int32_t> nextSlot(rows, 0);
  for (int64_t i = 0; i < count; ++i) {
    const int32_t row = coordinates[i * rank];
    checkCoordinate(kOp, i, 0, row, rows);
    isEmpty[row] = 0;
    ++nextSlot[row];
  }
  const int64_t total = count + std::count(isEmpty.begin(), isEmpty.end(), 1);
  std::vector<int32_t> filled(checkedSize(kOp, {total, rank}));
  for (int32_t row = 0, slot = 0; row < rows; ++row) {
    filled[slot * rank] = row;
    slot += std::max(std::exchange(nextSlot[row], slot), 1);
  }
  std::vector<int32_t> slots(count);
  for (int64_t i = 0; i < count; ++i) {
    slots[i] = nextSlot[coordinates[i * rank]]++;
    std::copy_n(&coordinates[i * rank], rank, &filled[slots[i] * rank]);
  }

  const Tensor reverseIndexMap = tensor(slots);
  const Tensor background = broadcastTo(castTo(kOp, defaultValue, values.dtype()), {total});
  return {tensor(filled, {total, rank}),
          scatterInto(background, reverseIndexMap, values, {kOp, 1, 1, {total}, count, 1}, false),
          tensor(isEmpty, DType::Bool), reverseIndexMap};
}

Reshaped sparseReshape(const Tensor& inputIndices, const Tensor& inputShape, const Tensor& newShape) {
  constexpr std::string_view kOp = "sparseReshape";
  const std::span<const int32_t> coordinates = readIntegers(kOp, "inputIndices", inputIndices, 2);
  const Shape from = readShape(kOp, "inputShape", inputShape);
  const Shape to = resolveShape(kOp, from, readShape(kOp, "newShape", newShape));
  const int64_t count = inputIndices.shape()[0];
  if (count > 0 && inputIndices.shape()[1] != std::ssize(from)) {
    fail(kOp, "inputIndices of shape {} cannot index the shape {}", toString(inputIndices.shape()),
         toString(from));
  }
  const Shape resultShape{count, std::ssize(to)};
  std::vector<int32_t> moved(checkedSize(kOp, resultShape));
  const bool hasAxes = !from.empty() || !to.empty();
  for (int64_t i = 0; hasAxes && i < count; ++i) {
    int64_t position = 0;
    for (int64_t axis = 0; axis < std::ssize(from); ++axis) {
      const int32_t coordinate = coordinates[i * from.size() + axis];
      checkCoordinate(kOp, i, axis, coordinate, from[axis]);
      position = position * from[axis] + coordinate;
    }
    for (int64_t axis = std::ssize(to) - 1; axis >= 0; --axis) {
      moved[i * to.size() + axis] = static_cast<int32_t>(position % to[axis]);
      position /= to[axis];
    }
  }
  return {tensor(moved, resultShape), tensor(to)};
}

Tensor sparseSegmentSum(const Tensor& data, const Tensor& indices, const Tensor& segmentIds) {
  const int64_t segments = countSegments("sparseSegmentSum", data, indices, segmentIds);
  return unsortedSegmentSum(gather(data, indices), segmentIds, segments);
}

Tensor sparseSegmentMean(const Tensor& data, const Tensor& indices, const Tensor& segmentIds) {
  constexpr std::string_view kOp = "sparseSegmentMean";
  const int64_t segments = countSegments(kOp, data, indices, segmentIds);
  const Tensor sums = unsortedSegmentSum(gather(data, indices), segmentIds, segments);
  Shape perSegment(data.rank(), 1);
  perSegment[0] = segments;
  const Tensor members = unsortedSegmentSum(onesLike(segmentIds), segmentIds, segments);
  const Tensor divisors = withShape(maximum(members, integer(1)), perSegment);
  if (sums.dtype() == DType::Float32) return sums / divisors;
  return sign(sums) * floorDiv(abs(sums), divisors);
}

}  // namespace sparse
}  // namespace pentad
