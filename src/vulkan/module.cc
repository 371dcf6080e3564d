// The module's entry point, and the Accelerator behind it.
#include <map>

#include "vulkan/recording.h"

namespace pentad::vulkan {
namespace {

class VulkanExecutable final : public device::RemoteExecutable {
 public:
  VulkanExecutable(Context& context, std::shared_ptr<const ir::Plan> plan)
      : context_(context), plan_(std::move(plan)) {}

  device::RemoteResult run(std::span<const device::RemoteBinding> inputs, bool timed) override {
    std::vector<bool> isAligned(inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
      isAligned[index] = inputs[index].offset % kQuad == 0;
    }

    const std::lock_guard lock(context_.mutex);
    auto found = recordings_.find({isAligned, timed});
    if (found == recordings_.end()) {
      if (recordings_.size() == kMaxRecordings) recordings_.clear();
      Schedule schedule = makeSchedule(*plan_, isAligned, context_.gpu.features);
      const size_t timedSteps = timed ? plan_->program.steps.size() : 0;
      found = recordings_.try_emplace({isAligned, timed}, context_, std::move(schedule), timedSteps).first;
    }
    return found->second.run(plan_->program, inputs);
  }

 private:
  static constexpr size_t kMaxRecordings = 8;

  Context& context_;
  std::shared_ptr<const ir::Plan> plan_;
  /// Shaders load four words at once where they can, which depends on where a run's slices begin.
  std::map<std::pair<std::vector<bool>, bool>, Recording> recordings_;
};

class VulkanAccelerator final : public device::Accelerator {
 public:
  VulkanAccelerator(VkPhysicalDevice physical, const device::HostThreads& threads)
      : context_(physical, threads) {}

  std::string name() const override { return context_.gpu.name; }

  bool supports(const ir::Step& step) const override { return hasShaders(step, context_.gpu.features); }

  bool owns(const device::RemoteMemory& memory) const override {
    const auto* value = dynamic_cast<const Value*>(&memory);
    return value && value->isFrom(context_.allocator);
  }

  std::shared_ptr<device::RemoteMemory> upload(std::span<const Word> words) override {
    checkAddressable(words.size());
    auto value = std::make_shared<Value>(context_, words.size());
    const std::lock_guard lock(context_.mutex);
    context_.queue.upload(words, value);
    return value;
  }

  std::unique_ptr<device::RemoteExecutable> compile(std::shared_ptr<const ir::Plan> plan) override {
    return std::make_unique<VulkanExecutable>(context_, std::move(plan));
  }

 private:
  Context context_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] device::OpenAccelerator pentadOpenAccelerator;

device::Accelerator* pentadOpenAccelerator(std::string_view name, const device::HostThreads& threads) {
  static std::mutex mutex;
  // Never destroyed, since tensors may outlive any static.
  static auto& opened = *new std::map<VkPhysicalDevice, VulkanAccelerator>;
  const std::lock_guard lock(mutex);
  VkPhysicalDevice physical = findDevice(name);
  return &opened.try_emplace(physical, physical, threads).first->second;
}

}  // namespace pentad::vulkan
