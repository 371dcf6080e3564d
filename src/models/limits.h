// With those in pentad/model.h, these bound the steps of one run. They do not bound the size of each step.
#pragma once

#include <cstdint>

namespace pentad::models {

/// What a graph's nodes take and give in one run, over all loop iterations and function calls.
inline constexpr int64_t kMaxGraphValues = 100'000'000;
/// What layers take and give in one run, over all calls of nested models.
inline constexpr int64_t kMaxLayerValues = 10'000'000;
/// The steps of all the recurrent cells in one run.
inline constexpr int64_t kMaxRecurrentSteps = 10'000'000;

}  // namespace pentad::models
