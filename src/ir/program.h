// Programs and plans as plain data: all that the planner and the devices see of the lazy graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/primitives.h"

namespace pentad::ir {

using ValueId = int32_t;

struct Operand {
  ValueId value;
  int64_t offset = 0;  ///< The word of the value that the primitive sees as its first.
  bool operator==(const Operand&) const = default;
};

/// One kernel.
struct Step {
  Primitive primitive;
  std::vector<Operand> inputs;
  std::vector<ValueId> outputs;
  /// Only the planner sets this.
  /// After MatMul or Conv: its dims are {rows, channels}, its first input is their result, its other inputs
  /// follow their two in `inputs` and have a channel stride of 0 or 1, and `outputs` are its outputs.
  /// Before Reduce: `inputs` are its inputs, and its one output is what is reduced.
  std::optional<Map> fused;
  bool operator==(const Step&) const = default;
};

/// Steps in an order that they can run in. Each value is an input or is written by one step.
struct Program {
  std::vector<int64_t> sizes;  ///< In words, for each value.
  std::vector<ValueId> inputs;
  std::vector<Step> steps;
  std::vector<ValueId> outputs;  ///< Distinct, and none is an input.
  bool operator==(const Program&) const = default;
};

/// A fused program whose intermediate values share one block of memory.
/// A step's outputs overlap neither its inputs nor each other.
struct Plan {
  static constexpr int64_t kOutsideArena = -1;
  static constexpr int64_t kAlignmentWords = 16;

  Program program;
  std::vector<int64_t> arenaOffsets;  ///< In words, for each value.
  int64_t arenaWords = 0;
};

std::string_view nameOf(const Primitive& primitive);

/// The step's sizes and fused code, for profiles.
std::string describe(const Step& step);

/// Floating-point operations by the textbook method, counting each Map instruction as one.
int64_t flopCount(const Step& step);

/// The words that the step reads and writes, if it touches each once.
int64_t wordsMoved(const Step& step, const Program& program);

}  // namespace pentad::ir
