// Small helpers for the operands of ops.
#pragma once

#include <span>
#include <string_view>

#include "ops/lowering.h"

namespace pentad::ops {

/// An int32 scalar. A plain number in an expression would make it float32.
inline Tensor integer(int64_t value) {
  return constant(static_cast<double>(value), DType::Int32);
}

/// The values of an int32 tensor that must have this rank. They live as long as it does.
inline std::span<const int32_t> readIntegers(std::string_view op, std::string_view name, const Tensor& x,
                                             int rank) {
  checkDType(op, name, x, DType::Int32);
  checkRank(op, name, x, rank);
  return runtime::hostValues<int32_t>(x);
}

/// Accepts a shape that broadcasts to `target` without making it larger.
inline void checkBroadcastsTo(std::string_view op, std::string_view name, const Shape& shape,
                              const Shape& target) {
  bool fits = shape.size() <= target.size();
  for (size_t i = 1; fits && i <= shape.size(); ++i) {
    const int64_t length = shape[shape.size() - i];
    fits = length == 1 || length == target[target.size() - i];
  }
  if (!fits)
    fail(op, "{} has shape {}, which does not broadcast to {}", name, toString(shape), toString(target));
}

}  // namespace pentad::ops
