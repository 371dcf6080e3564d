#pragma once

#include <atomic>
#include <memory>

#include "device/device.h"

namespace pentad::runtime {

struct CompiledPlan {
  const device::Device* device;
  std::shared_ptr<const ir::Program> program;  ///< Optimised.
  std::unique_ptr<device::Executable> executable;
  /// Tells whether it repays a hop to another thread: a cautious guess at first, and then its last run's
  /// time.
  mutable std::atomic<double> expectedMicroseconds;
};

/// Plans the program for the current device, unless an equal one was planned recently.
std::shared_ptr<const CompiledPlan> compileProgram(ir::Program program);

}  // namespace pentad::runtime
