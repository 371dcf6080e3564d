#include "plan/placement.h"

#include <unordered_map>
#include <utility>

namespace pentad::plan {
namespace {

/// For each value, one past the last step that needs it. Outputs are needed after every step.
std::vector<size_t> endsOfUse(const ir::Program& program) {
  std::vector<size_t> ends(program.sizes.size());
  for (size_t index = 0; index < program.steps.size(); ++index) {
    for (const ir::Operand& input : program.steps[index].inputs) ends[input.value] = index + 1;
  }
  for (ir::ValueId output : program.outputs) ends[output] = program.steps.size() + 1;
  return ends;
}

Segment cut(const ir::Program& whole, size_t begin, size_t end, const std::vector<size_t>& endOfUse) {
  Segment segment{.firstStep = begin};
  ir::Program part;
  std::unordered_map<ir::ValueId, ir::ValueId> renumbered;
  const auto addValue = [&](ir::ValueId value) {
    part.sizes.push_back(whole.sizes[value]);
    return renumbered[value] = static_cast<ir::ValueId>(part.sizes.size() - 1);
  };
  for (size_t index = begin; index < end; ++index) {
    ir::Step& step = part.steps.emplace_back(whole.steps[index]);
    for (ir::Operand& input : step.inputs) {
      if (!renumbered.contains(input.value)) {
        segment.inputs.push_back(input.value);
        part.inputs.push_back(addValue(input.value));
      }
      input.value = renumbered[input.value];
    }
    for (ir::ValueId& output : step.outputs) {
      const ir::ValueId original = std::exchange(output, addValue(output));
      if (endOfUse[original] <= end) continue;
      segment.outputs.push_back(original);
      part.outputs.push_back(output);
    }
  }
  segment.program = std::make_shared<const ir::Program>(std::move(part));
  return segment;
}

}  // namespace

std::vector<Segment> place(const ir::Program& program, FunctionRef<bool(const ir::Step&)> isSupported) {
  const std::vector<size_t> endOfUse = endsOfUse(program);
  std::vector<Segment> segments;
  for (size_t begin = 0, end = 0; begin < program.steps.size(); begin = end) {
    const bool isAccelerated = isSupported(program.steps[begin]);
    while (end < program.steps.size() && isSupported(program.steps[end]) == isAccelerated) ++end;
    segments.push_back(cut(program, begin, end, endOfUse));
    segments.back().isAccelerated = isAccelerated;
  }
  return segments;
}

}  // namespace pentad::plan
