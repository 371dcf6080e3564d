#include "ir/opcode.h"

#include <iterator>

namespace pentad::ir {

std::string_view nameOf(Opcode opcode) {
  static constexpr std::string_view kNames[] = {
      "abs",        "neg",       "sign",       "relu",      "relu6",    "ceil",  "floor",   "round",
      "sqrt",       "rsqrt",     "exp",        "expm1",     "log",      "log1p", "sin",     "cos",
      "tan",        "asin",      "acos",       "atan",      "sinh",     "cosh",  "tanh",    "asinh",
      "acosh",      "atanh",     "erf",        "sigmoid",   "softplus", "elu",   "toInt",   "toFloat",
      "add",        "sub",       "mul",        "floorDiv",  "mod",      "pow",   "maximum", "minimum",
      "equal",      "notEqual",  "less",       "lessEqual", "div",      "atan2", "prelu",   "step",
      "bitwiseAnd", "bitwiseOr", "bitwiseXor", "select",    "clip"};
  static_assert(std::size(kNames) == kOpcodeCount);
  return kNames[static_cast<int>(opcode)];
}

}  // namespace pentad::ir
