#pragma once

#include <string_view>

#include "base/text.h"
#include "pentad/types.h"

namespace pentad::io {

/// Calls `work`, and leads any Error from it with `source`, such as a file's name, unless that leads already.
template <typename Work>
auto attributeErrors(std::string_view source, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(source)) throw;
    fail(source, "{}", error.what());
  }
}

}  // namespace pentad::io
