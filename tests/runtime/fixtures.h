#pragma once

#include <gmock/gmock.h>
#include <pentad/pentad.h>

#include <cmath>
#include <string>
#include <vector>

namespace pentad {

/// Runs a test in the given mode, and puts the process's settings back afterward.
template <EvalMode kMode>
class TestInMode : public testing::Test {
 protected:
  TestInMode() { setEvalMode(kMode); }
  ~TestInMode() override {
    setEvalMode(savedMode_);
    setThreadCount(savedThreads_);
  }

 private:
  EvalMode savedMode_ = evalMode();
  int savedThreads_ = threadCount();
};

inline Tensor noise(const Shape& shape, int seed = 1) {
  return randomUniform(shape, -1, 1, DType::Float32, seed);
}

/// The primitives that run for `work`, with its result kept alive.
template <typename Work>
std::vector<std::string> kernelsOf(Work work) {
  decltype(work()) result;
  std::vector<std::string> names;
  for (const KernelProfile& kernel : profile([&] { result = work(); })) names.push_back(kernel.name);
  return names;
}

/// Within `share` of the largest finite magnitude, and non-finite in the same places.
inline testing::AssertionResult isClose(const std::vector<float>& actual, const std::vector<float>& expected,
                                        float share) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  float largest = 0;
  for (float value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (size_t index = 0; index < actual.size(); ++index) {
    const bool matches = std::isfinite(expected[index])
                             ? std::abs(actual[index] - expected[index]) <= share * largest
                             : !std::isfinite(actual[index]);
    if (!matches) {
      return testing::AssertionFailure()
             << "at " << index << ": " << actual[index] << ", not " << expected[index];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace pentad
