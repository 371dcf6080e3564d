#include <algorithm>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"

namespace pentad {

using namespace ops;

namespace {

/// A move leaves the shape of a scalar, and no values.
void checkNotMovedFrom(const Shape& shape, size_t values) {
  if (shape.empty() && values == 0) fail("buffer", "it was moved from");
}

}  // namespace

TensorBuffer::TensorBuffer(const Shape& shape, DType dtype) : shape_(shape), dtype_(dtype) {
  if (dtype == DType::Complex64) fail("buffer", "cannot hold complex64; use one buffer for each part");
  const int64_t size = checkedSize("buffer", shape);
  if (dtype == DType::String) {
    checkStringBytes("buffer", size, 0);
    strings_.resize(size);
  } else {
    words_.resize(size);
  }
}

TensorBuffer::TensorBuffer(const Tensor& values) : TensorBuffer(values.shape(), values.dtype()) {
  if (dtype_ == DType::String) {
    strings_ = values.strings();
  } else {
    const std::span<const Word> words = runtime::hostWords(values);
    words_.assign(words.begin(), words.end());
  }
}

size_t TensorBuffer::indexOf(const std::vector<int64_t>& location, bool isString) const {
  checkNotMovedFrom(shape_, words_.size() + strings_.size());
  if (isString != (dtype_ == DType::String)) {
    fail("buffer", "holds {}, and not {}", toString(dtype_), isString ? "strings" : "numbers");
  }
  bool isInside = location.size() == shape_.size();
  size_t index = 0;
  for (size_t axis = 0; isInside && axis < shape_.size(); ++axis) {
    isInside = location[axis] >= 0 && location[axis] < shape_[axis];
    index = index * shape_[axis] + location[axis];
  }
  if (!isInside) fail("buffer", "location {} is not in shape {}", toString(location), toString(shape_));
  return index;
}

void TensorBuffer::set(double value, const std::vector<int64_t>& location) {
  words_[indexOf(location, false)] = checkedWord("buffer", value, dtype_);
}

void TensorBuffer::set(std::string value, const std::vector<int64_t>& location) {
  strings_[indexOf(location, true)] = std::move(value);
}

double TensorBuffer::get(const std::vector<int64_t>& location) const {
  return fromWord(words_[indexOf(location, false)], dtype_);
}

const std::string& TensorBuffer::getString(const std::vector<int64_t>& location) const {
  return strings_[indexOf(location, true)];
}

Tensor TensorBuffer::toTensor() const {
  checkNotMovedFrom(shape_, words_.size() + strings_.size());
  if (dtype_ == DType::String) return Tensor::fromStrings(strings_, shape_);
  return runtime::fromHost("buffer", dtype_, shape_,
                           [&](Word* words) { std::copy(words_.begin(), words_.end(), words); });
}

TensorBuffer buffer(const Shape& shape, DType dtype) {
  return TensorBuffer(shape, dtype);
}

TensorBuffer buffer(const Shape& shape, DType dtype, const Values& values) {
  return TensorBuffer(values.toTensor("buffer", {}, &shape, dtype));
}

}  // namespace pentad
