#include "device/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "base/environment.h"
#include "base/text.h"
#include "device/poison.h"

namespace pentad::device {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
/// Below this, malloc reuses memory as well as a pool would.
constexpr size_t kSmallestPooled = size_t{64} << 10;
/// A multiple of every platform's page size.
constexpr size_t kPageMultiple = size_t{64} << 10;
constexpr size_t kMaxPooledBlocks = 512;
constexpr size_t kRememberedReleases = 32;
constexpr auto kIdleBeforeRelease = std::chrono::seconds(3);

std::atomic<int64_t> usedBytes = 0;

[[noreturn]] void failToAllocate(size_t bytes) {
  fail("out of memory", "cannot allocate {} bytes, with {} in use", bytes, usedBytes.load());
}

int64_t limitBytes() {
  static const int64_t limit = memoryLimit();
  return limit;
}

/// Past the limit, the system would promise memory, and end the process when it is used.
void checkRoomFor(size_t bytes) {
  if (usedBytes.load(std::memory_order_relaxed) + static_cast<int64_t>(bytes) > limitBytes())
    failToAllocate(bytes);
}

/// aligned_alloc skips malloc's per-thread cache, so this aligns by hand and keeps the gap in the byte
/// before.
void* allocateSmall(size_t bytes) {
  checkRoomFor(bytes);
  auto* start = static_cast<uint8_t*>(std::malloc(bytes + kCacheLine));
  if (start == nullptr) failToAllocate(bytes);
  const size_t gap = kCacheLine - reinterpret_cast<uintptr_t>(start) % kCacheLine;
  start[gap - 1] = static_cast<uint8_t>(gap);
  return start + gap;
}

void freeSmall(void* memory) {
  auto* aligned = static_cast<uint8_t*>(memory);
  std::free(aligned - aligned[-1]);
}

/// Null on failure. Large mappings start on a huge page, so that all of them can use such pages.
void* mapPages(size_t bytes) {
  const size_t margin = bytes >= kHugePage ? kHugePage : 0;
  void* mapping = mmap(nullptr, bytes + margin, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (margin == 0) return mapping;
  auto* start = static_cast<char*>(mapping);
  const size_t gap = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  if (gap > 0) munmap(start, gap);
  munmap(start + gap + bytes, margin - gap);
  adviseHugePages(start + gap, bytes);
  return start + gap;
}

/// Eight sizes to each doubling, so that similar requests share blocks.
size_t sizeClassOf(size_t bytes) {
  return roundUp(bytes, std::max(std::bit_floor(bytes) / 8, kPageMultiple));
}

/// Keeps freed blocks while they and those in use stay near the recent peak, and releases them when idle.
/// The margin above the peak grows, to at most the peak again, only when blocks just released are wanted
/// back.
class PagePool {
 public:
  /// Destructors give blocks back, so that must never allocate.
  PagePool() { free_.reserve(kMaxPooledBlocks + 1); }

  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto match =
        std::find_if(free_.rbegin(), free_.rend(), [&](auto& each) { return each.bytes == bytes; });
    if (match != free_.rend()) {
      void* memory = match->memory;
      free_.erase(std::next(match).base());
      pooledBytes_ -= static_cast<int64_t>(bytes);
      return memory;
    }
    checkRoomFor(bytes);
    const int64_t needed = usedBytes + static_cast<int64_t>(bytes);
    const int64_t peak = std::min(std::max(peakBytes_, needed), limitBytes());
    if (std::erase(releasedSizes_, bytes) > 0) marginBytes_ += static_cast<int64_t>(bytes);
    marginBytes_ = std::min({marginBytes_, peak, (limitBytes() - peak) / 2});
    while (!free_.empty() && needed + pooledBytes_ > peak + marginBytes_) {
      if (releasedSizes_.size() == kRememberedReleases) releasedSizes_.pop_front();
      releasedSizes_.push_back(free_.front().bytes);
      releaseOldest();
    }
    void* memory = mapPages(bytes);
    if (memory == nullptr) {
      while (!free_.empty()) releaseOldest();
      memory = mapPages(bytes);
    }
    if (memory == nullptr) failToAllocate(bytes);
    peakBytes_ = peak;
    return memory;
  }

  void give(void* memory, size_t bytes) {
    const std::lock_guard lock(mutex_);
    poison(memory, bytes);
    free_.push_back({memory, bytes, sweeps_});
    pooledBytes_ += static_cast<int64_t>(bytes);
    if (free_.size() > kMaxPooledBlocks || !startSweeping()) releaseOldest();
  }

  int64_t pooledBytes() const { return pooledBytes_; }

 private:
  struct FreeBlock {
    void* memory;
    size_t bytes;
    int64_t freedAtSweep;
  };

  void releaseOldest() {
    unpoison(free_.front().memory, free_.front().bytes);
    munmap(free_.front().memory, free_.front().bytes);
    pooledBytes_ -= static_cast<int64_t>(free_.front().bytes);
    free_.erase(free_.begin());
  }

  bool startSweeping() {
    try {
      if (!isSweeping_) std::thread(&PagePool::sweepUntilEmpty, this).detach();
    } catch (const std::exception&) {
      return false;
    }
    isSweeping_ = true;
    return true;
  }

  void sweepUntilEmpty() {
    while (true) {
      std::this_thread::sleep_for(kIdleBeforeRelease);
      const std::lock_guard lock(mutex_);
      while (!free_.empty() && free_.front().freedAtSweep < sweeps_) releaseOldest();
      ++sweeps_;
      peakBytes_ = std::min(peakBytes_, usedBytes + pooledBytes_);
      if (free_.empty()) {
        isSweeping_ = false;
        marginBytes_ = 0;
        return;
      }
    }
  }

  std::mutex mutex_;
  std::vector<FreeBlock> free_;
  std::atomic<int64_t> pooledBytes_ = 0;
  int64_t peakBytes_ = 0;
  int64_t marginBytes_ = 0;
  std::deque<size_t> releasedSizes_;
  int64_t sweeps_ = 0;
  bool isSweeping_ = false;
};

PagePool& pagePool() {
  // Never destroyed, since tensors in static storage may outlive it.
  static PagePool& instance = *new PagePool;
  return instance;
}

/// Larger scratch goes back to the pool, so that a thread keeps no more than its cache could hold.
constexpr int64_t kMaxKeptScratchWords = int64_t{1} << 19;
constexpr size_t kMaxSpareScratch = 16;
thread_local std::vector<Block> spareScratch;

}  // namespace

