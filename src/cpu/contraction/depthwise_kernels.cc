#include "cpu/contraction/depthwise_kernels.h"

#include <algorithm>

#include "cpu/contraction/conv.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/contraction/depthwise_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/contraction/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// Loads each input pixel once, for all the outputs of the tile that use it.
/// Bit i of `inside` tells whether the i-th pixel from `input` is in the image.
template <int kPixels, int kTaps, int kStride, bool kIsAtBorder>
HWY_INLINE void slide(Tile<kPixels, 1>& tile, const float* input, const float* weights, int64_t channels,
                      uint32_t inside) {
  Floats taps[kTaps];
#pragma GCC unroll 32
  for (int tap = 0; tap < kTaps; ++tap) taps[tap] = load(weights + tap * channels);
#pragma GCC unroll 32
  for (int x = 0; x < (kPixels - 1) * kStride + kTaps; ++x, input += channels) {
    if (kIsAtBorder && HWY_UNLIKELY((inside >> x & 1) == 0)) continue;
    const Floats value = load(input);
#pragma GCC unroll 32
    for (int tap = 0; tap < kTaps; ++tap) {
      const int pixel = (x - tap) / kStride;
      if (x >= tap && (x - tap) % kStride == 0 && pixel < kPixels) {
        tile.at[pixel][0] = hn::MulAdd(value, taps[tap], tile.at[pixel][0]);
      }
    }
  }
}

/// For any taps, stride and dilation.
template <int kPixels>
HWY_INLINE void gather(Tile<kPixels, 1>& tile, const float* input, const float* weights,
                       const DepthwiseRow& row, int64_t x) {
  const ir::WindowAxis& axis = row.axis;
  for (int64_t tap = 0; tap < axis.taps; ++tap, x += axis.dilation) {
    const Floats weight = load(weights + tap * row.channels);
    int64_t position = x;
#pragma GCC unroll 32
    for (int pixel = 0; pixel < kPixels; ++pixel, position += axis.stride) {
      if (HWY_UNLIKELY(static_cast<uint64_t>(position) >= static_cast<uint64_t>(axis.input))) continue;
      tile.at[pixel][0] = hn::MulAdd(load(input + position * row.channels), weight, tile.at[pixel][0]);
    }
  }
}

constexpr int kAnyTaps = 0;

template <int kPixels, int kTaps, int kStride>
HWY_NOINLINE void convolveTiles(const DepthwiseRow& row) {
  constexpr int64_t kSpan = (kPixels - 1) * kStride + kTaps;
  constexpr uint32_t kAllInside = (1u << kSpan) - 1;
  const int64_t channels = row.channels;
  for (int64_t pixel = row.begin; pixel < row.end; pixel += kPixels) {
    const int64_t x = inputPosition(row.axis, pixel, 0);
    const uint32_t inside = ((1u << std::clamp<int64_t>(row.axis.input - x, 0, kSpan)) - 1) &
                            (kAllInside << std::clamp<int64_t>(-x, 0, kSpan));
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      Tile<kPixels, 1> tile;
      tile.clear();
      const int64_t offset = x * channels + channel;
      if constexpr (kTaps == kAnyTaps) {
        for (const auto& [input, weights] : row.tapRows)
          gather(tile, input + channel, weights + channel, row, x);
      } else if (inside == kAllInside) {
        for (const auto& [input, weights] : row.tapRows) {
          slide<kPixels, kTaps, kStride, false>(tile, input + offset, weights + channel, channels, inside);
        }
      } else {
        for (const auto& [input, weights] : row.tapRows) {
          slide<kPixels, kTaps, kStride, true>(tile, input + offset, weights + channel, channels, inside);
        }
      }
      tile.apply(row.stages, row.firstPixel + pixel, channel, row.end - pixel);
      tile.storeTo(row.output + pixel * channels + channel, channels, row.end - pixel, channels - channel);
    }
  }
}

template <int kTaps, int kStride>
HWY_INLINE void convolveWithBestTile(const DepthwiseRow& row) {
  const int64_t pixels = row.end - row.begin;
  if (pixels <= 4) return convolveTiles<4, kTaps, kStride>(row);
  if (divideRoundingUp(pixels, 7) == divideRoundingUp(pixels, 8))
    return convolveTiles<7, kTaps, kStride>(row);
  convolveTiles<8, kTaps, kStride>(row);
}

}  // namespace

void convolveDepthwiseRowHere(const DepthwiseRow& row) {
  // Sliding tiles only pay with vectors.
  if constexpr (kLanes > 1) {
    const auto is = [&](int64_t taps, int64_t stride) {
      return row.axis.taps == taps && row.axis.stride == stride && row.axis.dilation == 1;
    };
    if (is(3, 1)) return convolveWithBestTile<3, 1>(row);
    if (is(3, 2)) return convolveWithBestTile<3, 2>(row);
    if (is(5, 1)) return convolveWithBestTile<5, 1>(row);
    if (is(5, 2)) return convolveWithBestTile<5, 2>(row);
    if (is(7, 1)) return convolveTiles<8, 7, 1>(row);
  }
  convolveTiles<8, kAnyTaps, 1>(row);
}

void addPixelProductsHere(const float* x, int64_t xStride, const float* dy, int64_t pixels, int64_t channels,
                          float* sums) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    Floats sum = load(sums + channel);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      sum = hn::MulAdd(load(x + pixel * xStride + channel), load(dy + pixel * channels + channel), sum);
    }
    storeFirst(sum, sums + channel, channels - channel);
  }
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(convolveDepthwiseRowHere);
HWY_EXPORT(addPixelProductsHere);

void convolveDepthwiseRow(const DepthwiseRow& row) {
  HWY_DYNAMIC_DISPATCH(convolveDepthwiseRowHere)(row);
}

void addPixelProducts(const float* x, int64_t xStride, const float* dy, int64_t pixels, int64_t channels,
                      float* sums) {
  HWY_DYNAMIC_DISPATCH(addPixelProductsHere)(x, xStride, dy, pixels, channels, sums);
}

}  // namespace pentad::cpu
#endif
