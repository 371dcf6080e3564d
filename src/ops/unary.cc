// Casts, and elementwise ops of one tensor.
#include <limits>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"

namespace pentad {

using ir::Opcode;
using namespace ops;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor floatOp(Opcode opcode, const Tensor& x) {
  const std::string_view op = ir::nameOf(opcode);
  const Tensor operand = toFloat(op, x);
  return elementwise(op, opcode, {operand}, DType::Float32);
}

/// For opcodes whose result fits the operand's dtype.
Tensor exactOp(Opcode opcode, const Tensor& x) {
  const std::string_view op = ir::nameOf(opcode);
  checkReal(op, "x", x);
  return elementwise(op, opcode, {x}, x.dtype());
}

Tensor roundingOp(Opcode opcode, const Tensor& x) {
  checkReal(ir::nameOf(opcode), "x", x);
  return x.dtype() == DType::Float32 ? floatOp(opcode, x) : clone(x);
}

bool isComplex(const Tensor& x) {
  return x.defined() && x.dtype() == DType::Complex64;
}

/// Scales by the larger part, since squaring either could overflow or underflow.
Tensor magnitude(const Tensor& z) {
  const Tensor re = abs(real(z));
  const Tensor im = abs(imag(z));
  const Tensor larger = maximum(re, im);
  const Tensor ratio = where(re == im, 1, minimum(re, im) / larger);
  const Tensor result = where(isInf(re) || isInf(im), kInfinity, larger * sqrt(square(ratio) + 1));
  return withGradient(result, {z}, [](const Backward& b) {
    const Tensor scale = divNoNan(b.dy, b.y);
    return complex(real(b.x) * scale, imag(b.x) * scale);
  });
}

}  // namespace

Tensor ops::castTo(std::string_view op, const Tensor& x, DType dtype) {
  checkDefined(op, "x", x);
  const DType from = x.dtype();
  if (from == dtype) return x;
  if (from == DType::String || dtype == DType::String) {
    fail(op, "cannot cast {} to {}", toString(from), toString(dtype));
  }
  if (from == DType::Complex64) return castTo(op, real(x), dtype);
  if (dtype == DType::Complex64) return complex(castTo(op, x, DType::Float32), zeros(x.shape()));
  if (dtype == DType::Float32) return elementwise(op, Opcode::ToFloat, {x}, dtype);
  if (dtype == DType::Bool) return notEqual(x, constant(0, from));
  return from == DType::Bool ? reinterpret(x, dtype, x.shape()) : elementwise(op, Opcode::ToInt, {x}, dtype);
}

Tensor ops::toFloat(std::string_view op, const Tensor& x, std::string_view name) {
  checkReal(op, name, x);
  return castTo(op, x, DType::Float32);
}

Tensor cast(const Tensor& x, DType dtype) {
  checkDefined("cast", "x", x);
  return x.dtype() == dtype ? clone(x) : castTo("cast", x, dtype);
}

Tensor abs(const Tensor& x) {
  return isComplex(x) ? magnitude(x) : exactOp(Opcode::Abs, x);
}

Tensor neg(const Tensor& x) {
  if (isComplex(x)) return complex(neg(real(x)), neg(imag(x)));
  checkReal("neg", "x", x);
  return elementwise("neg", Opcode::Neg, {x}, upcastType("neg", x.dtype(), DType::Int32));
}

Tensor square(const Tensor& x) {
  if (isComplex(x)) return mul(x, x);
  checkReal("square", "x", x);
  return withGradient(elementwise("square", Opcode::Mul, {x, x}, x.dtype()), {x},
                      [](const Backward& b) { return b.dy * (b.x * 2); });
}

Tensor clipByValue(const Tensor& x, double clipValueMin, double clipValueMax) {
  checkReal("clipByValue", "x", x);
  if (!(clipValueMin <= clipValueMax)) {
    fail("clipByValue", "min ({}) must be less than or equal to max ({})", clipValueMin, clipValueMax);
  }
  // A bound need not be 0 or 1, so bools are clipped as int32.
  const DType dtype = upcastType("clipByValue", x.dtype(), DType::Int32);
  const Tensor least = constant(clipValueMin, dtype);
  const Tensor most = constant(clipValueMax, dtype);
  return elementwise("clipByValue", Opcode::Clip, {x, least, most}, dtype);
}

