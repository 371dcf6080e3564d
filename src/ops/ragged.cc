#include "pentad/ragged.h"

#include <algorithm>
#include <cmath>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"

namespace pentad {
namespace {

using namespace ops;

std::span<const int32_t> readSplits(std::string_view op, const Tensor& tensor, int64_t elements) {
  const std::span<const int32_t> splits = readIntegers(op, "each list of splits", tensor, 1);
  if (splits.empty()) fail(op, "Ragged splits may not be empty");
  if (splits.front() < 0) fail(op, "Ragged splits must be non-negative");
  if (splits.back() > elements) fail(op, "Ragged splits must not point past values");
  if (!std::is_sorted(splits.begin(), splits.end())) {
    fail(op, "Ragged splits must be sorted in ascending order");
  }
  return splits;
}

struct Run {
  int32_t begin, end;
};

int64_t totalLength(std::string_view op, const std::vector<Run>& runs) {
  int64_t total = 0;
  for (const Run& run : runs) total += run.end - run.begin;
  checkCount(op, "the number of results", total);
  return total;
}

std::vector<Run> pickedRows(std::string_view op, const Tensor& indices, int64_t rows) {
  checkDType(op, "indices", indices, DType::Int32);
  std::vector<Run> runs;
  runs.reserve(indices.size());
  for (int32_t row : runtime::hostValues<int32_t>(indices)) {
    if (row < 0 || row >= rows) fail(op, "indices[{}] = {} is not in [0, {})", runs.size(), row, rows);
    runs.push_back({row, row + 1});
  }
  return runs;
}

/// How the elements of one axis fall into the rows of the axis before it.
class Partition {
 public:
  Partition(std::string_view op, const Tensor& tensor, RowPartitionType type, int64_t rows)
      : isSplits_(type == RowPartitionType::RowSplits) {
    if (type == RowPartitionType::FirstDimSize) fail(op, "FIRST_DIM_SIZE can only be the first partition");
    if (isSplits_) {
      numbers_ = readSplits(op, tensor, kMaxElements);
      if (numbers_.front() != 0) fail(op, "row splits must begin with 0, not {}", numbers_.front());
      if (std::ssize(numbers_) - 1 > rows) {
        fail(op, "there are splits for {} rows of {}", numbers_.size() - 1, rows);
      }
      return;
    }
    numbers_ = readIntegers(op, "each list of row ids", tensor, 1);
    if (!std::is_sorted(numbers_.begin(), numbers_.end())) {
      fail(op, "row ids must be sorted in ascending order");
    }
    if (!numbers_.empty() && (numbers_.front() < 0 || numbers_.back() >= rows)) {
      fail(op, "row ids must be in [0, {}), but run from {} to {}", rows, numbers_.front(), numbers_.back());
    }
  }

  int64_t elements() const { return isSplits_ ? numbers_.back() : std::ssize(numbers_); }

  struct Place {
    int64_t row, column;
  };

  Place locate(int64_t element) const {
    if (isSplits_) {
      const int64_t row = std::upper_bound(numbers_.begin(), numbers_.end(), element) - numbers_.begin() - 1;
      return {row, element - numbers_[row]};
    }
    const int32_t row = numbers_[element];
    return {row, element - (std::lower_bound(numbers_.begin(), numbers_.end(), row) - numbers_.begin())};
  }

  int64_t longestRow() const {
    int64_t longest = 0;
    for (int64_t i = isSplits_ ? 1 : 0; i < std::ssize(numbers_); ++i) {
      longest = std::max(longest, isSplits_ ? int64_t{numbers_[i] - numbers_[i - 1]} : locate(i).column + 1);
    }
    return longest;
  }

