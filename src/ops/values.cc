// Host values on their way into tensors.
#include "pentad/values.h"

#include <algorithm>
#include <cstring>

#include "ops/lowering.h"
#include "pentad/creation.h"

namespace pentad {

using namespace ops;

namespace {

void checkNesting(std::string_view op, int rank, const Shape& nesting, const Shape* shape) {
  const int depth = nesting.size();
  if (rank == 0 && depth > 0) fail(op, "needs one value, but got a list of shape {}", toString(nesting));
  if (shape != nullptr && shape->size() != rank) {
    fail(op, "the shape must have {} numbers, but is {}", rank, toString(*shape));
  }
  if (depth != rank && depth != 1) {
    fail(op, "the values must be nested {} deep or flat, but are nested {} deep", rank, depth);
  }
  if (depth != rank && shape == nullptr) fail(op, "flat values need a shape");
}

/// As in TF.js, the innermost lists may each hold several of the shape's last axes.
void checkFit(std::string_view op, const Shape& nesting, const Shape& shape) {
  const int64_t size = checkedSize(op, shape);
  if (size != product(nesting)) {
    fail(op, "shape {} needs {} values, but got {}", toString(shape), size, product(nesting));
  }
  if (nesting.size() <= 1) return;
  if (nesting.size() > shape.size() || !std::equal(nesting.begin(), nesting.end() - 1, shape.begin())) {
    fail(op, "the values are nested as {}, but the shape is {}", toString(nesting), toString(shape));
  }
}

}  // namespace

Values::Values(std::initializer_list<Values> items) : shape_{static_cast<int64_t>(items.size())} {
  if (items.size() == 0) return;
  const Values& first = *items.begin();
  shape_.insert(shape_.end(), first.shape_.begin(), first.shape_.end());
  dtype_ = first.dtype_;
  for (const Values& item : items) {
    if (!item.fault_.empty()) {
      fault_ = item.fault_;
    } else if (item.shape_ != first.shape_) {
      fault_ = formatText("the nesting is ragged: one list holds items of shapes {} and {}",
                          toString(first.shape_), toString(item.shape_));
    } else if ((item.dtype_ == DType::String) != (dtype_ == DType::String)) {
      fault_ = "the values mix strings and numbers";
    }
    if (!fault_.empty()) return;
    dtype_ = upcastType("tensor", dtype_, item.dtype_);
  }
  for (const Values& item : items) appendValuesOf(item);
}

void Values::noteLength(size_t depth, size_t length) {
  if (depth == shape_.size()) shape_.push_back(length);
  if (shape_[depth] != length && fault_.empty()) {
    fault_ = formatText("the nesting is ragged: lists at depth {} have lengths {} and {}", depth + 1,
                        shape_[depth], length);
  }
}

void Values::appendValuesOf(const Values& item) {
  const bool needsImaginary = dtype_ == DType::Complex64 && item.dtype_ != DType::Complex64;
  const auto appendNumber = [&](double number) {
    numbers_.push_back(number);
    if (needsImaginary) numbers_.push_back(0);
  };
  for (double number : item.numbers_) appendNumber(number);
  for (size_t offset = 0; offset < item.words_.size(); offset += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &item.words_[offset], sizeof(Word));
    appendNumber(fromWord(word, item.dtype_));
  }
  strings_.insert(strings_.end(), item.strings_.begin(), item.strings_.end());
}

Tensor Values::toTensor(std::string_view op, std::optional<int> rank, const Shape* shape,
                        std::optional<DType> dtype) const {
  if (!fault_.empty()) fail(op, "{}", fault_);
  checkedSize(op, shape_);
  if (rank) checkNesting(op, *rank, shape_, shape);
  if (shape != nullptr) checkFit(op, shape_, *shape);
  return convert(op, shape != nullptr ? *shape : shape_, dtype.value_or(dtype_));
}

Tensor Values::convert(std::string_view op, const Shape& shape, DType dtype) const {
  const bool mixesKinds = (dtype == DType::String) != (dtype_ == DType::String);
  const bool losesImaginary = dtype_ == DType::Complex64 && dtype != DType::Complex64;
  if ((mixesKinds || losesImaginary) && product(shape) > 0) {
    fail(op, "cannot make {} from {} values", toString(dtype), toString(dtype_));
  }
  if (dtype == DType::String) return Tensor::fromStrings(strings_, shape);
  if (dtype == dtype_ && !words_.empty()) return Tensor::fromBytes(words_, shape, dtype);

  const auto fromNumbers = [&](const std::vector<double>& numbers) {
    return runtime::fromHost(op, dtype, shape, [&](Word* words) {
      for (double number : numbers) *words++ = checkedWord(op, number, dtype);
    });
  };
  if (dtype == dtype_) return fromNumbers(numbers_);
  Values converted;
  converted.dtype_ = dtype;
  converted.appendValuesOf(*this);
  return fromNumbers(converted.numbers_);
}

Tensor detail::tensorOfRank(int rank, const Values& values, const Shape* shape, std::optional<DType> dtype) {
  return values.toTensor(formatText("tensor{}d", rank), rank, shape, dtype);
}

Tensor tensor(const Values& values, std::optional<DType> dtype) {
  return values.toTensor("tensor", {}, nullptr, dtype);
}

Tensor tensor(const Values& values, const Shape& shape, std::optional<DType> dtype) {
  return values.toTensor("tensor", {}, &shape, dtype);
}

Tensor tensor(const Values& values, std::initializer_list<int64_t> shape, std::optional<DType> dtype) {
  return tensor(values, Shape(shape), dtype);
}

Tensor scalar(const Values& value, std::optional<DType> dtype) {
  return value.toTensor("scalar", 0, nullptr, dtype);
}

}  // namespace pentad
