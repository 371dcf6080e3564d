// The one place where strides, dilations, padding and data formats become a window.
#pragma once

#include <string_view>

#include "ir/primitives.h"
#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad::ops {

/// Whether a huge stride or dilation makes the padded input far longer than all that the windows read of it.
bool isMostlyPadding(const ir::WindowAxis& axis);

/// Copies what each window reads along one axis of x, [batch, input..., channels], with zeros for padding,
/// and changes `window` to read the same values from the copy.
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

/// The largest value of each window, plus a weight for each tap and channel if there are any, built from
/// views and reductions. It serves what the Pool primitive cannot: weights, and exact integers.
class WindowMaximum {
 public:
  /// x is float32 or int32, with channels last.
  WindowMaximum(const WindowGeometry& geometry, const Tensor& x, const Tensor& weights = {});

  /// [batch, outputs, channels], as are the winners.
  Tensor values() const;

  /// The first tap with that value and the input pixel that it reads, or -1 for a window of padding alone.
  struct Winners {
    Tensor taps, pixels;
  };
  Winners winners() const;

 private:
  std::string_view op_;
  Tensor tapPixels_;   ///< [1, outputs, taps, 1], with -1 for padding.
  Tensor candidates_;  ///< [batch, outputs, taps, channels].
};

}  // namespace pentad::ops
