#include "cpu/elementwise/schedule.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "cpu/elementwise/block_functions.h"

namespace pentad::cpu {
namespace {

/// A row this long is worth a block of its own, in which a strided input needs no copy.
constexpr int64_t kMinRowInPlace = 256;

/// The link for an instruction whose first operand, or else whose second, is the running value.
std::optional<LinkOp> linkFor(const ir::Instruction& instruction, bool isSecondRunning) {
  if (instruction.type != ir::Type::Float) return std::nullopt;
  const auto ifFirstIsRunning = [&](LinkOp op) { return isSecondRunning ? std::nullopt : std::optional(op); };
  // clang-format off
  switch (instruction.opcode) {
    case ir::Opcode::Abs:     return ifFirstIsRunning(LinkOp::Abs);
    case ir::Opcode::Neg:     return ifFirstIsRunning(LinkOp::Neg);
    case ir::Opcode::Relu:    return ifFirstIsRunning(LinkOp::Relu);
    case ir::Opcode::Relu6:   return ifFirstIsRunning(LinkOp::Relu6);
    case ir::Opcode::Sqrt:    return ifFirstIsRunning(LinkOp::Sqrt);
    case ir::Opcode::Maximum: return ifFirstIsRunning(LinkOp::Maximum);
    case ir::Opcode::Minimum: return ifFirstIsRunning(LinkOp::Minimum);
    case ir::Opcode::Prelu:   return ifFirstIsRunning(LinkOp::Prelu);
    case ir::Opcode::Step:    return ifFirstIsRunning(LinkOp::Step);
    case ir::Opcode::Add:     return LinkOp::Add;
    case ir::Opcode::Sub:     return isSecondRunning ? LinkOp::SubFromOperand : LinkOp::Sub;
    case ir::Opcode::Mul:     return instruction.operands[0] == instruction.operands[1] ? LinkOp::Square : LinkOp::Mul;
    case ir::Opcode::Div:     return isSecondRunning ? LinkOp::DivIntoOperand : LinkOp::Div;
    default:                  return std::nullopt;
  }
  // clang-format on
}

}  // namespace

MapSchedule::MapSchedule(const ir::Map& map)
    : inputCount(map.inputs.size()),
      registerCount(0),
      size(product(map.dims)),
      columns(map.dims.empty() ? 1 : map.dims.back()),
      span(size),
      boundary(size) {
  if (inputCount > ir::kMaxMapInputs || map.code.size() > ir::kMaxMapInstructions ||
      map.outputs.size() > kMaxOutputs) {
    fail("Map", "{} inputs, {} instructions and {} outputs are too many", inputCount, map.code.size(),
         map.outputs.size());
  }
  for (const ir::Strides& strides : map.inputs) addInput(map.dims, strides);
  for (const ir::Instruction& instruction : map.code) addInstruction(instruction);
  for (size_t output = 0; output < map.outputs.size(); ++output) addOutput(map.outputs[output], output);
  boundary = std::min(boundary, span);
  assignSlots();
  if (size >= kChainVectors * kMaxLanes) findChains();
}

void MapSchedule::addInput(const ir::Dims& dims, const ir::Strides& strides) {
  Input& input = inputs[registerCount];
  Value& value = values[registerCount++];
  value = {.rate = Rate::Once, .slot = 0, .lastUse = 0, .isOutput = false};
  input = {.view = kNone, .rowStride = 0, .columnStride = 0};
  if (std::all_of(strides.begin(), strides.end(), [](int64_t stride) { return stride == 0; })) return;

  input.rowStride = strides.front();
  input.columnStride = strides.back();
  value.rate = Rate::Varying;
  ++cost;
  if (ir::isContiguous(dims, strides)) return;

  input.view = views.size();
  const StridedView& view = views.emplace_back(dims, strides);
  const auto [rowLength, stride] = view.axes().back();
  if (notePeriod(view)) {
    value.rate = Rate::Periodic;
  } else if (rowLength >= kMinRowInPlace && (stride == 0 || stride == 1)) {
    boundary = std::min(boundary, rowLength);
  }
}

// Every period, span and row length is a product of the Map's last axes, so of any two one divides the other.
bool MapSchedule::notePeriod(const StridedView& view) {
  int64_t inner = 1;
  for (auto axis = view.axes().rbegin(); axis != view.axes().rend() && inner <= kMaxBlockWords; ++axis) {
    const int64_t repeated = inner * axis->length;
    if (axis->stride == 0 && inner > 1 && axis->length > 1 && repeated >= std::min(size, kMaxBlockWords)) {
      period = std::max(period, inner);
      span = std::min(span, repeated);
      return true;
    }
    inner = repeated;
  }
  return false;
}

void MapSchedule::addInstruction(const ir::Instruction& instruction) {
  Rate rate = Rate::Once;
  for (int i = 0; i < ir::arity(instruction.opcode); ++i) {
    Value& operand = values[instruction.operands[i]];
    rate = std::max(rate, operand.rate);
    operand.lastUse = registerCount;
  }
  if (rate == Rate::Varying) cost += costOf(instruction.opcode);
  code[registerCount - inputCount] = instruction;
  values[registerCount++] = {.rate = rate, .slot = 0, .lastUse = 0, .isOutput = false};
}

// Each output is written by an instruction that runs for every block.
void MapSchedule::addOutput(ir::Register source, int output) {
  if (source < inputCount || values[source].rate != Rate::Varying || values[source].isOutput) {
    addInstruction({ir::Opcode::BitwiseOr, ir::Type::Int, {source, source, 0}});
    source = registerCount - 1;
    values[source].rate = Rate::Varying;
  }
  values[source].isOutput = true;
  outputs[output] = source;
  ++cost;
}

void MapSchedule::assignSlots() {
  std::array<int16_t, kMaxSteps> freeSlots;
  int freeCount = 0;
  for (int target = 0; target < registerCount; ++target) {
    Value& value = values[target];
    if (value.rate == Rate::Once) {
      value.slot = splatSlots++;
    } else if (target < inputCount) {
      if (inputs[target].view != kNone) value.slot = blockSlots++;
    } else if (value.rate == Rate::Periodic) {
      value.slot = blockSlots++;
    } else {
      const auto& operands = code[target - inputCount].operands;
      for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
        const Value& used = values[*operand];
        const bool isTemporary = *operand >= inputCount && used.rate == Rate::Varying && !used.isOutput;
        const bool isRepeat = std::find(operands.begin(), operand, *operand) != operand;
        if (isTemporary && used.lastUse == target && !isRepeat) freeSlots[freeCount++] = used.slot;
      }
      value.slot = freeCount > 0 ? freeSlots[--freeCount] : blockSlots++;
    }
  }
  blockSlotsWithInputs = blockSlots;
  for (int input = 0; input < inputCount; ++input) {
    if (values[input].rate == Rate::Varying && inputs[input].view == kNone) {
      values[input].slot = blockSlotsWithInputs++;
    }
  }
}

