#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "device/memory.h"

namespace pentad::device {

/// Words that live in an accelerator's memory.
class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;
  virtual void download(Word* target, int64_t words) const = 0;
};

/// The words of one value. Written once, by whoever makes it, and safe to share between threads after that.
class Buffer {
 public:
  /// Names a form of the values: what it is, and whichever numbers it depends on.
  struct Key {
    std::string_view kind;
    std::array<int64_t, 8> parameters{};
    std::vector<int64_t> furtherParameters;
    bool operator==(const Key&) const = default;
  };

  explicit Buffer(int64_t words) : words_(words), host_(words), isOnHost_(true) {}
  Buffer(int64_t words, std::shared_ptr<RemoteMemory> remote) : words_(words), remote_(std::move(remote)) {}

  int64_t words() const { return words_; }
  bool isOnHost() const { return isOnHost_.load(std::memory_order_acquire); }
  const std::shared_ptr<RemoteMemory>& remote() const { return remote_; }

  /// The words in host memory, downloaded on first use if an accelerator made them.
  template <typename T = Word>
  T* data() {
    if (!isOnHost()) download();
    return host_.data<T>();
  }

  /// Another form of the values, such as packed weights or a copy on a GPU, made once and freed with the
  /// buffer. It hangs here and not on an address, since pools reuse addresses. Only the latest few are kept.
  std::shared_ptr<void> derived(const Key& key, FunctionRef<std::shared_ptr<void>()> make);

  /// False the first time it is called: tells weights from values that are not worth a derived form.
  bool noteReuse() { return wasUsed_.exchange(true, std::memory_order_relaxed); }

 private:
  void download();

  int64_t words_;
  Block host_;
  std::shared_ptr<RemoteMemory> remote_;
  std::atomic<bool> isOnHost_ = false;
  std::atomic<bool> wasUsed_ = false;
  std::mutex mutex_;
  std::vector<std::pair<Key, std::shared_ptr<void>>> derived_;
};

using BufferPtr = std::shared_ptr<Buffer>;

}  // namespace pentad::device
