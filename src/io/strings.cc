#include "io/strings.h"

#include <locale>

#include "base/text.h"

namespace pentad::io {
namespace {

template <typename Unit>
std::string convertToUtf8(std::string_view source, std::basic_string_view<Unit> text) {
  const auto& converter = std::use_facet<std::codecvt<Unit, char8_t, std::mbstate_t>>(std::locale::classic());
  std::string result(text.size() * converter.max_length(), '\0');
  auto* first = reinterpret_cast<char8_t*>(result.data());
  std::mbstate_t state{};
  const Unit* read = nullptr;
  char8_t* written = nullptr;
  converter.out(state, text.data(), text.data() + text.size(), read, first, first + result.size(), written);
  if (read != text.data() + text.size()) fail(source, "the text is not valid Unicode");
  result.resize(written - first);
  result.shrink_to_fit();
  return result;
}

}  // namespace

std::string toUtf8(std::string_view source, std::u16string_view text) {
  return convertToUtf8(source, text);
}

std::string toUtf8(std::string_view source, std::u32string_view text) {
  return convertToUtf8(source, text);
}

std::string toLowerCase(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string result;
  for (char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    // UTF-8 writes the controls U+0080 to U+009F as 0xc2 and then their number.
    const bool isHighControl = code >= 0x80 && code <= 0x9f && result.ends_with('\xc2');
    if (isHighControl) result.pop_back();
    if (isHighControl || code < ' ' || code == 0x7f) {
      result += formatText("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result;
}

}  // namespace pentad::io
