// The process's one pool of compute threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"

namespace pentad {

/// Runs task(0) to task(count - 1) and waits. Each thread starts on its own consecutive share, so that it
/// finds its rows in its cache from one kernel to the next, and then takes over what others have not begun.
/// Runs on the caller alone when nested or when the pool is busy. Rethrows the first exception.
void parallelFor(int64_t count, FunctionRef<void(int64_t)> task);

/// Splits [0, total) into ranges of `grain` or more, the least worth a thread, and calls body(begin, end).
/// The split depends on the thread count, so use parallelFor over fixed blocks where it would change
/// rounding.
void parallelRanges(int64_t total, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

/// memcpy, threaded when it is large.
void parallelCopy(void* target, const void* source, size_t bytes);

void setPoolSize(int threads);
int poolSize();

/// The threads that a parallelFor here could use: one inside another's task.
int availableThreads();

/// While one exists, workers that have joined in wait longer for the next task before they sleep.
class KeepWorkersAwake {
 public:
  KeepWorkersAwake();
  ~KeepWorkersAwake();
  KeepWorkersAwake(const KeepWorkersAwake&) = delete;
  KeepWorkersAwake& operator=(const KeepWorkersAwake&) = delete;
};

}  // namespace pentad
