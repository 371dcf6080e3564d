// What comes before parsing JSON: its encoding, and the limits on it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pentad::io {

/// Code may recurse over a parsed value, since it is no deeper than this.
inline constexpr int kMaxJsonDepth = 200;
/// In a model.json or a manifest. Once parsed, a value can take fifty times the memory of its text.
inline constexpr int64_t kMaxJsonValues = 16'000'000;

/// The text as UTF-8. The UTF-16 with a byte-order mark that Windows's tools save is converted into
/// `storage`. Throws past kMaxJsonBytes, and at a zero byte within the text. In both functions, `source`
/// leads any error.
std::string_view jsonAsUtf8(std::string_view source, std::string_view text, std::string& storage);

/// Throws past kMaxJsonDepth or kMaxJsonValues, and for a list of more than kMaxModelNodes objects.
/// It allocates nothing, and is many times as fast as parsing.
void checkDocumentLimits(std::string_view source, std::string_view text);

}  // namespace pentad::io
