#include "runtime/background_queue.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <thread>

namespace pentad::runtime {

struct BackgroundQueue::Shared {
  struct Task {
    std::shared_ptr<Batch> batch;
    std::function<void()> onDone;
  };

  void serve() {
    constexpr auto kIdleBeforeExit = std::chrono::seconds(5);
    std::unique_lock lock(mutex);
    while (changed.wait_for(lock, kIdleBeforeExit, [&] { return isClosing || !tasks.empty(); }) &&
           !tasks.empty()) {
      Task task = std::move(tasks.front());
      tasks.pop_front();
      const bool isWanted = !isClosing;
      lock.unlock();
      if (isWanted) task.batch->finish();
      if (task.onDone) task.onDone();
      task = {};
      lock.lock();
    }
    hasThread = false;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  bool hasThread = false;
  bool isClosing = false;
};

BackgroundQueue::BackgroundQueue() : shared_(std::make_shared<Shared>()) {}

BackgroundQueue::~BackgroundQueue() {
  std::unique_lock lock(shared_->mutex);
  shared_->isClosing = true;
  shared_->changed.notify_all();
  shared_->changed.wait(lock, [&] { return !shared_->hasThread; });
}

void BackgroundQueue::push(std::shared_ptr<Batch> batch, std::function<void()> onDone) {
  {
    const std::lock_guard lock(shared_->mutex);
    if (!shared_->hasThread) std::thread(&Shared::serve, shared_).detach();
    shared_->hasThread = true;
    shared_->tasks.push_back({std::move(batch), std::move(onDone)});
  }
  shared_->changed.notify_all();
}

}  // namespace pentad::runtime
