// The generator behind TF.js's random ops, which fixes the numbers that a seed gives.
#pragma once

#include <cstdint>
#include <string_view>

#include "pentad/random.h"

namespace pentad::ops {

/// Johannes Baagøe's Alea: multiply-with-carry over three 32-bit words.
class Alea {
 public:
  /// Without a seed it starts from the system's entropy, and tells any capture not to replay.
  Alea(std::string_view op, const Seed& seed);

  /// Uniform in [0, 1), in steps of 2^-32.
  double next() {
    constexpr uint64_t kMultiplier = 2091639;
    const uint64_t mixed = kMultiplier * state_[0] + carry_;
    carry_ = static_cast<uint32_t>(mixed >> 32);
    state_[0] = state_[1];
    state_[1] = state_[2];
    state_[2] = static_cast<uint32_t>(mixed);
    return state_[2] * 0x1p-32;
  }

 private:
  uint32_t state_[3] = {};
  uint32_t carry_ = 1;
};

}  // namespace pentad::ops
