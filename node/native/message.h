// The numbers that JavaScript and the addon exchange through one shared Float64Array, which costs far less
// than reading arguments and properties through Node-API. node/src/message.ts is the other side.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "handle_table.h"

namespace pentad::node {

/// A JavaScript number as a size, an axis or an index, which TF.js lets be infinite or fractional.
/// It is truncated, and clamped far past every limit, so that ops refuse it and never take it for a smaller
/// size.
inline int64_t toInteger(double number) {
  constexpr double kLargestExact = 0x1p53;
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -kLargestExact, kLargestExact));
}

class MessageReader {
 public:
  MessageReader(std::span<const double> words, const HandleTable& handles)
      : words_(words), handles_(&handles) {}

  /// A reader of some of this message's words.
  MessageReader part(std::span<const double> words) const { return {words, *handles_}; }

  double number() { return take(1)[0]; }
  /// Throws unless the number is a whole one that fits.
  int32_t integer() {
    const double word = number();
    const auto whole = static_cast<int32_t>(toInteger(word));
    if (whole != word) refuse();
    return whole;
  }
  /// A length, then that many numbers.
  std::span<const double> list() { return take(integer()); }
  Shape shape();
  DType dtype();
  /// A handle, then the shape under which JavaScript sees its values.
  Tensor tensor();
  /// A length, then that many tensors.
  std::vector<Tensor> tensors();

 private:
  std::span<const double> take(size_t count) {
    if (count > words_.size()) refuse();
    const std::span<const double> taken = words_.first(count);
    words_ = words_.subspan(count);
    return taken;
  }
  [[noreturn]] static void refuse();

  std::span<const double> words_;
  const HandleTable* handles_;
};

/// How many words writeTensors needs.
size_t wordCount(std::span<const Tensor> tensors);

/// Writes the count, then a new handle, the dtype and the shape of each tensor.
void writeTensors(std::span<const Tensor> tensors, HandleTable& handles, std::span<double> words);

}  // namespace pentad::node
