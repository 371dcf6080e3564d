#include "cpu/spectral/stockham.h"

#include <numbers>
#include <span>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/spectral/stockham.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

template <typename D>
struct Complexes {
  hn::Vec<D> real, imaginary;

  HWY_INLINE Complexes plus(const Complexes& other) const {
    return {hn::Add(real, other.real), hn::Add(imaginary, other.imaginary)};
  }
  HWY_INLINE Complexes minus(const Complexes& other) const {
    return {hn::Sub(real, other.real), hn::Sub(imaginary, other.imaginary)};
  }
  HWY_INLINE Complexes plusScaled(const Complexes& other, double factor) const {
    const auto scale = hn::Set(D(), factor);
    return {hn::MulAdd(other.real, scale, real), hn::MulAdd(other.imaginary, scale, imaginary)};
  }
  HWY_INLINE Complexes timesI() const { return {hn::Neg(imaginary), real}; }
  HWY_INLINE Complexes times(const Complex& factor) const {
    const auto cosine = hn::Set(D(), factor.real());
    const auto sine = hn::Set(D(), factor.imag());
    return {hn::NegMulAdd(imaginary, sine, hn::Mul(real, cosine)),
            hn::MulAdd(real, sine, hn::Mul(imaginary, cosine))};
  }
};

/// The transform of kRadix values. `roots` holds the powers of its root of unity.
template <int kRadix, typename D>
HWY_INLINE void butterfly(const Complexes<D> (&in)[kRadix], const Complex (&roots)[kRadix],
                          Complexes<D> (&out)[kRadix]) {
  if constexpr (kRadix == 2) {
    out[0] = in[0].plus(in[1]);
    out[1] = in[0].minus(in[1]);
  } else if constexpr (kRadix == 4) {
    const Complexes<D> evenSum = in[0].plus(in[2]), oddSum = in[1].plus(in[3]);
    const Complexes<D> evenDifference = in[0].minus(in[2]), oddDifference = in[3].minus(in[1]).timesI();
    out[0] = evenSum.plus(oddSum);
    out[1] = evenDifference.plus(oddDifference);
    out[2] = evenSum.minus(oddSum);
    out[3] = evenDifference.minus(oddDifference);
  } else {
    // Opposite inputs share a cosine and a sine, and so do opposite outputs.
    out[0] = in[0];
#pragma GCC unroll 8
    for (int k = 1; k <= kRadix / 2; ++k) {
      out[0] = out[0].plus(in[k].plus(in[kRadix - k]));
      Complexes<D> cosines = in[0];
      Complexes<D> sines = {hn::Zero(D()), hn::Zero(D())};
#pragma GCC unroll 8
      for (int j = 1; j <= kRadix / 2; ++j) {
        cosines = cosines.plusScaled(in[j].plus(in[kRadix - j]), roots[j * k % kRadix].real());
        sines = sines.plusScaled(in[j].minus(in[kRadix - j]), roots[j * k % kRadix].imag());
      }
      out[k] = cosines.plus(sines.timesI());
      out[kRadix - k] = cosines.minus(sines.timesI());
    }
  }
}

/// Turns `width` signals of `length` into width * kRadix shorter ones.
template <int kRadix, typename D>
HWY_NOINLINE void split(D tag, Signals from, Signals to, int64_t length, int64_t width,
                        std::span<const Complex> roots) {
  const int64_t shorter = length / kRadix;
  const int64_t rootStep = std::ssize(roots) / length;
  Complex radixRoots[kRadix];
  for (int k = 0; k < kRadix; ++k) radixRoots[k] = roots[k * shorter * rootStep];
  for (int64_t position = 0; position < shorter; ++position) {
    for (int64_t signal = 0; signal < width; signal += hn::MaxLanes(tag)) {
      Complexes<D> in[kRadix], out[kRadix];
#pragma GCC unroll 8
      for (int j = 0; j < kRadix; ++j) {
        const int64_t index = (position + j * shorter) * width + signal;
        in[j] = {hn::LoadU(tag, from.real + index), hn::LoadU(tag, from.imaginary + index)};
      }
      butterfly(in, radixRoots, out);
#pragma GCC unroll 8
      for (int k = 0; k < kRadix; ++k) {
        const Complexes<D> value = k == 0 ? out[k] : out[k].times(roots[position * k * rootStep]);
        const int64_t index = (position * kRadix + k) * width + signal;
        hn::StoreU(value.real, tag, to.real + index);
        hn::StoreU(value.imaginary, tag, to.imaginary + index);
      }
    }
  }
}

template <int kRadix>
void splitWhileDivisible(Signals& values, Signals& spare, int64_t& length, int64_t& width,
                         std::span<const Complex> roots) {
  for (; length % kRadix == 0; length /= kRadix, width *= kRadix) {
    if (width % hn::MaxLanes(Tag<double>()) == 0) {
      split<kRadix>(Tag<double>(), values, spare, length, width, roots);
    } else {
      split<kRadix>(hn::CappedTag<double, 1>(), values, spare, length, width, roots);
    }
    std::swap(values, spare);
  }
}

void transformSignals(Signals& values, Signals& spare, int64_t width, std::span<const Complex> roots) {
  int64_t length = std::ssize(roots);
  splitWhileDivisible<4>(values, spare, length, width, roots);
  splitWhileDivisible<2>(values, spare, length, width, roots);
  splitWhileDivisible<3>(values, spare, length, width, roots);
  splitWhileDivisible<5>(values, spare, length, width, roots);
}

int64_t doubleLanes() {
  return hn::MaxLanes(Tag<double>());
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(transformSignals);
HWY_EXPORT(doubleLanes);

bool Stockham::supports(int64_t length) {
  for (const int64_t factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

int64_t Stockham::bestSignalCount() {
  return HWY_DYNAMIC_DISPATCH(doubleLanes)();
}

Stockham::Stockham(int64_t length) : roots_(length) {
  for (int64_t i = 0; i <= length / 2; ++i) {
    roots_[i] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length));
    roots_[(length - i) % length] = std::conj(roots_[i]);
  }
}

void Stockham::transform(Signals& values, Signals& spare, int64_t count) const {
  HWY_DYNAMIC_DISPATCH(transformSignals)(values, spare, count, roots_);
}

}  // namespace pentad::cpu
#endif
