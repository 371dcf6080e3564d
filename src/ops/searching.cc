// Sorting and searching, and the ops whose result's shape depends on values.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad {

using namespace ops;

namespace {

/// Words that are equal just where x's values are, counting both zeros as one value, and all NaNs as one.
std::vector<Word> comparableWords(const Tensor& x) {
  const std::span<const Word> source = runtime::hostWords(x);
  std::vector<Word> words(source.begin(), source.end());
  if (typeOf(x.dtype()) == ir::Type::Int) return words;
  for (Word& word : words) {
    const float value = std::bit_cast<float>(word);
    if (value == 0) word = 0;
    if (std::isnan(value)) word = std::bit_cast<Word>(std::numeric_limits<float>::quiet_NaN());
  }
  return words;
}

struct Classes {
  std::vector<int32_t> ofEach;  ///< For each slice, its class. Classes are numbered as they appear.
  std::vector<int32_t> firsts;  ///< For each class, its first slice.
};

/// Groups the equal slices along the first axis.
Classes classifySlices(const Tensor& x) {
  const std::vector<Word> words = comparableWords(x.dtype() == DType::String ? rankStrings({&x, 1})[0] : x);
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word));
  const int64_t count = x.shape()[0];
  Classes classes{.ofEach = std::vector<int32_t>(count)};
  std::unordered_map<std::string_view, int32_t> numbers;
  for (int64_t index = 0; index < count; ++index) {
    const size_t width = bytes.size() / count;
    const auto [entry, isNew] = numbers.try_emplace(bytes.substr(index * width, width), numbers.size());
    if (isNew) classes.firsts.push_back(index);
    classes.ofEach[index] = entry->second;
  }
  return classes;
}

std::vector<int32_t> truePositions(const Tensor& mask) {
  const std::span<const Word> words = runtime::hostWords(mask);
  std::vector<int32_t> positions;
  for (size_t index = 0; index < words.size(); ++index) {
    if (words[index] != 0) positions.push_back(index);
  }
  return positions;
}

Tensor findBounds(std::string_view op, const Tensor& sorted, const Tensor& values, bool upper) {
  checkRank(op, "sortedSequence", sorted, 1, kMaxRank);
  checkRank(op, "values", values, 1, kMaxRank);
  checkReal(op, "sortedSequence", sorted);
  checkReal(op, "values", values);
  const ir::AxisSplit sequences = splitAround(sorted.shape(), sorted.rank() - 1, sorted.rank());
  const ir::AxisSplit queries = splitAround(values.shape(), values.rank() - 1, values.rank());
  if (sequences.outer != queries.outer) {
    fail(op, "shapes {} and {} must have the same number of rows", toString(sorted.shape()),
         toString(values.shape()));
  }
  if (sorted.size() == 0) return zeros(values.shape(), DType::Int32);
  const DType dtype = upcastType(op, sorted.dtype(), values.dtype());
  const ir::SearchSorted search{typeOf(dtype), queries.outer, sequences.extent, queries.extent, upper};
  Tensor bounds = runtime::apply(op, search, {castTo(op, sorted, dtype), castTo(op, values, dtype)},
                                 {DType::Int32, values.shape()});
  return withZeroGradient(std::move(bounds), {sorted, values});
}

}  // namespace

ValuesAndIndices topk(const Tensor& x, int64_t k, bool /*sorted*/) {
  checkRank("topk", "x", x, 1, kMaxRank);
  checkReal("topk", "x", x);
  checkCount("topk", "k", k);
  const ir::AxisSplit rows = splitAround(x.shape(), x.rank() - 1, x.rank());
  if (k > rows.extent) fail("topk", "k is {}, more than the last axis of shape {}", k, toString(x.shape()));
  Shape shape = x.shape();
  shape.back() = k;
  const runtime::Argument argument(x);
  const std::vector<Tensor> results =
      runtime::applyMany("topk", ir::TopK{typeOf(x.dtype()), rows.outer, rows.extent, k}, {&argument, 1},
                         {{x.dtype(), shape}, {DType::Int32, shape}});
  const Tensor indices = withZeroGradient(results[1], {x});
  const auto rule = [indices, rows, k](const Backward& b) {
    const ir::Indexing indexing{
        .op = "topk", .batch = rows.outer, .outer = 1, .extents = {rows.extent}, .count = k, .inner = 1};
    return scatterInto(zeros(b.x.shape()), indices, b.dy, indexing, /*adds=*/true);
  };
  return {withGradient(results[0], {x}, rule), indices};
}

