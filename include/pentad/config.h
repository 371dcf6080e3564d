// The settings of a model's layers and nodes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

/// A view of one value in a model's JSON, valid while the model lives. A missing value reads as null.
/// Reading a value as the wrong type throws an Error that names it. A `fallback` stands in for null.
class Config {
 public:
  Config() = default;
  Config(const void* json, std::string_view name) : json_(json), name_(name) {}

  /// The same value, under another name in errors.
  Config renamed(std::string_view name) const { return {json_, name}; }

  bool isNull() const;
  bool isText() const;
  bool isList() const;

  /// Tells a member that is null from one that is missing.
  bool has(std::string_view key) const;
  Config operator[](std::string_view key) const;
  /// A list's items. Null has none, and any other value is a list of itself.
  std::vector<Config> items() const;
  /// An object's members, in order of their keys.
  std::vector<std::pair<std::string_view, Config>> members() const;

  /// Numbers may be written as text, as protocol buffers write 64-bit and non-finite ones.
  double number() const;
  double number(double fallback) const { return isNull() ? fallback : number(); }
  /// A whole number that fits an int32, however it is spelled.
  int integer() const;
  int integer(int fallback) const { return isNull() ? fallback : integer(); }
  /// The whole numbers in items(), with -1 for null.
  std::vector<int64_t> integers() const;
  bool flag(bool fallback = false) const;
  std::string_view text() const;
  std::string_view text(std::string_view fallback) const { return isNull() ? fallback : text(); }

  /// A value or nested lists of them. The dtype defaults to float32, bool or string.
  Tensor tensor(std::optional<DType> dtype = {}) const;

 private:
  const void* json_ = nullptr;  ///< Untyped, so that users need no JSON library.
  std::string name_;
};

/// A graph node's attributes, which TensorFlow wraps in protocol buffers.
class Attributes {
 public:
  Attributes() = default;
  explicit Attributes(Config attr) : attr_(std::move(attr)) {}

  /// A number, a bool, or a list of either: `attributes["strides"].integers()`.
  Config operator[](std::string_view name) const;

  std::string text(std::string_view name, std::string_view fallback = {}) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// int64 and the like give int32, and double and half give float32.
  DType dtype(std::string_view name, DType fallback = DType::Float32) const;
  /// Has -1 for each unknown length, and is empty if the rank is unknown.
  std::optional<Shape> shape(std::string_view name) const;

 private:
  Config attr_;
};

}  // namespace pentad
