// Runs the same work on the CPU and on a GPU.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pentad/engine.h"
#include "pentad/tensor.h"

namespace pentad::test {

using Work = std::function<std::vector<Tensor>()>;

/// PENTAD_DEVICE if it names a GPU, and otherwise Mesa's software driver.
std::string gpuUnderTest();

/// While one exists, every op goes to the device, however small it is.
class UseDevice {
 public:
  explicit UseDevice(const std::string& name);
  ~UseDevice();
  UseDevice(const UseDevice&) = delete;
  UseDevice& operator=(const UseDevice&) = delete;

 private:
  std::string previousDevice_;
  EvalMode previousMode_;
};

/// Repeatable values in [-1, 1).
Tensor noise(const Shape& shape, uint32_t seed = 1);
/// Repeatable values in [0, limit).
Tensor integers(const Shape& shape, int32_t limit, uint32_t seed = 1);

/// Two floats match if they differ by no more than `absolute` plus `relative` times the expected one.
struct Tolerance {
  double relative = 0, absolute = 0;
};

/// Also expects that the GPU ran kernels, and left exactly `cpuFallbacks` of them to the CPU.
void expectSameOnGpu(const Work& work, Tolerance tolerance = {}, int64_t cpuFallbacks = 0);

}  // namespace pentad::test
