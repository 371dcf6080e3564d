// Fourier transforms along the last axis, of any length in n log n, and short-time analysis.
#pragma once

#include <functional>
#include <optional>

#include "pentad/tensor.h"

namespace pentad {
namespace spectral {

/// complex64 to complex64. The inverse divides by the length.
Tensor fft(const Tensor& input);
Tensor ifft(const Tensor& input);

/// The first n / 2 + 1 bins of a real signal, which is first cut or zero-padded to n = fftLength if given.
Tensor rfft(const Tensor& input, std::optional<int64_t> fftLength = {});

/// The real signal of length 2 * (bins - 1) that has these bins.
Tensor irfft(const Tensor& input);

}  // namespace spectral

using spectral::fft;
using spectral::ifft;
using spectral::irfft;
using spectral::rfft;

/// The smallest power of two that is at least `value`.
int64_t enclosingPowerOfTwo(int64_t value);

/// a - b * cos(2 pi i / n), where n is an even length, or one less than an odd one.
Tensor cosineWindow(int64_t windowLength, double a, double b);

namespace signal {

Tensor hannWindow(int64_t windowLength);
Tensor hammingWindow(int64_t windowLength);

/// Turns the last axis into [frames, frameLength]. With padEnd, frames that run past the end are completed
/// with padValue; otherwise they are left out.
Tensor frame(const Tensor& signal, int64_t frameLength, int64_t frameStep, bool padEnd = false,
             float padValue = 0);

/// The rfft of each windowed frame. fftLength defaults to enclosingPowerOfTwo(frameLength).
Tensor stft(const Tensor& signal, int64_t frameLength, int64_t frameStep,
            std::optional<int64_t> fftLength = {},
            const std::function<Tensor(int64_t)>& windowFn = hannWindow);

}  // namespace signal
}  // namespace pentad
