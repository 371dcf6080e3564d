// The vector loops of depthwise convolution. Vectors run along the channels.
#pragma once

#include <span>

#include "cpu/contraction/epilogue.h"

namespace pentad::cpu {

/// A row of the filter and the input row under it.
struct TapRow {
  const float* input;
  const float* weights;
};

struct DepthwiseRow {
  std::span<const TapRow> tapRows;
  const ir::WindowAxis& axis;
  int64_t channels;
  int64_t begin, end;  ///< The pixels to compute.
  float* output;       ///< The row's first pixel.
  int64_t firstPixel;  ///< Where that is in the whole result.
  Stages stages;
};

void convolveDepthwiseRow(const DepthwiseRow& row);

/// sums[channel] += the sum over `pixels` of x * dy, whose pixels are xStride and `channels` apart.
void addPixelProducts(const float* x, int64_t xStride, const float* dy, int64_t pixels, int64_t channels,
                      float* sums);

}  // namespace pentad::cpu
