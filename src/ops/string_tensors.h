// How ops that are written for numbers serve strings, which stay on the host.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "ir/primitives.h"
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

/// ir::Gather for strings, at a cost that does not depend on the table's size. A bad index gives "".
Tensor gatherStrings(const Tensor& table, const Tensor& indices, const ir::Indexing& indexing, Shape shape);

/// For each string tensor, int32s that are equal and ordered as the strings of all of them are.
std::vector<Tensor> rankStrings(std::span<const Tensor> inputs);

/// How a replacement refers to a group: as JavaScript's $1, or as RE2's and TensorFlow's \1.
enum class GroupMark : uint8_t { Dollar, Backslash };

/// string::staticRegexReplace, for either kind of replacement.
Tensor replaceRegex(const Tensor& input, std::string_view pattern, std::string_view rewrite, GroupMark mark,
                    bool replaceGlobal);

}  // namespace pentad::ops
