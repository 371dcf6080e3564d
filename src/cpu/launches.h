// A plan as the CPU runs it: kernel calls, and where their values lie.
#pragma once

#include <vector>

#include "cpu/bands/chain.h"
#include "cpu/kernel.h"

namespace pentad::cpu {

/// One kernel call: a step of the plan, or a chain of them.
struct Launch {
  size_t firstStep, stepCount;
  std::vector<ir::Operand> inputs, outputs;
  Kernel kernel;            ///< For one step.
  ChainKernel chainKernel;  ///< For several.
};

struct Launches {
  std::vector<Launch> inOrder;
  std::vector<int64_t> arenaOffsets;  ///< As in a Plan, for the values that launches name.
  int64_t arenaWords;
};

/// The kernels refer to `program`.
Launches prepareLaunches(const ir::Program& program);

}  // namespace pentad::cpu
