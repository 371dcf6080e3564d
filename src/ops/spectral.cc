#include "pentad/spectral.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"

namespace pentad {
namespace {

using namespace ops;

void checkSignal(std::string_view op, const Tensor& input, DType dtype) {
  checkDType(op, "the input", input, dtype);
  checkRank(op, "the input", input, 1, kMaxRank);
}

Shape withLastAxis(Shape shape, int64_t length) {
  shape.back() = length;
  return shape;
}

/// Cuts the last axis to `length`, or pads it at the end.
Tensor fitLastAxis(std::string_view op, const Tensor& x, int64_t length, float padValue = 0) {
  const int64_t excess = x.shape().back() - length;
  if (excess == 0) return x;
  const Shape shape = withLastAxis(x.shape(), length);
  checkedSize(op, shape);
  if (excess > 0) return slice(x, 0, shape);
  Paddings paddings;
  paddings.resize(x.rank());
  paddings.back().second = -excess;
  return pad(x, paddings, padValue);
}

/// Multiplies complex values by a real scalar, or by [length, 1] factors along the last axis.
Tensor scaleComplex(const Tensor& x, const Tensor& factors) {
  if (x.size() == 0) return x;
  const int64_t length = x.shape().back();
  const Tensor pairs = reinterpret(x, DType::Float32, {x.size() / length, length, 2});
  return reinterpret(pairs * factors, DType::Complex64, x.shape());
}

Tensor fourier(std::string_view op, const Tensor& x, bool inverse) {
  checkSignal(op, x, DType::Complex64);
  const int64_t length = x.shape().back();
  const ir::Fft primitive{x.size() / std::max<int64_t>(length, 1), length, inverse};
  return withGradient(
      runtime::apply(op, primitive, {x}, {DType::Complex64, x.shape()}), {x}, [=](const Backward& b) {
        const auto scale = static_cast<double>(length);
        return scaleComplex(fourier(op, b.dy, !inverse), constant(inverse ? 1 / scale : scale));
      });
}

Tensor realFourier(std::string_view op, const Tensor& input, std::optional<int64_t> fftLength) {
  checkSignal(op, input, DType::Float32);
  const int64_t length = fftLength.value_or(input.shape().back());
  checkCount(op, "the transform's length", length, 1);
  const Tensor signal = fitLastAxis(op, input, length);
  return fitLastAxis(op, fourier(op, complex(signal, zerosLike(signal)), false), length / 2 + 1);
}

Tensor cutIntoFrames(std::string_view op, const Tensor& signal, int64_t frameLength, int64_t frameStep,
                     bool padEnd, float padValue) {
  checkRank(op, "the signal", signal, 1, kMaxRank - 1);
  checkCount(op, "frameLength", frameLength, 1);
  checkCount(op, "frameStep", frameStep, 1);
  const int64_t length = signal.shape().back();
  const int64_t starts = padEnd ? length : std::max<int64_t>(length - frameLength + 1, 0);
  const int64_t frames = divideRoundingUp(starts, frameStep);
  Shape shape = withLastAxis(signal.shape(), frames);
  shape.push_back(frameLength);
  if (checkedSize(op, shape) == 0) return withZeroGradient(zeros(shape, signal.dtype()), {signal});

  const int64_t paddedLength = std::max(length, (frames - 1) * frameStep + frameLength);
  const View walk{{signal.size() / length, frames, frameLength}, {paddedLength, frameStep, 1}};
  return view(op, fitLastAxis(op, signal, paddedLength, padValue), walk, std::move(shape));
}

Tensor raisedCosine(std::string_view op, int64_t length, double a, double b) {
  checkCount(op, "windowLength", length);
  const auto period = static_cast<double>(length - length % 2);
  return runtime::fromHost(op, DType::Float32, {length}, [&](Word* words) {
    for (int64_t i = 0; i < length; ++i) {
      const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
      words[i] = toWord(length == 1 ? 1 : a - b * std::cos(angle), DType::Float32);
    }
  });
}

}  // namespace

namespace spectral {

Tensor fft(const Tensor& input) {
  return fourier("fft", input, false);
}

Tensor ifft(const Tensor& input) {
  return fourier("ifft", input, true);
}

Tensor rfft(const Tensor& input, std::optional<int64_t> fftLength) {
  return realFourier("rfft", input, fftLength);
}

Tensor irfft(const Tensor& input) {
  constexpr std::string_view kOp = "irfft";
  checkSignal(kOp, input, DType::Complex64);
  const int64_t bins = input.shape().back();
  if (bins <= 2) return real(fourier(kOp, input, true));
  const int64_t length = 2 * (bins - 1);
  if (input.size() == 0) return real(fitLastAxis(kOp, input, length));
  // Each inner bin also stands for its conjugate, which adds as much again to the real part.
  const Tensor copies = pad(fill({bins - 2, 1}, 2), {{1, 1}, {0, 0}}, 1);
  return real(fourier(kOp, fitLastAxis(kOp, scaleComplex(input, copies), length), true));
}

}  // namespace spectral

int64_t enclosingPowerOfTwo(int64_t value) {
  checkCount("enclosingPowerOfTwo", "the value", value);
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

Tensor cosineWindow(int64_t windowLength, double a, double b) {
  return raisedCosine("cosineWindow", windowLength, a, b);
}

namespace signal {

Tensor hannWindow(int64_t windowLength) {
  return raisedCosine("hannWindow", windowLength, 0.5, 0.5);
}

Tensor hammingWindow(int64_t windowLength) {
  return raisedCosine("hammingWindow", windowLength, 0.54, 0.46);
}

Tensor frame(const Tensor& signal, int64_t frameLength, int64_t frameStep, bool padEnd, float padValue) {
  return cutIntoFrames("frame", signal, frameLength, frameStep, padEnd, padValue);
}

Tensor stft(const Tensor& signal, int64_t frameLength, int64_t frameStep, std::optional<int64_t> fftLength,
            const std::function<Tensor(int64_t)>& windowFn) {
  constexpr std::string_view kOp = "stft";
  Tensor frames = cutIntoFrames(kOp, toFloat(kOp, signal, "the signal"), frameLength, frameStep, false, 0);
  if (windowFn && frames.size() > 0) frames *= windowFn(frameLength);
  return realFourier(kOp, frames, fftLength.value_or(enclosingPowerOfTwo(frameLength)));
}

}  // namespace signal
}  // namespace pentad
