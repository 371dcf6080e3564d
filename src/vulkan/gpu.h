// Finding and opening a Vulkan device.
#pragma once

#include <volk.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "vulkan/shaders/features.h"

namespace pentad::vulkan {

/// Throws Error unless `result` is a success. `action` completes "could not ...".
void check(VkResult result, std::string_view action);

template <typename Handle>
struct Destroyer {
  VkDevice device = VK_NULL_HANDLE;
  void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*) = nullptr;
  void operator()(Handle handle) const { destroy(device, handle, nullptr); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle>>;

/// The best device whose name contains `name` in any case. An empty name never finds a software driver.
VkPhysicalDevice findDevice(std::string_view name);

/// A logical device with one compute queue. It is never closed: drivers unload in no set order at exit.
class Gpu {
 public:
  explicit Gpu(VkPhysicalDevice physical);

  /// Calls one of Vulkan's vkCreate functions, and pairs the result with its vkDestroy function.
  template <typename Info, typename Handle>
  Owned<Handle> create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       decltype(Destroyer<Handle>::destroy) destroy, const std::type_identity_t<Info>& info,
                       std::string_view action) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(device, &info, nullptr, &handle), action);
    return Owned<Handle>(handle, {device, destroy});
  }

  std::string name;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queueFamily = 0;
  uint32_t timestampBits = 0;
  VkPhysicalDeviceLimits limits{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkDeviceSize maxAllocationBytes = 0;
  Features features;
};

}  // namespace pentad::vulkan
