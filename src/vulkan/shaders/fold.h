// The template behind reductions, pooling, depthwise convolution and whatever else combines many terms.
#pragma once

#include <functional>

#include "vulkan/shaders/lowering.h"

namespace pentad::vulkan {

using Definition = std::function<void(Shader&)>;

/// Combines `extent` terms for each of `count` results. Its shaders have the constants WIDTH and IDENTITY.
struct Fold {
  int64_t count, extent;
  /// How many neighbouring results take their terms from neighbouring words. With 1, the terms are
  /// neighbours.
  int64_t neighbours;
  int width = 1;                        ///< Results for each thread.
  ir::Opcode opcode = ir::Opcode::Add;  ///< Add, Mul, Maximum or Minimum.
  ir::Type type = ir::Type::Float;
  /// Gives each thread all terms of its results in straight-line code, at the cost of a pipeline per extent.
  bool unrolls = false;
  int64_t loopStepsPerTerm = 1;
  Definition defineTerm;    ///< Of `uvec4 term(int position, int index)`, which may call `combine`.
  Definition defineFinish;  ///< Of `void finish(int position, uvec4 value)`.
};

void runFold(Lowering& step, const Fold& fold);

/// Folds `parts` arrays of fold.count words that lie one after another. Ignores the fold's own terms.
void combineParts(Lowering& step, Fold fold, const Region& partials, int64_t parts);

/// A finish that stores an expression of `value` and `position`.
Definition storeTo(const Region& output, std::string_view expression = "value");

/// A finish that goes through the step's epilogue.
Definition storeThroughEpilogue(const Lowering& step, int width);

/// Defines IDENTITY and `uint combine(uint left, uint right)`.
void defineCombine(Shader& shader, ir::Opcode opcode, ir::Type type);

/// Defines `int threadIndex()` and `uvec4 exchange(uvec4 value, int bit)`, which every thread of a group must
/// call together to get the value of the thread whose index differs in that bit.
void defineExchange(Shader& shader);

}  // namespace pentad::vulkan
