// One launch of a shader, as plain data.
#pragma once

#include <string>
#include <vector>

#include "base/shape.h"

namespace pentad::vulkan {

/// Aligned groups of this many words are loaded and stored at once.
inline constexpr int kQuad = 4;

/// A value's place, counted in words from an address that is known only when the plan runs.
struct Region {
  static constexpr int kWorkspace = 0;   ///< The plan's arena, and then scratch memory.
  static constexpr int kReports = 1;     ///< What index checks have found.
  static constexpr int kFirstInput = 2;  ///< The program's inputs, and then its outputs.

  int base;
  int64_t begin, end;  ///< Of the whole value.
  int64_t offset;      ///< Of the word that a shader sees as its first.
  bool isBaseAligned = true;

  bool isAligned() const { return isBaseAligned && offset % kQuad == 0; }
  bool overlaps(const Region& other) const {
    return base == other.base && begin < other.end && other.begin < end;
  }
  Region operator+(int64_t words) const { return {base, begin, end, offset + words, isBaseAligned}; }
};

enum class Access : uint8_t {
  Read,
  Write,
  WritePart,  ///< Of words that no other dispatch of the same step touches.
};

struct Pointer {
  size_t argument;  ///< Where among the arguments its address goes.
  Region region;
  Access access;
};

struct Dispatch {
  std::string source;           ///< GLSL that follows shaderPreamble.
  std::vector<Word> arguments;  ///< Its uniform block, with room left for addresses.
  std::vector<Pointer> pointers;
  int64_t groups = 0;
  size_t step = 0;
  bool needsBarrier = false;
};

}  // namespace pentad::vulkan
