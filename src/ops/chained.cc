// The chained calls, each of which only forwards to its op.
#include "pentad/chained.h"

#include "ops/format.h"
#include "pentad/pentad.h"

namespace pentad {
namespace {

std::vector<Tensor> prepend(const Tensor& first, std::vector<Tensor> others) {
  others.insert(others.begin(), first);
  return others;
}

}  // namespace

// clang-format off
template <typename S> std::string Chained<S>::toString(bool verbose) const {
  return ops::format(self(), verbose);
}
template <typename S> void Chained<S>::print(bool verbose) const { pentad::print(self(), verbose); }
template <typename S> Tensor Chained<S>::toFloat() const { return cast(DType::Float32); }
template <typename S> Tensor Chained<S>::toInt() const { return cast(DType::Int32); }
template <typename S> Tensor Chained<S>::toBool() const { return cast(DType::Bool); }
template <typename S> Tensor Chained<S>::where(const Tensor& condition, const TensorLike& b) const {
  return pentad::where(condition, self(), b);
}
template <typename S> Tensor Chained<S>::concat(const std::vector<Tensor>& others, int axis) const {
  return pentad::concat(prepend(self(), others), axis);
}
template <typename S> Tensor Chained<S>::stack(const std::vector<Tensor>& others, int axis) const {
  return pentad::stack(prepend(self(), others), axis);
}

// creation.h
template <typename S> Tensor Chained<S>::clone() const { return pentad::clone(self()); }
template <typename S> Tensor Chained<S>::zerosLike() const { return pentad::zerosLike(self()); }
template <typename S> Tensor Chained<S>::onesLike() const { return pentad::onesLike(self()); }
template <typename S> Tensor Chained<S>::real() const { return pentad::real(self()); }
template <typename S> Tensor Chained<S>::imag() const { return pentad::imag(self()); }
template <typename S> Tensor Chained<S>::oneHot(int64_t depth, double onValue, double offValue) const {
  return pentad::oneHot(self(), depth, onValue, offValue);
}

// elementwise.h
template <typename S> Tensor Chained<S>::cast(DType dtype) const { return pentad::cast(self(), dtype); }
template <typename S> Tensor Chained<S>::abs() const { return pentad::abs(self()); }
template <typename S> Tensor Chained<S>::neg() const { return pentad::neg(self()); }
template <typename S> Tensor Chained<S>::sign() const { return pentad::sign(self()); }
template <typename S> Tensor Chained<S>::square() const { return pentad::square(self()); }
template <typename S> Tensor Chained<S>::ceil() const { return pentad::ceil(self()); }
template <typename S> Tensor Chained<S>::floor() const { return pentad::floor(self()); }
template <typename S> Tensor Chained<S>::round() const { return pentad::round(self()); }
template <typename S> Tensor Chained<S>::relu() const { return pentad::relu(self()); }
template <typename S> Tensor Chained<S>::relu6() const { return pentad::relu6(self()); }
template <typename S> Tensor Chained<S>::reciprocal() const { return pentad::reciprocal(self()); }
template <typename S> Tensor Chained<S>::sqrt() const { return pentad::sqrt(self()); }
template <typename S> Tensor Chained<S>::rsqrt() const { return pentad::rsqrt(self()); }
template <typename S> Tensor Chained<S>::exp() const { return pentad::exp(self()); }
template <typename S> Tensor Chained<S>::expm1() const { return pentad::expm1(self()); }
template <typename S> Tensor Chained<S>::log() const { return pentad::log(self()); }
template <typename S> Tensor Chained<S>::log1p() const { return pentad::log1p(self()); }
template <typename S> Tensor Chained<S>::sin() const { return pentad::sin(self()); }
template <typename S> Tensor Chained<S>::cos() const { return pentad::cos(self()); }
template <typename S> Tensor Chained<S>::tan() const { return pentad::tan(self()); }
template <typename S> Tensor Chained<S>::asin() const { return pentad::asin(self()); }
template <typename S> Tensor Chained<S>::acos() const { return pentad::acos(self()); }
template <typename S> Tensor Chained<S>::atan() const { return pentad::atan(self()); }
template <typename S> Tensor Chained<S>::sinh() const { return pentad::sinh(self()); }
template <typename S> Tensor Chained<S>::cosh() const { return pentad::cosh(self()); }
template <typename S> Tensor Chained<S>::tanh() const { return pentad::tanh(self()); }
template <typename S> Tensor Chained<S>::asinh() const { return pentad::asinh(self()); }
template <typename S> Tensor Chained<S>::acosh() const { return pentad::acosh(self()); }
template <typename S> Tensor Chained<S>::atanh() const { return pentad::atanh(self()); }
template <typename S> Tensor Chained<S>::erf() const { return pentad::erf(self()); }
template <typename S> Tensor Chained<S>::sigmoid() const { return pentad::sigmoid(self()); }
template <typename S> Tensor Chained<S>::logSigmoid() const { return pentad::logSigmoid(self()); }
template <typename S> Tensor Chained<S>::softplus() const { return pentad::softplus(self()); }
template <typename S> Tensor Chained<S>::elu() const { return pentad::elu(self()); }
template <typename S> Tensor Chained<S>::selu() const { return pentad::selu(self()); }
template <typename S> Tensor Chained<S>::isNaN() const { return pentad::isNaN(self()); }
template <typename S> Tensor Chained<S>::isInf() const { return pentad::isInf(self()); }
template <typename S> Tensor Chained<S>::isFinite() const { return pentad::isFinite(self()); }
template <typename S> Tensor Chained<S>::logicalNot() const { return pentad::logicalNot(self()); }
template <typename S> Tensor Chained<S>::clipByValue(double least, double most) const {
  return pentad::clipByValue(self(), least, most);
}
template <typename S> Tensor Chained<S>::step(double alpha) const { return pentad::step(self(), alpha); }
template <typename S> Tensor Chained<S>::leakyRelu(double alpha) const {
  return pentad::leakyRelu(self(), alpha);
}
template <typename S> Tensor Chained<S>::prelu(const TensorLike& alpha) const {
  return pentad::prelu(self(), alpha);
}
template <typename S> Tensor Chained<S>::atan2(const TensorLike& b) const { return pentad::atan2(self(), b); }
template <typename S> Tensor Chained<S>::add(const TensorLike& b) const { return pentad::add(self(), b); }
template <typename S> Tensor Chained<S>::sub(const TensorLike& b) const { return pentad::sub(self(), b); }
template <typename S> Tensor Chained<S>::mul(const TensorLike& b) const { return pentad::mul(self(), b); }
template <typename S> Tensor Chained<S>::div(const TensorLike& b) const { return pentad::div(self(), b); }
template <typename S> Tensor Chained<S>::divNoNan(const TensorLike& b) const {
  return pentad::divNoNan(self(), b);
}
template <typename S> Tensor Chained<S>::floorDiv(const TensorLike& b) const {
  return pentad::floorDiv(self(), b);
}
template <typename S> Tensor Chained<S>::mod(const TensorLike& b) const { return pentad::mod(self(), b); }
template <typename S> Tensor Chained<S>::pow(const TensorLike& b) const { return pentad::pow(self(), b); }
template <typename S> Tensor Chained<S>::maximum(const TensorLike& b) const {
  return pentad::maximum(self(), b);
}
template <typename S> Tensor Chained<S>::minimum(const TensorLike& b) const {
  return pentad::minimum(self(), b);
}
template <typename S> Tensor Chained<S>::squaredDifference(const TensorLike& b) const {
  return pentad::squaredDifference(self(), b);
}
template <typename S> Tensor Chained<S>::equal(const TensorLike& b) const { return pentad::equal(self(), b); }
template <typename S> Tensor Chained<S>::notEqual(const TensorLike& b) const {
  return pentad::notEqual(self(), b);
}
template <typename S> Tensor Chained<S>::less(const TensorLike& b) const { return pentad::less(self(), b); }
template <typename S> Tensor Chained<S>::lessEqual(const TensorLike& b) const {
  return pentad::lessEqual(self(), b);
}
template <typename S> Tensor Chained<S>::greater(const TensorLike& b) const {
  return pentad::greater(self(), b);
}
template <typename S> Tensor Chained<S>::greaterEqual(const TensorLike& b) const {
  return pentad::greaterEqual(self(), b);
}
template <typename S> Tensor Chained<S>::logicalAnd(const TensorLike& b) const {
  return pentad::logicalAnd(self(), b);
}
template <typename S> Tensor Chained<S>::logicalOr(const TensorLike& b) const {
  return pentad::logicalOr(self(), b);
}
template <typename S> Tensor Chained<S>::logicalXor(const TensorLike& b) const {
  return pentad::logicalXor(self(), b);
}

// movement.h
template <typename S> Tensor Chained<S>::reshape(const Shape& shape) const {
  return pentad::reshape(self(), shape);
}
template <typename S> Tensor Chained<S>::flatten() const { return pentad::flatten(self()); }
template <typename S> Tensor Chained<S>::expandDims(int axis) const {
  return pentad::expandDims(self(), axis);
}
template <typename S> Tensor Chained<S>::squeeze(const AxisList& axes) const {
  return pentad::squeeze(self(), axes);
}
template <typename S> Tensor Chained<S>::transpose(const Axes& perm) const {
  return pentad::transpose(self(), perm);
}
template <typename S> Tensor Chained<S>::reverse(const AxisList& axes) const {
  return pentad::reverse(self(), axes);
}
template <typename S> Tensor Chained<S>::broadcastTo(const Shape& shape) const {
  return pentad::broadcastTo(self(), shape);
}
template <typename S> Tensor Chained<S>::tile(const std::vector<int64_t>& reps) const {
  return pentad::tile(self(), reps);
}
template <typename S> Tensor Chained<S>::slice(const IndexList& begin, const IndexList& size) const {
  return pentad::slice(self(), begin, size);
}
template <typename S>
Tensor Chained<S>::stridedSlice(const std::vector<int64_t>& begin, const std::vector<int64_t>& end,
                                const std::vector<int64_t>& strides, const SliceMasks& masks) const {
  return pentad::stridedSlice(self(), begin, end, strides, masks);
}
template <typename S> std::vector<Tensor> Chained<S>::split(int64_t count, int axis) const {
  return pentad::split(self(), count, axis);
}
template <typename S>
std::vector<Tensor> Chained<S>::split(const std::vector<int64_t>& sizes, int axis) const {
  return pentad::split(self(), sizes, axis);
}
template <typename S>
std::vector<Tensor> Chained<S>::split(std::initializer_list<int64_t> sizes, int axis) const {
  return pentad::split(self(), sizes, axis);
}
template <typename S> std::vector<Tensor> Chained<S>::unstack(int axis) const {
  return pentad::unstack(self(), axis);
}
template <typename S> Tensor Chained<S>::pad(const Paddings& paddings, double constantValue) const {
  return pentad::pad(self(), paddings, constantValue);
}
template <typename S> Tensor Chained<S>::mirrorPad(const Paddings& paddings, MirrorMode mode) const {
  return pentad::mirrorPad(self(), paddings, mode);
}
template <typename S>
Tensor Chained<S>::spaceToBatchND(const std::vector<int64_t>& blockShape, const Paddings& paddings) const {
  return pentad::spaceToBatchND(self(), blockShape, paddings);
}
template <typename S>
Tensor Chained<S>::batchToSpaceND(const std::vector<int64_t>& blockShape, const Paddings& crops) const {
  return pentad::batchToSpaceND(self(), blockShape, crops);
}
template <typename S> Tensor Chained<S>::depthToSpace(int64_t blockSize) const {
  return pentad::depthToSpace(self(), blockSize);
}

// reductions.h
template <typename S> Tensor Chained<S>::sum(const AxisList& axes, bool keepDims) const {
  return pentad::sum(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::prod(const AxisList& axes, bool keepDims) const {
  return pentad::prod(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::mean(const AxisList& axes, bool keepDims) const {
  return pentad::mean(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::max(const AxisList& axes, bool keepDims) const {
  return pentad::max(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::min(const AxisList& axes, bool keepDims) const {
  return pentad::min(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::all(const AxisList& axes, bool keepDims) const {
  return pentad::all(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::any(const AxisList& axes, bool keepDims) const {
  return pentad::any(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::logSumExp(const AxisList& axes, bool keepDims) const {
  return pentad::logSumExp(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::euclideanNorm(const AxisList& axes, bool keepDims) const {
  return pentad::euclideanNorm(self(), axes, keepDims);
}
template <typename S> Tensor Chained<S>::norm(NormOrder order, const AxisList& axes, bool keepDims) const {
  return pentad::norm(self(), order, axes, keepDims);
}
template <typename S> Tensor Chained<S>::argMax(int axis) const { return pentad::argMax(self(), axis); }
template <typename S> Tensor Chained<S>::argMin(int axis) const { return pentad::argMin(self(), axis); }
template <typename S> Tensor Chained<S>::cumsum(int axis, bool exclusive, bool reverse) const {
  return pentad::cumsum(self(), axis, exclusive, reverse);
}
template <typename S> Tensor Chained<S>::cumprod(int axis, bool exclusive, bool reverse) const {
  return pentad::cumprod(self(), axis, exclusive, reverse);
}
template <typename S> Tensor Chained<S>::softmax(int axis) const { return pentad::softmax(self(), axis); }
template <typename S> Tensor Chained<S>::logSoftmax(int axis) const {
  return pentad::logSoftmax(self(), axis);
}

// indexing.h
template <typename S> Tensor Chained<S>::gather(const Tensor& indices, int axis, int batchDims) const {
  return pentad::gather(self(), indices, axis, batchDims);
}
template <typename S>
Tensor Chained<S>::unsortedSegmentSum(const Tensor& segmentIds, int64_t numSegments) const {
  return pentad::unsortedSegmentSum(self(), segmentIds, numSegments);
}
template <typename S> ValuesAndIndices Chained<S>::topk(int64_t k) const { return pentad::topk(self(), k); }
template <typename S> ValuesAndIndices Chained<S>::unique(int axis) const {
  return pentad::unique(self(), axis);
}

// matmul.h, conv.h, pool.h and normalization.h
template <typename S> Tensor Chained<S>::matMul(const Tensor& b, bool transposeA, bool transposeB) const {
  return pentad::matMul(self(), b, transposeA, transposeB);
}
template <typename S> Tensor Chained<S>::dot(const Tensor& b) const { return pentad::dot(self(), b); }
template <typename S> Tensor Chained<S>::conv1d(const Tensor& filter, const WindowOptions& options) const {
  return pentad::conv1d(self(), filter, options);
}
template <typename S> Tensor Chained<S>::conv2d(const Tensor& filter, const WindowOptions& options) const {
  return pentad::conv2d(self(), filter, options);
}
template <typename S> Tensor Chained<S>::conv3d(const Tensor& filter, const WindowOptions& options) const {
  return pentad::conv3d(self(), filter, options);
}
template <typename S>
Tensor Chained<S>::depthwiseConv2d(const Tensor& filter, const WindowOptions& options) const {
  return pentad::depthwiseConv2d(self(), filter, options);
}
template <typename S>
Tensor Chained<S>::dilation2d(const Tensor& filter, const WindowOptions& options) const {
  return pentad::dilation2d(self(), filter, options);
}
template <typename S>
Tensor Chained<S>::separableConv2d(const Tensor& depthwise, const Tensor& pointwise,
                                   const WindowOptions& options) const {
  return pentad::separableConv2d(self(), depthwise, pointwise, options);
}
template <typename S>
Tensor Chained<S>::conv2dTranspose(const Tensor& filter, const Shape& outputShape,
                                   const WindowOptions& options) const {
  return pentad::conv2dTranspose(self(), filter, outputShape, options);
}
template <typename S>
Tensor Chained<S>::maxPool(const PerAxis& filterSize, const WindowOptions& options) const {
  return pentad::maxPool(self(), filterSize, options);
}
template <typename S>
Tensor Chained<S>::maxPool3d(const PerAxis& filterSize, const WindowOptions& options) const {
  return pentad::maxPool3d(self(), filterSize, options);
}
template <typename S>
Tensor Chained<S>::avgPool(const PerAxis& filterSize, const WindowOptions& options) const {
  return pentad::avgPool(self(), filterSize, options);
}
template <typename S>
Tensor Chained<S>::avgPool3d(const PerAxis& filterSize, const WindowOptions& options) const {
  return pentad::avgPool3d(self(), filterSize, options);
}
template <typename S>
Tensor Chained<S>::batchNorm(const Tensor& mean, const Tensor& variance,
                             const BatchNormOptions& options) const {
  return pentad::batchNorm(self(), mean, variance, options);
}
template <typename S>
Tensor Chained<S>::localResponseNormalization(const LocalResponseOptions& options) const {
  return pentad::localResponseNormalization(self(), options);
}

// spectral.h
template <typename S> Tensor Chained<S>::fft() const { return pentad::fft(self()); }
template <typename S> Tensor Chained<S>::ifft() const { return pentad::ifft(self()); }
template <typename S> Tensor Chained<S>::rfft() const { return pentad::rfft(self()); }
template <typename S> Tensor Chained<S>::irfft() const { return pentad::irfft(self()); }
// clang-format on

template class Chained<Tensor>;
template class Chained<Variable>;

}  // namespace pentad
