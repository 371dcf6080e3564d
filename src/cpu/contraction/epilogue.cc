#include "cpu/contraction/epilogue.h"

#include <algorithm>
#include <string>

namespace pentad::cpu {
namespace {

using Kind = Link::Kind;

/// What a link may be. x is the value so far, s a scalar, c a scalar or a value for each column, and r any
/// input. The operands of commutative operations are in alphabetical order.
struct Pattern {
  std::string_view text;
  Kind kind;
  bool reversesOperands = false;
};

constexpr Pattern kPatterns[] = {
    {"add(r,x)", Kind::Add},
    {"mul(c,x)", Kind::Multiply},
    {"maximum(s,x)", Kind::Maximum},
    {"minimum(s,x)", Kind::Minimum},
    {"relu(x)", Kind::Relu},
    {"relu6(x)", Kind::Relu6},
    {"clip(x,s,s)", Kind::Clip},
    {"prelu(x,c)", Kind::Prelu},
    // Hard swish, in each order that converters write it.
    {"mul(relu6(add(c,x)),x)", Kind::Gate},
    {"mul(mul(c,x),relu6(add(c,x)))", Kind::Gate, true},
    {"mul(mul(c,relu6(add(c,x))),x)", Kind::Gate, true},
    {"mul(c,mul(relu6(add(c,x)),x))", Kind::Gate, true},
    // PReLU as ONNX's converter and Keras spell it out.
    {"add(mul(c,sub(x,abs(x))),relu(x))", Kind::AbsSlopes},
    {"add(mul(c,relu(neg(x))),relu(x))", Kind::NegSlopes},
};

constexpr size_t kLongestPattern = 5;
constexpr char kOperandMark = '#';

/// Instructions as text, with a mark for each input.
struct Expression {
  std::string text;
  std::vector<Link::Operand> operands;
};

bool isCommutative(ir::Opcode opcode) {
  using enum ir::Opcode;
  return opcode == Add || opcode == Mul || opcode == Maximum || opcode == Minimum;
}

bool matches(const Pattern& pattern, const Expression& expression) {
  auto operand = expression.operands.begin();
  const auto fits = [&](char wanted, char found) {
    if (found != kOperandMark) return wanted == found;
    const auto [input, rowStride, isScalar] = *operand++;
    if (wanted == 'r') return rowStride == 0 || !isScalar;
    return rowStride == 0 && (wanted == 'c' || (wanted == 's' && isScalar));
  };
  return std::equal(pattern.text.begin(), pattern.text.end(), expression.text.begin(), expression.text.end(),
                    fits);
}

/// Reads links off the front of a Map, for as long as each value feeds only the next link.
class ChainMatcher {
 public:
  explicit ChainMatcher(const ir::Map& map) : map_(map) {}

  std::optional<Link> next() {
    for (size_t length = std::min(kLongestPattern, map_.code.size() - matched_); length > 0; --length) {
      if (!feedsOnlyItsResult(length)) continue;
      Expression expression = expressionOf(resultOf(length - 1));
      for (const Pattern& pattern : kPatterns) {
        if (!matches(pattern, expression)) continue;
        value_ = resultOf(length - 1);
        matched_ += length;
        if (pattern.reversesOperands) std::reverse(expression.operands.begin(), expression.operands.end());
        return Link{pattern.kind, std::move(expression.operands)};
      }
    }
    return std::nullopt;
  }

  /// The unmatched instructions, with the last matched value as their first input.
  ir::Map rest() const {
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

    return rest;
  }

 private:
  ir::Register resultOf(size_t ahead) const { return map_.inputs.size() + matched_ + ahead; }

  Expression expressionOf(ir::Register name) const {
    if (name == value_) return {"x"};
    if (name < map_.inputs.size()) {
      return {{kOperandMark}, {{name + 1, map_.inputs[name][0], map_.inputs[name][1] == 0}}};
    }
    const auto& [opcode, type, operands] = map_.code[name - map_.inputs.size()];
    if (type != ir::Type::Float) return {};
    std::vector<Expression> parts(ir::arity(opcode));
    for (size_t index = 0; index < parts.size(); ++index) parts[index] = expressionOf(operands[index]);
    if (isCommutative(opcode) && parts[1].text < parts[0].text) std::swap(parts[0], parts[1]);
    Expression whole{std::string(ir::nameOf(opcode)) + "("};
    for (const Expression& part : parts) {
      whole.text += part.text + ",";
      whole.operands.insert(whole.operands.end(), part.operands.begin(), part.operands.end());
    }
    whole.text.back() = ')';
    return whole;
  }

  /// Whether nothing after the next `length` instructions needs a value that they would overwrite.
  bool feedsOnlyItsResult(size_t length) const {
    const auto isOverwritten = [&](ir::Register name) {
      return name == value_ || (name >= resultOf(0) && name < resultOf(length - 1));
    };
    for (size_t later = matched_ + length; later < map_.code.size(); ++later) {
      const auto& [opcode, type, operands] = map_.code[later];
      if (std::any_of(operands.begin(), operands.begin() + ir::arity(opcode), isOverwritten)) return false;
    }
    return std::none_of(map_.outputs.begin(), map_.outputs.end(), isOverwritten);
  }

  const ir::Map& map_;
  size_t matched_ = 0;
  ir::Register value_ = 0;
};

}  // namespace

Epilogue::Epilogue(const std::optional<ir::Map>& map, bool runsStages) {
  if (!map) return;
  ChainMatcher matcher(*map);
  while (runsStages && links_.size() < kMaxLinks) {
    std::optional<Link> link = matcher.next();
    if (!link) break;
    links_.push_back(std::move(*link));
  }

  // The kernel's result may be wanted as it is. If not, it waits in the output that is written last.
  ir::Map rest = matcher.rest();
  const auto [first, last] = std::minmax_element(rest.outputs.begin(), rest.outputs.end());
  isTargetFinal_ = *first == 0;
  target_ = (isTargetFinal_ ? first : last) - rest.outputs.begin();
  if (isTargetFinal_) rest.outputs.erase(first);
  if (!rest.outputs.empty()) rest_.emplace(rest);
}

void Epilogue::finish(const Operands& operands, int64_t rowBegin, int64_t rowEnd, int64_t columnBegin,
                      int64_t columnEnd) const {
  if (!rest_) return;
  std::array<const Word*, ir::kMaxMapInputs> inputs = {operands.outputs[target_]};
  const auto end = std::copy(operands.inputs.begin() + 2, operands.inputs.end(), inputs.begin() + 1);
  std::array<Word*, ir::kMaxMapInstructions + 1> outputs;
  const auto outputsEnd = std::remove_copy(operands.outputs.begin(), operands.outputs.end(), outputs.begin(),
                                           isTargetFinal_ ? operands.outputs[target_] : nullptr);
  rest_->runRectangle({inputs.begin(), end}, {outputs.begin(), outputsEnd}, rowBegin, rowEnd, columnBegin,
                      columnEnd);
}

}  // namespace pentad::cpu
