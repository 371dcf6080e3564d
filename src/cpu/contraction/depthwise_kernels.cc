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
HWY_INLINE void slide(Tile<kPixels, 1>& tile, const float* input, const float* weights, int64_t stride,
                      uint32_t inside) {
  Floats taps[kTaps];
#pragma GCC unroll 32
  for (int tap = 0; tap < kTaps; ++tap, weights = stepped(weights, stride)) taps[tap] = load(weights);
#pragma GCC unroll 32
  for (int x = 0; x < (kPixels - 1) * kStride + kTaps; ++x, input = stepped(input, stride)) {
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
                       const DepthwiseBlock& block, int64_t x) {
  const ir::WindowAxis& axis = block.axis;
  for (int64_t tap = 0; tap < axis.taps; ++tap, x += axis.dilation) {
    const Floats weight = load(weights + tap * block.stride);
    int64_t position = x;
#pragma GCC unroll 32
    for (int pixel = 0; pixel < kPixels; ++pixel, position += axis.stride) {
      if (HWY_UNLIKELY(static_cast<uint64_t>(position) >= static_cast<uint64_t>(axis.input))) continue;
      tile.at[pixel][0] = hn::MulAdd(load(input + position * block.stride), weight, tile.at[pixel][0]);
    }
  }
}

constexpr int kAnyTaps = 0;

/// `columns` tiles side by side from `pixel`, each from the top row down, so that most of a tile's input is
/// still in the L1 cache.
template <int kPixels, int kTaps, int kStride, bool kIsAtBorder>
HWY_NOINLINE void convolveColumns(const DepthwiseBlock& block, int64_t pixel, int64_t columns,
                                  uint32_t inside) {
  const int64_t stride = block.stride;
  const ColumnValues initial = block.stages.initial();
  const Stages stages = block.stages.stages();
  const int64_t room = block.end - pixel;
  for (; columns > 0; --columns, pixel += kPixels) {
    const int64_t x = inputPosition(block.axis, pixel, 0);
    int64_t position = pixel;
    for (const std::span<const TapRow> tapRows : block.rows) {
      TilePlace place{block.output + position * block.outputStride,
                      block.outputStride,
                      block.firstPixel + position,
                      block.firstChannel,
                      room,
                      block.channels};
      for (int64_t channel = block.offset; place.columns > 0; channel += kLanes, place.columns -= kLanes) {
        Tile<kPixels, 1> tile;
        tile.start(initial.at(place.column));
        for (const auto& [input, weights] : tapRows) {
          if constexpr (kTaps == kAnyTaps) {
            gather(tile, input + channel, weights + channel, block, x);
          } else {
            slide<kPixels, kTaps, kStride, kIsAtBorder>(tile, input + (x * stride + channel),
                                                        weights + channel, stride, inside);
          }
        }
        tile.finish(stages, place);
        place.target += kLanes;
        place.column += kLanes;
      }
      position += block.axis.output;
    }
  }
}

template <int kPixels, int kTaps, int kStride>
HWY_INLINE void convolveTiles(const DepthwiseBlock& block) {
  constexpr int64_t kSpan = (kPixels - 1) * kStride + kTaps;
  constexpr uint32_t kAllInside = (1u << kSpan) - 1;
  for (int64_t next = block.begin, columns = 0; next < block.end; next += columns * kPixels) {
    // The last tile overlaps the one before it, which costs less than a part of a tile.
    const int64_t pixel = std::max(block.begin, std::min(next, block.end - kPixels));
    const int64_t x = inputPosition(block.axis, pixel, 0);
    const uint32_t inside = ((1u << std::clamp<int64_t>(block.axis.input - x, 0, kSpan)) - 1) &
                            (kAllInside << std::clamp<int64_t>(-x, 0, kSpan));
    columns = 1;
    if (kTaps != kAnyTaps && inside == kAllInside) {
      columns += std::min((block.axis.input - x - kSpan) / kStride,
                          std::max<int64_t>(0, block.end - pixel - kPixels)) /
                 kPixels;
      convolveColumns<kPixels, kTaps, kStride, kTaps == kAnyTaps>(block, pixel, columns, inside);
    } else {
      convolveColumns<kPixels, kTaps, kStride, true>(block, pixel, columns, inside);
    }
  }
}

template <int kTaps, int kStride>
HWY_INLINE void convolveWithBestTile(const DepthwiseBlock& block) {
  const int64_t pixels = block.end - block.begin;
  // A tile takes time for each of its pixels, and about two more to start and finish.
  const auto cost = [&](int64_t tile) { return divideRoundingUp(pixels, tile) * (tile + 2); };
  if (pixels < 6) return convolveTiles<3, kTaps, kStride>(block);
  if (pixels == 6 || (cost(6) < cost(7) && cost(6) < cost(8))) return convolveTiles<6, kTaps, kStride>(block);
  cost(7) < cost(8) ? convolveTiles<7, kTaps, kStride>(block) : convolveTiles<8, kTaps, kStride>(block);
}

}  // namespace

void convolveDepthwiseHere(const DepthwiseBlock& block) {
  // Sliding tiles only pay with vectors.
  if constexpr (kLanes > 1) {
    const auto is = [&](int64_t taps, int64_t stride) {
      return block.axis.taps == taps && block.axis.stride == stride && block.axis.dilation == 1;
    };
    if (is(3, 1)) return convolveWithBestTile<3, 1>(block);
    if (is(3, 2)) return convolveWithBestTile<3, 2>(block);
    if (is(5, 1)) return convolveWithBestTile<5, 1>(block);
    if (is(5, 2)) return convolveWithBestTile<5, 2>(block);
    if (is(7, 1)) return convolveTiles<8, 7, 1>(block);
  }
  convolveTiles<8, kAnyTaps, 1>(block);
}

void copyPixelsHere(const float* source, int64_t sourceStride, int64_t count, int64_t channels, float* target,
                    int64_t targetStride) {
  for (int64_t pixel = 0; pixel < count; ++pixel, source += sourceStride, target += targetStride) {
#pragma GCC unroll 4
    for (int64_t channel = 0; channel < channels; channel += kLanes) {
      store(load(source + channel), target + channel);
    }
  }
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

HWY_EXPORT(convolveDepthwiseHere);
HWY_EXPORT(copyPixelsHere);
HWY_EXPORT(addPixelProductsHere);

void convolveDepthwise(const DepthwiseBlock& block) {
  HWY_DYNAMIC_DISPATCH(convolveDepthwiseHere)(block);
}

void copyPixels(const float* source, int64_t sourceStride, int64_t count, int64_t channels, float* target,
                int64_t targetStride) {
  HWY_DYNAMIC_DISPATCH(copyPixelsHere)(source, sourceStride, count, channels, target, targetStride);
}

void addPixelProducts(const float* x, int64_t xStride, const float* dy, int64_t pixels, int64_t channels,
                      float* sums) {
  HWY_DYNAMIC_DISPATCH(addPixelProductsHere)(x, xStride, dy, pixels, channels, sums);
}

}  // namespace pentad::cpu
#endif
