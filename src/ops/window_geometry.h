// The one place where strides, dilations, padding and data formats become a window.
#pragma once

#include <string_view>

#include "ir/primitives.h"
#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad::ops {

/// x with the axis `from` moved to `to`. Either may count from the end.
Tensor moveAxis(const Tensor& x, int from, int to);

/// How many cells of the padded input run from the first tap of the first window to the last of the last.
int64_t reachOf(const ir::WindowAxis& axis);

/// Whether a huge stride or dilation makes the padded input far longer than all that the windows read of it.
bool isMostlyPadding(const ir::WindowAxis& axis);

/// Copies the cells at the [outputs, taps] `positions` along one axis of x, [batch, input..., channels], with
/// zeros for those outside it, and changes `window` to read each row of them as one window.
Tensor gatherTaps(std::string_view op, const Tensor& x, int64_t batch, int64_t channels, ir::Window& window,
                  int axis, const Tensor& positions);

/// int32 [outputs, 1]: where each window begins in the input.
Tensor windowStarts(std::string_view op, const ir::WindowAxis& axis);

/// gatherTaps of what each window reads, so that `window` reads the same values from the copy.
Tensor layTapsSideBySide(std::string_view op, const Tensor& x, int64_t batch, int64_t channels,
                         ir::Window& window, int axis);

/// A window over one input. Primitives work with channels last, and so do the shapes given here.
struct WindowGeometry {
  /// Checks the input's shape and the options for an op with this many spatial axes.
  WindowGeometry(std::string_view op, int axes, const Shape& input, const PerAxis& taps,
                 const WindowOptions& options);

  Shape inputShape() const;
  Shape outputShape(int64_t outChannels) const;

  /// Between the caller's data format and channels last.
  Tensor toChannelsLast(const Tensor& x) const;
  Tensor toCallersFormat(Tensor x) const;

  /// toChannelsLast, for a float32 that must have the shape of the op's result.
  Tensor checkedOutput(std::string_view name, const Tensor& dy, int64_t outChannels) const;

  /// Turns [batch, outputs, channels] pixel positions into flat positions in the input, or in one image of
  /// it. -1 stays as it is.
  Tensor elementPositions(const Tensor& pixels, bool includeBatch = true) const;

  std::string_view op;
  int axes;
  bool batched, channelsFirst;
  int64_t batch, channels;
  ir::Window window;
};

}  // namespace pentad::ops
