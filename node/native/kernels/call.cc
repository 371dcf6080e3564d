#include "kernels/call.h"

#include <algorithm>

namespace pentad::node {

Call::Call(std::string_view kernel, MessageReader message, std::span<const std::string> names)
    : kernel_(kernel), message_(message) {
  for (int32_t name = message.integer(); name >= 0; name = message.integer()) {
    if (name >= names.size() || fieldCount_ == fields_.size()) refuse("the call", "has too many attributes");
    const auto kind = static_cast<Kind>(message.integer());
    const std::span<const double> words = message.list();
    fields_[fieldCount_++] = {&names[name], kind, words.data(), words.size()};
  }
}

const Call::Field* Call::find(std::string_view name) const {
  for (size_t i = 0; i < fieldCount_; ++i) {
    if (*fields_[i].name == name) return &fields_[i];
  }
  return nullptr;
}

bool Call::is(std::string_view name, Kind kind) const {
  const Field* field = find(name);
  return field != nullptr && field->kind == kind;
}

std::span<const double> Call::wordsOf(std::string_view name, Kind kind) const {
  static constexpr std::array kKindNames = {"a number", "a list of numbers", "a string", "a tensor",
                                            "a list of tensors"};
  const Field* field = find(name);
  if (field == nullptr || field->kind != kind) {
    refuse(name, std::string("must be ") + kKindNames[static_cast<int>(kind)]);
  }
  return {field->words, field->length};
}

void Call::refuse(std::string_view name, const std::string& reason) const {
  throw Error(std::string(kernel_) + ": " + std::string(name) + " " + reason);
}

int64_t Call::integerOf(std::string_view name, double number) const {
  if (std::isnan(number)) refuse(name, "cannot be NaN");
  return toInteger(number);
}

int Call::axisOf(std::string_view name, double number) const {
  const auto axis = static_cast<int>(toInteger(number));
  if (axis != number) refuse(name, "must hold small whole numbers");
  return axis;
}

Tensor Call::operator[](std::string_view name) const {
  return message_.part(wordsOf(name, Kind::Tensor)).tensor();
}

std::vector<Tensor> Call::tensors(std::string_view name) const {
  return message_.part(wordsOf(name, Kind::Tensors)).tensors();
}

double Call::number(std::string_view name) const {
  // Graph models give some numbers as lists of one.
  const bool isListOfOne = isList(name) && find(name)->length == 1;
  return message_.part(wordsOf(name, isListOfOne ? Kind::List : Kind::Number)).number();
}

std::span<const double> Call::numbers(std::string_view name) const {
  return wordsOf(name, is(name, Kind::Number) ? Kind::Number : Kind::List);
}

std::vector<int64_t> Call::integers(std::string_view name) const {
  const std::span<const double> values = numbers(name);
  std::vector<int64_t> integers(values.size());
  std::transform(values.begin(), values.end(), integers.begin(),
                 [&](double value) { return integerOf(name, value); });
  return integers;
}

AxisList Call::axes(std::string_view name) const {
  if (!has(name)) return {};
  const std::span<const double> values = numbers(name);
  Axes axes(values.size());
  std::transform(values.begin(), values.end(), axes.begin(),
                 [&](double value) { return axisOf(name, value); });
  return axes;
}

Paddings Call::pairs(std::string_view name) const {
  const std::vector<int64_t> values = integers(name);
  if (values.size() % 2 != 0) refuse(name, "must be a list of pairs");
  Paddings pairs;
  pairs.reserve(values.size() / 2);
  for (size_t i = 0; i < values.size(); i += 2) pairs.emplace_back(values[i], values[i + 1]);
  return pairs;
}

std::string Call::text(std::string_view name) const {
  const std::span<const double> bytes = wordsOf(name, Kind::Text);
  std::string text(bytes.size(), '\0');
  std::transform(bytes.begin(), bytes.end(), text.begin(), toInteger);
  return text;
}

DType Call::dtype() const {
  using enum DType;
  return choice<DType>(
      "dtype",
      {{"float32", Float32}, {"int32", Int32}, {"bool", Bool}, {"complex64", Complex64}, {"string", String}});
}

}  // namespace pentad::node