Tensor inTopK(const Tensor& predictions, const Tensor& targets, int64_t k) {
  checkRank("inTopK", "predictions", predictions, 2, kMaxRank);
  checkReal("inTopK", "predictions", predictions);
  checkReal("inTopK", "targets", targets);
  const Shape& shape = predictions.shape();
  if (targets.shape() != Shape(shape.begin(), shape.end() - 1)) {
    fail("inTopK", "predictions of shape {} need one target for each row, but got shape {}", toString(shape),
         toString(targets.shape()));
  }
  if (k < 1 || k > shape.back()) fail("inTopK", "k must be in [1, {}], but is {}", shape.back(), k);
  return any(topk(predictions, k).indices == expandDims(targets, -1), -1);
}

Tensor searchSorted(const Tensor& sortedSequence, const Tensor& values, Side side) {
  return findBounds("searchSorted", sortedSequence, values, side == Side::Right);
}

Tensor lowerBound(const Tensor& sortedSequence, const Tensor& values) {
  return findBounds("lowerBound", sortedSequence, values, false);
}

Tensor upperBound(const Tensor& sortedSequence, const Tensor& values) {
  return findBounds("upperBound", sortedSequence, values, true);
}

ValuesAndIndices unique(const Tensor& x, int axis) {
  checkRank("unique", "x", x, 1, kMaxRank);
  axis = checkedAxis("unique", axis, x.rank());
  const auto [outer, extent, inner] = splitAround(x.shape(), axis, axis + 1);
  const Classes classes =
      classifySlices(permuteAs("unique", x, {outer, extent, inner}, {1, 0, 2}, {extent, outer, inner}));
  return {gather(x, tensor(classes.firsts), axis), tensor(classes.ofEach)};
}

Tensor where(const Tensor& condition) {
  checkDType("where", "condition", condition, DType::Bool);
  const std::vector<int32_t> positions = truePositions(condition);
  const Shape& shape = condition.shape();
  const std::vector<int64_t> strides = contiguousStrides(shape);
  const Shape resultShape{static_cast<int64_t>(positions.size()), condition.rank()};
  return runtime::fromHost("where", DType::Int32, resultShape, [&](Word* coordinates) {
    for (int32_t position : positions) {
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        *coordinates++ = position / strides[axis] % shape[axis];
      }
    }
  });
}

Tensor booleanMask(const Tensor& x, const Tensor& mask, int axis) {
  checkDefined("booleanMask", "x", x);
  checkDType("booleanMask", "mask", mask, DType::Bool);
  checkRank("booleanMask", "mask", mask, 1, kMaxRank);
  axis = checkedAxis("booleanMask", axis, x.rank());
  Shape shape = x.shape();
  if (axis + mask.rank() > x.rank() ||
      !std::equal(mask.shape().begin(), mask.shape().end(), shape.begin() + axis)) {
    fail("booleanMask", "a mask of shape {} does not match shape {} from axis {}", toString(mask.shape()),
         toString(shape), axis);
  }
  shape.erase(shape.begin() + axis + 1, shape.begin() + axis + mask.rank());
  shape[axis] = mask.size();
  return gather(withShape(x, std::move(shape)), tensor(truePositions(mask)), axis);
}

ValuesAndIndices setdiff1d(const Tensor& x, const Tensor& y) {
  checkRank("setdiff1d", "x", x, 1);
  checkRank("setdiff1d", "y", y, 1);
  checkDType("setdiff1d", "y", y, x.dtype());
  const Classes classes = classifySlices(concat({y, x}));
  std::vector<int32_t> kept;
  for (int64_t index = 0; index < x.size(); ++index) {
    if (classes.firsts[classes.ofEach[y.size() + index]] >= y.size()) kept.push_back(index);
  }
  const Tensor indices = tensor(kept);
  return {gather(x, indices), indices};
}

Tensor whereAsync(const Tensor& condition) {
  return where(condition);
}

Tensor booleanMaskAsync(const Tensor& x, const Tensor& mask, int axis) {
  return booleanMask(x, mask, axis);
}

ValuesAndIndices setdiff1dAsync(const Tensor& x, const Tensor& y) {
  return setdiff1d(x, y);
}

Tensor inTopKAsync(const Tensor& predictions, const Tensor& targets, int64_t k) {
  return inTopK(predictions, targets, k);
}

}  // namespace pentad
