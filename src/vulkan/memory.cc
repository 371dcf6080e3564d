#include "vulkan/memory.h"

#include <algorithm>

#include "base/shape.h"
#include "base/text.h"

namespace pentad::vulkan {
namespace {

constexpr VkDeviceSize kChunkBytes = 64 << 20;

/// Vulkan lists the fastest types first, and promises each buffer a device-local and a coherent host one.
uint32_t findMemoryType(const Gpu& gpu, uint32_t allowed, Chunk::Place place) {
  constexpr VkMemoryPropertyFlags kHost =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool isOnHost = place == Chunk::Place::Host;
  const VkMemoryPropertyFlags needed =
      isOnHost ? kHost : VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  // The CPU reads uncached memory many times more slowly.
  const VkMemoryPropertyFlags preferred = isOnHost ? needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : needed;
  for (VkMemoryPropertyFlags flags : {preferred, needed}) {
    for (uint32_t type = 0; type < gpu.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) && (gpu.memory.memoryTypes[type].propertyFlags & flags) == flags) return type;
    }
  }
  fail("gpu", "{} has no memory for buffers", gpu.name);
}

}  // namespace

Chunk::Chunk(const Gpu& gpu, VkDeviceSize bytes, Place place) : bytes(bytes) {
  const std::string action = formatText("allocate {} MiB", divideRoundingUp(bytes, 1 << 20));
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (place == Place::Device) {
    usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
             VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  buffer = gpu.create(vkCreateBuffer, vkDestroyBuffer,
                      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage}, action);

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, buffer.get(), &needs);
  const uint32_t type = findMemoryType(gpu, needs.memoryTypeBits, place);
  // Asking for more than the heap holds is undefined, not an error.
  if (needs.size > gpu.memory.memoryHeaps[gpu.memory.memoryTypes[type].heapIndex].size) {
    check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action);
  }
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  memory = gpu.create(vkAllocateMemory, vkFreeMemory,
                      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                       .pNext = place == Place::Device ? &addressable : nullptr,
                       .allocationSize = needs.size,
                       .memoryTypeIndex = type},
                      action);
  check(vkBindBufferMemory(gpu.device, buffer.get(), memory.get(), 0), action);

  if (place == Place::Device) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = buffer.get()};
    address = vkGetBufferDeviceAddress(gpu.device, &info);
  } else {
    check(vkMapMemory(gpu.device, memory.get(), 0, bytes, 0, reinterpret_cast<void**>(&mapped)), action);
  }
}

Allocator::Range Allocator::take(int64_t words) {
  const VkDeviceSize bytes = roundUp(std::max<int64_t>(words, 1) * sizeof(Word), kAlignment);
  if (bytes > gpu_.maxAllocationBytes) {
    fail("gpu", "{} bytes are needed in one piece, but {} allows at most {}", bytes, gpu_.name,
         gpu_.maxAllocationBytes);
  }
  const std::lock_guard lock(mutex_);
  if (freeBySize_.empty() || freeBySize_.rbegin()->first < bytes) grow(bytes);
  const auto [freeBytes, start] = *freeBySize_.lower_bound({bytes, {}});
  const auto [chunk, offset] = start;
  removeFree({chunk, offset, freeBytes});
  if (freeBytes > bytes) addFree({chunk, offset + bytes, freeBytes - bytes});
  return {chunk, offset, bytes};
}

void Allocator::giveBack(Range range) {
  const std::lock_guard lock(mutex_);
  const auto after = freeByStart_.find({range.chunk, range.offset + range.bytes});
  if (after != freeByStart_.end()) {
    range.bytes += after->second;
    removeFree({range.chunk, after->first.second, after->second});
  }
  if (auto before = freeByStart_.lower_bound({range.chunk, range.offset}); before != freeByStart_.begin()) {
    const auto [start, bytes] = *--before;
    if (start.first == range.chunk && start.second + bytes == range.offset) {
      removeFree({range.chunk, start.second, bytes});
      range = {range.chunk, start.second, bytes + range.bytes};
    }
  }
  addFree(range);
}

void Allocator::grow(VkDeviceSize bytes) {
  // Unused chunks have just proved too small. Dropping them keeps the pool near the peak of what is used.
  chunks_.remove_if([&](const Chunk& chunk) {
    const bool isUnused = freeBySize_.contains({chunk.bytes, {&chunk, 0}});
    if (isUnused) removeFree({&chunk, 0, chunk.bytes});
    return isUnused;
  });
  const Chunk& chunk = chunks_.emplace_back(gpu_, std::max(bytes, kChunkBytes), Chunk::Place::Device);
  addFree({&chunk, 0, chunk.bytes});
}

void Allocator::addFree(const Range& range) {
  freeBySize_.insert({range.bytes, {range.chunk, range.offset}});
  freeByStart_[{range.chunk, range.offset}] = range.bytes;
}

void Allocator::removeFree(const Range& range) {
  freeBySize_.erase({range.bytes, {range.chunk, range.offset}});
  freeByStart_.erase({range.chunk, range.offset});
}

Allocation::~Allocation() {
  try {
    allocator_.giveBack(range_);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): losing the range spares the process.
  }
}

}  // namespace pentad::vulkan
