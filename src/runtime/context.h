#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/background_queue.h"
#include "runtime/batch.h"

namespace pentad::runtime {

/// A capture in progress.
struct CaptureState {
  std::shared_ptr<Batch> batch;
  bool isReplayable = true;
  std::vector<std::function<bool()>> conditions;

  bool isIntact() const { return isReplayable && batch->isOpen(); }
};

/// One thread's pending work, and the decisions on when and where it runs.
class Context {
 public:
  static Context& current();

  /// The batch that this thread records into. Only its values keep it, and so its inputs, alive.
  std::shared_ptr<Batch> openBatch();

  /// A sealed batch for a replay. It runs when it is read, or when the next replay is made.
  std::shared_ptr<Batch> replayBatch();

  /// Runs a short batch now and a long one in the background, never letting this thread get far ahead.
  void submit(const std::shared_ptr<Batch>& batch);
  void submitOpenBatch();

  /// Seals the batch of a value that another batch is about to read.
  void sealSource(const Storage& storage);

  bool whenDone(const std::shared_ptr<Batch>& batch, std::function<void()> onDone);
  void synchronize();

  std::shared_ptr<Profiler> profiler;
  std::weak_ptr<Batch> batchWithHugeValue;
  CaptureState* capture = nullptr;
  int replaySuspensions = 0;
  /// Work that writes no more than this is trusted to fit in memory.
  int64_t provenWords = int64_t{1} << 26;

 private:
  std::shared_ptr<Batch> newBatch();

  std::weak_ptr<Batch> open_;
  std::weak_ptr<Batch> latestReplay_;
  std::vector<std::weak_ptr<Batch>> unfinished_;
  std::deque<std::weak_ptr<Batch>> submitted_;
  BackgroundQueue background_;
};

}  // namespace pentad::runtime
