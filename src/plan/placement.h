#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.h"
#include "ir/program.h"

namespace pentad::plan {

/// Consecutive steps of a plan that run on one device, as a program of their own.
struct Segment {
  bool isAccelerated;
  size_t firstStep;
  std::shared_ptr<const ir::Program> program;
  /// Which of the whole plan's values its inputs and outputs are.
  std::vector<ir::ValueId> inputs, outputs;
};

/// Cuts a plan wherever it passes between steps that an accelerator supports and steps left to the CPU.
std::vector<Segment> place(const ir::Program& program, FunctionRef<bool(const ir::Step&)> isSupported);

}  // namespace pentad::plan
