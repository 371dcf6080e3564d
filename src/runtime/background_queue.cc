#include "runtime/background_queue.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <set>
#include <thread>

#include "base/parallel.h"

namespace pentad::runtime {
namespace {

constexpr auto kIdleBeforeExit = std::chrono::seconds(5);
/// One batch keeps about this many cores busy. With more, batches of different queues run side by side.
constexpr int kCoresPerBatch = 4;

struct Task {
  const BackgroundQueue* queue;
  std::shared_ptr<Batch> batch;
  std::function<void()> onDone;
};

class BackgroundThreads {
 public:
  void push(Task task) {
    {
      const std::lock_guard lock(mutex_);
      const int wanted = static_cast<int>(running_.size()) + (running_.contains(task.queue) ? 0 : 1);
      if (threads_ < std::min(wanted, std::max(1, poolSize() / kCoresPerBatch))) {
        std::thread(&BackgroundThreads::serve, this).detach();
        ++threads_;
      }
      tasks_.push_back(std::move(task));
    }
    taskAdded_.notify_one();
  }

  /// Takes back the queue's waiting tasks, and returns once none of its tasks is running.
  std::list<Task> withdraw(const BackgroundQueue* queue) {
    std::unique_lock lock(mutex_);
    std::list<Task> withdrawn;
    for (auto task = tasks_.begin(); task != tasks_.end();) {
      const auto current = task++;
      if (current->queue == queue) withdrawn.splice(withdrawn.end(), tasks_, current);
    }
    taskEnded_.wait(lock, [&] { return !running_.contains(queue); });
    return withdrawn;
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    auto next = tasks_.end();
    const auto findNext = [&] {
      next = std::find_if(tasks_.begin(), tasks_.end(),
                          [&](const Task& task) { return !running_.contains(task.queue); });
      return next != tasks_.end();
    };
    while (taskAdded_.wait_for(lock, kIdleBeforeExit, findNext)) {
      Task task = std::move(*next);
      tasks_.erase(next);
      const auto entry = running_.insert(task.queue).first;
      lock.unlock();
      task.batch->finish();
      if (task.onDone) task.onDone();
      task = {};
      lock.lock();
      running_.erase(entry);
      taskEnded_.notify_all();
    }
    --threads_;
  }

  std::mutex mutex_;
  std::condition_variable taskAdded_, taskEnded_;
  std::list<Task> tasks_;
  std::set<const BackgroundQueue*> running_;
  int threads_ = 0;
};

BackgroundThreads& backgroundThreads() {
  // Never destroyed, since its threads outlive main.
  static BackgroundThreads& instance = *new BackgroundThreads;
  return instance;
}

}  // namespace

BackgroundQueue::~BackgroundQueue() {
  for (const Task& task : backgroundThreads().withdraw(this)) {
    if (task.onDone) task.onDone();
  }
}

void BackgroundQueue::push(std::shared_ptr<Batch> batch, std::function<void()> onDone) {
  backgroundThreads().push({this, std::move(batch), std::move(onDone)});
}

}  // namespace pentad::runtime
