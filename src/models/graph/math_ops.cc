// Elementwise ops, reductions and transforms.
#include "models/graph/call.h"
#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"
#include "pentad/spectral.h"
#include "runtime/apply.h"

namespace pentad::models::graph {
namespace {

/// 1 - erf(x) would round to zero from x = 4 on.
Tensor complementaryErf(const Tensor& x) {
  // A Chebyshev fit of log(erfc(z) / t) + z^2, to within 1.2e-7. The highest power of t is first.
  constexpr double kFit[] = {0.17087277,  -0.82215223, 1.48851587, -1.13520398, 0.27886807,
                             -0.18628806, 0.09678418,  0.37409196, 1.00002368,  -1.26551223};
  const Tensor isNegative = x < 0;
  const Tensor z = where(isNegative, -x, x);
  const Tensor t = reciprocal(z * 0.5 + 1);
  Tensor fit = scalar(0);
  for (const double coefficient : kFit) fit = fit * t + coefficient;
  const Tensor tail = exp(fit - square(z)) * t;
  return where(isNegative, 2 - tail, tail);
}

template <Tensor (*reduce)(const Tensor&, const AxisList&, bool)>
Tensor reduction(const Call& c) {
  return reduce(c[0], c.axes(1), c.flag("keep_dims"));
}

template <Tensor (*accumulate)(const Tensor&, int, bool, bool)>
Tensor scan(const Call& c) {
  return accumulate(c[0], c.integer(1), c.flag("exclusive"), c.flag("reverse"));
}

Tensor clip(const Call& c) {
  const auto isKnownNumber = [](const Tensor& bound) { return bound.size() == 1 && runtime::isReady(bound); };
  if (isKnownNumber(c[1]) && isKnownNumber(c[2])) return clipByValue(c[0], c.number(1), c.number(2));
  return maximum(minimum(c[0], c[2]), c[1]);
}

/// A vector of conditions picks whole rows.
Tensor selectRows(const Call& c) {
  const bool picksRows = c[0].rank() == 1 && c[1].rank() > 1 && c[0].size() == c[1].shape()[0];
  return where(picksRows ? withTrailingAxes(c[0], c[1].rank()) : c[0], c[1], c[2]);
}

/// Zero wherever `guard` is, even if `value` is not finite there.
Tensor zeroWhereZero(const Tensor& guard, const Tensor& value) {
  return where(equal(guard, 0), 0, value);
}

Tensor inverseRealFft(const Call& c) {
  if (c.size() == 1) return irfft(c[0]);
  const int64_t length = c.integer(1);
  ops::checkRank("IRFFT", "input", c[0], 1, kMaxRank);
  ops::checkCount("IRFFT", "fft_length", length, 1);
  // With the bins along the first axis, they are cut or padded to those that the length needs.
  const int64_t count = length / 2 + 1;
  Tensor bins = moveAxis(c[0], -1, 0);
  Paddings paddings(Paddings::Pairs(bins.rank()));
  paddings[0].second = std::max<int64_t>(count - bins.shape()[0], 0);
  bins = slice(pad(bins, paddings), 0, count);
  if (length % 2 == 0) return irfft(moveAxis(bins, 0, -1));
  const Tensor mirrored = reverse(slice(bins, 1), 0);
  return real(ifft(moveAxis(concat({bins, complex(real(mirrored), neg(imag(mirrored)))}), 0, -1)));
}

constexpr Op kOps[] = {
    {"Abs", abs},
    {"Acos", acos},
    {"Acosh", acosh},
    {"Asin", asin},
    {"Asinh", asinh},
    {"Atan", atan},
    {"Atanh", atanh},
    {"Ceil", ceil},
    {"ComplexAbs", abs},
    {"Cos", cos},
    {"Cosh", cosh},
    {"Elu", elu},
    {"Erf", erf},
    {"Erfc", complementaryErf},
    {"Exp", exp},
    {"Expm1", expm1},
    {"Floor", floor},
    {"Imag", imag},
    {"Inv", reciprocal},
    {"IsFinite", isFinite},
    {"IsInf", isInf},
    {"IsNan", isNaN},
    {"Log", log},
    {"Log1p", log1p},
    {"LogicalNot", logicalNot},
    {"Neg", neg},
    {"Real", real},
    {"Reciprocal", reciprocal},
    {"Relu", relu},
    {"Relu6", relu6},
    {"Rint", round},
    {"Round", round},
    {"Rsqrt", rsqrt},
    {"Selu", selu},
    {"Sigmoid", sigmoid},
    {"Sign", sign},
    {"Sin", sin},
    {"Sinh", sinh},
    {"Softplus", softplus},
    {"Softsign", [](const Tensor& x) { return x / (abs(x) + 1); }},
    {"Sqrt", sqrt},
    {"Square", square},
    {"Tan", tan},
    {"Tanh", tanh},
    {"Cast", [](const Call& c) { return cast(c[0], c.attributes.dtype("DstT")); }},
    {"ClipByValue", clip},
    {"LeakyRelu", [](const Call& c) { return leakyRelu(c[0], c.attribute("alpha").number(0.2)); }},

    {"Add", add},
    {"AddV2", add},
    {"Atan2", atan2},
    {"Div", div},
    {"DivNoNan", divNoNan},
    {"Equal", equal},
    {"FloorDiv", floorDiv},
    {"FloorMod", mod},
    {"Greater", greater},
    {"GreaterEqual", greaterEqual},
    {"Less", less},
    {"LessEqual", lessEqual},
    {"LogicalAnd", logicalAnd},
    {"LogicalOr", logicalOr},
    {"Maximum", maximum},
    {"Minimum", minimum},
    {"Mod", mod},
    {"Mul", mul},
    {"NotEqual", notEqual},
    {"Pow", pow},
    {"RealDiv", div},
    {"SquaredDifference", squaredDifference},
    {"Sub", sub},
    {"AddN", [](const Call& c) { return addN(c.tensors()); }},
    {"BitwiseAnd", [](const Call& c) { return bitwiseAnd(c[0], c[1]); }},
    {"Complex", [](const Call& c) { return complex(c[0], c[1]); }},
    {"MulNoNan", [](const Call& c) { return zeroWhereZero(c[1], c[0] * c[1]); }},
    {"Prelu", [](const Call& c) { return prelu(c[0], c[1]); }},
    {"Select", selectRows},
    {"SelectV2", [](const Call& c) { return where(c[0], c[1], c[2]); }},
    {"Xdivy", [](const Call& c) { return zeroWhereZero(c[0], c[0] / c[1]); }},
    {"Xlogy", [](const Call& c) { return zeroWhereZero(c[0], c[0] * log(c[1])); }},

    {"All", reduction<all>},
    {"Any", reduction<any>},
    {"EuclideanNorm", reduction<euclideanNorm>},
    {"Max", reduction<max>},
    {"Mean", reduction<mean>},
    {"Min", reduction<min>},
    {"Prod", reduction<prod>},
    {"Sum", reduction<sum>},
    {"ArgMax", [](const Call& c) { return argMax(c[0], c.integer(1)); }},
    {"ArgMin", [](const Call& c) { return argMin(c[0], c.integer(1)); }},
    {"Cumprod", scan<cumprod>},
    {"Cumsum", scan<cumsum>},
    {"L2Loss", [](const Tensor& x) { return sum(square(x)) * 0.5; }},
    {"LogSoftmax", [](const Tensor& x) { return logSoftmax(x); }},
    {"Softmax", [](const Tensor& x) { return softmax(x); }},

    {"FFT", fft},
    {"IFFT", ifft},
    {"IRFFT", inverseRealFft},
    {"RFFT", [](const Call& c) { return c.size() > 1 ? rfft(c[0], c.integer(1)) : rfft(c[0]); }},
};

}  // namespace

std::span<const Op> mathOps() {
  return kOps;
}

}  // namespace pentad::models::graph
