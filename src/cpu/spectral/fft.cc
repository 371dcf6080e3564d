// Fourier transforms of any length.
#include <algorithm>
#include <numbers>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/spectral/stockham.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// The length of the transforms that do the work.
int64_t workingLength(int64_t length) {
  if (Stockham::supports(length)) return length;
  // A multiple of the widest vector.
  constexpr int64_t kUnit = 8;
  int64_t padded = roundUp(2 * length, kUnit);
  while (!Stockham::supports(padded)) padded += kUnit;
  return padded;
}

/// The built-in product checks for infinities, which is slow.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Room for two sets of signals, whose parts start in different sets of the cache.
class Workspace {
 public:
  explicit Workspace(int64_t count)
      : stride_(roundUp(count, kWayDoubles) + kWayDoubles / 4 + kLineDoubles), scratch_(4 * stride_ * 2) {}

  Signals signals(int which) const {
    double* start = scratch_.data<double>() + stride_ * 2 * which;
    return {start, start + stride_};
  }

 private:
  static constexpr int64_t kWayDoubles = 512;
  static constexpr int64_t kLineDoubles = 8;

  int64_t stride_;
  device::Scratch scratch_;
};

/// Lengths with a large prime factor become a convolution with a chirp, by Bluestein's method.
class Transform {
 public:
  explicit Transform(const ir::Fft& fft)
      : fft_(fft), working_(workingLength(fft.length)), stockham_(working_) {
    if (working_ == fft.length) return;
    const Workspace workspace(working_);
    Signals filter = workspace.signals(0), spare = workspace.signals(1);
    for (int64_t i = 0; i < working_; ++i) filter.set(i, 0);
    chirp_.resize(fft.length);
    for (int64_t i = 0; i < fft.length; ++i) {
      const auto turns = static_cast<double>(i * i % (2 * fft.length));
      chirp_[i] = std::polar(1.0, -std::numbers::pi * turns / static_cast<double>(fft.length));
      for (const int64_t at : {i, (working_ - i) % working_}) {
        filter.set(at, std::conj(chirp_[i]) / static_cast<double>(working_));
      }
    }
    stockham_.transform(filter, spare, 1);
    filterSpectrum_.resize(working_);
    for (int64_t i = 0; i < working_; ++i) filterSpectrum_[i] = filter.get(i);
  }

  void operator()(const Operands& operands) const {
    // Long signals fill the vectors by themselves, after the first pass.
    constexpr int64_t kLongestSideBySide = 4096;
    const int64_t together = working_ <= kLongestSideBySide ? Stockham::bestSignalCount() : 1;
    const int64_t groups = divideRoundingUp(fft_.rows, together);
    parallelRanges(groups, grainFor(16 * working_ * together), [&](int64_t firstGroup, int64_t endGroup) {
      const Workspace workspace(working_ * together);
      const int64_t end = std::min(fft_.rows, endGroup * together);
      for (int64_t row = firstGroup * together, count = 0; row < end; row += count) {
        count = row + together <= end ? together : 1;
        const int64_t offset = 2 * row * fft_.length;
        run(operands.input(0) + offset, count, workspace, operands.output() + offset);
      }
    });
  }

 private:
  /// The inverse is the forward transform with real and imaginary parts swapped on both sides.
  Signals oriented(const Signals& signals) const {
    return fft_.inverse ? Signals{signals.imaginary, signals.real} : signals;
  }

  void run(const float* source, int64_t count, const Workspace& workspace, float* target) const {
    Signals values = workspace.signals(0), spare = workspace.signals(1);
    const int64_t length = fft_.length;
    const Signals in = oriented(values);
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = 0; i < length; ++i, source += 2) in.set(i * count + row, {source[0], source[1]});
    }
    chirp_.empty() ? stockham_.transform(values, spare, count) : convolve(values, spare, count);
    const Signals out = oriented(values);
    const double scale = fft_.inverse ? 1.0 / static_cast<double>(length) : 1.0;
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        *target++ = static_cast<float>(out.real[i * count + row] * scale);
        *target++ = static_cast<float>(out.imaginary[i * count + row] * scale);
      }
    }
  }

  void convolve(Signals& values, Signals& spare, int64_t count) const {
    const auto multiplyBy = [&](const std::vector<Complex>& factors) {
      for (int64_t i = 0, at = 0; i < std::ssize(factors); ++i) {
        for (const int64_t end = at + count; at < end; ++at) {
          values.set(at, times(values.get(at), factors[i]));
        }
      }
    };
    const auto swapParts = [&] { std::swap(values.real, values.imaginary); };
    multiplyBy(chirp_);
    for (int64_t at = fft_.length * count; at < working_ * count; ++at) values.set(at, 0);
    stockham_.transform(values, spare, count);
    multiplyBy(filterSpectrum_);
    swapParts();
    stockham_.transform(values, spare, count);
    swapParts();
    multiplyBy(chirp_);
  }

  ir::Fft fft_;
  int64_t working_;
  Stockham stockham_;
  std::vector<Complex> chirp_, filterSpectrum_;
};

}  // namespace

Kernel prepare(const ir::Fft& fft) {
  return Transform(fft);
}

}  // namespace pentad::cpu
