// Settings, scheduling and measurement.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

enum class EvalMode {
  Auto,   ///< Tiny ops on ready values run at the call; the rest are fused and run when needed.
  Eager,  ///< Every op runs at its call.
  Lazy,   ///< Even tiny ops go through the planner and the device.
};

/// Overrides PENTAD_EVAL for the whole process.
void setEvalMode(EvalMode mode);
EvalMode evalMode();

/// Overrides PENTAD_THREADS for the whole process. Results do not depend on it.
void setThreadCount(int count);
int threadCount();

/// Overrides PENTAD_DEVICE for the whole process.
void setDevice(std::string_view name);
std::string deviceName();

/// Starts computing `tensor`, with the rest of its thread's pending work, and does not wait for a long job.
void submit(const Tensor& tensor);

/// Like submit, and tells when reading `tensor` will not block. Returns true if that is so already.
/// Otherwise `onReady`, which must not throw or compute, is called once, on any thread.
bool whenReady(const Tensor& tensor, std::function<void()> onReady);

/// Throws what a read of `tensor` would, before it replaces something that must not be lost. It computes only
/// work that may fail: that with unchecked indices, or with far more data than any that it has passed before.
void verify(const Tensor& tensor);

/// Computes everything that this thread has left pending, and waits for it.
void synchronize();

struct MemoryUsage {
  int64_t bytesInUse;   ///< Values, packed weights and the working memory of running plans.
  int64_t bytesPooled;  ///< Freed and kept for reuse.
};

/// The process's host memory. Never computes pending work.
MemoryUsage memoryUsage();

struct KernelProfile {
  std::string name;    ///< The primitive, such as "Conv".
  std::string detail;  ///< Its sizes and what is fused into it.
  double milliseconds;
  int64_t flops;
  int64_t bytes;  ///< Of its inputs and outputs.
};

/// Calls `work`, computes what it leaves pending, and returns the kernels that ran for it, in order.
std::vector<KernelProfile> profile(const std::function<void()>& work);

}  // namespace pentad
