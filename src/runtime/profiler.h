#pragma once

#include <mutex>
#include <vector>

#include "ir/program.h"
#include "pentad/engine.h"

namespace pentad::runtime {

/// Collects the kernels that run for one call of profile().
class Profiler {
 public:
  void add(const ir::Step& step, int64_t words, double milliseconds);
  std::vector<KernelProfile> take();

 private:
  std::mutex mutex_;
  std::vector<KernelProfile> kernels_;
};

}  // namespace pentad::runtime
