#include "cpu/contraction/epilogue.h"

#include <algorithm>
#include <array>

namespace pentad::cpu {
namespace {

using ir::Opcode;
using Kind = TileOp::Kind;

/// Reads TileOps off the front of a Map, for as long as each value feeds only the next.
class ChainMatcher {
 public:
  explicit ChainMatcher(const ir::Map& map) : map_(map) {}

  std::optional<TileOp> next() {
    for (size_t length : {4, 3}) {
      if (const auto op = matchHardSwish(length); op && tryAdvance(length)) return op;
    }
    if (const auto op = matchSingle(); op && tryAdvance(1)) return op;
    return std::nullopt;
  }

  /// The unmatched instructions, with the last matched value as their first input. Empty if none are needed.
  std::optional<ir::Map> rest() const {
    const auto rename = [&](ir::Register name) -> ir::Register {
      if (name == value_) return 0;
      return name < map_.inputs.size() ? name : name - matched_;
    };
    ir::Map rest = map_;
    rest.code.erase(rest.code.begin(), rest.code.begin() + matched_);
    for (ir::Instruction& instruction : rest.code) {
      for (ir::Register& operand : instruction.operands) operand = rename(operand);
    }
    for (ir::Register& output : rest.outputs) output = rename(output);
    if (rest.outputs == std::vector<ir::Register>{0}) return std::nullopt;
    return rest;
  }

 private:
  ir::Register resultOf(size_t ahead) const { return map_.inputs.size() + matched_ + ahead; }

  const ir::Instruction* peek(size_t ahead, Opcode opcode) const {
    if (matched_ + ahead >= map_.code.size()) return nullptr;
    const ir::Instruction& instruction = map_.code[matched_ + ahead];
    return instruction.opcode == opcode && instruction.type == ir::Type::Float ? &instruction : nullptr;
  }

  /// The other operand of a commutative instruction that reads `known`.
  std::optional<ir::Register> partner(size_t ahead, Opcode opcode, ir::Register known) const {
    const ir::Instruction* instruction = peek(ahead, opcode);
    if (instruction == nullptr) return std::nullopt;
    if (instruction->operands[0] == known) return instruction->operands[1];
    if (instruction->operands[1] == known) return instruction->operands[0];
    return std::nullopt;
  }

  std::optional<TileOp::Source> source(std::optional<ir::Register> name) const {
    if (!name || *name == 0 || *name >= map_.inputs.size()) return std::nullopt;
    const ir::Strides& strides = map_.inputs[*name];
    return TileOp::Source{*name + 1, strides[0], strides[1] == 0};
  }

  /// A source that is the same for every row.
  std::optional<TileOp::Source> channels(std::optional<ir::Register> name) const {
    const auto found = source(name);
    return found && found->rowStride == 0 ? found : std::nullopt;
  }

  std::optional<TileOp> matchSingle() const {
    if (const auto addend = source(partner(0, Opcode::Add, value_))) {
      if (addend->rowStride == 0) return TileOp{Kind::Add, *addend};
      if (!addend->isScalar) return TileOp{Kind::AddRows, *addend};
    }
    if (const auto factor = channels(partner(0, Opcode::Mul, value_))) return TileOp{Kind::Multiply, *factor};

    if (matched_ == map_.code.size() || map_.code[matched_].operands[0] != value_) return std::nullopt;
    const auto operand = channels(map_.code[matched_].operands[1]);
    const auto second = channels(map_.code[matched_].operands[2]);
    if (peek(0, Opcode::Relu)) return TileOp{Kind::Relu};
    if (peek(0, Opcode::Relu6)) return TileOp{Kind::Relu6};
    if (peek(0, Opcode::Sub) && operand) return TileOp{Kind::Subtract, *operand};
    if (peek(0, Opcode::Prelu) && operand) return TileOp{Kind::Prelu, *operand};
    if (peek(0, Opcode::Clip) && operand && second) return TileOp{Kind::Clip, *operand, *second};
    return std::nullopt;
  }

  std::optional<TileOp> matchHardSwish(size_t length) const {
    const auto shift = channels(partner(0, Opcode::Add, value_));
    const ir::Instruction* clamp = peek(1, Opcode::Relu6);
    if (!shift || clamp == nullptr || clamp->operands[0] != resultOf(0)) return std::nullopt;
    if (partner(length - 1, Opcode::Mul, value_) != resultOf(length - 2)) return std::nullopt;
    if (length == 3) return TileOp{Kind::HardSwish, *shift};
    const auto scale = channels(partner(2, Opcode::Mul, resultOf(1)));
    return scale ? std::optional(TileOp{Kind::ScaledHardSwish, *shift, *scale}) : std::nullopt;
  }

  /// Takes `length` instructions, unless something after them needs a value that they overwrite.
  bool tryAdvance(size_t length) {
    const ir::Register result = resultOf(length - 1);
    const auto isOverwritten = [&](ir::Register name) {
      return name == value_ || (name >= resultOf(0) && name < result);
    };
    for (size_t later = matched_ + length; later < map_.code.size(); ++later) {
      const auto& [opcode, type, operands] = map_.code[later];
      if (std::any_of(operands.begin(), operands.begin() + ir::arity(opcode), isOverwritten)) return false;
    }
    if (std::any_of(map_.outputs.begin(), map_.outputs.end(), isOverwritten)) return false;
    matched_ += length;
    value_ = result;
    return true;
  }

  const ir::Map& map_;
  size_t matched_ = 0;
  ir::Register value_ = 0;
};

}  // namespace

Epilogue::Epilogue(const std::optional<ir::Map>& map, bool hasTiles) {
  if (!map) return;
  ChainMatcher matcher(*map);
  while (const auto op = hasTiles ? matcher.next() : std::nullopt) ops_.push_back(*op);
  if (const auto rest = matcher.rest()) rest_.emplace(*rest);
}

void Epilogue::finish(const Operands& operands, int64_t rowBegin, int64_t rowEnd, int64_t columnBegin,
                      int64_t columnEnd) const {
  if (!rest_) return;
  std::array<const Word*, ir::kMaxMapInputs> inputs = {operands.outputs[0]};
  const auto end = std::copy(operands.inputs.begin() + 2, operands.inputs.end(), inputs.begin() + 1);
  rest_->runRectangle({inputs.begin(), end}, operands.outputs, rowBegin, rowEnd, columnBegin, columnEnd);
}

}  // namespace pentad::cpu
