// Map: elementwise programs over strided views. Every view, cast, fill and elementwise op is one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/opcode.h"

namespace pentad::ir {

using Dims = std::vector<int64_t>;

/// In words. Zero repeats a value, and a negative one walks backward from the operand's offset.
using Strides = std::vector<int64_t>;

/// Registers number a Map's inputs first, and then the result of each instruction.
using Register = uint16_t;

struct Instruction {
  Opcode opcode;
  Type type;                         ///< Of its operands.
  std::array<Register, 3> operands;  ///< Zero past the opcode's arity.
  bool operator==(const Instruction&) const = default;
};

/// For each index of `dims`, loads every input at its strides, runs `code`, and stores the `outputs`
/// registers in row-major order. With no code it is a strided copy. Scalars are inputs with zero strides.
struct Map {
  Dims dims;
  std::vector<Strides> inputs;
  std::vector<Instruction> code;
  std::vector<Register> outputs;
  bool operator==(const Map&) const = default;
};

/// The planner makes no larger Map than this.
inline constexpr int kMaxMapInputs = 16;
inline constexpr int kMaxMapInstructions = 48;

/// Drops axes of length one and merges neighbours that every input walks as one. Leaves at least one axis.
void mergeAxes(Map& map);

/// The dims of an input's distinct words: those that it repeats along have length one.
Dims distinctDims(Dims dims, const Strides& strides);

/// Whether the strides visit consecutive words in row-major order.
bool isContiguous(const Dims& dims, const Strides& strides);

}  // namespace pentad::ir
