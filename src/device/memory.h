// Pooled host memory. Fresh pages cost over ten times as much to fill as reused ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/shape.h"

namespace pentad::device {

/// Kernels may load, but never store, this many words past the end of any Block, and so of any value.
inline constexpr int64_t kSlackWords = 16;

/// Uninitialised words on a cache-line boundary. Throws Error when memory runs out.
class Block {
 public:
  Block() = default;
  explicit Block(int64_t words);
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Block();

  template <typename T = Word>
  T* data() const {
    return static_cast<T*>(data_);
  }
  int64_t capacity() const { return static_cast<int64_t>(bytes_ / sizeof(Word)) - kSlackWords; }

 private:
  friend class Scratch;

  /// Has AddressSanitizer report any use of the rest.
  void exposeOnly(int64_t words) const;
  void swap(Block& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  void* data_ = nullptr;
  size_t bytes_ = 0;
};

/// A task's working memory, for use on the stack. Its thread gets the same, cache-warm, Block next time.
class Scratch {
 public:
  explicit Scratch(int64_t words);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <typename T = Word>
  T* data() const {
    return block_.data<T>();
  }

 private:
  Block block_;
};

int64_t bytesInUse();
int64_t bytesPooled();

/// Asks for huge pages where they fit in memory that is about to be written for the first time.
void adviseHugePages(void* memory, size_t bytes);

}  // namespace pentad::device
