#include "ops/window_maximum.h"

#include <algorithm>
#include <limits>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::ops {
namespace {

/// For each window, as many positions as could lie inside the input, with -1 for those past its last tap.
Tensor tapsFromFirstInside(std::string_view op, const ir::WindowAxis& axis) {
  const int64_t taps = std::max<int64_t>(divideRoundingUp(axis.input, axis.dilation), 1);
  const Tensor starts = windowStarts(op, axis);
  const Tensor firstInside = maximum(starts, mod(starts, integer(axis.dilation)));
  const Tensor lasts = starts + integer((axis.taps - 1) * axis.dilation);
  const Tensor positions = firstInside + iota(op, {taps}) * integer(axis.dilation);
  return where(positions <= lasts, positions, integer(-1));
}

/// [batch, input..., channels] -> [batch, outputs, taps, channels], with zeros for padding.
/// Unless it keeps every tap, a window far longer than the input loses most of its padding.
Tensor patches(std::string_view op, Tensor x, int64_t batch, int64_t channels, ir::Window window,
               bool keepsEveryTap) {
  for (int axis = 0; axis < kMaxSpatialAxes; ++axis) {
    if (!keepsEveryTap && window[axis].taps > 2 * window[axis].input + 1) {
      x = gatherTaps(op, x, batch, channels, window, axis, tapsFromFirstInside(op, window[axis]));
    } else if (isMostlyPadding(window[axis])) {
      x = layTapsSideBySide(op, x, batch, channels, window, axis);
    }
  }
  Shape result{batch, ir::outputPixels(window), ir::tapCount(window), channels};
  checkedSize(op, result);
  Shape shape{batch};
  Paddings paddings{{0, 0}};
  for (const ir::WindowAxis& axis : window) {
    shape.push_back(axis.input);
    paddings.emplace_back(axis.padBefore, std::max<int64_t>(reachOf(axis) - axis.padBefore - axis.input, 0));
  }
  shape.push_back(channels);
  paddings.emplace_back(0, 0);
  const Tensor padded = pad(withShape(x, shape), paddings);

  const ir::Strides steps = contiguousStrides(padded.shape());
  View walk{{batch}, {steps[0]}};
  const auto addAxis = [&](int64_t length, int64_t stride) {
    walk.dims.push_back(length);
    walk.strides.push_back(length > 1 ? stride : 0);
  };
  for (int i = 0; i < kMaxSpatialAxes; ++i) addAxis(window[i].output, window[i].stride * steps[i + 1]);
  for (int i = 0; i < kMaxSpatialAxes; ++i) addAxis(window[i].taps, window[i].dilation * steps[i + 1]);
  addAxis(channels, 1);
  return view(op, padded, std::move(walk), std::move(result));
}

}  // namespace

WindowMaximum::WindowMaximum(const WindowGeometry& geometry, const Tensor& x, const Tensor& weights)
    : op_(geometry.op) {
  const ir::Window& window = geometry.window;
  if (geometry.batch * geometry.channels == 0 || ir::outputPixels(window) == 0) {
    tapPixels_ = zeros({1, 0, 1, 1}, DType::Int32);
    candidates_ = zeros({1, 0, 1, 1}, x.dtype());
    return;
  }
  const double lowest = x.dtype() == DType::Int32 ? INT32_MIN : -std::numeric_limits<double>::infinity();
  // Counting pixels from one tells them from the zeros of padding.
  const Tensor pixelNumbers = iota(op_, {ir::inputPixels(window)}) + integer(1);
  tapPixels_ = patches(op_, pixelNumbers, 1, 1, window, weights.defined()) - integer(1);
  Tensor values = patches(op_, x, geometry.batch, geometry.channels, window, weights.defined());
  if (weights.defined()) values += withShape(weights, {ir::tapCount(window), geometry.channels});
  candidates_ = where(tapPixels_ < integer(0), constant(lowest, x.dtype()), values);
}

Tensor WindowMaximum::values() const {
  return max(candidates_, 2);
}

WindowMaximum::Winners WindowMaximum::winners() const {
  // Padding can tie with a value, so argMax of the candidates themselves would not do.
  const Tensor wins = candidates_ == max(candidates_, 2, true) && tapPixels_ >= integer(0);
  const Tensor taps = argMax(cast(wins, DType::Int32), 2);
  const Tensor firstTaps = iota(op_, {tapPixels_.shape()[1], 1}) * integer(tapPixels_.shape()[2]);
  const Tensor pixels = gather(flatten(tapPixels_), firstTaps + taps);
  return {where(pixels < integer(0), pixels, taps), pixels};
}

}  // namespace pentad::ops
