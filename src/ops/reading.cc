// A tensor's values as a vector of any host type.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/lowering.h"

namespace pentad {

using namespace ops;

namespace {

template <typename T>
T convertNumber(double value) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
    return static_cast<T>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<T>(std::max<double>(value, Limits::min()));
  }
}

template <typename T>
void readNumbers(const Tensor& x, std::vector<T>& values) {
  checkDefined("data", "the tensor", x);
  const DType dtype = x.dtype();
  if (dtype == DType::String) fail("data", "a string tensor is read with data<std::string>()");
  if constexpr (sizeof(T) == sizeof(Word)) {
    if (std::is_integral_v<T> == (typeOf(dtype) == ir::Type::Int)) {
      const std::span<const T> same = runtime::hostValues<T>(x);
      values.assign(same.begin(), same.end());
      return;
    }
  }
  const std::span<const Word> words = runtime::hostWords(x);
  values.resize(words.size());
  for (size_t index = 0; index < words.size(); ++index) {
    values[index] = convertNumber<T>(fromWord(words[index], dtype));
  }
}

}  // namespace

void detail::read(const Tensor& x, std::vector<float>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<double>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<int32_t>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<int64_t>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<uint8_t>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<bool>& values) {
  readNumbers(x, values);
}

void detail::read(const Tensor& x, std::vector<std::string>& values) {
  checkDType("data", "a tensor read as strings", x, DType::String);
  values = x.strings();
}

void detail::checkOneElement(const Tensor& x) {
  checkDefined("item", "the tensor", x);
  if (x.size() != 1) fail("item", "needs one element, but the shape is {}", toString(x.shape()));
  if (x.dtype() == DType::Complex64) fail("item", "a complex64 is two numbers; read it with data()");
}

}  // namespace pentad
