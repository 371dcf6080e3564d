// Elementwise ops. Operands broadcast as in NumPy and are promoted along bool, int32, float32, complex64.
// A plain number is a float32 scalar, as in TF.js, so `pixels / 255` is float32 for any pixels.
#pragma once

#include <vector>

#include "pentad/tensor.h"

namespace pentad {

/// To int32 it truncates and saturates, with 0 for NaN. To bool it tests for non-zero. From complex64 it
/// takes the real part.
Tensor cast(const Tensor& x, DType dtype);

// These keep int32 exact. abs and neg also take complex64.
Tensor abs(const Tensor& x);
Tensor neg(const Tensor& x);
/// -1, 0 or 1, and 0 for NaN.
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor floor(const Tensor& x);
/// Ties go to the even neighbour.
Tensor round(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor relu6(const Tensor& x);
Tensor clipByValue(const Tensor& x, double clipValueMin, double clipValueMax);
/// 1 where x > 0, NaN where it is NaN, and otherwise `alpha`.
Tensor step(const Tensor& x, double alpha = 0);

// These compute in float32 for any real dtype.
Tensor reciprocal(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor logSigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor elu(const Tensor& x);
/// The gradient of elu, from that of its result `y`.
Tensor eluGrad(const Tensor& dy, const Tensor& y);
Tensor selu(const Tensor& x);
Tensor leakyRelu(const Tensor& x, double alpha = 0.2);
/// x * alpha where x < 0, and otherwise x.
Tensor prelu(const Tensor& x, const TensorLike& alpha);
Tensor atan2(const TensorLike& a, const TensorLike& b);

// int32 arithmetic wraps around. add, sub, mul and div also take complex64.
Tensor add(const TensorLike& a, const TensorLike& b);
/// The sum of tensors of one shape and dtype.
Tensor addN(const std::vector<Tensor>& tensors);
Tensor sub(const TensorLike& a, const TensorLike& b);
Tensor mul(const TensorLike& a, const TensorLike& b);
/// floorDiv when both operands are int32.
Tensor div(const TensorLike& a, const TensorLike& b);
/// div, but 0 where b is 0.
Tensor divNoNan(const TensorLike& a, const TensorLike& b);
/// Rounds toward minus infinity. An int32 divided by 0 is 0.
Tensor floorDiv(const TensorLike& a, const TensorLike& b);
/// Has the sign of b. An int32 modulo 0 is 0.
Tensor mod(const TensorLike& a, const TensorLike& b);
Tensor pow(const TensorLike& base, const TensorLike& exponent);
Tensor maximum(const TensorLike& a, const TensorLike& b);
Tensor minimum(const TensorLike& a, const TensorLike& b);
Tensor squaredDifference(const TensorLike& a, const TensorLike& b);
/// For int32 only.
Tensor bitwiseAnd(const Tensor& a, const Tensor& b);

// These give bool. Strings compare byte by byte; equal and notEqual also take complex64.
Tensor equal(const TensorLike& a, const TensorLike& b);
Tensor notEqual(const TensorLike& a, const TensorLike& b);
Tensor less(const TensorLike& a, const TensorLike& b);
Tensor lessEqual(const TensorLike& a, const TensorLike& b);
Tensor greater(const TensorLike& a, const TensorLike& b);
Tensor greaterEqual(const TensorLike& a, const TensorLike& b);
Tensor isNaN(const Tensor& x);
Tensor isInf(const Tensor& x);
Tensor isFinite(const Tensor& x);

// These take bool.
Tensor logicalNot(const Tensor& x);
Tensor logicalAnd(const TensorLike& a, const TensorLike& b);
Tensor logicalOr(const TensorLike& a, const TensorLike& b);
Tensor logicalXor(const TensorLike& a, const TensorLike& b);

/// a where the bool condition holds, and otherwise b, for any dtype.
Tensor where(const Tensor& condition, const TensorLike& a, const TensorLike& b);

/// v + (x - v) * (1 - decay). With `zeroDebias`, the change is divided by 1 - decay^step.
Tensor movingAverage(const Tensor& v, const Tensor& x, const TensorLike& decay, const TensorLike& step = {},
                     bool zeroDebias = true);

Tensor operator-(const Tensor& x);
Tensor operator!(const Tensor& x);
Tensor operator+(const TensorLike& a, const TensorLike& b);
Tensor operator-(const TensorLike& a, const TensorLike& b);
Tensor operator*(const TensorLike& a, const TensorLike& b);
Tensor operator/(const TensorLike& a, const TensorLike& b);
Tensor operator%(const TensorLike& a, const TensorLike& b);
Tensor operator==(const TensorLike& a, const TensorLike& b);
Tensor operator!=(const TensorLike& a, const TensorLike& b);
Tensor operator<(const TensorLike& a, const TensorLike& b);
Tensor operator<=(const TensorLike& a, const TensorLike& b);
Tensor operator>(const TensorLike& a, const TensorLike& b);
Tensor operator>=(const TensorLike& a, const TensorLike& b);
Tensor operator&&(const TensorLike& a, const TensorLike& b);
Tensor operator||(const TensorLike& a, const TensorLike& b);

// These point the handle at the result. Other handles keep the old values.
Tensor& operator+=(Tensor& a, const TensorLike& b);
Tensor& operator-=(Tensor& a, const TensorLike& b);
Tensor& operator*=(Tensor& a, const TensorLike& b);
Tensor& operator/=(Tensor& a, const TensorLike& b);

}  // namespace pentad
