// Text that comes from files.
#pragma once

#include <string>
#include <string_view>

namespace pentad::io {

/// `source` leads the error for text that is not valid Unicode.
std::string toUtf8(std::string_view source, std::u16string_view text);
std::string toUtf8(std::string_view source, std::u32string_view text);

/// Changes only ASCII letters, whatever the locale.
std::string toLowerCase(std::string text);

/// The text with its control characters spelled out, so that it cannot steer a terminal or forge a log's
/// line.
std::string printable(std::string_view text);

}  // namespace pentad::io
