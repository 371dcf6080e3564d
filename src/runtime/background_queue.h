#pragma once

#include <functional>
#include <memory>

#include "runtime/batch.h"

namespace pentad::runtime {

/// Finishes batches in order on a thread of its own, which exists only while it is in use.
class BackgroundQueue {
 public:
  BackgroundQueue();
  /// Waits for the batch that is running. The rest are left to whoever reads them, and their callbacks are
  /// called.
  ~BackgroundQueue();
  BackgroundQueue(const BackgroundQueue&) = delete;
  BackgroundQueue& operator=(const BackgroundQueue&) = delete;

  /// `onDone` may be empty.
  void push(std::shared_ptr<Batch> batch, std::function<void()> onDone);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace pentad::runtime
