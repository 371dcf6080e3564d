// Where each output of a resize looks, along one axis.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/primitives.h"

namespace pentad::cpu {

/// Output i lies `fraction[i]` of the way from input `lower[i]` to `upper[i]`, which are equal if that is
/// zero.
struct ResizeAxis {
  ResizeAxis(const ir::Resize& resize, int64_t inputs, int64_t outputs);

  std::vector<int32_t> lower, upper;
  std::vector<float> fraction;
};

/// The transposition of a ResizeAxis: input i is seen by consecutive outputs, from `firstOutput[i]` on, with
/// the weights from `weightStart[i]` up to `weightStart[i + 1]`.
struct ResizeGradAxis {
  ResizeGradAxis(const ir::Resize& resize, int64_t inputs, int64_t outputs);

  std::vector<int64_t> firstOutput, weightStart;
  std::vector<float> weights;
};

}  // namespace pentad::cpu
