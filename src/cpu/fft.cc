// Fourier transforms of any length, in double precision.
#include <algorithm>
#include <complex>
#include <kissfft/kissfft.hh>
#include <memory>
#include <numbers>
#include <vector>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

using Complex = std::complex<double>;

/// KISS FFT takes quadratic time for any other prime factor, and is not thread-safe there.
bool isSmooth(int64_t length) {
  for (const int64_t factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

/// The length of the transforms that do the work.
int64_t workingLength(int64_t length) {
  if (length > 1 && isSmooth(length)) return length;
  int64_t padded = 2 * length;
  while (!isSmooth(padded)) ++padded;
  return padded;
}

/// A forward transform. Lengths that are not smooth become a convolution, by Bluestein's method.
class Transform {
 public:
  explicit Transform(int64_t length)
      : length_(length), working_(workingLength(length)), fft_(working_, false) {
    if (working_ == length_) return;
    std::vector<Complex> filter(working_);
    for (int64_t i = 0; i < length; ++i) {
      const auto turns = static_cast<double>(i * i % (2 * length));
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * turns / static_cast<double>(length)));
      filter[i] = filter[(working_ - i) % working_] = std::conj(chirp_[i]) / static_cast<double>(working_);
    }
    filterSpectrum_.resize(working_);
    fft_.transform(filter.data(), filterSpectrum_.data());
  }

  int64_t bufferLength() const { return working_; }

  /// Both buffers have bufferLength() values, and both are overwritten.
  void run(Complex* values, Complex* spectrum) const {
    if (chirp_.empty()) return fft_.transform(values, spectrum);
    for (int64_t i = 0; i < length_; ++i) values[i] *= chirp_[i];
    std::fill(values + length_, values + working_, Complex());
    fft_.transform(values, spectrum);
    for (int64_t i = 0; i < working_; ++i) values[i] = std::conj(spectrum[i] * filterSpectrum_[i]);
    fft_.transform(values, spectrum);
    for (int64_t i = 0; i < length_; ++i) spectrum[i] = std::conj(spectrum[i]) * chirp_[i];
  }

 private:
  int64_t length_, working_;
  kissfft<double> fft_;
  std::vector<Complex> chirp_, filterSpectrum_;
};

}  // namespace

Kernel prepare(const ir::Fft& fft) {
  return [fft, transform = std::make_shared<const Transform>(fft.length)](const Operands& operands) {
    // The inverse is the forward transform with real and imaginary parts swapped on both sides.
    const int real = fft.inverse ? 1 : 0;
    const int imaginary = 1 - real;
    const double scale = fft.inverse ? 1.0 / static_cast<double>(fft.length) : 1.0;
    parallelRanges(fft.rows, grainFor(64 * transform->bufferLength()), [&](int64_t begin, int64_t end) {
      std::vector<Complex> values(transform->bufferLength()), spectrum(transform->bufferLength());
      for (int64_t row = begin; row < end; ++row) {
        const float* source = operands.input(0) + 2 * row * fft.length;
        float* target = operands.output() + 2 * row * fft.length;
        for (int64_t i = 0; i < fft.length; ++i)
          values[i] = {source[2 * i + real], source[2 * i + imaginary]};
        transform->run(values.data(), spectrum.data());
        for (int64_t i = 0; i < fft.length; ++i) {
          target[2 * i + real] = static_cast<float>(spectrum[i].real() * scale);
          target[2 * i + imaginary] = static_cast<float>(spectrum[i].imag() * scale);
        }
      }
    });
  };
}

}  // namespace pentad::cpu
