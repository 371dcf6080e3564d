// Fourier transforms of lengths with only small prime factors, by Stockham's method, in double precision.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace pentad::cpu {

using Complex = std::complex<double>;

/// Several signals side by side: each part is [length, signals].
struct Signals {
  double* real;
  double* imaginary;

  Complex get(int64_t index) const { return {real[index], imaginary[index]}; }
  void set(int64_t index, Complex value) const {
    real[index] = value.real();
    imaginary[index] = value.imag();
  }
};

class Stockham {
 public:
  static bool supports(int64_t length);
  /// This many signals fill the vectors in every pass.
  static int64_t bestSignalCount();

  explicit Stockham(int64_t length);

  /// Replaces `values` with their forward transforms, perhaps by exchanging it with `spare`.
  void transform(Signals& values, Signals& spare, int64_t count) const;

 private:
  std::vector<Complex> roots_;  ///< Of unity, clockwise.
};

}  // namespace pentad::cpu
