// From GLSL text to cached compute pipelines.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "device/accelerator.h"
#include "vulkan/gpu.h"
#include "vulkan/shaders/dispatch.h"

namespace pentad::vulkan {

using Pipeline = std::shared_ptr<std::remove_pointer_t<VkPipeline>>;

/// Only one thread may use it at a time.
class Pipelines {
 public:
  Pipelines(const Gpu& gpu, const device::HostThreads& threads);

  /// One pipeline for each dispatch. Those not seen before are compiled in parallel.
  std::vector<Pipeline> find(std::span<const Dispatch> dispatches);

  /// Every shader has one binding: a dynamic uniform buffer with its arguments.
  VkDescriptorSetLayout argumentsLayout() const { return argumentsLayout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

 private:
  Pipeline compile(const std::string& source) const;

  const Gpu& gpu_;
  device::HostThreads threads_;
  std::string preamble_;
  Owned<VkDescriptorSetLayout> argumentsLayout_;
  Owned<VkPipelineLayout> layout_;
  std::unordered_map<std::string, Pipeline> bySource_;
};

}  // namespace pentad::vulkan
