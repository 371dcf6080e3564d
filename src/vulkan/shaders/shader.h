#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "base/text.h"
#include "vulkan/shaders/dispatch.h"

namespace pentad::vulkan {

using Triple = std::array<int64_t, 3>;

/// Builds a shader's text and its arguments together. Each call declares a name for the GLSL that follows,
/// which must define `void runGroup(int group)`. Constants are part of the text, and so pick the pipeline.
/// Everything else is a run-time argument, so that one pipeline serves every size.
class Shader {
 public:
  void constant(std::string_view name, int64_t value);
  void flag(std::string_view name, bool value);

  void number(std::string_view name, int64_t value);
  void real(std::string_view name, float value);
  void triple(std::string_view name, const Triple& values);
  void divisor(std::string_view name, int64_t value);
  void grid(std::string_view name, const Triple& lengths);
  void constantGrid(std::string_view name, const Triple& lengths);
  void source(std::string_view name, const Region& region);
  void target(std::string_view name, const Region& region, Access access = Access::Write);

  bool declares(std::string_view argument) const {
    return members_.find(formatText(" {};", argument)) != std::string::npos;
  }

  /// A name that the shader does not have yet, for generated code.
  std::string freshName(std::string_view stem) { return formatText("{}{}", stem, nameCount_++); }

  void add(std::string_view glsl) { (code_ += glsl) += '\n'; }
  /// Adds `glsl` with `$0`, `$1` and so on replaced by the pieces.
  void add(std::string_view glsl, std::initializer_list<std::string_view> pieces);

  Dispatch finish(int64_t groups);

 private:
  /// Declares a member of the uniform block, by the std140 rules.
  void argument(std::string_view type, std::string_view name, std::span<const Word> words, int alignment);
  void pointer(std::string_view type, std::string_view name, const Region& region, Access access);

  std::string constants_, members_, code_;
  Dispatch dispatch_;
  int nameCount_ = 0;
};

}  // namespace pentad::vulkan
