// Channels-first models run on channels-last data, between two transposes that the planner mostly cancels.
#pragma once

#include "ops/window_geometry.h"
#include "pentad/tensor.h"

namespace pentad::models {

using ops::moveAxis;

inline Tensor toChannelsLast(const Tensor& x, bool isChannelsFirst) {
  return isChannelsFirst ? moveAxis(x, 1, -1) : x;
}

inline Tensor fromChannelsLast(const Tensor& x, bool isChannelsFirst) {
  return isChannelsFirst ? moveAxis(x, -1, 1) : x;
}

/// x with axes of length one after its own, up to this rank: it then broadcasts along the leading axes.
Tensor withTrailingAxes(const Tensor& x, int rank);

}  // namespace pentad::models
