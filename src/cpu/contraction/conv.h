// The ways to compute a convolution. Here, unlike in a plan, padBefore may be negative.
#pragma once

#include <algorithm>

#include "cpu/kernel.h"

namespace pentad::cpu {

Kernel prepareDirectConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue);

/// For one input and one output channel in each group.
Kernel prepareDepthwiseConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue);
Kernel prepareDepthwiseFilterGrad(const ir::ConvShape& shape);

/// Direct or depthwise: each output is rounded alike, however many others are computed with it.
Kernel prepareConvByDefinition(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue);

/// Whether Winograd's method applies and is expected to be faster.
bool favoursWinograd(const ir::ConvShape& shape);
Kernel prepareWinogradConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue);

/// Winograd's method for the filter's gradient where it is expected to be faster, and otherwise `direct`.
Kernel orWinogradFilterGrad(const ir::ConvShape& shape, Kernel direct);

/// The first output whose `tap` reads at or after `position`.
inline int64_t firstOutputFrom(const ir::WindowAxis& axis, int64_t tap, int64_t position) {
  return divideRoundingUp(std::max<int64_t>(0, position - inputPosition(axis, 0, tap)), axis.stride);
}

/// A row of the output, counted through the batch, the depth and the height.
struct OutputRow {
  OutputRow(const ir::Window& window, int64_t row)
      : image(row / window[1].output / window[0].output),
        z(row / window[1].output % window[0].output),
        y(row % window[1].output) {}

  static constexpr int64_t kPadding = -1;

  /// The input row, counted likewise, under a row of the filter.
  int64_t inputRow(const ir::Window& window, int64_t zTap, int64_t yTap) const {
    const int64_t inputZ = inputPosition(window[0], z, zTap);
    const int64_t inputY = inputPosition(window[1], y, yTap);
    if (inputZ < 0 || inputZ >= window[0].input || inputY < 0 || inputY >= window[1].input) return kPadding;
    return (image * window[0].input + inputZ) * window[1].input + inputY;
  }

  int64_t image, z, y;
};

inline int64_t outputRowCount(const ir::ConvShape& shape) {
  return shape.batch * shape.window[0].output * shape.window[1].output;
}

}  // namespace pentad::cpu
