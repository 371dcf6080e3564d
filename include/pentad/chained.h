// The members that Tensor and Variable share: reading, and ops as chained calls.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "pentad/arguments.h"

namespace pentad {

class PerAxis;
class Tensor;
class TensorLike;
struct BatchNormOptions;
struct LocalResponseOptions;
struct ValuesAndIndices;
struct WindowOptions;

namespace detail {

void read(const Tensor& x, std::vector<float>& values);
void read(const Tensor& x, std::vector<double>& values);
void read(const Tensor& x, std::vector<int32_t>& values);
void read(const Tensor& x, std::vector<int64_t>& values);
void read(const Tensor& x, std::vector<uint8_t>& values);
void read(const Tensor& x, std::vector<bool>& values);
void read(const Tensor& x, std::vector<std::string>& values);
void checkOneElement(const Tensor& x);

}  // namespace detail

/// `x.f(...)` is `f(x, ...)`, which the header named above each group describes.
template <typename Self>
class Chained {
 public:
  /// The values in row-major order, computed if they are pending. T is float, double, int32_t, int64_t,
  /// uint8_t (saturating), bool or std::string. A complex64 element gives two numbers, as in TF.js.
  template <typename T = float>
  std::vector<T> data() const {
    std::vector<T> values;
    detail::read(self(), values);
    return values;
  }

  /// The value of a tensor with one element.
  template <typename T = float>
  T item() const {
    detail::checkOneElement(self());
    return data<T>().front();
  }

  /// The text that TF.js prints. `verbose` adds the dtype, rank and shape.
  std::string toString(bool verbose = false) const;
  /// Writes toString and a newline to standard output.
  void print(bool verbose = false) const;

  Tensor toFloat() const;
  Tensor toInt() const;
  Tensor toBool() const;
  /// This where the condition holds, and otherwise b.
  Tensor where(const Tensor& condition, const TensorLike& b) const;
  /// This, followed by the others.
  Tensor concat(const std::vector<Tensor>& others, int axis = 0) const;
  Tensor stack(const std::vector<Tensor>& others, int axis = 0) const;

  // creation.h
  Tensor clone() const;
  Tensor zerosLike() const;
  Tensor onesLike() const;
  Tensor real() const;
  Tensor imag() const;
  Tensor oneHot(int64_t depth, double onValue = 1, double offValue = 0) const;

  // elementwise.h
  Tensor cast(DType dtype) const;
  Tensor abs() const;
  Tensor neg() const;
  Tensor sign() const;
  Tensor square() const;
  Tensor ceil() const;
  Tensor floor() const;
  Tensor round() const;
  Tensor relu() const;
  Tensor relu6() const;
  Tensor reciprocal() const;
  Tensor sqrt() const;
  Tensor rsqrt() const;
  Tensor exp() const;
  Tensor expm1() const;
  Tensor log() const;
  Tensor log1p() const;
  Tensor sin() const;
  Tensor cos() const;
  Tensor tan() const;
  Tensor asin() const;
  Tensor acos() const;
  Tensor atan() const;
  Tensor sinh() const;
  Tensor cosh() const;
  Tensor tanh() const;
  Tensor asinh() const;
  Tensor acosh() const;
  Tensor atanh() const;
  Tensor erf() const;
  Tensor sigmoid() const;
  Tensor logSigmoid() const;
  Tensor softplus() const;
  Tensor elu() const;
  Tensor selu() const;
  Tensor isNaN() const;
  Tensor isInf() const;
  Tensor isFinite() const;
  Tensor logicalNot() const;
  Tensor clipByValue(double least, double most) const;
  Tensor step(double alpha = 0) const;
  Tensor leakyRelu(double alpha = 0.2) const;
  Tensor prelu(const TensorLike& alpha) const;
  Tensor atan2(const TensorLike& b) const;
  Tensor add(const TensorLike& b) const;
  Tensor sub(const TensorLike& b) const;
  Tensor mul(const TensorLike& b) const;
  Tensor div(const TensorLike& b) const;
  Tensor divNoNan(const TensorLike& b) const;
  Tensor floorDiv(const TensorLike& b) const;
  Tensor mod(const TensorLike& b) const;
  Tensor pow(const TensorLike& b) const;
  Tensor maximum(const TensorLike& b) const;
  Tensor minimum(const TensorLike& b) const;
  Tensor squaredDifference(const TensorLike& b) const;
  Tensor equal(const TensorLike& b) const;
  Tensor notEqual(const TensorLike& b) const;
  Tensor less(const TensorLike& b) const;
  Tensor lessEqual(const TensorLike& b) const;
  Tensor greater(const TensorLike& b) const;
  Tensor greaterEqual(const TensorLike& b) const;
  Tensor logicalAnd(const TensorLike& b) const;
  Tensor logicalOr(const TensorLike& b) const;
  Tensor logicalXor(const TensorLike& b) const;

