#include "io/json.h"

#include "base/text.h"

namespace pentad::io {
namespace {

/// Comes before parsing, since a parsed bracket takes fifty times the memory of its text.
void checkDepth(std::string_view source, std::string_view text) {
  int64_t depth = 0;
  bool isInString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') {
      isInString = !isInString;
    } else if (isInString) {
      index += letter == '\\' ? 1 : 0;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxJsonDepth) {
      fail(source, "the JSON is nested more than {} deep", kMaxJsonDepth);
    }
  }
}

}  // namespace

Json parseJson(std::string_view source, std::string_view text) {
  checkDepth(source, text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail(source, "invalid JSON: {}", error.what());
  }
}

const Json& member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string_view textOf(const Json& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

}  // namespace pentad::io
