// How ops that are written for numbers serve strings, which stay on the host.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "pentad/tensor.h"

namespace pentad::ops {

/// Accepts a result of `count` strings with `textBytes` in all. Strings are allocated one by one, so an
/// endless result would fill the machine before any one allocation failed.
void checkStringBytes(std::string_view op, double count, double textBytes);

/// A tensor of the strings that `stringAt` gives for each row-major position.
Tensor copyStrings(std::string_view op, Shape shape, FunctionRef<std::string_view(int64_t)> stringAt);

/// Moves strings as `move` moves int32s. It gets a stand-in for each input, and 0 stands for an empty string.
Tensor moveStrings(std::string_view op, std::span<const Tensor> inputs,
                   FunctionRef<Tensor(const std::vector<Tensor>&)> move);

/// For each string tensor, int32s that are equal and ordered as the strings of all of them are.
std::vector<Tensor> rankStrings(std::span<const Tensor> inputs);

}  // namespace pentad::ops
