#include "cpu/contraction/winograd_transforms.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/contraction/winograd_transforms.cc"
#include <hwy/foreach_target.h>

#include "cpu/contraction/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// sum + factor * value, for a factor that is known when compiling.
HWY_INLINE Floats addScaled(Floats sum, double factor, Floats value) {
  if (factor == 1) return hn::Add(sum, value);
  if (factor == -1) return hn::Sub(sum, value);
  return hn::MulAdd(splat(static_cast<float>(factor)), value, sum);
}

/// For each pair of points, the product of (z - p^2) over the other pairs, lowest power first; and last,
/// the product over all the pairs.
constexpr auto nodePolynomials(WinogradAxis axis) {
  std::array<std::array<double, 4>, 4> polynomials{};
  for (int skipped = 0; skipped <= axis.pairs(); ++skipped) {
    auto& coefficients = polynomials[skipped] = {1, 0, 0, 0};
    for (int pair = 0; pair < axis.pairs(); ++pair) {
      if (pair == skipped) continue;
      const double square = axis.magnitude(pair) * axis.magnitude(pair);
      for (int power = 3; power >= 0; --power) {
        coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) - square * coefficients[power];
      }
    }
  }
  return polynomials;
}

/// The monic polynomial's coefficients times every second value.
template <int kDegree>
HWY_INLINE Floats combine(const std::array<double, 4>& coefficients, const Floats* values) {
  Floats sum = values[2 * kDegree];
#pragma GCC unroll 32
  for (int power = 0; power < kDegree; ++power) sum = addScaled(sum, coefficients[power], values[2 * power]);
  return sum;
}

template <WinogradAxis kAxis>
HWY_INLINE void toPoints(const Floats (&in)[kAxis.points], Floats (&out)[kAxis.points]) {
  constexpr int kPairs = kAxis.pairs();
  constexpr auto kPolynomials = nodePolynomials(kAxis);
  out[0] = combine<kPairs>(kPolynomials[kPairs], in);
  if constexpr (kPairs > 0) {
#pragma GCC unroll 32
    for (int pair = 0; pair < kPairs; ++pair) {
      const Floats odd = combine<kPairs - 1>(kPolynomials[pair], in + 1);
      const Floats even = combine<kPairs - 1>(kPolynomials[pair], in + 2);
      out[1 + 2 * pair] = addScaled(even, kAxis.magnitude(pair), odd);
      out[2 + 2 * pair] = addScaled(even, -kAxis.magnitude(pair), odd);
    }
    out[kAxis.points - 1] = combine<kPairs>(kPolynomials[kPairs], in + 1);
  }
}

template <WinogradAxis kAxis>
HWY_INLINE void fromPoints(const Floats (&in)[kAxis.points], Floats (&out)[kAxis.outputs()]) {
  constexpr int kLast = kAxis.outputs() - 1;
  out[0] = in[0];
  if constexpr (constexpr int kPairs = kAxis.pairs(); kPairs > 0) {
    out[kLast] = in[kAxis.points - 1];
#pragma GCC unroll 32
    for (int pair = 0; pair < kPairs; ++pair) {
      const Floats even = hn::Add(in[1 + 2 * pair], in[2 + 2 * pair]);
      const Floats odd = hn::Sub(in[1 + 2 * pair], in[2 + 2 * pair]);
      double factor = 1;
#pragma GCC unroll 32
      for (int power = 0; power <= kLast; ++power, factor *= kAxis.magnitude(pair)) {
        const Floats term = power % 2 == 0 ? even : odd;
        const bool isFirstTerm = pair == 0 && power != 0 && power != kLast;
        out[power] = isFirstTerm ? hn::Mul(splat(static_cast<float>(factor)), term)
                                 : addScaled(out[power], factor, term);
      }
    }
  }
}

/// The transposition of fromPoints: the polynomial with these coefficients, at each point.
template <WinogradAxis kAxis>
HWY_INLINE void evaluateAtPoints(const Floats (&in)[kAxis.outputs()], Floats (&out)[kAxis.points]) {
  out[0] = in[0];
  if constexpr (constexpr int kPairs = kAxis.pairs(); kPairs > 0) {
    constexpr int kOutputs = kAxis.outputs();
    out[kAxis.points - 1] = in[kOutputs - 1];
#pragma GCC unroll 32
    for (int pair = 0; pair < kPairs; ++pair) {
      const double magnitude = kAxis.magnitude(pair);
      Floats parts[2] = {in[0], in[1]};
      double factor = 1;
#pragma GCC unroll 32
      for (int power = 2; power < kOutputs; ++power) {
        if (power % 2 == 0) factor *= magnitude * magnitude;
        parts[power % 2] = addScaled(parts[power % 2], factor, in[power]);
      }
      out[1 + 2 * pair] = addScaled(parts[0], magnitude, parts[1]);
      out[2 + 2 * pair] = addScaled(parts[0], -magnitude, parts[1]);
    }
  }
}

template <WinogradAxis kAxis, bool kIsGradient>
struct ToPoints {
  static constexpr int kValues = kIsGradient ? kAxis.outputs() : kAxis.points;

  static HWY_INLINE void run(const Floats (&in)[kValues], Floats (&out)[kAxis.points]) {
    if constexpr (kIsGradient) {
      evaluateAtPoints<kAxis>(in, out);
    } else {
      toPoints<kAxis>(in, out);
    }
  }
};

