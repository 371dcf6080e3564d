// Transfers and submissions.
#pragma once

#include <span>
#include <vector>

#include "device/accelerator.h"
#include "vulkan/memory.h"

namespace pentad::vulkan {

/// A command buffer with a pool of its own, so that threads share nothing in recording or freeing it.
class Commands {
 public:
  Commands(const Gpu& gpu, VkCommandBufferLevel level);
  VkCommandBuffer get() const { return buffer_; }

  /// Discards whatever was recorded.
  void begin(VkCommandBufferUsageFlags usage) const;
  void end() const;
  /// Makes later shaders, copies and the host wait for earlier shaders and copies, and see their writes.
  void barrier() const;

 private:
  Owned<VkCommandPool> pool_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
};

/// Gathers uploads, a plan and a download into one submission. Only one thread may use it at a time.
class Queue {
 public:
  Queue(const Gpu& gpu, const device::HostThreads& threads);

  /// Takes a copy of the words. They reach the device with the next submission.
  void upload(std::span<const Word> words, const std::shared_ptr<const Allocation>& target);

  /// Submits the uploads and `work`, a secondary command buffer or null, waits, and reads `source`.
  void finish(const Commands* work, const Allocation* source, std::span<Word> words);

 private:
  struct Upload {
    std::shared_ptr<const Allocation> target;  ///< Held, so that nothing else gets its memory meanwhile.
    VkBufferCopy copy;
  };

  void submit(const Commands* work, const Allocation* source, const VkBufferCopy& download);
  void wait();

  const Gpu& gpu_;
  device::HostThreads threads_;
  /// A discrete card's fast memory may be out of the host's reach, so all transfers pass through here.
  Chunk staging_;
  VkDeviceSize stagedBytes_ = 0;
  std::vector<Upload> uploads_;
  Commands commands_;
  Owned<VkFence> fence_;
  VkResult health_ = VK_SUCCESS;
};

}  // namespace pentad::vulkan