  // movement.h
  Tensor reshape(const Shape& shape) const;
  Tensor flatten() const;
  Tensor expandDims(int axis = 0) const;
  Tensor squeeze(const AxisList& axes = {}) const;
  Tensor transpose(const Axes& perm = {}) const;
  Tensor reverse(const AxisList& axes = {}) const;
  Tensor broadcastTo(const Shape& shape) const;
  Tensor tile(const std::vector<int64_t>& reps) const;
  Tensor slice(const IndexList& begin, const IndexList& size = {}) const;
  Tensor stridedSlice(const std::vector<int64_t>& begin, const std::vector<int64_t>& end,
                      const std::vector<int64_t>& strides = {}, const SliceMasks& masks = {}) const;
  std::vector<Tensor> split(int64_t count, int axis = 0) const;
  std::vector<Tensor> split(const std::vector<int64_t>& sizes, int axis = 0) const;
  std::vector<Tensor> split(std::initializer_list<int64_t> sizes, int axis = 0) const;
  std::vector<Tensor> unstack(int axis = 0) const;
  Tensor pad(const Paddings& paddings, double constantValue = 0) const;
  Tensor mirrorPad(const Paddings& paddings, MirrorMode mode) const;
  Tensor spaceToBatchND(const std::vector<int64_t>& blockShape, const Paddings& paddings) const;
  Tensor batchToSpaceND(const std::vector<int64_t>& blockShape, const Paddings& crops) const;
  Tensor depthToSpace(int64_t blockSize) const;

  // reductions.h
  Tensor sum(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor prod(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor mean(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor max(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor min(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor all(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor any(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor logSumExp(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor euclideanNorm(const AxisList& axes = {}, bool keepDims = false) const;
  Tensor norm(NormOrder order = {}, const AxisList& axes = {}, bool keepDims = false) const;
  Tensor argMax(int axis = 0) const;
  Tensor argMin(int axis = 0) const;
  Tensor cumsum(int axis = 0, bool exclusive = false, bool reverse = false) const;
  Tensor cumprod(int axis = 0, bool exclusive = false, bool reverse = false) const;
  Tensor softmax(int axis = -1) const;
  Tensor logSoftmax(int axis = -1) const;

  // indexing.h
  Tensor gather(const Tensor& indices, int axis = 0, int batchDims = 0) const;
  Tensor unsortedSegmentSum(const Tensor& segmentIds, int64_t numSegments) const;
  ValuesAndIndices topk(int64_t k = 1) const;
  ValuesAndIndices unique(int axis = 0) const;

  // matmul.h, conv.h, pool.h and normalization.h
  Tensor matMul(const Tensor& b, bool transposeA = false, bool transposeB = false) const;
  Tensor dot(const Tensor& b) const;
  Tensor conv1d(const Tensor& filter, const WindowOptions& options) const;
  Tensor conv2d(const Tensor& filter, const WindowOptions& options) const;
  Tensor conv3d(const Tensor& filter, const WindowOptions& options) const;
  Tensor depthwiseConv2d(const Tensor& filter, const WindowOptions& options) const;
  Tensor dilation2d(const Tensor& filter, const WindowOptions& options) const;
  Tensor separableConv2d(const Tensor& depthwise, const Tensor& pointwise,
                         const WindowOptions& options) const;
  Tensor conv2dTranspose(const Tensor& filter, const Shape& outputShape, const WindowOptions& options) const;
  Tensor maxPool(const PerAxis& filterSize, const WindowOptions& options) const;
  Tensor maxPool3d(const PerAxis& filterSize, const WindowOptions& options) const;
  Tensor avgPool(const PerAxis& filterSize, const WindowOptions& options) const;
  Tensor avgPool3d(const PerAxis& filterSize, const WindowOptions& options) const;
  Tensor batchNorm(const Tensor& mean, const Tensor& variance, const BatchNormOptions& options) const;
  Tensor localResponseNormalization(const LocalResponseOptions& options) const;

  // spectral.h
  Tensor fft() const;
  Tensor ifft() const;
  Tensor rfft() const;
  Tensor irfft() const;

 private:
  friend Self;
  Chained() = default;

  const Self& self() const { return static_cast<const Self&>(*this); }
};

}  // namespace pentad
