#pragma once

#include <functional>
#include <memory>

#include "runtime/batch.h"

namespace pentad::runtime {

/// Finishes one thread's batches in order, on background threads that all queues share. Those exist only
/// while they are in use, and are few, since each batch spreads over the compute pool.
class BackgroundQueue {
 public:
  BackgroundQueue() = default;
  /// Waits for its batch that is running. The rest are left to whoever reads them, and their callbacks are
  /// called.
  ~BackgroundQueue();
  BackgroundQueue(const BackgroundQueue&) = delete;
  BackgroundQueue& operator=(const BackgroundQueue&) = delete;

  /// `onDone` may be empty.
  void push(std::shared_ptr<Batch> batch, std::function<void()> onDone);
};

}  // namespace pentad::runtime
