#pragma once

#include "ops/window_geometry.h"

namespace pentad::ops {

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