void MapSchedule::findChains() {
  for (int begin = inputCount, end = 0; begin < registerCount; begin = end + 1) {
    int length = 0;
    for (end = begin; end < registerCount; ++end) {
      if (values[end].rate != Rate::Varying) continue;
      if (!linkFor(code[end - inputCount], false)) break;
      ++length;
    }
    if (length > 1) addChain(begin, end);
  }
}

void MapSchedule::addChain(int begin, int end) {
  const int firstLink = chainCount == 0 ? 0 : chains[chainCount - 1].endLink;
  int next = firstLink;
  int running = kNone;
  for (int target = begin; target < end; ++target) {
    if (values[target].rate != Rate::Varying) continue;
    const ir::Instruction& instruction = code[target - inputCount];
    const auto [first, second, third] = instruction.operands;
    const bool swaps = first != running && second == running && linkFor(instruction, true);
    const LinkOp op = *linkFor(instruction, swaps);
    const ir::Register operand = swaps ? first : second;
    if (first != running && !swaps) {
      links[next++] = {target, LinkOp::Load, first, false};
    } else if (values[running].lastUse == target && !values[running].isOutput) {
      links[next - 1].isStored = operand == running && op != LinkOp::Square;
    }
    links[next++] = {target, op, operand, true};
    running = target;
  }
  chains[chainCount++] = {begin, end, firstLink, next};
}

}  // namespace pentad::cpu
