#pragma once

#include <new>
#include <string_view>

#include "base/text.h"
#include "pentad/types.h"

namespace pentad::io {

/// Calls `work`, and leads any Error from it with `source`, such as a file's name, unless that leads already.
/// A failed allocation becomes such an Error too.
template <typename Work>
auto attributeErrors(std::string_view source, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (message.starts_with(source) && message.substr(source.size()).starts_with(": ")) throw;
    fail(source, "{}", message);
  } catch (const std::bad_alloc&) {
    fail(source, "out of memory");
  }
}

}  // namespace pentad::io
