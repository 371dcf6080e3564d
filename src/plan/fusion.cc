#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/shape.h"
#include "plan/composition.h"
#include "plan/passes.h"

namespace pentad::plan {
namespace {

/// Where an index space is divided into axes: the ascending products of its trailing dims, from 1 to its
/// size.
using Cuts = std::vector<int64_t>;

Cuts cutsOf(const ir::Dims& dims) {
  Cuts cuts = {1};
  for (auto length = dims.rbegin(); length != dims.rend(); ++length) {
    if (*length > 1) cuts.push_back(cuts.back() * *length);
  }
  return cuts;
}

ir::Dims dimsOf(const Cuts& cuts) {
  ir::Dims dims;
  for (size_t index = cuts.size() - 1; index > 0; --index) dims.push_back(cuts[index] / cuts[index - 1]);
  return dims.empty() ? ir::Dims{1} : dims;
}

/// The coarsest axes that both can be stated over, if there are any.
std::optional<Cuts> commonCuts(const Cuts& first, const Cuts& second) {
  Cuts cuts;
  std::set_union(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(cuts));
  const auto doesNotDivide = [](int64_t inner, int64_t outer) { return outer % inner != 0; };
  if (std::adjacent_find(cuts.begin(), cuts.end(), doesNotDivide) != cuts.end()) return std::nullopt;
  return cuts;
}

/// The {rows, channels} of a primitive that takes an epilogue.
std::optional<ir::Dims> epilogueDims(const ir::Primitive& primitive) {
  if (const auto* matMul = std::get_if<ir::MatMul>(&primitive)) {
    return ir::Dims{product(matMul->batch) * matMul->m, matMul->n};
  }
  if (const auto* conv = std::get_if<ir::Conv>(&primitive)) {
    return ir::Dims{conv->shape.batch * ir::outputPixels(conv->shape.window), conv->shape.outChannels};
  }
  return std::nullopt;
}

/// What moving a step later costs in memory.
class Delays {
 public:
  Delays(const ir::Program& program, const Usage& usage) : writtenBefore_{0} {
    for (const ir::Step& step : program.steps) {
      int64_t written = writtenBefore_.back(), held = 0;
      for (ir::ValueId output : step.outputs) written += program.sizes[output];
      for (const ir::Operand& input : step.inputs) {
        const bool isIntermediate =
            usage.writer[input.value] != Usage::kNoStep && !usage.isOutput[input.value];
        if (isIntermediate) held = std::max(held, program.sizes[input.value]);
      }
      writtenBefore_.push_back(written);
      held_.push_back(held);
    }
  }

  /// The largest value that stays alive until the step has run.
  int64_t wordsHeldBy(int step) const { return held_[step]; }
  int64_t wordsWrittenBetween(int from, int to) const {
    return writtenBefore_[to] - writtenBefore_[from + 1];
  }

 private:
  std::vector<int64_t> writtenBefore_, held_;
};

/// Steps that become one kernel. It runs in its last member's place, which is sound because a group closes
/// to new members as soon as an outsider reads from it.
struct Group {
  std::vector<int> maps;
  int contraction = Usage::kNoStep;
  Cuts cuts;
  int inputCount = 0;
  int instructionCount = 0;
  int64_t wordsHeld = 0;
  int64_t wordsPassed = 0;         ///< Written by the outsiders that its members have moved past.
  bool readsAlongChannels = true;  ///< Every input's last stride is 0 or 1, as an epilogue needs.
  bool isOpen = true;
};

class Grouper {
 public:
  explicit Grouper(const ir::Program& program)
      : program_(program),
        usage_(program),
        delays_(program, usage_),
        groups_(program.steps.size()),
        groupOf_(program.steps.size()) {
    for (size_t index = 0; index < program.steps.size(); ++index) add(static_cast<int>(index));
  }

  /// A group is named by its last member.
  int groupOfStep(int step) const { return groupOf_[step]; }
  const Group& group(int name) const { return groups_[name]; }
  const Usage& usage() const { return usage_; }

