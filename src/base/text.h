#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace pentad {

std::string formatArguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, without compiling fmt's implementation into the caller.
template <typename... Args>
std::string formatText(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return formatArguments(pattern, fmt::make_format_args(args...));
}

[[noreturn]] void failWith(std::string_view op, fmt::string_view pattern, fmt::format_args arguments);

/// Throws Error("<op>: <message>").
template <typename... Args>
[[noreturn]] void fail(std::string_view op, fmt::format_string<const Args&...> pattern, const Args&... args) {
  failWith(op, pattern, fmt::make_format_args(args...));
}

}  // namespace pentad
