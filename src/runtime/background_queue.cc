#include "runtime/background_queue.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <system_error>
#include <thread>
#include <utility>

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

void run(Task& task) {
  const std::shared_ptr<Batch> batch = std::move(task.batch);
  const std::function<void()> onDone = std::exchange(task.onDone, nullptr);
  try {
    batch->finish();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): whoever reads the batch tries again.
  }
  if (onDone) onDone();
}

class BackgroundThreads {
 public:
  void push(Task task) {
    std::unique_lock lock(mutex_);
    const int wanted = static_cast<int>(running_.size()) + (isRunning(task.queue) ? 0 : 1);
    if (threads_ < std::min(wanted, std::max(1, poolSize() / kCoresPerBatch))) startThread();
    if (threads_ == 0) {
      lock.unlock();
      return run(task);
    }
    tasks_.push_back(std::move(task));
    lock.unlock();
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
    taskEnded_.wait(lock, [&] { return !isRunning(queue); });
    return withdrawn;
  }

 private:
  bool isRunning(const BackgroundQueue* queue) const {
    return std::any_of(running_.begin(), running_.end(),
                       [&](const Task& task) { return task.queue == queue; });
  }

  void startThread() {
    try {
      std::thread(&BackgroundThreads::serve, this).detach();
      ++threads_;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that exist do the work.
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    auto next = tasks_.end();
    const auto findNext = [&] {
      next = std::find_if(tasks_.begin(), tasks_.end(),
                          [&](const Task& task) { return !isRunning(task.queue); });
      return next != tasks_.end();
    };
    while (taskAdded_.wait_for(lock, kIdleBeforeExit, findNext)) {
      // Moving a node allocates nothing, and an exception here would end the process.
      running_.splice(running_.end(), tasks_, next);
      lock.unlock();
      run(*next);
      lock.lock();
      running_.erase(next);
      taskEnded_.notify_all();
    }
    --threads_;
  }

  std::mutex mutex_;
  std::condition_variable taskAdded_, taskEnded_;
  std::list<Task> tasks_;
  std::list<Task> running_;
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
