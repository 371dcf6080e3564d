#pragma once

#include <cstdint>

namespace pentad::vulkan {

/// Every shader's workgroup size: a multiple of every subgroup size.
inline constexpr int64_t kThreads = 256;
inline constexpr int64_t kSharedBytes = 32 << 10;

/// Vulkan only promises 32 bits for the byte offset of an array element.
inline constexpr int64_t kMaxValueWords = int64_t{1} << 30;

/// What differs between devices, as far as shaders care.
struct Features {
  bool shufflesInSubgroups = false;
  /// Whether a shader can forbid its compiler to assume that there is no NaN, infinity or negative zero.
  bool preservesSpecialValues = false;
  bool addsFloatsAtomically = false;
  bool isSoftware = false;
};

}  // namespace pentad::vulkan
