#pragma once

#include "vulkan/context.h"
#include "vulkan/shaders/schedule.h"

namespace pentad::vulkan {

/// A schedule as a command buffer. Shaders find their operands through addresses among their arguments, so
/// the same commands serve every run, and only the arguments are sent again. Needs the context's mutex.
class Recording {
 public:
  Recording(Context& context, Schedule schedule, size_t timedSteps);

  device::RemoteResult run(const ir::Program& program, std::span<const device::RemoteBinding> inputs);

 private:
  void layOutArguments();
  VkDescriptorSet describeArguments();
  void record();
  std::vector<double> readTimes() const;

  Context& context_;
  Schedule schedule_;
  size_t timedSteps_;  ///< Zero unless the run is timed.
  std::vector<Pipeline> pipelines_;
  /// A report for each index check, and then each dispatch's arguments.
  std::vector<Word> arguments_;
  std::vector<size_t> argumentOffsets_;
  std::shared_ptr<const Allocation> deviceArguments_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> timestamps_;
  Commands commands_;
};

}  // namespace pentad::vulkan
