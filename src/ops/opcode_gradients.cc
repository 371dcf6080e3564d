// The derivative of each opcode. Ties and kinks follow TF.js.
#include <numbers>

#include "ops/lowering.h"
#include "pentad/elementwise.h"

namespace pentad::ops {

Tensor opcodeGradient(ir::Opcode opcode, const Backward& backward) {
  using enum ir::Opcode;
  const Tensor& dy = backward.dy;
  const Tensor& y = backward.y;
  const Tensor& a = backward.inputs.front();
  const Tensor& b = backward.inputs.back();
  const bool isFirst = backward.index == 0;

  switch (opcode) {
    case Abs:
      return dy * step(a, -1);
    case Neg:
      return -dy;
    case Relu:
      return dy * step(a);
    case Relu6:
      return where(a > 6, 0, dy * step(a));
    case Sqrt:
      return dy / (y * 2);
    case Rsqrt:
      return dy * -0.5 * y / a;
    case Exp:
      return dy * y;
    case Expm1:
      return dy * exp(a);
    case Log:
      return dy / a;
    case Log1p:
      return dy / (a + 1);
    case Sin:
      return dy * cos(a);
    case Cos:
      return -dy * sin(a);
    case Tan:
      return dy * (square(y) + 1);
    case Asin:
      return dy * rsqrt((1 - a) * (1 + a));
    case Acos:
      return -dy * rsqrt((1 - a) * (1 + a));
    case Atan:
      return dy / (square(a) + 1);
    case Sinh:
      return dy * cosh(a);
    case Cosh:
      return dy * sinh(a);
    case Tanh:
      return dy * (1 - square(y));
    case Asinh:
      return dy / cosh(y);
    case Acosh:
      return dy / sinh(y);
    case Atanh:
      return dy / ((1 - a) * (1 + a));
    case Erf:
      return dy * (2 * std::numbers::inv_sqrtpi) * exp(-square(a));
    case Sigmoid:
      return dy * (y * (1 - y));
    case Softplus:
      return dy * sigmoid(a);
    case Elu:
      return eluGrad(dy, y);
    case Add:
      return dy;
    case Sub:
      return isFirst ? dy : -dy;
    case Mul:
      return dy * (isFirst ? b : a);
    case Div:
      return isFirst ? dy / b : -dy * y / b;
    case Mod:
      return isFirst ? dy : -dy * floorDiv(a, b);
    case Pow:
      // The guards keep 0 * infinity out of the gradient of x^0, and log(0) out of that of 0^x.
      if (isFirst) return dy * b * pow(where(b == 0 && a == 0, 1, a), b - 1);
      return dy * y * log(where(a > 0, a, 1));
    case Maximum:
      return where(isFirst ? a >= b : a < b, dy, 0);
    case Minimum:
      return where(isFirst ? a <= b : a > b, dy, 0);
    case Atan2:
      return dy * (isFirst ? b : -a) / (square(a) + square(b));
    case Prelu:
      return isFirst ? where(a > 0, dy, dy * b) : where(a > 0, 0, dy * a);
    case Select:
      return backward.index == 1 ? where(a, dy, 0) : where(a, 0, dy);
    case Step:
      return isFirst ? Tensor() : where(a > 0, 0, dy);
    case Clip: {
      const Tensor isBelow = a < backward.inputs[1];
      const Tensor isAbove = a > backward.inputs[2];
      if (isFirst) return where(isBelow || isAbove, 0, dy);
      return where(backward.index == 1 ? isBelow : isAbove, dy, 0);
    }
    case Sign:
    case Ceil:
    case Floor:
    case Round:
    case FloorDiv:
    case ToInt:
    case ToFloat:
    case Equal:
    case NotEqual:
    case Less:
    case LessEqual:
    case BitwiseAnd:
    case BitwiseOr:
    case BitwiseXor:
      break;
  }
  return {};
}

}  // namespace pentad::ops
