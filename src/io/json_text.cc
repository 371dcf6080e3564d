#include "io/json_text.h"

#include <array>

#include "base/text.h"
#include "io/strings.h"
#include "pentad/model.h"
#include "pentad/tensor_files.h"

namespace pentad::io {
namespace {

/// The position of the quote that ends the string that opens at `quote`, or else the text's length.
size_t endOfString(std::string_view text, size_t quote) {
  while (true) {
    quote = text.find('"', quote + 1);
    if (quote == std::string_view::npos) return text.size();
    const size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote;
  }
}

std::string utf16ToUtf8(std::string_view source, std::string_view text, bool isBigEndian) {
  std::u16string units;
  units.reserve(text.size() / 2);
  for (size_t index = 0; index + 1 < text.size(); index += 2) {
    const auto first = static_cast<uint8_t>(text[index]);
    const auto second = static_cast<uint8_t>(text[index + 1]);
    units.push_back(isBigEndian ? first << 8 | second : second << 8 | first);
  }
  return toUtf8(source, units);
}

}  // namespace

std::string_view jsonAsUtf8(std::string_view source, std::string_view text, std::string& storage) {
  if (std::ssize(text) > kMaxJsonBytes) {
    fail(source, "the JSON has {} bytes, and the limit is {}", text.size(), kMaxJsonBytes);
  }
  const bool isBigEndian = text.starts_with("\xfe\xff");
  if (isBigEndian || text.starts_with("\xff\xfe")) {
    storage = utf16ToUtf8(source, text.substr(2), isBigEndian);
    text = storage;
  }
  // The parser stops at a zero byte, and would drop what follows it. Zeros at the end are only padding.
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  if (const size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail(source, "invalid JSON: a zero byte at position {}; UTF-16 needs a byte-order mark", zero);
  }
  return text;
}

void checkDocumentLimits(std::string_view source, std::string_view text) {
  // For each list or object that is open, how many objects it holds so far.
  std::array<int64_t, kMaxJsonDepth + 1> objectCounts{};
  int depth = 0;
  int64_t values = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    switch (text[index]) {
      case '"':
        index = endOfString(text, index);
        continue;
      case ']':
      case '}':
        // The parser reads no further than the end of the outermost value.
        if (--depth <= 0) return;
        // An opening bracket was counted for the first value after it.
        if (text[index - 1] == '[' || text[index - 1] == '{') --values;
        continue;
      case '{':
        if (++objectCounts[depth] > kMaxModelNodes) {
          fail(source, "the JSON lists more than {} nodes, layers, weights or other objects", kMaxModelNodes);
        }
        [[fallthrough]];
      case '[':
        if (++depth > kMaxJsonDepth) fail(source, "the JSON is nested more than {} deep", kMaxJsonDepth);
        objectCounts[depth] = 0;
        [[fallthrough]];
      case ',':
        if (++values > kMaxJsonValues) fail(source, "the JSON holds more than {} values", kMaxJsonValues);
        continue;
      default:
        continue;
    }
  }
}

}  // namespace pentad::io
