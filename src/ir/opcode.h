// The scalar operations that Map programs are made of.
#pragma once

#include <cstdint>
#include <string_view>

namespace pentad::ir {

/// How an operation reads its words. A bool is an Int that is 0 or 1.
enum class Type : uint8_t { Float, Int };

/// Int arithmetic wraps around. Float functions follow libm unless a comment says otherwise.
enum class Opcode : uint8_t {
  // One operand, Float or Int.
  Abs,
  Neg,
  Sign,  // 0 for NaN
  Relu,  // Relu and Relu6 pass NaN through
  Relu6,
  // One Float operand.
  Ceil,
  Floor,
  Round,  // ties to even
  Sqrt,
  Rsqrt,
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Sigmoid,
  Softplus,
  Elu,
  ToInt,  // truncates and saturates; 0 for NaN
  // One Int operand.
  ToFloat,
  // Two operands, Float or Int.
  Add,
  Sub,
  Mul,
  FloorDiv,  // an Int divided by 0 is 0
  Mod,       // has the divisor's sign; an Int modulo 0 is 0
  Pow,       // an Int to a negative power truncates toward 0
  Maximum,   // Maximum and Minimum give NaN if either operand is NaN
  Minimum,
  Equal,  // comparisons give a bool
  NotEqual,
  Less,
  LessEqual,
  // Two Float operands.
  Div,
  Atan2,
  Prelu,  // a < 0 ? a * b : a
  Step,   // a is NaN ? NaN : a > 0 ? 1 : b
  // Two Int operands.
  BitwiseAnd,
  BitwiseOr,
  BitwiseXor,
  // Three operands, Float or Int.
  Select,  // a is a bool: a ? b : c
  Clip,    // a < b ? b : a > c ? c : a
};

inline constexpr int kOpcodeCount = static_cast<int>(Opcode::Clip) + 1;

constexpr int arity(Opcode opcode) {
  if (opcode >= Opcode::Select) return 3;
  return opcode >= Opcode::Add ? 2 : 1;
}

/// The name of the public op, such as "floorDiv".
std::string_view nameOf(Opcode opcode);

}  // namespace pentad::ir
