#include "device/buffer.h"

namespace pentad::device {

std::shared_ptr<void> Buffer::derived(const Key& key, FunctionRef<std::shared_ptr<void>()> make) {
  constexpr size_t kMaxForms = 8;
  const auto find = [&]() -> std::shared_ptr<void> {
    for (const auto& [formKey, form] : derived_) {
      if (formKey == key) return form;
    }
    return nullptr;
  };
  std::unique_lock lock(mutex_);
  if (auto form = find()) return form;

  // Making a form reads the buffer, which may take the lock.
  lock.unlock();
  std::shared_ptr<void> made = make();
  lock.lock();
  if (auto form = find()) return form;
  if (derived_.size() == kMaxForms) derived_.erase(derived_.begin());
  derived_.emplace_back(key, made);
  return made;
}

void Buffer::download() {
  const std::lock_guard lock(mutex_);
  if (isOnHost()) return;
  Block block(words_);
  remote_->download(block.data(), words_);
  host_ = std::move(block);
  isOnHost_.store(true, std::memory_order_release);
}

}  // namespace pentad::device
