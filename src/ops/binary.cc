// Elementwise ops of several tensors, and the operators.
#include <array>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"

namespace pentad {

using ir::Opcode;
using namespace ops;

namespace {

DType commonType(std::string_view op, const Tensor& a, const Tensor& b) {
  checkDefined(op, "a", a);
  checkDefined(op, "b", b);
  return upcastType(op, a.dtype(), b.dtype());
}

/// Applies the opcode to a and b as `dtype`.
Tensor applyAs(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b, DType dtype,
               DType result) {
  checkReal(op, "a", a);
  checkReal(op, "b", b);
  if (a.dtype() == dtype && b.dtype() == dtype) return elementwise(op, opcode, {a, b}, result);
  const Tensor left = castTo(op, a, dtype);
  const Tensor right = castTo(op, b, dtype);
  return elementwise(op, opcode, {left, right}, result);
}

Tensor arithmetic(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b) {
  DType dtype = commonType(op, a, b);
  // Only these two always give 0 or 1 again.
  if (dtype == DType::Bool && opcode != Opcode::Mul && opcode != Opcode::Pow) dtype = DType::Int32;
  return applyAs(op, opcode, a, b, dtype, dtype);
}

Tensor floatArithmetic(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b) {
  return applyAs(op, opcode, a, b, DType::Float32, DType::Float32);
}

/// Whether the op is on complex numbers. If so, it also checks the shapes while the op's name is known.
bool isComplexOp(std::string_view op, const Tensor& a, const Tensor& b) {
  if (commonType(op, a, b) != DType::Complex64) return false;
  broadcastShapes(op, a.shape(), b.shape());
  return true;
}

/// Scales by the divisor's larger part, since squaring it could overflow or underflow.
Tensor complexDiv(const Tensor& a, const Tensor& b) {
  const Tensor larger = maximum(abs(real(b)), abs(imag(b)));
  const Tensor re = real(b) / larger;
  const Tensor im = imag(b) / larger;
  const Tensor divisor = real(b) * re + imag(b) * im;
  return complex((real(a) * re + imag(a) * im) / divisor, (imag(a) * re - real(a) * im) / divisor);
}

Tensor compare(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b) {
  const DType dtype = commonType(op, a, b);
  if (dtype != DType::String) return applyAs(op, opcode, a, b, dtype, DType::Bool);
  const std::vector<Tensor> ranks = rankStrings(std::array{a, b});
  return compare(op, opcode, ranks[0], ranks[1]);
}

/// compare with the operands the other way round. Errors still show them as they were given.
Tensor compareSwapped(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b) {
  commonType(op, a, b);
  if (b.rank() > 0 && a.shape() != b.shape()) broadcastShapes(op, a.shape(), b.shape());
  return compare(op, opcode, b, a);
}

Tensor bitwise(std::string_view op, Opcode opcode, const Tensor& a, const Tensor& b, DType dtype) {
  checkDType(op, "a", a, dtype);
  checkDType(op, "b", b, dtype);
  return elementwise(op, opcode, {a, b}, dtype);
}

}  // namespace

TensorLike::TensorLike(double value, DType dtype) : Tensor(constant(value, dtype)) {}

Tensor add(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("add", a, b)) return complex(real(a) + real(b), imag(a) + imag(b));
  return arithmetic("add", Opcode::Add, a, b);
}

Tensor addN(const std::vector<Tensor>& tensors) {
  if (tensors.empty()) fail("addN", "needs at least one tensor");
  for (const Tensor& term : tensors) {
    checkSameShape("addN", tensors[0], term);
    checkDType("addN", "each tensor", term, tensors[0].dtype());
  }
  if (tensors[0].dtype() == DType::String) fail("addN", "cannot add strings");
  Tensor total = clone(tensors[0]);
  for (size_t index = 1; index < tensors.size(); ++index) total += tensors[index];
  return total;
}

Tensor sub(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("sub", a, b)) return complex(real(a) - real(b), imag(a) - imag(b));
  return arithmetic("sub", Opcode::Sub, a, b);
}

Tensor mul(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("mul", a, b)) {
    return complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b));
  }
  return arithmetic("mul", Opcode::Mul, a, b);
}

Tensor div(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("div", a, b)) return complexDiv(a, b);
  if (commonType("div", a, b) == DType::Int32) return arithmetic("div", Opcode::FloorDiv, a, b);
  return floatArithmetic("div", Opcode::Div, a, b);
}

Tensor divNoNan(const TensorLike& a, const TensorLike& b) {
  checkReal("divNoNan", "a", a);
  checkReal("divNoNan", "b", b);
  broadcastShapes("divNoNan", a.shape(), b.shape());
  // Dividing by 1 in place of 0 keeps NaN out of the gradient too.
  const Tensor isZero = b == constant(0, b.dtype());
  const Tensor quotient = a / where(isZero, constant(1, b.dtype()), b);
  return where(isZero, constant(0, quotient.dtype()), quotient);
}

Tensor floorDiv(const TensorLike& a, const TensorLike& b) {
  return arithmetic("floorDiv", Opcode::FloorDiv, a, b);
}

Tensor mod(const TensorLike& a, const TensorLike& b) {
  return arithmetic("mod", Opcode::Mod, a, b);
}

Tensor maximum(const TensorLike& a, const TensorLike& b) {
  return arithmetic("maximum", Opcode::Maximum, a, b);
}

Tensor minimum(const TensorLike& a, const TensorLike& b) {
  return arithmetic("minimum", Opcode::Minimum, a, b);
}