 private:
  bool isSplits_;
  std::span<const int32_t> numbers_;
};

struct RaggedLayout {
  int64_t rows;
  std::vector<Partition> partitions;
};

RaggedLayout readLayout(std::string_view op, const std::vector<Tensor>& tensors,
                        const std::vector<RowPartitionType>& types) {
  if (tensors.empty() || tensors.size() != types.size()) {
    fail(op, "needs one type for each of one or more partitions, but got {} for {}", types.size(),
         tensors.size());
  }
  if (types[0] == RowPartitionType::ValueRowIds) fail(op, "VALUE_ROWIDS needs a FIRST_DIM_SIZE before it");
  checkDType(op, "the first partition", tensors[0], DType::Int32);
  const bool hasSize = types[0] == RowPartitionType::FirstDimSize;
  if (hasSize && tensors[0].size() != 1) fail(op, "FIRST_DIM_SIZE must be one number");
  RaggedLayout layout{hasSize ? runtime::hostValues<int32_t>(tensors[0])[0] : tensors[0].size() - 1};
  checkCount(op, "the number of rows", layout.rows);
  for (size_t i = hasSize ? 1 : 0; i < tensors.size(); ++i) {
    const int64_t rows = layout.partitions.empty() ? layout.rows : layout.partitions.back().elements();
    layout.partitions.emplace_back(op, tensors[i], types[i], rows);
  }
  return layout;
}

Shape denseShapeOf(std::string_view op, const Tensor& wanted, const RaggedLayout& layout,
                   const Shape& values) {
  Shape shape{layout.rows};
  for (const Partition& partition : layout.partitions) shape.push_back(partition.longestRow());
  shape.insert(shape.end(), values.begin() + 1, values.end());

  checkDType(op, "shape", wanted, DType::Int32);
  const std::span<const int32_t> lengths = runtime::hostValues<int32_t>(wanted);
  if (wanted.rank() == 0 && lengths[0] == -1) return shape;
  bool fits = wanted.rank() == 1 && lengths.size() == shape.size();
  Shape result = shape;
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    if (lengths[axis] != -1) result[axis] = lengths[axis];
    fits = axis <= layout.partitions.size() || result[axis] == shape[axis];
  }
  if (!fits) {
    fail(op, "the shape {} and a ragged tensor of shape {} are incompatible",
         toString(Shape(lengths.begin(), lengths.end())), toString(shape));
  }
  return result;
}

/// Where a value goes among the leading axes of the dense tensor, or -1 if it is cut off.
int32_t slotOf(int64_t value, const RaggedLayout& layout, const Shape& dense) {
  int64_t slot = 0, stride = 1, element = value;
  for (size_t axis = layout.partitions.size(); axis > 0; --axis) {
    const auto [row, column] = layout.partitions[axis - 1].locate(element);
    if (column >= dense[axis]) return -1;
    slot += column * stride;
    stride *= dense[axis];
    element = row;
  }
  return element < dense[0] ? static_cast<int32_t>(slot + element * stride) : -1;
}

/// A scalar or a vector, read as one number for each row.
class PerRow {
 public:
  PerRow(std::string_view op, std::string_view name, const Tensor& values) {
    checkReal(op, name, values);
    if (values.rank() > 1) fail(op, "{} must be a scalar or vector", name);
    words_ = runtime::hostWords(values);
    dtype_ = values.dtype();
    step_ = values.rank();
  }

  double operator[](int64_t row) const { return fromWord(words_[row * step_], dtype_); }

 private:
  std::span<const Word> words_;
  DType dtype_;
  int64_t step_;
};

}  // namespace

RaggedGathered raggedGather(const std::vector<Tensor>& paramsNestedSplits, const Tensor& paramsDenseValues,
                            const Tensor& indices) {
  constexpr std::string_view kOp = "raggedGather";
  if (paramsNestedSplits.empty()) fail(kOp, "paramsNestedSplits must not be empty");
  checkDefined(kOp, "paramsDenseValues", paramsDenseValues);
  if (paramsDenseValues.rank() == 0) fail(kOp, "params.rank must be nonzero");
  std::vector<std::span<const int32_t>> levels(paramsNestedSplits.size());
  int64_t rows = paramsDenseValues.shape()[0];
  for (size_t level = levels.size(); level-- > 0;) {
    levels[level] = readSplits(kOp, paramsNestedSplits[level], rows);
    rows = std::ssize(levels[level]) - 1;
  }
  std::vector<Run> runs = pickedRows(kOp, indices, rows);

  RaggedGathered result;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    const int64_t evenRows = product(std::span(indices.shape()).first(axis));
    result.outputNestedSplits.push_back(iota(kOp, {evenRows + 1}) * integer(indices.shape()[axis]));
  }
  for (const std::span<const int32_t>& splits : levels) {
    std::vector<Run> inner;
    inner.reserve(runs.size());
    for (const Run& run : runs) inner.push_back({splits[run.begin], splits[run.end]});
    totalLength(kOp, inner);
    std::vector<int32_t> picked{0};
    for (const Run& run : std::exchange(runs, std::move(inner))) {
      for (int32_t row = run.begin; row < run.end; ++row) {
        picked.push_back(picked.back() + (splits[row + 1] - splits[row]));
      }
    }
    // A scalar index takes the first axis away.
    if (indices.rank() > 0 || &splits != &levels.front()) result.outputNestedSplits.push_back(tensor(picked));
  }
  const Tensor valueRows = runtime::fromHost(kOp, DType::Int32, {totalLength(kOp, runs)}, [&](Word* words) {
    for (const Run& run : runs) {
      for (int32_t row = run.begin; row < run.end; ++row) *words++ = row;
    }
  });
  result.outputDenseValues = gather(paramsDenseValues, valueRows);
  return result;
}

