// Matrix products.
#pragma once

#include <string_view>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

/// [batch..., m, k] by [batch..., k, n] gives [batch..., m, n]. The batch axes broadcast, and neither that
/// nor a transpose copies anything. Two int32 operands give an exact int32 result.
Tensor matMul(const Tensor& a, const Tensor& b, bool transposeA = false, bool transposeB = false);

/// The product of vectors or matrices, over the last axis of `a` and the first of `b`.
Tensor dot(const Tensor& a, const Tensor& b);

/// Vectors of lengths m and n give an [m, n] matrix.
Tensor outerProduct(const Tensor& a, const Tensor& b);

/// Sums of products in Einstein's notation, such as "bqd,bkd->bqk", over any number of operands.
/// As in NumPy, "..." stands for broadcast axes, a letter repeated in one operand takes its diagonal, and
/// without "->" the result has the letters that appear once, in alphabetical order.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

template <typename... Tensors>
Tensor einsum(std::string_view equation, const Tensor& first, const Tensors&... rest) {
  return einsum(equation, std::vector<Tensor>{first, rest...});
}

}  // namespace pentad
