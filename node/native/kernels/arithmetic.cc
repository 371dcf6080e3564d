// Elementwise kernels, reductions, scans and Fourier transforms.
#include "kernels/call.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/reductions.h"
#include "pentad/spectral.h"

namespace pentad::node {
namespace {

using C = const Call&;

template <Tensor (*op)(const Tensor&)>
Tensor unary(C c) {
  return op(c["x"]);
}

template <Tensor (*op)(const TensorLike&, const TensorLike&)>
Tensor binary(C c) {
  return op(c["a"], c["b"]);
}

template <Tensor (*op)(const Tensor&, const AxisList&, bool)>
Tensor reduction(C c) {
  return op(c["x"], c.axes("axis"), c.flag("keepDims"));
}

template <Tensor (*op)(const Tensor&, int, bool, bool)>
Tensor scan(C c) {
  return op(c["x"], c.axis("axis"), c.flag("exclusive"), c.flag("reverse"));
}

constexpr Kernel kKernels[] = {
    {"Abs", unary<abs>},
    {"Acos", unary<acos>},
    {"Acosh", unary<acosh>},
    {"Asin", unary<asin>},
    {"Asinh", unary<asinh>},
    {"Atan", unary<atan>},
    {"Atanh", unary<atanh>},
    {"Ceil", unary<ceil>},
    {"ComplexAbs", unary<abs>},
    {"Cos", unary<cos>},
    {"Cosh", unary<cosh>},
    {"Elu", unary<elu>},
    {"Erf", unary<erf>},
    {"Exp", unary<exp>},
    {"Expm1", unary<expm1>},
    {"Floor", unary<floor>},
    {"IsFinite", unary<isFinite>},
    {"IsInf", unary<isInf>},
    {"IsNan", unary<isNaN>},
    {"Log", unary<log>},
    {"Log1p", unary<log1p>},
    {"LogicalNot", unary<logicalNot>},
    {"Neg", unary<neg>},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", unary<relu>},
    {"Relu6", unary<relu6>},
    {"Round", unary<round>},
    {"Rsqrt", unary<rsqrt>},
    {"Selu", unary<selu>},
    {"Sigmoid", unary<sigmoid>},
    {"Sign", unary<sign>},
    {"Sin", unary<sin>},
    {"Sinh", unary<sinh>},
    {"Softplus", unary<softplus>},
    {"Sqrt", unary<sqrt>},
    {"Square", unary<square>},
    {"Tan", unary<tan>},
    {"Tanh", unary<tanh>},

    {"Add", binary<add>},
    {"Atan2", binary<atan2>},
    {"Equal", binary<equal>},
    {"FloorDiv", binary<floorDiv>},
    {"Greater", binary<greater>},
    {"GreaterEqual", binary<greaterEqual>},
    {"Less", binary<less>},
    {"LessEqual", binary<lessEqual>},
    {"LogicalAnd", binary<logicalAnd>},
    {"LogicalOr", binary<logicalOr>},
    {"LogicalXor", binary<logicalXor>},
    {"Maximum", binary<maximum>},
    {"Minimum", binary<minimum>},
    {"Mod", binary<mod>},
    {"Multiply", binary<mul>},
    {"NotEqual", binary<notEqual>},
    {"Pow", binary<pow>},
    {"RealDiv", binary<div>},
    {"SquaredDifference", binary<squaredDifference>},
    {"Sub", binary<sub>},

    {"All", reduction<all>},
    {"Any", reduction<any>},
    {"Mean", reduction<mean>},
    {"Min", reduction<min>},
    {"Prod", reduction<prod>},
    {"Sum", reduction<sum>},

    {"Cumprod", scan<cumprod>},
    {"Cumsum", scan<cumsum>},

    {"AddN", [](C c) { return addN(c.tensors()); }},
    {"BitwiseAnd", [](C c) { return bitwiseAnd(c["a"], c["b"]); }},
    {"Cast", [](C c) { return cast(c["x"], c.dtype()); }},
    {"ClipByValue",
     [](C c) { return clipByValue(c["x"], c.number("clipValueMin"), c.number("clipValueMax")); }},
    {"EluGrad", [](C c) { return eluGrad(c["dy"], c["y"]); }},
    {"LeakyRelu", [](C c) { return leakyRelu(c["x"], c.number("alpha", 0.2)); }},
    {"Prelu", [](C c) { return prelu(c["x"], c["alpha"]); }},
    {"Select", [](C c) { return where(c["condition"], c["t"], c["e"]); }},
    {"Step", [](C c) { return step(c["x"], c.number("alpha", 0)); }},

    {"ArgMax", [](C c) { return argMax(c["x"], c.axis("axis")); }},
    {"ArgMin", [](C c) { return argMin(c["x"], c.axis("axis")); }},
    {"Max", [](C c) { return max(c["x"], c.axes("reductionIndices"), c.flag("keepDims")); }},
    {"Softmax", [](C c) { return softmax(c["logits"], c.axis("dim", -1)); }},
    {"LogSoftmax", [](C c) { return logSoftmax(c["logits"], c.axis("axis", -1)); }},

    {"Complex", [](C c) { return complex(c["real"], c["imag"]); }},
    {"Real", [](C c) { return real(c["input"]); }},
    {"Imag", [](C c) { return imag(c["input"]); }},
    {"FFT", [](C c) { return fft(c["input"]); }},
    {"IFFT", [](C c) { return ifft(c["input"]); }},
};

}  // namespace

std::span<const Kernel> arithmeticKernels() {
  return kKernels;
}

}  // namespace pentad::node