RaggedRanges raggedRange(const Tensor& starts, const Tensor& limits, const Tensor& deltas) {
  constexpr std::string_view kOp = "raggedRange";
  const PerRow start(kOp, "starts", starts), limit(kOp, "limits", limits), delta(kOp, "deltas", deltas);
  std::optional<int64_t> vectorLength;
  for (const Tensor* argument : {&starts, &limits, &deltas}) {
    if (argument->rank() == 0) continue;
    if (vectorLength && vectorLength != argument->size()) {
      fail(kOp, "starts, limits, and deltas must have the same shape");
    }
    vectorLength = argument->size();
  }
  const int64_t rows = vectorLength.value_or(1);

  std::vector<int32_t> splits(rows + 1);
  for (int64_t row = 0; row < rows; ++row) {
    if (delta[row] == 0) fail(kOp, "Requires delta != 0");
    const double count = std::max(std::ceil((limit[row] - start[row]) / delta[row]), 0.0);
    if (!(count + splits[row] <= kMaxElements)) {
      fail(kOp, "Requires ((limit - start) / delta) <= {}", kMaxElements);
    }
    splits[row + 1] = splits[row] + static_cast<int32_t>(count);
  }
  const DType dtype = starts.dtype();
  Tensor values = runtime::fromHost(kOp, dtype, {splits.back()}, [&](Word* words) {
    for (int64_t row = 0; row < rows; ++row) {
      const double first = start[row], step = delta[row];
      for (int32_t i = 0; i < splits[row + 1] - splits[row]; ++i) *words++ = toWord(first + i * step, dtype);
    }
  });
  return {tensor(splits), std::move(values)};
}

Tensor raggedTensorToTensor(const Tensor& shape, const Tensor& values, const Tensor& defaultValue,
                            const std::vector<Tensor>& rowPartitionTensors,
                            const std::vector<RowPartitionType>& rowPartitionTypes) {
  constexpr std::string_view kOp = "raggedTensorToTensor";
  checkRank(kOp, "values", values, 1, kMaxRank);
  checkDefined(kOp, "defaultValue", defaultValue);
  const Shape element(values.shape().begin() + 1, values.shape().end());
  checkBroadcastsTo(kOp, "defaultValue", defaultValue.shape(), element);
  const RaggedLayout layout = readLayout(kOp, rowPartitionTensors, rowPartitionTypes);
  const Shape dense = denseShapeOf(kOp, shape, layout, values.shape());
  const int64_t count = layout.partitions.empty() ? layout.rows : layout.partitions.back().elements();
  if (count != values.shape()[0]) {
    fail(kOp, "the partitions hold {} values, but there are {}", count, values.shape()[0]);
  }
  const int64_t size = checkedSize(kOp, dense);
  Tensor background = broadcastTo(castTo(kOp, defaultValue, values.dtype()), dense);
  if (size == 0) return background;

  const Tensor slots = runtime::fromHost(kOp, DType::Int32, {count}, [&](Word* words) {
    for (int64_t value = 0; value < count; ++value) words[value] = slotOf(value, layout, dense);
  });
  const int64_t inner = product(element);
  return scatterInto(background, slots, values, {kOp, 1, 1, {size / inner}, count, inner, true}, false);
}

}  // namespace pentad
