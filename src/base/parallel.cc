#include "base/parallel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "base/environment.h"
#include "base/shape.h"
#include "base/text.h"

namespace pentad {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// How long an idle worker looks for tasks before it sleeps, between plans and inside one.
constexpr auto kSpinBetweenPlans = 500us;
constexpr auto kSpinInsidePlan = 2ms;
/// A waiting thread offers its core this often, in case another process or the event loop needs it.
constexpr int kSpinsPerYield = 256;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// One thread's tasks. The owner takes from the front and others from the back, so each keeps its rows.
class alignas(kCacheLine) Share {
 public:
  static constexpr int64_t kNone = -1;

  void assign(uint64_t begin, uint64_t end) { range_.store(end << 32 | begin, std::memory_order_release); }

  int64_t take(bool fromFront) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const auto begin = static_cast<uint32_t>(range);
      const auto end = static_cast<uint32_t>(range >> 32);
      if (begin == end) return kNone;
      const uint64_t rest = fromFront ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire)) {
        return fromFront ? begin : end - 1;
      }
    }
  }

 private:
  std::atomic<uint64_t> range_ = 0;
};

thread_local bool isInsideTask = false;

class Pool {
 public:
  int size() const { return size_.load(std::memory_order_relaxed); }
  void resize(int threads) { size_.store(threads, std::memory_order_relaxed); }
  void holdAwake(int change) { awakeHolds_.fetch_add(change, std::memory_order_relaxed); }

  /// False, with nothing run, if another call has the pool.
  bool tryRun(int64_t count, const FunctionRef<void(int64_t)>& task) {
    if (isBusy_.exchange(true, std::memory_order_acquire)) return false;
    const int threads = startWorkers(static_cast<int>(std::min<int64_t>(size(), count)));
    task_ = &task;
    unfinished_.store(count, std::memory_order_relaxed);
    for (int thread = 0; thread < threads; ++thread) {
      shares_[thread].assign(count * thread / threads, count * (thread + 1) / threads);
    }
    announce(threads);
    work(0, threads);
    for (int spins = 1; unfinished_.load(std::memory_order_acquire) > 0; ++spins) {
      spins % kSpinsPerYield == 0 ? std::this_thread::yield() : relax();
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    isBusy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// A round's number and its thread count, in one word so that workers read both at once.
  static constexpr int kThreadBits = 16;
  static int threadsOf(uint64_t round) { return static_cast<int>(round % (1 << kThreadBits)); }

  /// Returns how many of the wanted threads, the caller included, the system allowed.
  int startWorkers(int wanted) {
    try {
      for (; started_ < wanted; ++started_) std::thread(&Pool::serve, this, started_).detach();
    } catch (const std::exception&) {
      resize(started_);
    }
    return std::min(wanted, started_);
  }

  void announce(int threads) {
    const uint64_t number = (round_.load(std::memory_order_relaxed) >> kThreadBits) + 1;
    round_.store(number << kThreadBits | threads);
    if (lowestSleeper_.load() >= threads) return;
    {
      const std::lock_guard lock(mutex_);
      lowestSleeper_ = kMaxThreads;
    }
    wake_.notify_all();
  }

  /// A late worker may join the next round here, which is safe: task_ is read only while holding a task.
  void work(int self, int threads) {
    int64_t finished = 0;
    isInsideTask = true;
    for (int turn = 0; turn < threads; ++turn) {
      Share& share = shares_[(self + turn) % threads];
      for (int64_t index; (index = share.take(turn == 0)) != Share::kNone; ++finished) {
        try {
          (*task_)(index);
        } catch (...) {
          const std::lock_guard lock(mutex_);
          if (!error_) error_ = std::current_exception();
        }
      }
    }
    isInsideTask = false;
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  uint64_t awaitRound(int self, uint64_t last) {
    const auto isWanted = [&](uint64_t round) { return round != last && self < threadsOf(round); };
    const Clock::time_point idleSince = Clock::now();
    for (int spins = 1;; ++spins) {
      const uint64_t round = round_.load(std::memory_order_acquire);
      if (isWanted(round)) return round;
      relax();
      if (spins % kSpinsPerYield != 0) continue;
      const bool isInsidePlan = awakeHolds_.load(std::memory_order_relaxed) > 0;
      if (Clock::now() - idleSince > (isInsidePlan ? kSpinInsidePlan : kSpinBetweenPlans)) break;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    while (true) {
      lowestSleeper_ = std::min(lowestSleeper_.load(), self);
      const uint64_t round = round_.load();
      if (isWanted(round)) return round;
      wake_.wait(lock);
    }
  }

  [[noreturn]] void serve(int self) {
    for (uint64_t round = 0;;) {
      round = awaitRound(self, round);
      work(self, threadsOf(round));
    }
  }

  std::atomic<int> size_ = defaultThreadCount();
  std::atomic<bool> isBusy_ = false;
  int started_ = 1;
  std::atomic<int> awakeHolds_ = 0;
  std::atomic<int> lowestSleeper_ = kMaxThreads;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr error_;
  alignas(kCacheLine) std::atomic<uint64_t> round_ = 0;
  const FunctionRef<void(int64_t)>* task_ = nullptr;
  alignas(kCacheLine) std::atomic<int64_t> unfinished_ = 0;
  std::array<Share, kMaxThreads> shares_;
};

Pool& pool() {
  // Never destroyed, since its workers outlive main.
  static Pool& instance = *new Pool;
  return instance;
}

}  // namespace

void parallelFor(int64_t count, FunctionRef<void(int64_t)> task) {
  if (count > 1 && availableThreads() > 1 && pool().tryRun(count, task)) return;
  for (int64_t index = 0; index < count; ++index) task(index);
}

void parallelRanges(int64_t total, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  // Several ranges for each thread let the others cover for one that starts late.
  constexpr int64_t kRangesPerThread = 4;
  if (total <= 0) return;
  const int64_t threads = std::min<int64_t>(total / grain, availableThreads());
  if (threads <= 1) return body(0, total);
  // Every thread gets an equal share. Long ranges start on round numbers, which suits vectors and cache
  // lines.
  const int64_t count = threads * std::min(total / grain / threads, kRangesPerThread);
  const auto unit =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(total / count / 16, 1, 1024)));
  const auto startOf = [&](int64_t index) {
    return index == count ? total : total / unit * index / count * unit;
  };
  parallelFor(count, [&](int64_t index) { body(startOf(index), startOf(index + 1)); });
}

void parallelCopy(void* target, const void* source, size_t bytes) {
  constexpr int64_t kGrainBytes = 128 << 10;
  parallelRanges(static_cast<int64_t>(bytes), kGrainBytes, [&](int64_t begin, int64_t end) {
    std::memcpy(static_cast<char*>(target) + begin, static_cast<const char*>(source) + begin, end - begin);
  });
}

void setPoolSize(int threads) {
  if (threads < 1 || threads > kMaxThreads) {
    fail("setThreadCount", "the count must be from 1 to {}, but is {}", kMaxThreads, threads);
  }
  pool().resize(threads);
}

int poolSize() {
  return pool().size();
}

int availableThreads() {
  return isInsideTask ? 1 : poolSize();
}

KeepWorkersAwake::KeepWorkersAwake() {
  pool().holdAwake(1);
}

KeepWorkersAwake::~KeepWorkersAwake() {
  pool().holdAwake(-1);
}

}  // namespace pentad
