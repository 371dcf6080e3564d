#include "cpu/cpu_device.h"

#include <chrono>

#include "base/parallel.h"

namespace pentad::cpu {
namespace {

using Clock = std::chrono::steady_clock;

class CpuExecutable final : public device::Executable {
 public:
  explicit CpuExecutable(std::shared_ptr<const ir::Plan> plan) : plan_(std::move(plan)) {
    for (const ir::Step& step : plan_->program.steps)
      kernels_.push_back(prepareStep(step.primitive, step.fused));
  }

  device::RunResult run(std::span<const device::Binding> bindings, bool timed) const override {
    const ir::Program& program = plan_->program;
    const device::Block arena(plan_->arenaWords);
    device::RunResult result;
    std::vector<Word*> memory(program.sizes.size());
    std::vector<device::Buffer*> buffers(program.sizes.size());
    for (size_t index = 0; index < bindings.size(); ++index) {
      buffers[program.inputs[index]] = bindings[index].buffer.get();
      memory[program.inputs[index]] = bindings[index].buffer->data() + bindings[index].offset;
    }
    for (ir::ValueId output : program.outputs) {
      result.outputs.push_back(std::make_shared<device::Buffer>(program.sizes[output]));
      memory[output] = result.outputs.back()->data();
    }

    const KeepWorkersAwake awake;
    std::vector<const Word*> stepInputs;
    std::vector<Word*> stepOutputs;
    std::vector<device::Buffer*> stepBuffers;
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const ir::Step& step = program.steps[index];
      stepInputs.clear();
      stepOutputs.clear();
      stepBuffers.clear();
      for (const ir::Operand& input : step.inputs) {
        stepInputs.push_back(memory[input.value] + input.offset);
        stepBuffers.push_back(buffers[input.value]);
      }
      for (ir::ValueId output : step.outputs) {
        const int64_t offset = plan_->arenaOffsets[output];
        if (offset != ir::Plan::kOutsideArena) memory[output] = arena.data() + offset;
        stepOutputs.push_back(memory[output]);
      }

      const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
      try {
        kernels_[index]({stepInputs, stepOutputs, stepBuffers});
      } catch (const std::exception&) {
        result.failures.push_back({index, std::current_exception()});
      }
      if (timed)
        result.stepMilliseconds.push_back(
            std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    return result;
  }

 private:
  std::shared_ptr<const ir::Plan> plan_;
  std::vector<Kernel> kernels_;
};

class CpuDevice final : public device::Device {
 public:
  std::string name() const override { return "cpu"; }

  std::unique_ptr<device::Executable> compile(std::shared_ptr<const ir::Plan> plan) override {
    return std::make_unique<CpuExecutable>(std::move(plan));
  }
};

}  // namespace

std::shared_ptr<device::Device> makeDevice() {
  return std::make_shared<CpuDevice>();
}

Kernel prepareStep(const ir::Primitive& primitive, const std::optional<ir::Map>& fused) {
  const auto prepareOne = [&](const auto& each) {
    if constexpr (requires { prepare(each, fused); }) {
      return prepare(each, fused);
    } else {
      return prepare(each);
    }
  };
  return std::visit(prepareOne, primitive);
}

}  // namespace pentad::cpu
