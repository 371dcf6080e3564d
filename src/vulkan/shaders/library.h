// The GLSL that every shader may use.
#pragma once

#include <string>

#include "ir/opcode.h"
#include "vulkan/shaders/features.h"

namespace pentad::vulkan {

/// Types, memory access, index arithmetic and maths. It goes before every Dispatch::source.
std::string shaderPreamble(const Features& features);

/// The functions that opcodes call.
std::string mathFunctions();

/// A GLSL block that sets the word `result` from words. Operands past the opcode's arity are ignored.
std::string opcodeStatement(ir::Opcode opcode, ir::Type type, std::string_view result, std::string_view first,
                            std::string_view second, std::string_view third = {});

}  // namespace pentad::vulkan
