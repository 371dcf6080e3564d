#include "cpu/launches.h"

#include <optional>

#include "base/parallel.h"
#include "cpu/cpu_device.h"
#include "cpu/work.h"
#include "plan/passes.h"
#include "plan/planner.h"

namespace pentad::cpu {
namespace {

Launch launchOf(const ir::Step& step, size_t index) {
  Launch launch{index, 1, step.inputs, {}, prepareStep(step.primitive, step.fused)};
  for (ir::ValueId output : step.outputs) launch.outputs.push_back({output});
  return launch;
}

Launch launchOf(const Chain& chain) {
  Launch launch{chain.firstStep, chain.members.size()};
  for (const auto& [rows, sources] : chain.members) {
    for (size_t input = 0; input < sources.size(); ++input) {
      if (sources[input] == Chain::kOutside) launch.inputs.push_back(rows.step().inputs[input]);
    }
  }
  launch.outputs = {{chain.members.back().rows.step().outputs[0]}};
  launch.chainKernel = prepare(chain);
  return launch;
}

/// Joins values end to end, skipping those that were written in their place.
Kernel joinKernel(const ir::Concat& concat) {
  return [&concat](const Operands& operands) {
    Word* target = operands.outputs[0];
    for (size_t input = 0; input < concat.widths.size(); target += concat.widths[input++]) {
      if (operands.inputs[input] != target) {
        parallelCopy(target, operands.inputs[input], concat.widths[input] * sizeof(Word));
      }
    }
  };
}

/// Has the large parts of a Concat of one row computed straight into its result.
void computePartsInPlace(std::vector<Launch>& launches, const ir::Program& program) {
  const plan::Usage usage(program);
  std::vector<std::optional<ir::Operand>> homes(program.sizes.size());
  // Backward, so that a Concat's own home is known before its parts are given theirs.
  for (auto launch = launches.rbegin(); launch != launches.rend(); ++launch) {
    const auto* concat = std::get_if<ir::Concat>(&program.steps[launch->firstStep].primitive);
    if (concat == nullptr || concat->rows != 1 || launch->stepCount != 1) continue;
    ir::Operand place = homes[launch->outputs[0].value].value_or(launch->outputs[0]);
    for (size_t input = 0; input < concat->widths.size(); place.offset += concat->widths[input++]) {
      const ir::ValueId part = launch->inputs[input].value;
      const bool isIntermediate = usage.writer[part] != plan::Usage::kNoStep && usage.hasOneReader(part);
      if (!isIntermediate || program.sizes[part] != concat->widths[input] ||
          program.sizes[part] < kWordsPerTask) {
        continue;
      }
      homes[part] = place;
      launch->kernel = joinKernel(*concat);
    }
  }
  for (Launch& launch : launches) {
    for (ir::Operand& input : launch.inputs) input = homes[input.value].value_or(input);
    for (ir::Operand& output : launch.outputs) output = homes[output.value].value_or(output);
  }
}

/// All that the memory layout needs to know: when each value is first written, and when it is used.
ir::Program outlineOf(const std::vector<Launch>& launches, const ir::Program& program) {
  ir::Program outline{program.sizes, program.inputs, {}, program.outputs};
  std::vector<bool> isWritten(program.sizes.size());
  for (const Launch& launch : launches) {
    ir::Step step{.inputs = launch.inputs};
    for (const ir::Operand& output : launch.outputs) {
      isWritten[output.value] ? step.inputs.push_back(output) : step.outputs.push_back(output.value);
      isWritten[output.value] = true;
    }
    outline.steps.push_back(std::move(step));
  }
  return outline;
}

}  // namespace

Launches prepareLaunches(const ir::Program& program) {
  const std::vector<Chain> chains = findChains(program);
  std::vector<Launch> launches;
  auto chain = chains.begin();
  for (size_t index = 0; index < program.steps.size(); index += launches.back().stepCount) {
    const bool startsChain = chain != chains.end() && chain->firstStep == index;
    launches.push_back(startsChain ? launchOf(*chain++) : launchOf(program.steps[index], index));
  }
  computePartsInPlace(launches, program);
  ir::Plan layout = plan::layOutMemory(outlineOf(launches, program));
  return {std::move(launches), std::move(layout.arenaOffsets), layout.arenaWords};
}

}  // namespace pentad::cpu
