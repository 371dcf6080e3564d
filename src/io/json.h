// For source files only: this header is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace pentad::io {

using Json = nlohmann::json;

/// Parsed JSON that is within the limits of json_text.h.
class JsonDocument {
 public:
  /// `source` leads any error.
  JsonDocument(std::string_view source, std::string_view text);
  ~JsonDocument();
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  Json root;

 private:
  JsonDocument() = default;
};

[[noreturn]] void failToParse(std::string_view source, const Json::exception& error);

/// Bytes that are not UTF-8 become U+FFFD.
std::string toText(const Json& value);

/// What a Config views.
const Json& jsonAt(const void* address);

/// The member `key`, or null if there is none or `object` is not an object.
const Json& member(const Json& object, std::string_view key);

/// The text of a string, and otherwise an empty one.
std::string_view textOf(const Json& value);

// These read a value as Config does, and `name` leads the error for one of another type.
std::string_view textOf(std::string_view name, const Json& value);
double numberOf(std::string_view name, const Json& value);
int integerOf(std::string_view name, const Json& value);

}  // namespace pentad::io
