// Device memory, carved out of large chunks: a Vulkan allocation takes milliseconds, and few may exist.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "vulkan/gpu.h"

namespace pentad::vulkan {

/// One Vulkan allocation, with a buffer over all of it.
struct Chunk {
  enum class Place : uint8_t { Device, Host };
  Chunk(const Gpu& gpu, VkDeviceSize bytes, Place place);

  VkDeviceSize bytes;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  VkDeviceAddress address = 0;  ///< For shaders, if it is on the device.
  std::byte* mapped = nullptr;  ///< If it is on the host.
};

class Allocator {
 public:
  /// Of every allocation's start and size. No device asks more of a uniform buffer.
  static constexpr VkDeviceSize kAlignment = 256;

  struct Range {
    const Chunk* chunk;
    VkDeviceSize offset, bytes;
  };

  explicit Allocator(const Gpu& gpu) : gpu_(gpu) {}
  Range take(int64_t words);
  void giveBack(Range range);

 private:
  using Start = std::pair<const Chunk*, VkDeviceSize>;

  void grow(VkDeviceSize bytes);
  void addFree(const Range& range);
  void removeFree(const Range& range);

  const Gpu& gpu_;
  std::mutex mutex_;
  std::list<Chunk> chunks_;
  // The free ranges, twice over: for the best fit, and for joining neighbours.
  std::set<std::pair<VkDeviceSize, Start>> freeBySize_;
  std::map<Start, VkDeviceSize> freeByStart_;
};

/// Uninitialised device-local words.
class Allocation {
 public:
  Allocation(Allocator& allocator, int64_t words) : allocator_(allocator), range_(allocator.take(words)) {}
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  VkBuffer buffer() const { return range_.chunk->buffer.get(); }
  VkDeviceSize offset() const { return range_.offset; }
  VkDeviceAddress address() const { return range_.chunk->address + range_.offset; }
  bool isFrom(const Allocator& allocator) const { return &allocator == &allocator_; }

 private:
  Allocator& allocator_;
  Allocator::Range range_;
};

}  // namespace pentad::vulkan
