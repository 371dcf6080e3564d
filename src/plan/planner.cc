#include "plan/planner.h"

#include <algorithm>

#include "plan/passes.h"

namespace pentad::plan {

Usage::Usage(const ir::Program& program)
    : writer(program.sizes.size(), kNoStep), readers(program.sizes.size()), isOutput(program.sizes.size()) {
  for (size_t index = 0; index < program.steps.size(); ++index) {
    for (const ir::Operand& input : program.steps[index].inputs) ++readers[input.value];
    for (ir::ValueId output : program.steps[index].outputs) writer[output] = static_cast<int>(index);
  }
  for (ir::ValueId output : program.outputs) isOutput[output] = true;
}

void removeDeadSteps(ir::Program& program) {
  std::vector<bool> isLive(program.sizes.size());
  for (ir::ValueId output : program.outputs) isLive[output] = true;
  const auto isDead = [&](const ir::Step& step) {
    return std::none_of(step.outputs.begin(), step.outputs.end(),
                        [&](ir::ValueId value) { return isLive[value]; });
  };
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    if (isDead(*step)) continue;
    for (const ir::Operand& input : step->inputs) isLive[input.value] = true;
  }
  std::erase_if(program.steps, isDead);
}

ir::Program optimise(ir::Program program) {
  removeDeadSteps(program);
  for (auto pass : {foldViews, foldPadding, fuseMaps, fuseIntoReductions}) {
    pass(program);
    removeDeadSteps(program);
  }
  return program;
}

}  // namespace pentad::plan
