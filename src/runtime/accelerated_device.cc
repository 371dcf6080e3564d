#include "runtime/accelerated_device.h"

#include <atomic>

#include "pentad/gpu.h"
#include "plan/placement.h"
#include "plan/planner.h"

namespace pentad {
namespace {

std::atomic<int64_t> stepsOnGpu = 0;
std::atomic<int64_t> stepsOnCpu = 0;
std::atomic<int64_t> bytesUploaded = 0;

/// A segment that runs on the accelerator.
class RemoteSegment final : public device::Executable {
 public:
  RemoteSegment(device::Accelerator& accelerator, const ir::Program& program)
      : accelerator_(accelerator),
        plan_(std::make_shared<const ir::Plan>(plan::layOutMemory(program))),
        executable_(accelerator.compile(plan_)) {}

  device::RunResult run(std::span<const device::Binding> inputs, bool timed) const override {
    std::vector<device::RemoteBinding> bindings;
    for (const device::Binding& input : inputs) {
      bindings.push_back({residentCopy(*input.buffer), input.offset});
    }
    device::RemoteResult remote = executable_->run(bindings, timed);
    device::RunResult result{{}, std::move(remote.failures), std::move(remote.stepMilliseconds)};
    for (size_t index = 0; index < remote.outputs.size(); ++index) {
      const int64_t words = plan_->program.sizes[plan_->program.outputs[index]];
      result.outputs.push_back(std::make_shared<device::Buffer>(words, std::move(remote.outputs[index])));
    }
    return result;
  }

 private:
  std::shared_ptr<device::RemoteMemory> residentCopy(device::Buffer& buffer) const {
    if (buffer.remote() && accelerator_.owns(*buffer.remote())) return buffer.remote();
    const auto upload = [&]() -> std::shared_ptr<void> {
      bytesUploaded += buffer.words() * static_cast<int64_t>(sizeof(Word));
      return accelerator_.upload({buffer.data(), static_cast<size_t>(buffer.words())});
    };
    const device::Buffer::Key key{"resident", {reinterpret_cast<intptr_t>(&accelerator_)}};
    return std::static_pointer_cast<device::RemoteMemory>(buffer.derived(key, upload));
  }

  device::Accelerator& accelerator_;
  std::shared_ptr<const ir::Plan> plan_;
  std::unique_ptr<device::RemoteExecutable> executable_;
};

class PlacedPlan final : public device::Executable {
 public:
  PlacedPlan(device::Accelerator& accelerator, device::Device& cpu,
             std::shared_ptr<const ir::Program> program)
      : program_(std::move(program)),
        segments_(plan::place(*program_, [&](const ir::Step& step) { return accelerator.supports(step); })),
        lastSegment_(program_->sizes.size()) {
    for (const plan::Segment& segment : segments_) {
      for (ir::ValueId input : segment.inputs) lastSegment_[input] = executables_.size();
      executables_.push_back(segment.isAccelerated
                                 ? std::make_unique<RemoteSegment>(accelerator, *segment.program)
                                 : cpu.compile(segment.program));
    }
    for (ir::ValueId output : program_->outputs) lastSegment_[output] = segments_.size();
  }

  device::RunResult run(std::span<const device::Binding> inputs, bool timed) const override {
    const ir::Program& program = *program_;
    std::vector<device::Binding> values(program.sizes.size());
    for (size_t index = 0; index < inputs.size(); ++index) values[program.inputs[index]] = inputs[index];

    device::RunResult result;
    for (size_t index = 0; index < segments_.size(); ++index) {
      const plan::Segment& segment = segments_[index];
      std::vector<device::Binding> bindings;
      bindings.reserve(segment.inputs.size());
      for (ir::ValueId input : segment.inputs) {
        bindings.push_back(lastSegment_[input] == index ? std::move(values[input]) : values[input]);
      }
      device::RunResult part = executables_[index]->run(bindings, timed);
      (segment.isAccelerated ? stepsOnGpu : stepsOnCpu) += std::ssize(segment.program->steps);
      for (size_t output = 0; output < part.outputs.size(); ++output) {
        values[segment.outputs[output]].buffer = std::move(part.outputs[output]);
      }
      for (const device::StepFailure& failure : part.failures) {
        result.failures.push_back({segment.firstStep + failure.step, failure.error});
      }
      result.stepMilliseconds.insert(result.stepMilliseconds.end(), part.stepMilliseconds.begin(),
                                     part.stepMilliseconds.end());
    }
    for (ir::ValueId output : program.outputs) result.outputs.push_back(std::move(values[output].buffer));
    return result;
  }

 private:
  std::shared_ptr<const ir::Program> program_;
  std::vector<plan::Segment> segments_;
  std::vector<std::unique_ptr<device::Executable>> executables_;
  std::vector<size_t> lastSegment_;  ///< For each value, after which it can be freed.
};

}  // namespace

std::unique_ptr<device::Executable> runtime::AcceleratedDevice::compile(
    std::shared_ptr<const ir::Program> program) {
  return std::make_unique<PlacedPlan>(accelerator_, cpu_, std::move(program));
}

GpuUsage gpuUsage() {
  return {stepsOnGpu, stepsOnCpu, bytesUploaded};
}

}  // namespace pentad
