#include "vulkan/shaders/schedule.h"

#include <algorithm>

#include "vulkan/shaders/lowering.h"

namespace pentad::vulkan {
namespace {

std::vector<Region> locateValues(const ir::Plan& plan, const std::vector<bool>& isInputAligned) {
  const ir::Program& program = plan.program;
  std::vector<Region> regions(program.sizes.size());
  for (size_t id = 0; id < regions.size(); ++id) {
    const int64_t offset = plan.arenaOffsets[id];
    regions[id] = {Region::kWorkspace, offset, offset + program.sizes[id], offset};
  }
  int base = Region::kFirstInput;
  for (size_t index = 0; index < program.inputs.size(); ++index) {
    regions[program.inputs[index]] = {base++, 0, program.sizes[program.inputs[index]], 0,
                                      isInputAligned[index]};
  }
  for (ir::ValueId id : program.outputs) regions[id] = {base++, 0, program.sizes[id], 0};
  return regions;
}

}  // namespace

void checkAddressable(int64_t words) {
  if (words > kMaxValueWords) {
    fail("gpu", "a tensor of {} elements is past the GPU's limit of {}", words, kMaxValueWords);
  }
}

void placeBarriers(std::span<Dispatch> dispatches) {
  // A needless barrier now and then keeps the search from growing with the square of the plan.
  constexpr size_t kMaxOverlapping = 256;
  const auto conflict = [](const Dispatch& earlier, const Dispatch& later) {
    for (const Pointer& first : earlier.pointers) {
      for (const Pointer& second : later.pointers) {
        const bool bothRead = first.access == Access::Read && second.access == Access::Read;
        const bool areSeparateParts = first.access == Access::WritePart &&
                                      second.access == Access::WritePart && earlier.step == later.step;
        if (first.region.overlaps(second.region) && !bothRead && !areSeparateParts) return true;
      }
    }
    return false;
  };
  size_t sinceBarrier = 0;
  for (size_t index = 0; index < dispatches.size(); ++index) {
    bool mustWait = index - sinceBarrier == kMaxOverlapping;
    for (size_t earlier = sinceBarrier; earlier < index && !mustWait; ++earlier) {
      mustWait = conflict(dispatches[earlier], dispatches[index]);
    }
    dispatches[index].needsBarrier = mustWait;
    if (mustWait) sinceBarrier = index;
  }
}

Schedule makeSchedule(const ir::Plan& plan, const std::vector<bool>& isInputAligned,
                      const Features& features) {
  const std::vector<Region> regions = locateValues(plan, isInputAligned);
  Schedule schedule{.workspaceWords = plan.arenaWords};
  for (size_t index = 0; index < plan.program.steps.size(); ++index) {
    const ir::Step& step = plan.program.steps[index];
    Lowering lowering(schedule, index, plan.arenaWords, features);
    for (const ir::Operand& input : step.inputs) {
      lowering.inputs.push_back(regions[input.value] + input.offset);
    }
    for (ir::ValueId output : step.outputs) {
      checkAddressable(plan.program.sizes[output]);
      lowering.outputs.push_back(regions[output]);
    }
    if (step.fused) lowering.fused = &*step.fused;
    const auto lowerPrimitive = [&]<typename Primitive>(const Primitive& primitive) {
      if constexpr (Lowerable<Primitive>) lower(lowering, primitive);
    };
    std::visit(lowerPrimitive, step.primitive);
  }
  placeBarriers(schedule.dispatches);
  return schedule;
}

std::vector<device::StepFailure> readFailures(const Schedule& schedule, std::span<const Word> reports) {
  std::vector<device::StepFailure> failures;
  for (const IndexCheck& check : schedule.checks) {
    if (const Word length = reports[0]; length != 0) {
      const Error error(formatText("{}: the {} {} is not in [0, {}]", check.op, check.noun,
                                   static_cast<int32_t>(reports[1]), length - 1));
      failures.push_back({check.step, std::make_exception_ptr(error)});
    }
    reports = reports.subspan(IndexCheck::kReportWords);
  }
  return failures;
}

}  // namespace pentad::vulkan
