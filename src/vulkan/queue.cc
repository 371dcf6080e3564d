#include "vulkan/queue.h"

#include <algorithm>
#include <chrono>

namespace pentad::vulkan {
namespace {

constexpr VkDeviceSize kStagingBytes = 32 << 20;
/// Being woken by the driver takes longer than a small plan does.
constexpr std::chrono::microseconds kPollingTime(2000);

}  // namespace

Commands::Commands(const Gpu& gpu, VkCommandBufferLevel level)
    : pool_(gpu.create(vkCreateCommandPool, vkDestroyCommandPool,
                       {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                        .queueFamilyIndex = gpu.queueFamily},
                       "create a command pool")) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .level = level,
                                         .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(gpu.device, &info, &buffer_), "create a command buffer");
}

void Commands::begin(VkCommandBufferUsageFlags usage) const {
  const VkCommandBufferInheritanceInfo nothing{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage, .pInheritanceInfo = &nothing};
  check(vkBeginCommandBuffer(buffer_, &info), "record commands");
}

void Commands::end() const {
  check(vkEndCommandBuffer(buffer_), "record commands");
}

void Commands::barrier() const {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(buffer_, kStages, kStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0,
                       nullptr);
}

Queue::Queue(const Gpu& gpu, const device::HostThreads& threads)
    : gpu_(gpu),
      threads_(threads),
      staging_(gpu, kStagingBytes, Chunk::Place::Host),
      commands_(gpu, VK_COMMAND_BUFFER_LEVEL_PRIMARY),
      fence_(gpu.create(vkCreateFence, vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                        "create a fence")) {}

void Queue::upload(std::span<const Word> words, const std::shared_ptr<const Allocation>& target) {
  const std::span<const std::byte> bytes = std::as_bytes(words);
  for (VkDeviceSize done = 0; done < bytes.size();) {
    if (stagedBytes_ == kStagingBytes) finish(nullptr, nullptr, {});
    const VkDeviceSize size = std::min(bytes.size() - done, kStagingBytes - stagedBytes_);
    threads_.parallelCopy(staging_.mapped + stagedBytes_, bytes.data() + done, size);
    uploads_.push_back({target, {stagedBytes_, target->offset() + done, size}});
    stagedBytes_ += roundUp(size, Allocator::kAlignment);
    done += size;
  }
}

void Queue::finish(const Commands* work, const Allocation* source, std::span<Word> words) {
  const std::span<std::byte> bytes = std::as_writable_bytes(words);
  if (bytes.empty()) submit(work, nullptr, {});
  for (VkDeviceSize done = 0; done < bytes.size(); done += kStagingBytes) {
    const VkDeviceSize size = std::min(bytes.size() - done, kStagingBytes);
    submit(done == 0 ? work : nullptr, source, {source->offset() + done, 0, size});
    threads_.parallelCopy(bytes.data() + done, staging_.mapped, size);
  }
}

void Queue::submit(const Commands* work, const Allocation* source, const VkBufferCopy& download) {
  check(health_, "use the device");
  VkCommandBuffer commands = commands_.get();
  commands_.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  // Each part ends with a barrier, which orders the next submission too.
  if (!uploads_.empty()) {
    for (const Upload& upload : uploads_) {
      vkCmdCopyBuffer(commands, staging_.buffer.get(), upload.target->buffer(), 1, &upload.copy);
    }
    commands_.barrier();
  }
  if (work) {
    VkCommandBuffer secondary = work->get();
    vkCmdExecuteCommands(commands, 1, &secondary);
    commands_.barrier();
  }
  if (source) {
    vkCmdCopyBuffer(commands, source->buffer(), staging_.buffer.get(), 1, &download);
    commands_.barrier();
  }
  commands_.end();

  VkFence fence = fence_.get();
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  check(vkResetFences(gpu_.device, 1, &fence), "submit work");
  check(vkQueueSubmit(gpu_.queue, 1, &info, fence), "submit work");
  wait();
  uploads_.clear();
  stagedBytes_ = 0;
}

void Queue::wait() {
  VkFence fence = fence_.get();
  const auto pollingEnd = std::chrono::steady_clock::now() + kPollingTime;
  health_ = VK_NOT_READY;
  while (health_ == VK_NOT_READY && !gpu_.features.isSoftware &&
         std::chrono::steady_clock::now() < pollingEnd) {
    health_ = vkGetFenceStatus(gpu_.device, fence);
  }
  if (health_ == VK_NOT_READY) health_ = vkWaitForFences(gpu_.device, 1, &fence, VK_TRUE, UINT64_MAX);
  // After a failed wait the work may still be running, so the failure is kept for every later call.
  check(health_, "finish its work");
}

}  // namespace pentad::vulkan
