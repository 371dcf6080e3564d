#include "io/json.h"

#include "base/text.h"

namespace pentad::io {
namespace {

void checkDepth(std::string_view source, const Json& value, int depth) {
  if (!value.is_structured()) return;
  if (depth > kMaxJsonDepth) fail(source, "the JSON is nested more than {} deep", kMaxJsonDepth);
  for (const Json& child : value) checkDepth(source, child, depth + 1);
}

}  // namespace

Json parseJson(std::string_view source, std::string_view text) {
  try {
    Json value = Json::parse(text);
    checkDepth(source, value, 1);
    return value;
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