 private:
  void add(int index) {
    const ir::Step& step = program_.steps[index];
    const auto* map = std::get_if<ir::Map>(&step.primitive);
    Group& group = groups_[index];
    groupOf_[index] = index;
    group.wordsHeld = delays_.wordsHeldBy(index);
    if (map != nullptr) {
      group.maps = {index};
      group.cuts = cutsOf(map->dims);
      group.inputCount = static_cast<int>(map->inputs.size());
      group.instructionCount = static_cast<int>(map->code.size());
      for (const ir::Strides& strides : map->inputs) {
        group.readsAlongChannels &= strides.back() == 0 || strides.back() == 1;
      }
    } else if (const auto dims = epilogueDims(step.primitive)) {
      group.contraction = index;
      group.cuts = cutsOf(*dims);
      group.inputCount = 1;
    } else {
      group.isOpen = false;
    }

    std::vector<int> sources;
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      const ir::Operand& operand = step.inputs[input];
      if (usage_.writer[operand.value] == Usage::kNoStep) continue;
      sources.push_back(groupOf_[usage_.writer[operand.value]]);
      const bool readsInPlace = map != nullptr && program_.sizes[operand.value] == group.cuts.back() &&
                                ir::isContiguous(map->dims, map->inputs[input]);
      if (!readsInPlace) groups_[sources.back()].isOpen = false;
    }
    // Of two contractions, the later one takes the Map, so that neither has to move.
    std::sort(sources.rbegin(), sources.rend());
    for (int source : sources) {
      if (!groups_[source].isOpen) continue;
      tryMerge(source, index, static_cast<int>(std::count(sources.begin(), sources.end(), source)));
      groups_[source].isOpen = false;
    }
  }

  void tryMerge(int sourceName, int name, int reads) {
    const Group& source = groups_[sourceName];
    const int64_t passed = source.wordsPassed + delays_.wordsWrittenBetween(sourceName, name);
    if (!mayPutOff(source.wordsHeld, source.cuts.back(), passed)) return;
    Group merged = groups_[name];
    merged.wordsHeld = std::max(merged.wordsHeld, source.wordsHeld);
    merged.wordsPassed = std::max(merged.wordsPassed, passed);
    if (merged.contraction != Usage::kNoStep && source.contraction != Usage::kNoStep) return;
    const auto cuts = commonCuts(merged.cuts, source.cuts);
    if (!cuts) return;
    merged.cuts = *cuts;
    merged.contraction = std::max(merged.contraction, source.contraction);
    merged.inputCount += source.inputCount - reads;
    merged.instructionCount += source.instructionCount;
    merged.readsAlongChannels &= source.readsAlongChannels;
    merged.maps.insert(merged.maps.end(), source.maps.begin(), source.maps.end());
    const bool isTooLarge = merged.inputCount > ir::kMaxMapInputs ||
                            merged.instructionCount > ir::kMaxMapInstructions ||
                            merged.maps.size() > ir::kMaxMapInstructions;
    if (isTooLarge) return;
    if (merged.contraction != Usage::kNoStep) {
      const ir::Dims dims = *epilogueDims(program_.steps[merged.contraction].primitive);
      if (!merged.readsAlongChannels || merged.cuts != cutsOf(dims)) return;
      groupOf_[merged.contraction] = name;
    }
    std::sort(merged.maps.begin(), merged.maps.end());
    for (int member : merged.maps) groupOf_[member] = name;
    groups_[name] = std::move(merged);
  }

  const ir::Program& program_;
  Usage usage_;
  Delays delays_;
  std::vector<Group> groups_;
  std::vector<int> groupOf_;
};

/// Writes a group as one step.
class KernelBuilder {
 public:
  KernelBuilder(const ir::Program& program, const Group& group) {
    if (group.contraction == Usage::kNoStep) {
      map_.dims = dimsOf(group.cuts);
    } else {
      contraction_ = &program.steps[group.contraction];
      map_.dims = *epilogueDims(contraction_->primitive);
      const ir::ValueId result = contraction_->outputs[0];
      define(result, inputRegister({result}, contiguousStrides(map_.dims)));
    }
    for (int member : group.maps) append(program.steps[member]);
  }

  ir::Step finish(const std::vector<bool>& isNeededOutside) && {
    ir::Step step;
    for (ir::Instruction& instruction : map_.code) {
      for (ir::Register& operand : instruction.operands) operand = finalRegister(operand);
    }
    for (ir::ValueId value : defined_) {
      if (!isNeededOutside[value]) continue;
      step.outputs.push_back(value);
      map_.outputs.push_back(finalRegister(registers_.at(value)));
    }
    if (contraction_ == nullptr) {
      ir::mergeAxes(map_);
      step.primitive = std::move(map_);
      step.inputs = std::move(operands_);
    } else {
      step.primitive = contraction_->primitive;
      step.fused = std::move(map_);
      step.inputs = contraction_->inputs;
      step.inputs.insert(step.inputs.end(), operands_.begin() + 1, operands_.end());
    }
    return step;
  }

