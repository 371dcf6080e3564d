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

/// Some channels of some pixels of consecutive output rows.
struct DepthwiseBlock {
  std::span<const std::span<const TapRow>> rows;
  const ir::WindowAxis& axis;
  int64_t stride;  ///< From pixel to pixel of the input, and from tap to tap of the weights.
  int64_t offset;  ///< Added to each tap row's pointers.
  int64_t channels;
  int64_t begin, end;  ///< The pixels to compute in each row.
  float* output;       ///< The first row's first pixel.
  int64_t outputStride;
  int64_t firstPixel, firstChannel;  ///< Where that is in the whole result.
  const BoundStages& stages;
};

void convolveDepthwise(const DepthwiseBlock& block);

/// Copies `count` pixels of `channels`, in whole vectors.
void copyPixels(const float* source, int64_t sourceStride, int64_t count, int64_t channels, float* target,
                int64_t targetStride);

/// sums[channel] += the sum over `pixels` of x * dy, whose pixels are xStride and `channels` apart.
void addPixelProducts(const float* x, int64_t xStride, const float* dy, int64_t pixels, int64_t channels,
                      float* sums);

}  // namespace pentad::cpu
