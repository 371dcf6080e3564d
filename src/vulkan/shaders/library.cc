#include "vulkan/shaders/library.h"

#include "base/text.h"

namespace pentad::vulkan {
namespace {

// The numbers are SPIR-V's capability and execution mode SignedZeroInfNanPreserve.
constexpr std::string_view kPreserveSpecialValues = R"(
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4466], 4461, 32);
)";

constexpr std::string_view kBasics = R"(
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_atomic_float : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 4) restrict readonly buffer Source { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer SourceQuads { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict buffer Target { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict buffer TargetQuads { uvec4 at[]; };

// A thread works on `width` words at once: 1, or 4 at an aligned index. Values always have four lanes, and
// since widths are constants, the driver's compiler drops the unused ones.
uvec4 load(Source source, int index, int width) {
  if (width == 4) return SourceQuads(source).at[index >> 2];
  return uvec4(source.at[index]);
}
uvec4 loadStrided(Source source, int index, int stride) {
  ivec4 at = index + stride * ivec4(0, 1, 2, 3);
  return uvec4(source.at[at.x], source.at[at.y], source.at[at.z], source.at[at.w]);
}
vec4 loadFloats(Source source, int index, int width) { return uintBitsToFloat(load(source, index, width)); }
void store(Target target, int index, uvec4 value, int width) {
  if (width == 4) {
    TargetQuads(target).at[index >> 2] = value;
  } else {
    target.at[index] = value.x;
  }
}

uint word(float value) { return floatBitsToUint(value); }
uint word(int value) { return uint(value); }
uint word(bool value) { return value ? 1u : 0u; }
uvec4 words(vec4 values) { return floatBitsToUint(values); }

// Division by a run-time argument, as a multiplication. The dividend must not be negative.
struct Divisor { int value; uint multiplier; int shift; };
struct Grid { Divisor depth, height, width; };
int quotient(int dividend, Divisor divisor) {
  uint high, low;
  umulExtended(uint(dividend), divisor.multiplier, high, low);
  return int((high + uint(dividend)) >> divisor.shift);
}
// Returns the last coordinate of a row-major position, and leaves the position of the others in `rest`.
int peel(inout int rest, Divisor divisor) {
  int position = rest;
  rest = quotient(position, divisor);
  return position - rest * divisor.value;
}
)";

/// An expression of `a`, `b` and `c`, which have the opcode's type. GLSL overloads pick by that type.
std::string_view expressionOf(ir::Opcode opcode) {
  using enum ir::Opcode;
  switch (opcode) {
    case Abs:
      return "abs(a)";
    case Neg:
      return "-a";
    case Sign:
      return "signOf(a)";
    case Relu:
      return "maximum(a, 0)";
    case Relu6:
      return "minimum(maximum(a, 0), 6)";
    case Ceil:
      return "ceil(a)";
    case Floor:
      return "floor(a)";
    case Round:
      return "roundEven(a)";
    case Sqrt:
      return "squareRoot(a)";
    case Rsqrt:
      return "divide(1.0, squareRoot(a))";
    case Exp:
      return "exponential(a)";
    case Expm1:
      return "expm1(a)";
    case Log:
      return "logarithm(a)";
    case Log1p:
      return "log1p(a)";
    case Sin:
      return "sumOf(sineAndCosine(a).xy)";
    case Cos:
      return "sumOf(sineAndCosine(a).zw)";
    case Tan:
      return "tangent(a)";
    case Asin:
      return "angleOf(a, squareRoot(subtract(1.0, a) * add(1.0, a)))";
    case Acos:
      return "angleOf(squareRoot(subtract(1.0, a) * add(1.0, a)), a)";
    case Atan:
      return "angleOf(a, 1.0)";
    case Sinh:
      return "hyperbolicSine(a)";
    case Cosh:
      return "hyperbolicCosine(a)";
    case Tanh:
      return "hyperbolicTangent(a)";
    case Asinh:
      return "inverseHyperbolicSine(a)";
    case Acosh:
      return "inverseHyperbolicCosine(a)";
    case Atanh:
      return "withSign(0.5 * log1p(divide(2.0 * abs(a), 1.0 - abs(a))), a)";
    case Erf:
      return "errorFunction(a)";
    case Sigmoid:
      return "sigmoid(a)";
    case Softplus:
      return "maximum(a, 0.0) + log1p(exponential(-abs(a)))";
    case Elu:
      return "a > 0.0 ? a : expm1(a)";
    case ToInt:
      return "saturate(a)";
    case ToFloat:
      return "float(a)";
    case Add:
      return "add(a, b)";
    case Sub:
      return "subtract(a, b)";
    case Mul:
      return "multiply(a, b)";
    case FloorDiv:
      return "floorDivide(a, b)";
    case Mod:
      return "modulo(a, b)";
    case Pow:
      return "power(a, b)";
    case Maximum:
      return "maximum(a, b)";
    case Minimum:
      return "minimum(a, b)";
    case Equal:
      return "a == b";
    case NotEqual:
      return "!(a == b)";
    case Less:
      return "a < b";
    case LessEqual:
      return "a <= b";
    case Div:
      return "divide(a, b)";
    case Atan2:
      return "angleOf(a, b)";
    case Prelu:
      return "a < 0.0 ? multiply(a, b) : a";
    case Step:
      return "isNan(a) ? a : a > 0.0 ? 1.0 : b";
    case BitwiseAnd:
      return "a & b";
    case BitwiseOr:
      return "a | b";
    case BitwiseXor:
      return "a ^ b";
    case Select:
      return "a != 0 ? b : c";
    case Clip:
      return "a < b ? b : a > c ? c : a";
  }
  return {};
}

}  // namespace

std::string shaderPreamble(const Features& features) {
  return formatText("#version 460\n#define THREADS {}\n#define SHUFFLES {:d}\n{}{}{}\n#line 1\n", kThreads,
                    features.shufflesInSubgroups,
                    features.preservesSpecialValues ? kPreserveSpecialValues : "", kBasics, mathFunctions());
}

std::string opcodeStatement(ir::Opcode opcode, ir::Type type, std::string_view result, std::string_view first,
                            std::string_view second, std::string_view third) {
  // Select only moves words, and its condition is a bool whatever they are.
  const bool isFloat = type == ir::Type::Float && opcode != ir::Opcode::Select;
  const std::string_view operands[] = {first, second, third};
  std::string declarations;
  for (int index = 0; index < ir::arity(opcode); ++index) {
    declarations += formatText("{} {} = {}({}); ", isFloat ? "float" : "int", "abc"[index],
                               isFloat ? "uintBitsToFloat" : "int", operands[index]);
  }
  return formatText("{{ {}{} = word({}); }}\n", declarations, result, expressionOf(opcode));
}

}  // namespace pentad::vulkan