template <WinogradAxis kY, WinogradAxis kX, bool kIsGradient>
void transformInput(const float* const* pixels, int64_t channels, float* target, int64_t pointStride) {
  using Down = ToPoints<kY, kIsGradient>;
  using Across = ToPoints<kX, kIsGradient>;
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    Floats halfway[kY.points][Across::kValues];
#pragma GCC unroll 32
    for (int x = 0; x < Across::kValues; ++x) {
      Floats column[Down::kValues];
      Floats transformed[kY.points];
#pragma GCC unroll 32
      for (int y = 0; y < Down::kValues; ++y) column[y] = load(pixels[y * Across::kValues + x] + channel);
      Down::run(column, transformed);
#pragma GCC unroll 32
      for (int y = 0; y < kY.points; ++y) halfway[y][x] = transformed[y];
    }
    float* point = target + channel;
#pragma GCC unroll 32
    for (int y = 0; y < kY.points; ++y) {
      Floats transformed[kX.points];
      Across::run(halfway[y], transformed);
#pragma GCC unroll 32
      for (int x = 0; x < kX.points; ++x, point = stepped(point, pointStride)) store(transformed[x], point);
    }
  }
}

template <WinogradAxis kY, WinogradAxis kX>
bool transformOutput(const OutputTile& tile) {
  constexpr int kHeight = kY.outputs();
  constexpr int kWidth = kX.outputs();
  // Times zero, a finite value adds nothing and any other gives NaN.
  Floats check = splat(0.0f);
  for (int64_t column = 0; column < tile.columns; column += kLanes) {
    // Stores to so many rows would otherwise wait for their lines, so those of the next tile are fetched now.
    const float* upcoming =
        tile.result + (tile.firstPixel + kWidth) * tile.channels + tile.firstColumn + column;
    for (int y = 0; y < kHeight; ++y, upcoming += tile.imageWidth * tile.channels) {
#pragma GCC unroll 32
      for (int x = 0; x < kWidth; ++x) __builtin_prefetch(upcoming + x * tile.channels, 1);
    }
    Floats halfway[kHeight][kX.points];
#pragma GCC unroll 32
    for (int x = 0; x < kX.points; ++x) {
      Floats points[kY.points];
      Floats outputs[kHeight];
#pragma GCC unroll 32
      for (int y = 0; y < kY.points; ++y) {
        points[y] = load(tile.products + (y * kX.points + x) * tile.pointStride + column);
      }
      fromPoints<kY>(points, outputs);
#pragma GCC unroll 32
      for (int y = 0; y < kHeight; ++y) halfway[y][x] = outputs[y];
    }
    const auto isInside = hn::FirstN(kFloats, std::min(kLanes, tile.columns - column));
    const Floats bias = load(tile.bias.at(tile.firstColumn + column));
    for (int64_t y = 0; y < tile.height; ++y) {
      Floats outputs[kWidth];
      fromPoints<kX>(halfway[y], outputs);
      Tile<kWidth, 1> row;
      Floats sum = outputs[0];
#pragma GCC unroll 32
      for (int x = 0; x < kWidth; ++x) {
        row.at[x][0] = hn::Add(outputs[x], bias);
        if (x > 0) sum = hn::Add(sum, outputs[x]);
      }
      check = hn::MulAdd(hn::IfThenElseZero(isInside, sum), splat(0.0f), check);
      const int64_t pixel = tile.firstPixel + y * tile.imageWidth;
      const int64_t channel = tile.firstColumn + column;
      row.finish(tile.stages, {tile.result + pixel * tile.channels + channel, tile.channels, pixel, channel,
                               tile.width, tile.columns - column});
    }
  }
  return hn::AllTrue(kFloats, hn::Eq(check, check));
}

template <bool kIsGradient, size_t... kIndex>
constexpr auto inputTransforms(std::index_sequence<kIndex...>) {
  return std::array{
      &transformInput<kWinogradVariants[kIndex].y, kWinogradVariants[kIndex].x, kIsGradient>...};
}

template <size_t... kIndex>
constexpr auto outputTransforms(std::index_sequence<kIndex...>) {
  return std::array{&transformOutput<kWinogradVariants[kIndex].y, kWinogradVariants[kIndex].x>...};
}

using EveryVariant = std::make_index_sequence<kWinogradVariants.size()>;

}  // namespace

void transformInputTileHere(int variant, const float* const* pixels, int64_t channels, float* target,
                            int64_t pointStride) {
  static constexpr auto kTransforms = inputTransforms<false>(EveryVariant());
  kTransforms[variant](pixels, channels, target, pointStride);
}

void transformGradientTileHere(int variant, const float* const* pixels, int64_t channels, float* target,
                               int64_t pointStride) {
  static constexpr auto kTransforms = inputTransforms<true>(EveryVariant());
  kTransforms[variant](pixels, channels, target, pointStride);
}

bool transformOutputTileHere(int variant, const OutputTile& tile) {
  static constexpr auto kTransforms = outputTransforms(EveryVariant());
  return kTransforms[variant](tile);
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(transformInputTileHere);
HWY_EXPORT(transformGradientTileHere);
HWY_EXPORT(transformOutputTileHere);

void transformInputTile(int variant, const float* const* pixels, int64_t channels, float* target,
                        int64_t pointStride) {
  HWY_DYNAMIC_DISPATCH(transformInputTileHere)(variant, pixels, channels, target, pointStride);
}

void transformGradientTile(int variant, const float* const* pixels, int64_t channels, float* target,
                           int64_t pointStride) {
  HWY_DYNAMIC_DISPATCH(transformGradientTileHere)(variant, pixels, channels, target, pointStride);
}

bool transformOutputTile(int variant, const OutputTile& tile) {
  return HWY_DYNAMIC_DISPATCH(transformOutputTileHere)(variant, tile);
}

}  // namespace pentad::cpu
#endif
