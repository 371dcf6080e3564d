#include "io/json.h"

#include <charconv>
#include <cmath>
#include <istream>

#include "base/text.h"
#include "io/json_text.h"

namespace pentad::io {
namespace {

/// Lets a stream read text where it lies.
struct TextBuffer : std::streambuf {
  explicit TextBuffer(std::string_view text) {
    char* first = const_cast<char*>(text.data());
    setg(first, first, first + text.size());
  }
};

/// Json's own destructor allocates, so it would abort a process that has run out of memory.
void emptyFromTheLeaves(Json& value) {
  if (!value.is_structured()) return;
  for (Json& child : value) emptyFromTheLeaves(child);
  value.clear();
}

[[noreturn]] void failType(std::string_view name, std::string_view wanted, const Json& value) {
  if (value.is_null()) fail(name, "needs {}, but is null or missing", wanted);
  if (value.is_number()) fail(name, "needs {}, but got {}", wanted, value.get<double>());
  if (value.is_string()) fail(name, "needs {}, but got '{:.40}'", wanted, textOf(value));
  fail(name, "needs {}, but got a JSON {}", wanted, value.type_name());
}

}  // namespace

// Delegating makes the destructor run if parsing fails, and only a stream parses into a value that we own.
JsonDocument::JsonDocument(std::string_view source, std::string_view text) : JsonDocument() {
  std::string converted;
  text = jsonAsUtf8(source, text, converted);
  checkDocumentLimits(source, text);
  TextBuffer buffer(text);
  std::istream stream(&buffer);
  try {
    stream >> root >> std::ws;
  } catch (const Json::exception& error) {
    failToParse(source, error);
  }
  if (buffer.in_avail() > 0) fail(source, "invalid JSON: more text follows its end");
}

JsonDocument::~JsonDocument() {
  emptyFromTheLeaves(root);
}

void failToParse(std::string_view source, const Json::exception& error) {
  // The library's message begins with its own code for the error, and quotes a token of any length.
  const std::string_view message = error.what();
  fail(source, "invalid JSON: {:.300}", message.substr(message.find(' ') + 1));
}

std::string toText(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& jsonAt(const void* address) {
  static const Json kNull;
  return address == nullptr ? kNull : *static_cast<const Json*>(address);
}

const Json& member(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? jsonAt(nullptr) : *found;
}

std::string_view textOf(const Json& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : std::string_view();
}

std::string_view textOf(std::string_view name, const Json& value) {
  if (!value.is_string()) failType(name, "text", value);
  return textOf(value);
}

double numberOf(std::string_view name, const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  const std::string_view text = textOf(value);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) failType(name, "a number", value);
  return number;
}

int integerOf(std::string_view name, const Json& value) {
  const double number = numberOf(name, value);
  if (number != std::floor(number) || number < INT32_MIN || number > INT32_MAX) {
    failType(name, "a whole number that fits an int32", value);
  }
  return static_cast<int>(number);
}

}  // namespace pentad::io
