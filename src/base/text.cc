#define FMT_HEADER_ONLY
#include "base/text.h"

#include <fmt/ranges.h>

#include "pentad/types.h"

namespace pentad {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void failWith(std::string_view op, fmt::string_view pattern, fmt::format_args arguments) {
  throw Error(fmt::format("{}: {}", op, fmt::vformat(pattern, arguments)));
}

std::string_view toString(DType dtype) {
  constexpr std::string_view kNames[] = {"float32", "int32", "bool", "complex64", "string"};
  return kNames[static_cast<int>(dtype)];
}

std::string toString(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ","));
}

std::string toString(const Axes& axes) {
  return toString(Shape(axes.begin(), axes.end()));
}

}  // namespace pentad
