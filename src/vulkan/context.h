#pragma once

#include <mutex>

#include "vulkan/pipelines.h"
#include "vulkan/queue.h"

namespace pentad::vulkan {

/// All that the plans on one device share.
struct Context {
  Context(VkPhysicalDevice physical, const device::HostThreads& threads)
      : gpu(physical), allocator(gpu), queue(gpu, threads), pipelines(gpu, threads) {}

  const Gpu gpu;
  Allocator allocator;
  std::mutex mutex;  ///< Guards the members below, so plans run one at a time.
  Queue queue;
  Pipelines pipelines;
};

/// A tensor's words on the device.
class Value final : public device::RemoteMemory, public Allocation {
 public:
  Value(Context& context, int64_t words) : Allocation(context.allocator, words), context_(context) {}

  void download(Word* target, int64_t words) const override {
    const std::lock_guard lock(context_.mutex);
    context_.queue.finish(nullptr, this, {target, static_cast<size_t>(words)});
  }

 private:
  Context& context_;
};

}  // namespace pentad::vulkan
