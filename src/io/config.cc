#include "pentad/config.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "io/json.h"
#include "runtime/apply.h"

namespace pentad {
namespace {

using io::Json;

const Json& jsonAt(const void* address) {
  static const Json kNull;
  return address == nullptr ? kNull : *static_cast<const Json*>(address);
}

[[noreturn]] void failType(std::string_view name, std::string_view wanted, const Json& value) {
  if (value.is_null()) fail(name, "needs {}, but is null or missing", wanted);
  if (value.is_number()) fail(name, "needs {}, but got {}", wanted, value.get<double>());
  if (value.is_string()) fail(name, "needs {}, but got '{:.40}'", wanted, io::textOf(value));
  fail(name, "needs {}, but got a JSON {}", wanted, value.type_name());
}

double numberOf(std::string_view name, const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  const std::string_view text = io::textOf(value);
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

/// Visits the values at the bottom of nested lists, which must all have these lengths.
void forEachElement(std::string_view name, const Json& value, std::span<const int64_t> lengths,
                    FunctionRef<void(const Json&)> visit) {
  const bool fits = lengths.empty() ? !value.is_array() : value.is_array() && value.size() == lengths[0];
  if (!fits) fail(name, "the nested lists are ragged: those at one depth must have one length");
  if (lengths.empty()) return visit(value);
  for (const Json& item : value) forEachElement(name, item, lengths.subspan(1), visit);
}

Word wordOf(std::string_view name, const Json& value, DType dtype) {
  if (dtype == DType::Int32) return static_cast<Word>(integerOf(name, value));
  const double number = numberOf(name, value);
  return dtype == DType::Bool ? Word{number != 0} : std::bit_cast<Word>(static_cast<float>(number));
}

}  // namespace

bool Config::isNull() const {
  return jsonAt(json_).is_null();
}

bool Config::isText() const {
  return jsonAt(json_).is_string();
}

bool Config::isList() const {
  return jsonAt(json_).is_array();
}

bool Config::has(std::string_view key) const {
  return jsonAt(json_).contains(key);
}

Config Config::operator[](std::string_view key) const {
  return {&io::member(jsonAt(json_), key), key};
}

std::vector<Config> Config::items() const {
  if (isNull()) return {};
  if (!isList()) return {*this};
  std::vector<Config> items;
  items.reserve(jsonAt(json_).size());
  for (const Json& item : jsonAt(json_)) items.emplace_back(&item, name_);
  return items;
}

std::vector<std::pair<std::string_view, Config>> Config::members() const {
  std::vector<std::pair<std::string_view, Config>> members;
  if (!jsonAt(json_).is_object()) return members;
  for (const auto& [key, value] : jsonAt(json_).get_ref<const Json::object_t&>()) {
    members.emplace_back(key, Config(&value, key));
  }
  return members;
}

double Config::number() const {
  return numberOf(name_, jsonAt(json_));
}

int Config::integer() const {
  return integerOf(name_, jsonAt(json_));
}

std::vector<int64_t> Config::integers() const {
  std::vector<int64_t> numbers;
  for (const Config& item : items()) numbers.push_back(item.integer(-1));
  return numbers;
}

bool Config::flag(bool fallback) const {
  return isNull() ? fallback : number() != 0;
}

std::string_view Config::text() const {
  if (!isText()) failType(name_, "text", jsonAt(json_));
  return io::textOf(jsonAt(json_));
}

Tensor Config::tensor(std::optional<DType> dtype) const {
  Shape shape;
  const Json* first = &jsonAt(json_);
  while (first->is_array()) {
    shape.push_back(static_cast<int64_t>(first->size()));
    if (first->empty()) break;
    first = &first->front();
  }
  checkedSize(name_, shape);
  if (!dtype) dtype = first->is_string() ? DType::String : first->is_boolean() ? DType::Bool : DType::Float32;

  if (dtype == DType::String) {
    std::vector<std::string> strings;
    forEachElement(name_, jsonAt(json_), shape, [&](const Json& element) {
      if (!element.is_string()) failType(name_, "text", element);
      strings.emplace_back(io::textOf(element));
    });
    return Tensor::fromStrings(std::move(strings), shape);
  }
  // The shape is only a claim until every list has been seen, so it sizes nothing.
  std::vector<Word> words;
  forEachElement(name_, jsonAt(json_), shape, [&](const Json& element) {
    words.push_back(wordOf(name_, element, *dtype));
    if (dtype == DType::Complex64) words.push_back(0);
  });
  return runtime::fromHost(name_, *dtype, shape,
                           [&](Word* target) { std::copy(words.begin(), words.end(), target); });
}

}  // namespace pentad
