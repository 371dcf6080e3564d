// Runs single CPU kernels, and checks what every kernel promises.
#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <optional>
#include <vector>

#include "base/shape.h"
#include "ir/primitives.h"

namespace pentad::cpu {

using Words = std::vector<Word>;

inline float asFloat(Word word) {
  return std::bit_cast<float>(word);
}

inline Word asWord(double value) {
  return std::bit_cast<Word>(static_cast<float>(value));
}

/// A repeatable source of test cases.
class Dice {
 public:
  Word word();
  /// From `least` to `most`, both included.
  int64_t between(int64_t least, int64_t most) { return least + word() % (most - least + 1); }
  bool flip() { return between(0, 1) == 1; }
  int64_t oneOf(std::initializer_list<int64_t> choices) { return choices.begin()[word() % choices.size()]; }
  /// Small whole numbers, so that sums are exact in any order and ties are common.
  Words smallNumbers(int64_t count, ir::Type type, int64_t largest = 9);

 private:
  uint64_t state_ = 1;
};

struct Input {
  Input(const Words& words, int64_t offset = 0) : words(&words), offset(offset) {}
  const Words* words;
  int64_t offset;
};

/// Runs each test on every SIMD target that the machine has.
class OnEveryTarget : public testing::TestWithParam<int64_t> {
 public:
  static std::vector<int64_t> targets();
  static std::string nameOf(const testing::TestParamInfo<int64_t>& info);

 protected:
  OnEveryTarget();
  ~OnEveryTarget() override;

  /// Fails the test if results depend on the thread count, or if the kernel stores outside an output.
  /// A load beyond an input's slack ends the process.
  static std::vector<Words> runMany(const ir::Primitive& primitive, const std::vector<Input>& inputs,
                                    const std::vector<int64_t>& outputSizes,
                                    const std::optional<ir::Map>& fused = {});
  static Words run(const ir::Primitive& primitive, const std::vector<Input>& inputs, int64_t outputSize,
                   const std::optional<ir::Map>& fused = {}) {
    return runMany(primitive, inputs, {outputSize}, fused)[0];
  }

  Dice dice;

 private:
  int savedThreads_;
};

testing::AssertionResult areSame(const Words& actual, const Words& expected);

/// For floats: within `tolerance` times the larger of one and the expected magnitude, or both NaN.
testing::AssertionResult areClose(const Words& actual, const std::vector<double>& expected, double tolerance);

}  // namespace pentad::cpu
