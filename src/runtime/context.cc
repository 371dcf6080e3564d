#include "runtime/context.h"

#include <utility>

namespace pentad::runtime {
namespace {

/// Waking another thread and hearing back costs about this many microseconds.
constexpr double kLongestInlineSubmit = 100;
/// An asynchronous read may hold its caller's event loop for about this many microseconds.
constexpr double kLongestInlineRead = 2000;
/// Each submitted batch keeps its inputs alive.
constexpr size_t kMaxSubmitted = 8;
/// So does each batch in a chain that nothing reads, and a long chain would be freed by deep recursion.
constexpr int kMaxIdleDepth = 4;

bool isOver(const std::weak_ptr<Batch>& reference) {
  const std::shared_ptr<Batch> batch = reference.lock();
  return !batch || batch->isDone();
}

}  // namespace

Context& Context::current() {
  thread_local Context context;
  return context;
}

std::shared_ptr<Batch> Context::newBatch() {
  auto batch = std::make_shared<Batch>(profiler);
  if (unfinished_.size() == unfinished_.capacity()) std::erase_if(unfinished_, isOver);
  unfinished_.push_back(batch);
  return batch;
}

std::shared_ptr<Batch> Context::openBatch() {
  std::shared_ptr<Batch> batch = open_.lock();
  if (!batch || !batch->isOpen()) open_ = batch = newBatch();
  return batch;
}

std::shared_ptr<Batch> Context::replayBatch() {
  if (const std::shared_ptr<Batch> previous = latestReplay_.lock()) submit(previous);
  std::shared_ptr<Batch> batch = newBatch();
  latestReplay_ = batch;
  return batch;
}

void Context::submit(const std::shared_ptr<Batch>& batch) {
  const bool wasJustSubmitted = !submitted_.empty() && submitted_.back().lock() == batch;
  if (batch->isDone() || wasJustSubmitted) return;
  batch->seal();
  if (batch->expectedMicroseconds() <= kLongestInlineSubmit) return batch->finish();
  background_.push(batch, nullptr);
  batch->noteSubmitted();
  submitted_.push_back(batch);
  if (submitted_.size() <= kMaxSubmitted) return;
  if (const std::shared_ptr<Batch> oldest = submitted_.front().lock()) oldest->finish();
  submitted_.pop_front();
}

void Context::submitOpenBatch() {
  if (const std::shared_ptr<Batch> batch = std::exchange(open_, {}).lock()) submit(batch);
}

void Context::sealSource(const Storage& storage) {
  if (!storage.batch) return;
  storage.batch->seal();
  if (storage.batch->idleDepth() >= kMaxIdleDepth) submit(storage.batch);
}

bool Context::whenDone(const std::shared_ptr<Batch>& batch, std::function<void()> onDone) {
  batch->seal();
  if (batch->isDone() || batch->expectedMicroseconds() <= kLongestInlineRead) {
    batch->finish();
    return true;
  }
  // Asynchronous callers must never be made to wait for it by a later replay.
  if (latestReplay_.lock() == batch) latestReplay_.reset();
  background_.push(batch, std::move(onDone));
  batch->noteSubmitted();
  return false;
}

void Context::synchronize() {
  for (const std::weak_ptr<Batch>& reference : std::exchange(unfinished_, {})) {
    if (const std::shared_ptr<Batch> batch = reference.lock()) batch->finish();
  }
}

}  // namespace pentad::runtime
