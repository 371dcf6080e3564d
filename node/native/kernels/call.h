// One call of a TF.js kernel: its inputs and attributes, under TF.js's names for them.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "message.h"
#include "pentad/tensor.h"

namespace pentad::node {

/// Each getter throws if its field is missing or of another kind, unless it takes a fallback.
class Call {
 public:
  /// Reads fields to the end mark. Each is an index into `names`, a Kind, a length and that many words.
  Call(std::string_view kernel, MessageReader message, std::span<const std::string> names);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool isText(std::string_view name) const { return is(name, Kind::Text); }
  bool isList(std::string_view name) const { return is(name, Kind::List); }

  Tensor operator[](std::string_view name) const;
  /// An undefined tensor if it is missing.
  Tensor optional(std::string_view name) const { return has(name) ? (*this)[name] : Tensor(); }
  /// A list of tensors. The inputs of a kernel that takes only a list are named "tensors".
  std::vector<Tensor> tensors(std::string_view name = "tensors") const;

  double number(std::string_view name) const;
  double number(std::string_view name, double fallback) const { return has(name) ? number(name) : fallback; }
  float real(std::string_view name) const { return static_cast<float>(number(name)); }
  int64_t integer(std::string_view name) const { return integerOf(name, number(name)); }
  int64_t integer(std::string_view name, int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
  }
  int axis(std::string_view name, int fallback = 0) const { return axisOf(name, number(name, fallback)); }
  /// False if it is missing.
  bool flag(std::string_view name) const { return number(name, 0) != 0; }

  /// A list, flattened if it was nested. A lone number is a list of one.
  std::span<const double> numbers(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  /// All axes if it is missing.
  AxisList axes(std::string_view name) const;
  Paddings pairs(std::string_view name) const;

  std::string text(std::string_view name) const;
  /// The value that goes with the field's text. The first one is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    if (!has(name)) return choices.begin()->second;
    const std::string chosen = text(name);
    for (const auto& [word, value] : choices) {
      if (word == chosen) return value;
    }
    refuse(name, "cannot be '" + chosen + "'");
  }
  /// float32 if it is missing.
  DType dtype() const;

  [[noreturn]] void refuse(std::string_view name, const std::string& reason) const;

 private:
  /// As numbered in node/src/kernel_call.ts.
  enum class Kind : uint8_t { Number, List, Text, Tensor, Tensors, Other };

  struct Field {
    const std::string* name;
    Kind kind;
    const double* words;
    size_t length;
  };

  const Field* find(std::string_view name) const;
  bool is(std::string_view name, Kind kind) const;
  std::span<const double> wordsOf(std::string_view name, Kind kind) const;
  int64_t integerOf(std::string_view name, double number) const;
  int axisOf(std::string_view name, double number) const;

  std::string_view kernel_;
  MessageReader message_;
  std::array<Field, 16> fields_;
  size_t fieldCount_ = 0;
};

/// A row of the table from TF.js's kernel names to Pentad's ops.
struct Kernel {
  using One = Tensor (*)(const Call&);
  using Many = std::vector<Tensor> (*)(const Call&);

  constexpr Kernel(const char* name, One one) : name(name), one(one) {}
  constexpr Kernel(const char* name, Many many) : name(name), many(many) {}

  const char* name;
  One one = nullptr;
  Many many = nullptr;
};

// The table's parts.
std::span<const Kernel> arithmeticKernels();
std::span<const Kernel> arrayKernels();
std::span<const Kernel> networkKernels();
std::span<const Kernel> irregularKernels();

}  // namespace pentad::node