Tensor step(const Tensor& x, double alpha) {
  const Tensor operand = toFloat("step", x);
  const Tensor otherwise = constant(alpha);
  return castTo("step", elementwise("step", Opcode::Step, {operand, otherwise}, DType::Float32), x.dtype());
}

Tensor sign(const Tensor& x) {
  return exactOp(Opcode::Sign, x);
}

Tensor relu(const Tensor& x) {
  return exactOp(Opcode::Relu, x);
}

Tensor relu6(const Tensor& x) {
  return exactOp(Opcode::Relu6, x);
}

Tensor ceil(const Tensor& x) {
  return roundingOp(Opcode::Ceil, x);
}

Tensor floor(const Tensor& x) {
  return roundingOp(Opcode::Floor, x);
}

Tensor round(const Tensor& x) {
  return roundingOp(Opcode::Round, x);
}

Tensor sqrt(const Tensor& x) {
  return floatOp(Opcode::Sqrt, x);
}

Tensor rsqrt(const Tensor& x) {
  return floatOp(Opcode::Rsqrt, x);
}

Tensor exp(const Tensor& x) {
  return floatOp(Opcode::Exp, x);
}

Tensor expm1(const Tensor& x) {
  return floatOp(Opcode::Expm1, x);
}

Tensor log(const Tensor& x) {
  return floatOp(Opcode::Log, x);
}

Tensor log1p(const Tensor& x) {
  return floatOp(Opcode::Log1p, x);
}

Tensor sin(const Tensor& x) {
  return floatOp(Opcode::Sin, x);
}

Tensor cos(const Tensor& x) {
  return floatOp(Opcode::Cos, x);
}

Tensor tan(const Tensor& x) {
  return floatOp(Opcode::Tan, x);
}

Tensor asin(const Tensor& x) {
  return floatOp(Opcode::Asin, x);
}

Tensor acos(const Tensor& x) {
  return floatOp(Opcode::Acos, x);
}

Tensor atan(const Tensor& x) {
  return floatOp(Opcode::Atan, x);
}

Tensor sinh(const Tensor& x) {
  return floatOp(Opcode::Sinh, x);
}

Tensor cosh(const Tensor& x) {
  return floatOp(Opcode::Cosh, x);
}

Tensor tanh(const Tensor& x) {
  return floatOp(Opcode::Tanh, x);
}

Tensor asinh(const Tensor& x) {
  return floatOp(Opcode::Asinh, x);
}

Tensor acosh(const Tensor& x) {
  return floatOp(Opcode::Acosh, x);
}

Tensor atanh(const Tensor& x) {
  return floatOp(Opcode::Atanh, x);
}

Tensor erf(const Tensor& x) {
  return floatOp(Opcode::Erf, x);
}

Tensor sigmoid(const Tensor& x) {
  return floatOp(Opcode::Sigmoid, x);
}

Tensor softplus(const Tensor& x) {
  return floatOp(Opcode::Softplus, x);
}

Tensor elu(const Tensor& x) {
  return floatOp(Opcode::Elu, x);
}

Tensor reciprocal(const Tensor& x) {
  return 1 / toFloat("reciprocal", x);
}

Tensor logSigmoid(const Tensor& x) {
  return -softplus(-toFloat("logSigmoid", x));
}

Tensor eluGrad(const Tensor& dy, const Tensor& y) {
  checkSameShape("eluGrad", dy, y);
  return where(toFloat("eluGrad", y, "y") >= 0, dy, dy * (y + 1));
}

Tensor selu(const Tensor& x) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return prelu(elu(toFloat("selu", x)), kAlpha) * kScale;
}

Tensor leakyRelu(const Tensor& x, double alpha) {
  return prelu(toFloat("leakyRelu", x), alpha);
}

Tensor isNaN(const Tensor& x) {
  checkReal("isNaN", "x", x);
  return notEqual(x, x);
}

Tensor isInf(const Tensor& x) {
  return abs(toFloat("isInf", x)) == kInfinity;
}

Tensor isFinite(const Tensor& x) {
  return abs(toFloat("isFinite", x)) < kInfinity;
}

Tensor logicalNot(const Tensor& x) {
  checkDType("logicalNot", "x", x, DType::Bool);
  return logicalXor(x, true);
}

}  // namespace pentad