Tensor pow(const TensorLike& base, const TensorLike& exponent) {
  return arithmetic("pow", Opcode::Pow, base, exponent);
}

Tensor squaredDifference(const TensorLike& a, const TensorLike& b) {
  return square(arithmetic("squaredDifference", Opcode::Sub, a, b));
}

Tensor atan2(const TensorLike& a, const TensorLike& b) {
  return floatArithmetic("atan2", Opcode::Atan2, a, b);
}

Tensor prelu(const Tensor& x, const TensorLike& alpha) {
  return floatArithmetic("prelu", Opcode::Prelu, toFloat("prelu", x), toFloat("prelu", alpha, "alpha"));
}

Tensor bitwiseAnd(const Tensor& a, const Tensor& b) {
  return bitwise("bitwiseAnd", Opcode::BitwiseAnd, a, b, DType::Int32);
}

Tensor equal(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("equal", a, b)) return real(a) == real(b) && imag(a) == imag(b);
  return compare("equal", Opcode::Equal, a, b);
}

Tensor notEqual(const TensorLike& a, const TensorLike& b) {
  if (isComplexOp("notEqual", a, b)) return !equal(a, b);
  return compare("notEqual", Opcode::NotEqual, a, b);
}

Tensor less(const TensorLike& a, const TensorLike& b) {
  return compare("less", Opcode::Less, a, b);
}

Tensor lessEqual(const TensorLike& a, const TensorLike& b) {
  return compare("lessEqual", Opcode::LessEqual, a, b);
}

Tensor greater(const TensorLike& a, const TensorLike& b) {
  return compareSwapped("greater", Opcode::Less, a, b);
}

Tensor greaterEqual(const TensorLike& a, const TensorLike& b) {
  return compareSwapped("greaterEqual", Opcode::LessEqual, a, b);
}

Tensor logicalAnd(const TensorLike& a, const TensorLike& b) {
  return bitwise("logicalAnd", Opcode::BitwiseAnd, a, b, DType::Bool);
}

Tensor logicalOr(const TensorLike& a, const TensorLike& b) {
  return bitwise("logicalOr", Opcode::BitwiseOr, a, b, DType::Bool);
}

Tensor logicalXor(const TensorLike& a, const TensorLike& b) {
  return bitwise("logicalXor", Opcode::BitwiseXor, a, b, DType::Bool);
}

Tensor where(const Tensor& condition, const TensorLike& a, const TensorLike& b) {
  checkDType("where", "condition", condition, DType::Bool);
  const DType dtype = commonType("where", a, b);
  if (dtype == DType::Complex64) {
    return complex(where(condition, real(a), real(b)), where(condition, imag(a), imag(b)));
  }
  if (dtype == DType::String) {
    return moveStrings("where", std::array<Tensor, 2>{a, b}, [&](const std::vector<Tensor>& sides) {
      return where(condition, sides[0], sides[1]);
    });
  }
  const Tensor ifTrue = castTo("where", a, dtype);
  const Tensor ifFalse = castTo("where", b, dtype);
  return elementwise("where", Opcode::Select, {condition, ifTrue, ifFalse}, dtype);
}

Tensor movingAverage(const Tensor& v, const Tensor& x, const TensorLike& decay, const TensorLike& step,
                     bool zeroDebias) {
  checkSameShape("movingAverage", v, x);
  checkReal("movingAverage", "v", v);
  checkDType("movingAverage", "x", x, v.dtype());
  checkReal("movingAverage", "decay", decay);
  const Tensor change = (x - v) * (1 - decay);
  if (!zeroDebias) return v + change;
  if (!step.defined()) fail("movingAverage", "zeroDebias needs a step");
  return v + change / (1 - pow(decay, step));
}

Tensor operator-(const Tensor& x) {
  return neg(x);
}

Tensor operator!(const Tensor& x) {
  return logicalNot(x);
}

Tensor operator+(const TensorLike& a, const TensorLike& b) {
  return add(a, b);
}

Tensor operator-(const TensorLike& a, const TensorLike& b) {
  return sub(a, b);
}

Tensor operator*(const TensorLike& a, const TensorLike& b) {
  return mul(a, b);
}

Tensor operator/(const TensorLike& a, const TensorLike& b) {
  return div(a, b);
}

Tensor operator%(const TensorLike& a, const TensorLike& b) {
  return mod(a, b);
}

Tensor operator==(const TensorLike& a, const TensorLike& b) {
  return equal(a, b);
}

Tensor operator!=(const TensorLike& a, const TensorLike& b) {
  return notEqual(a, b);
}

Tensor operator<(const TensorLike& a, const TensorLike& b) {
  return less(a, b);
}

Tensor operator<=(const TensorLike& a, const TensorLike& b) {
  return lessEqual(a, b);
}

Tensor operator>(const TensorLike& a, const TensorLike& b) {
  return greater(a, b);
}

Tensor operator>=(const TensorLike& a, const TensorLike& b) {
  return greaterEqual(a, b);
}

Tensor operator&&(const TensorLike& a, const TensorLike& b) {
  return logicalAnd(a, b);
}

Tensor operator||(const TensorLike& a, const TensorLike& b) {
  return logicalOr(a, b);
}

Tensor& operator+=(Tensor& a, const TensorLike& b) {
  return a = a + b;
}

Tensor& operator-=(Tensor& a, const TensorLike& b) {
  return a = a - b;
}

Tensor& operator*=(Tensor& a, const TensorLike& b) {
  return a = a * b;
}

Tensor& operator/=(Tensor& a, const TensorLike& b) {
  return a = a / b;
}

}  // namespace pentad
