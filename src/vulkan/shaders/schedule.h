// From a plan to the dispatches that run it. Nothing in this folder calls Vulkan.
#pragma once

#include <span>
#include <string_view>

#include "device/device.h"
#include "vulkan/shaders/dispatch.h"
#include "vulkan/shaders/features.h"

namespace pentad::vulkan {

/// A step that reports an index out of range.
struct IndexCheck {
  /// The length of the axis, which stays zero while all is well, and the index.
  static constexpr int kReportWords = 2;

  size_t step;
  std::string_view op, noun;
};

struct Schedule {
  std::vector<Dispatch> dispatches;
  std::vector<IndexCheck> checks;
  int64_t workspaceWords = 0;
};

/// False for the rare steps that are left to the CPU.
bool hasShaders(const ir::Step& step, const Features& features);

/// Throws Error for a value that is too long for shaders to index.
void checkAddressable(int64_t words);

/// Sets needsBarrier where a dispatch and one since the last barrier touch the same memory and either writes.
void placeBarriers(std::span<Dispatch> dispatches);

/// `isInputAligned` tells for each of the program's inputs whether it begins at a multiple of kQuad.
Schedule makeSchedule(const ir::Plan& plan, const std::vector<bool>& isInputAligned,
                      const Features& features);

std::vector<device::StepFailure> readFailures(const Schedule& schedule, std::span<const Word> reports);

}  // namespace pentad::vulkan
