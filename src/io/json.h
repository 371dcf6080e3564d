// For source files only: this header is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace pentad::io {

using Json = nlohmann::json;

/// Code may recurse over a parsed value, since it is no deeper than this.
inline constexpr int kMaxJsonDepth = 200;

/// `source` leads the error for text that is not JSON or is nested too deeply.
Json parseJson(std::string_view source, std::string_view text);

/// The member `key`, or null if there is none or `object` is not an object.
const Json& member(const Json& object, std::string_view key);

/// The text of a string, and otherwise an empty one.
std::string_view textOf(const Json& value);

}  // namespace pentad::io
