// Numbers as files store them.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "base/shape.h"

namespace pentad::io {

/// A little-endian type, in NumPy's terms.
struct NumberType {
  char kind;  ///< 'b' for bool, 'i' or 'u' for integers, 'f' for floats, or 'c' for complex numbers.
  int bytes;

  bool isValid() const;
  DType dtype() const;
  /// Whether its bytes are the engine's words already.
  bool isNative() const { return kind == 'c' ? bytes == 8 : bytes == 4 && kind != 'u'; }
};

/// Converts to the words of type.dtype(). `source` leads the error for an integer that does not fit.
void decodeNumbers(std::string_view source, NumberType type, std::span<const std::byte> bytes, Word* words);

/// Writes convert(value) for each unaligned value of type Stored.
template <typename Stored, typename Convert>
void convertEach(std::span<const std::byte> bytes, Word* __restrict words, const Convert& convert) {
  for (size_t index = 0; index < bytes.size() / sizeof(Stored); ++index) {
    Stored value;
    std::memcpy(&value, bytes.data() + index * sizeof(Stored), sizeof(Stored));
    words[index] = convert(value);
  }
}

}  // namespace pentad::io
