#pragma once

#include <string_view>

#include "base/text.h"

namespace pentad::io {

/// For a layer or a function. Its name is repeated in that of each of its weights and parts.
inline constexpr size_t kMaxNameBytes = 1024;

inline void checkNameLength(std::string_view owner, std::string_view name) {
  if (name.size() <= kMaxNameBytes) return;
  fail(owner, "its name '{:.40}...' has {} bytes, and the limit is {}", name, name.size(), kMaxNameBytes);
}

/// Whether a layer of this class is a whole model.
inline bool isModelClass(std::string_view className) {
  return className == "Sequential" || className == "Functional" || className == "Model";
}

}  // namespace pentad::io