 private:
  /// Results are numbered from here until the count of inputs is known.
  static constexpr ir::Register kFirstResult = 0x8000;

  ir::Register finalRegister(ir::Register provisional) const {
    return provisional < kFirstResult ? provisional : provisional - kFirstResult + operands_.size();
  }

  void define(ir::ValueId value, ir::Register holder) {
    registers_[value] = holder;
    defined_.push_back(value);
  }

  ir::Register inputRegister(const ir::Operand& operand, ir::Strides strides) {
    for (size_t input = 0; input < operands_.size(); ++input) {
      if (operands_[input] == operand && map_.inputs[input] == strides) return input;
    }
    operands_.push_back(operand);
    map_.inputs.push_back(std::move(strides));
    return operands_.size() - 1;
  }

  void append(const ir::Step& step) {
    const auto& member = std::get<ir::Map>(step.primitive);
    std::vector<ir::Register> renamed;
    for (size_t input = 0; input < member.inputs.size(); ++input) {
      const auto inside = registers_.find(step.inputs[input].value);
      renamed.push_back(
          inside != registers_.end()
              ? inside->second
              : inputRegister(step.inputs[input], refine(member.inputs[input], member.dims, map_.dims)));
    }
    for (ir::Instruction instruction : member.code) {
      for (int operand = 0; operand < ir::arity(instruction.opcode); ++operand) {
        instruction.operands[operand] = renamed[instruction.operands[operand]];
      }
      renamed.push_back(kFirstResult + map_.code.size());
      map_.code.push_back(instruction);
    }
    for (size_t output = 0; output < member.outputs.size(); ++output) {
      define(step.outputs[output], renamed[member.outputs[output]]);
    }
  }

  const ir::Step* contraction_ = nullptr;
  ir::Map map_;
  std::vector<ir::Operand> operands_;
  std::vector<ir::ValueId> defined_;
  std::unordered_map<ir::ValueId, ir::Register> registers_;
};

}  // namespace

void fuseMaps(ir::Program& program) {
  const Grouper grouper(program);
  const int stepCount = static_cast<int>(program.steps.size());

  std::vector<bool> isNeededOutside = grouper.usage().isOutput;
  for (int index = 0; index < stepCount; ++index) {
    for (const ir::Operand& input : program.steps[index].inputs) {
      const int writer = grouper.usage().writer[input.value];
      if (writer != Usage::kNoStep && grouper.groupOfStep(writer) != grouper.groupOfStep(index)) {
        isNeededOutside[input.value] = true;
      }
    }
  }

  std::vector<ir::Step> steps;
  for (int index = 0; index < stepCount; ++index) {
    if (grouper.groupOfStep(index) != index) continue;
    const Group& group = grouper.group(index);
    steps.push_back(group.maps.empty() ? std::move(program.steps[index])
                                       : KernelBuilder(program, group).finish(isNeededOutside));
  }
  program.steps = std::move(steps);
}

void fuseIntoReductions(ir::Program& program) {
  const Usage usage(program);
  const Delays delays(program, usage);
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    ir::Step& step = program.steps[index];
    const auto* reduce = std::get_if<ir::Reduce>(&step.primitive);
    if (reduce == nullptr) continue;
    const ir::ValueId input = step.inputs[0].value;
    const bool readsAll =
        program.sizes[input] == reduce->axis.outer * reduce->axis.extent * reduce->axis.inner;
    if (usage.writer[input] == Usage::kNoStep || !usage.hasOneReader(input) || !readsAll) continue;
    const ir::Step& writer = program.steps[usage.writer[input]];
    const auto* map = std::get_if<ir::Map>(&writer.primitive);
    if (map == nullptr || writer.outputs.size() != 1) continue;
    const int64_t passed = delays.wordsWrittenBetween(usage.writer[input], index);
    if (!mayPutOff(delays.wordsHeldBy(usage.writer[input]), program.sizes[input], passed)) continue;
    step.fused = *map;
    step.inputs = writer.inputs;
  }
}

}  // namespace pentad::plan
