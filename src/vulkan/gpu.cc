#define VOLK_IMPLEMENTATION
#include "vulkan/gpu.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.h"

namespace pentad::vulkan {
namespace {

/// Calls one of Vulkan's listing functions twice: for the count, and for the items.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

VkInstance createInstance() {
  if (volkInitialize() != VK_SUCCESS) fail("gpu", "no GPU found: the Vulkan loader is not installed");
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Pentad", .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail("gpu", "no GPU found: no Vulkan driver is installed");
  check(result, "start Vulkan");
  volkLoadInstance(instance);
  return instance;
}

/// Lower is better.
int rankOf(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 2 : 1;
}

/// The first family that computes. On every driver that is the one with the most abilities.
std::pair<uint32_t, VkQueueFamilyProperties> findQueueFamily(VkPhysicalDevice physical,
                                                             std::string_view name) {
  const auto families =
      enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical);
  for (uint32_t index = 0; index < families.size(); ++index) {
    if (families[index].queueFlags & VK_QUEUE_COMPUTE_BIT) return {index, families[index]};
  }
  fail("gpu", "{} has no compute queue", name);
}

bool addsFloatsAtomically(VkPhysicalDevice physical) {
  const auto extensions =
      enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr);
  const auto isAtomicFloat = [](const VkExtensionProperties& extension) {
    return std::string_view(extension.extensionName) == VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME;
  };
  if (std::none_of(extensions.begin(), extensions.end(), isAtomicFloat)) return false;
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &atomics};
  vkGetPhysicalDeviceFeatures2(physical, &features);
  return atomics.shaderBufferFloat32AtomicAdd;
}

VkDevice createDevice(VkPhysicalDevice physical, uint32_t queueFamily, const Features& features) {
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
      .shaderBufferFloat32AtomicAdd = VK_TRUE};
  // Vulkan 1.3 makes both of these mandatory.
  VkPhysicalDeviceVulkan13Features features13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                              .pNext = features.addsFloatsAtomically ? &atomics : nullptr,
                                              .computeFullSubgroups = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features features12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = &features13,
      .bufferDeviceAddress = VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queueFamily,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const char* const extension = VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features12,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = features.addsFloatsAtomically ? 1U : 0U,
                                .ppEnabledExtensionNames = &extension};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(physical, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace

void check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) fail("gpu", "could not {}: out of memory on the GPU", action);
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY) fail("gpu", "could not {}: out of memory on the host", action);
  if (result == VK_ERROR_DEVICE_LOST) fail("gpu", "could not {}: the device was lost", action);
  fail("gpu", "could not {}: Vulkan error {}", action, static_cast<int>(result));
}

VkPhysicalDevice findDevice(std::string_view name) {
  static VkInstance instance = createInstance();
  const std::string wanted(name);
  VkPhysicalDevice best = VK_NULL_HANDLE;
  int bestRank = rankOf(VK_PHYSICAL_DEVICE_TYPE_CPU) + (name.empty() ? 0 : 1);
  std::string names;
  for (VkPhysicalDevice physical : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    names += formatText("{}'{}'", names.empty() ? "" : ", ", std::string_view(properties.deviceName));
    if (strcasestr(properties.deviceName, wanted.c_str()) && rankOf(properties.deviceType) < bestRank) {
      best = physical;
      bestRank = rankOf(properties.deviceType);
    }
  }
  if (best) return best;
  if (names.empty()) fail("gpu", "no GPU found: Vulkan lists no devices");
  if (name.empty()) fail("gpu", "no GPU found: a software driver ({}) is chosen only by gpu:NAME", names);
  fail("gpu", "no GPU found with '{}' in its name, among {}", name, names);
}

Gpu::Gpu(VkPhysicalDevice physical) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  name = properties.deviceName;
  limits = properties.limits;
  const auto require = [&](bool isMet, std::string_view need) {
    if (!isMet) fail("gpu", "{} lacks {}", name, need);
  };
  require(properties.apiVersion >= VK_API_VERSION_1_3, "Vulkan 1.3");
  require(std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) >= kThreads,
          "workgroups of 256 threads");
  require(limits.maxComputeSharedMemorySize >= kSharedBytes, "32 KiB of shared memory");

  VkPhysicalDeviceVulkan13Properties of13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties of12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
                                          .pNext = &of13};
  VkPhysicalDeviceVulkan11Properties of11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                          .pNext = &of12};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &of11};
  vkGetPhysicalDeviceProperties2(physical, &all);
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  maxAllocationBytes = std::min(of11.maxMemoryAllocationSize, of13.maxBufferSize);
  features = {
      .shufflesInSubgroups = (of11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0,
      .preservesSpecialValues = of12.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
      .addsFloatsAtomically = addsFloatsAtomically(physical),
      .isSoftware = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};

  const auto [family, familyProperties] = findQueueFamily(physical, name);
  queueFamily = family;
  timestampBits = familyProperties.timestampValidBits;
  device = createDevice(physical, queueFamily, features);
  vkGetDeviceQueue(device, queueFamily, 0, &queue);
}

}  // namespace pentad::vulkan
