#include "io/numbers.h"

#include <bit>
#include <utility>

#include "base/text.h"

namespace pentad::io {
namespace {

Word halfToFloat(uint16_t half) {
  const Word sign = Word{half & 0x8000u} << 16;
  const Word magnitude = half & 0x7fffu;
  if (magnitude < 0x400) return sign | std::bit_cast<Word>(static_cast<float>(magnitude) * 0x1p-24f);
  // Infinity and NaN keep an exponent of all ones.
  const Word exponentChange = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
  return sign | ((magnitude << 13) + (exponentChange << 23));
}

template <typename Stored>
void decodeIntegers(std::string_view source, std::span<const std::byte> bytes, Word* words) {
  convertEach<Stored>(bytes, words, [&](Stored value) {
    if (!std::in_range<int32_t>(value)) fail(source, "the integer {} does not fit an int32", value);
    return static_cast<Word>(static_cast<int32_t>(value));
  });
}

template <typename Signed>
void decodeIntegers(std::string_view source, char kind, std::span<const std::byte> bytes, Word* words) {
  if (kind == 'i') return decodeIntegers<Signed>(source, bytes, words);
  decodeIntegers<std::make_unsigned_t<Signed>>(source, bytes, words);
}

}  // namespace

bool NumberType::isValid() const {
  if (kind == 'b') return bytes == 1;
  if (kind == 'c') return bytes == 8 || bytes == 16;
  if (kind != 'i' && kind != 'u' && kind != 'f') return false;
  return bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && kind != 'f');
}

DType NumberType::dtype() const {
  if (kind == 'b') return DType::Bool;
  if (kind == 'c') return DType::Complex64;
  return kind == 'f' ? DType::Float32 : DType::Int32;
}

void decodeNumbers(std::string_view source, NumberType type, std::span<const std::byte> bytes, Word* words) {
  if (bytes.empty()) return;
  if (type.isNative()) {
    std::memcpy(words, bytes.data(), bytes.size());
  } else if (type.kind == 'b') {
    convertEach<uint8_t>(bytes, words, [](uint8_t value) { return Word{value != 0}; });
  } else if (type.kind == 'f' && type.bytes == 2) {
    convertEach<uint16_t>(bytes, words, [](uint16_t value) { return halfToFloat(value); });
  } else if (type.kind == 'f' || type.kind == 'c') {
    convertEach<double>(bytes, words,
                        [](double value) { return std::bit_cast<Word>(static_cast<float>(value)); });
  } else if (type.bytes == 1) {
    decodeIntegers<int8_t>(source, type.kind, bytes, words);
  } else if (type.bytes == 2) {
    decodeIntegers<int16_t>(source, type.kind, bytes, words);
  } else if (type.bytes == 4) {
    decodeIntegers<int32_t>(source, type.kind, bytes, words);
  } else {
    decodeIntegers<int64_t>(source, type.kind, bytes, words);
  }
}

}  // namespace pentad::io
