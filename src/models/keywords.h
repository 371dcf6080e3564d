#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/text.h"

namespace pentad::models {

/// The position among `names` of the keyword that a setting has.
inline size_t positionOf(std::string_view setting, std::string_view keyword,
                         std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), keyword);
  if (found == names.end()) fail(setting, "'{}' is not supported", keyword);
  return found - names.begin();
}

}  // namespace pentad::models
