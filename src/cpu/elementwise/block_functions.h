// A vector loop for each opcode.
#pragma once

#include <array>
#include <span>

#include "cpu/work.h"
#include "ir/opcode.h"

namespace pentad::cpu {

/// A value that is the same all through a block is stored as this many copies.
inline constexpr int64_t kSplatWords = 2 * kMaxLanes;

/// An operand's values in one block.
struct Stream {
  const Word* words;
  int64_t step;  ///< 1, or 0 for a splat.
};

/// Writes exactly `count` results, which may replace an operand's values. Unused operands are not read.
using BlockFunction = void (*)(const Stream& a, const Stream& b, const Stream& c, Word* results,
                               int64_t count);

/// Indexed by opcode, and then by type.
using BlockFunctions = std::array<std::array<BlockFunction, 2>, ir::kOpcodeCount>;

/// Those of the current target.
const BlockFunctions& blockFunctions();

/// values[i] = opcode(values[i], scalar), on the calling thread.
void applyScalar(ir::Opcode opcode, ir::Type type, Word scalar, std::span<Word> values);

/// Roughly how many times as long as an addition the opcode takes.
constexpr int costOf(ir::Opcode opcode) {
  using enum ir::Opcode;
  if (opcode == Sqrt || opcode == Rsqrt || opcode == Div) return 3;
  const bool isTranscendental = opcode >= Exp && opcode <= Elu;
  return isTranscendental || opcode == Pow || opcode == Atan2 || opcode == FloorDiv || opcode == Mod ? 8 : 1;
}

}  // namespace pentad::cpu
