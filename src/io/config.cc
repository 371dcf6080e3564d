#include "pentad/config.h"

#include "io/json.h"

namespace pentad {

using io::Json;
using io::jsonAt;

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
  return io::numberOf(name_, jsonAt(json_));
}

int Config::integer() const {
  return io::integerOf(name_, jsonAt(json_));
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
  return io::textOf(name_, jsonAt(json_));
}

}  // namespace pentad
