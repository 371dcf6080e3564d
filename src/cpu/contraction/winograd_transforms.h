// Winograd's minimal filtering: a tile of a convolution becomes one product for each interpolation point.
#pragma once

#include <array>

#include "cpu/contraction/epilogue.h"

namespace pentad::cpu {

/// Along one axis, `points` inputs give points - taps + 1 outputs. The points are zero, these values with
/// both signs, and infinity. Reciprocal pairs near 1 keep the rounding error lowest.
struct WinogradAxis {
  int points, taps;

  constexpr int outputs() const { return points - taps + 1; }
  constexpr int pairs() const { return (points - 1) / 2; }
  constexpr double magnitude(int pair) const {
    if (points == 6) return pair == 0 ? 0.7071067811865476 : 1.4142135623730951;
    return pair == 0 ? 1 : (pair == 1 ? 0.5 : 2);
  }
};

struct WinogradVariant {
  WinogradAxis y, x;
  constexpr int points() const { return y.points * x.points; }
};

/// Past eight points, float32 loses too much.
inline constexpr std::array<WinogradVariant, 11> kWinogradVariants = {{
    {{8, 3}, {8, 3}},
    {{6, 3}, {6, 3}},
    {{4, 3}, {4, 3}},
    {{8, 5}, {8, 5}},
    {{6, 5}, {6, 5}},
    {{1, 1}, {6, 3}},
    {{6, 3}, {1, 1}},
    {{1, 1}, {8, 5}},
    {{8, 5}, {1, 1}},
    {{1, 1}, {8, 7}},
    {{8, 7}, {1, 1}},
}};

inline constexpr int kMaxWinogradPoints = 64;

/// pixels [points] -> target [points, channels], whose points are `pointStride` apart. Writes whole vectors.
void transformInputTile(int variant, const float* const* pixels, int64_t channels, float* target,
                        int64_t pointStride);

/// Likewise for the pixels [outputs] of an output's gradient. It is the transposition of the output
/// transform.
void transformGradientTile(int variant, const float* const* pixels, int64_t channels, float* target,
                           int64_t pointStride);

struct OutputTile {
  const float* products;  ///< [points, columns]
  int64_t pointStride;
  int64_t firstColumn, columns;
  int64_t height, width;  ///< Of the part inside the image.
  int64_t firstPixel;
  int64_t imageWidth, channels;
  float* result;
  ColumnValues bias;
  Stages stages;
};

/// False if any value was infinite or NaN before the stages.
bool transformOutputTile(int variant, const OutputTile& tile);

}  // namespace pentad::cpu
