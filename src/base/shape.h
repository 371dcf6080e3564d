#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "pentad/types.h"

namespace pentad {

/// What devices store: a float32, an int32, a bool as 0 or 1, or half a complex64.
using Word = uint32_t;

constexpr int64_t divideRoundingUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return divideRoundingUp(value, multiple) * multiple;
}

/// The product of lengths that are known to be valid.
inline int64_t product(std::span<const int64_t> lengths) {
  int64_t result = 1;
  for (int64_t length : lengths) result *= length;
  return result;
}

/// The element count of a shape from outside. Throws on a negative length, and past kMaxRank or kMaxElements.
int64_t checkedSize(std::string_view op, const Shape& shape);

/// The row-major strides of a shape, in elements.
std::vector<int64_t> contiguousStrides(std::span<const int64_t> shape);

}  // namespace pentad
