#include "runtime/profiler.h"

#include <utility>

#include "base/shape.h"

namespace pentad::runtime {

void Profiler::add(const ir::Step& step, int64_t words, double milliseconds) {
  const std::lock_guard lock(mutex_);
  kernels_.push_back({std::string(ir::nameOf(step.primitive)), ir::describe(step), milliseconds,
                      ir::flopCount(step), words * static_cast<int64_t>(sizeof(Word))});
}

std::vector<KernelProfile> Profiler::take() {
  const std::lock_guard lock(mutex_);
  return std::move(kernels_);
}

}  // namespace pentad::runtime
