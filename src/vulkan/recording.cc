#include "vulkan/recording.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace pentad::vulkan {
namespace {

/// The least that Vulkan allows for one dimension of a dispatch.
constexpr int64_t kMaxGroupsInRow = 65535;

void orderShaders(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       0, 1, &barrier, 0, nullptr, 0, nullptr);
}

size_t largestArguments(const Schedule& schedule) {
  size_t words = 1;
  for (const Dispatch& dispatch : schedule.dispatches) words = std::max(words, dispatch.arguments.size());
  return roundUp(words, 4);
}

}  // namespace

Recording::Recording(Context& context, Schedule schedule, size_t timedSteps)
    : context_(context),
      schedule_(std::move(schedule)),
      timedSteps_(timedSteps),
      pipelines_(context.pipelines.find(schedule_.dispatches)),
      commands_(context.gpu, VK_COMMAND_BUFFER_LEVEL_SECONDARY) {
  if (timedSteps_ > 0) {
    if (context.gpu.timestampBits == 0) fail("profile", "{} cannot time its work", context.gpu.name);
    timestamps_ = context.gpu.create(vkCreateQueryPool, vkDestroyQueryPool,
                                     {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                      .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                      .queryCount = static_cast<uint32_t>(timedSteps_ + 1)},
                                     "create timers");
  }
  layOutArguments();
  record();
}

void Recording::layOutArguments() {
  const int64_t alignment =
      divideRoundingUp(context_.gpu.limits.minUniformBufferOffsetAlignment, sizeof(Word));
  arguments_.resize(schedule_.checks.size() * IndexCheck::kReportWords);
  for (const Dispatch& dispatch : schedule_.dispatches) {
    arguments_.resize(roundUp(arguments_.size(), alignment));
    argumentOffsets_.push_back(arguments_.size());
    arguments_.insert(arguments_.end(), dispatch.arguments.begin(), dispatch.arguments.end());
  }
  // The descriptor's one range must fit after every offset.
  deviceArguments_ =
      std::make_shared<Allocation>(context_.allocator, arguments_.size() + largestArguments(schedule_));
}

VkDescriptorSet Recording::describeArguments() {
  const Gpu& gpu = context_.gpu;
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
  descriptors_ = gpu.create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                            {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                             .maxSets = 1,
                             .poolSizeCount = 1,
                             .pPoolSizes = &size},
                            "create a descriptor pool");
  VkDescriptorSetLayout layout = context_.pipelines.argumentsLayout();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptors_.get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(gpu.device, &info, &set), "create a descriptor");
  const VkDescriptorBufferInfo buffer{deviceArguments_->buffer(), deviceArguments_->offset(),
                                      largestArguments(schedule_) * sizeof(Word)};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = 1,
                                   .descriptorType = size.type,
                                   .pBufferInfo = &buffer};
  vkUpdateDescriptorSets(gpu.device, 1, &write, 0, nullptr);
  return set;
}

void Recording::record() {
  VkDescriptorSet set = describeArguments();
  VkCommandBuffer commands = commands_.get();
  commands_.begin(0);
  if (timestamps_) vkCmdResetQueryPool(commands, timestamps_.get(), 0, timedSteps_ + 1);
  uint32_t stamps = 0;
  const auto stampUpTo = [&](size_t step) {
    for (; timestamps_ && stamps <= step; ++stamps) {
      vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), stamps);
    }
  };
  for (size_t index = 0; index < schedule_.dispatches.size(); ++index) {
    const Dispatch& dispatch = schedule_.dispatches[index];
    stampUpTo(dispatch.step);
    if (dispatch.needsBarrier || timestamps_) orderShaders(commands);
    const uint32_t offset = argumentOffsets_[index] * sizeof(Word);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[index].get());
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, context_.pipelines.layout(), 0, 1, &set,
                            1, &offset);
    const int64_t rows = divideRoundingUp(dispatch.groups, kMaxGroupsInRow);
    vkCmdDispatch(commands, divideRoundingUp(dispatch.groups, rows), rows, 1);
  }
  stampUpTo(timedSteps_);
  commands_.end();
}

device::RemoteResult Recording::run(const ir::Program& program,
                                    std::span<const device::RemoteBinding> inputs) {
  device::RemoteResult result;
  const Allocation workspace(context_.allocator, schedule_.workspaceWords);
  // In the order of Region::base.
  std::vector<VkDeviceAddress> bases = {workspace.address(), deviceArguments_->address()};
  for (const device::RemoteBinding& input : inputs) {
    bases.push_back(static_cast<const Value&>(*input.memory).address() + input.offset * sizeof(Word));
  }
  for (ir::ValueId id : program.outputs) {
    auto output = std::make_shared<Value>(context_, program.sizes[id]);
    bases.push_back(output->address());
    result.outputs.push_back(std::move(output));
  }
  for (size_t index = 0; index < schedule_.dispatches.size(); ++index) {
    for (const Pointer& pointer : schedule_.dispatches[index].pointers) {
      const VkDeviceAddress address = bases[pointer.region.base] + pointer.region.offset * sizeof(Word);
      std::memcpy(&arguments_[argumentOffsets_[index] + pointer.argument], &address, sizeof(address));
    }
  }

  std::vector<Word> reports(schedule_.checks.size() * IndexCheck::kReportWords);
  context_.queue.upload(arguments_, deviceArguments_);
  context_.queue.finish(&commands_, deviceArguments_.get(), reports);
  result.failures = readFailures(schedule_, reports);
  if (timestamps_) result.stepMilliseconds = readTimes();
  return result;
}

std::vector<double> Recording::readTimes() const {
  const Gpu& gpu = context_.gpu;
  std::vector<uint64_t> ticks(timedSteps_ + 1);
  check(vkGetQueryPoolResults(gpu.device, timestamps_.get(), 0, ticks.size(), ticks.size() * sizeof(uint64_t),
                              ticks.data(), sizeof(uint64_t),
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read timers");
  const uint64_t validBits = UINT64_MAX >> (64 - gpu.timestampBits);
  std::vector<double> milliseconds(timedSteps_);
  for (size_t step = 0; step < timedSteps_; ++step) {
    milliseconds[step] = 1e-6 * gpu.limits.timestampPeriod * ((ticks[step + 1] - ticks[step]) & validBits);
  }
  return milliseconds;
}

}  // namespace pentad::vulkan