Block::Block(int64_t words) : bytes_((words + kSlackWords) * sizeof(Word)) {
  if (bytes_ < kSmallestPooled) {
    data_ = allocateSmall(bytes_);
  } else {
    bytes_ = sizeClassOf(bytes_);
    data_ = pagePool().take(bytes_);
    exposeOnly(words);
  }
  usedBytes.fetch_add(static_cast<int64_t>(bytes_), std::memory_order_relaxed);
}

void Block::exposeOnly(int64_t words) const {
  const size_t used = (words + kSlackWords) * sizeof(Word);
  unpoison(data_, used);
  poison(data<char>() + used, bytes_ - used);
}

Block::~Block() {
  if (data_ == nullptr) return;
  usedBytes.fetch_sub(static_cast<int64_t>(bytes_), std::memory_order_relaxed);
  bytes_ < kSmallestPooled ? freeSmall(data_) : pagePool().give(data_, bytes_);
}

Scratch::Scratch(int64_t words) {
  spareScratch.reserve(kMaxSpareScratch);
  if (!spareScratch.empty()) {
    block_ = std::move(spareScratch.back());
    spareScratch.pop_back();
  }
  if (block_.capacity() < words) block_ = Block(words);
  block_.exposeOnly(words);
}

Scratch::~Scratch() {
  const bool hasRoom = spareScratch.size() < spareScratch.capacity();
  if (hasRoom && block_.capacity() <= kMaxKeptScratchWords) spareScratch.push_back(std::move(block_));
}

int64_t bytesInUse() {
  return usedBytes;
}

int64_t bytesPooled() {
  return pagePool().pooledBytes();
}

void adviseHugePages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  const size_t gap = -reinterpret_cast<uintptr_t>(memory) % kHugePage;
  if (bytes < gap + kHugePage) return;
  madvise(static_cast<char*>(memory) + gap, (bytes - gap) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace pentad::device
