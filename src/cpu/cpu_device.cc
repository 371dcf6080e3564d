#include "cpu/cpu_device.h"

#include <chrono>
#include <numeric>

#include "base/parallel.h"
#include "cpu/bands/chain.h"
#include "plan/passes.h"

namespace pentad::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// One kernel call: a step of the plan, or a chain of them.
struct Launch {
  size_t firstStep, stepCount;
  Kernel kernel;
  ChainKernel chainKernel;
};

/// What the memory layout needs to know of a chain: what it reads and writes as a whole.
ir::Step outlineOf(const Chain& chain) {
  ir::Step outline{.outputs = chain.members.back().rows.step().outputs};
  for (const auto& [rows, sources] : chain.members) {
    for (size_t input = 0; input < sources.size(); ++input) {
      if (sources[input] == Chain::kOutside) outline.inputs.push_back(rows.step().inputs[input]);
    }
  }
  return outline;
}

/// Runs a launch, and adds its steps' times to `milliseconds` unless that is null.
void runLaunch(const Launch& launch, const Operands& operands, std::vector<double>* milliseconds) {
  std::span<double> times;
  if (milliseconds != nullptr) times = std::span(*milliseconds).subspan(launch.firstStep, launch.stepCount);
  const Clock::time_point start = times.empty() ? Clock::time_point() : Clock::now();
  launch.kernel ? launch.kernel(operands) : launch.chainKernel(operands, times);
  if (times.empty()) return;
  const double elapsed = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  for (double& time : times) time = total > 0 ? elapsed * time / total : elapsed;
}

class CpuExecutable final : public device::Executable {
 public:
  explicit CpuExecutable(std::shared_ptr<const ir::Plan> plan) : plan_(std::move(plan)) {
    const ir::Program& program = plan_->program;
    std::vector<Chain> chains = findChains(program);
    ir::Program outline{program.sizes, program.inputs, {}, program.outputs};
    auto chain = chains.begin();
    for (size_t index = 0; index < program.steps.size(); index += launches_.back().stepCount) {
      const ir::Step& step = program.steps[index];
      if (chain != chains.end() && chain->firstStep == index) {
        outline.steps.push_back(outlineOf(*chain));
        launches_.push_back({index, chain->members.size(), nullptr, prepare(*chain)});
        ++chain;
      } else {
        outline.steps.push_back({.inputs = step.inputs, .outputs = step.outputs});
        launches_.push_back({index, 1, prepareStep(step.primitive, step.fused)});
      }
    }
    layout_ = plan::layOutMemory(std::move(outline));
  }

  device::RunResult run(std::span<const device::Binding> bindings, bool timed) const override {
    const ir::Program& program = layout_.program;
    const device::Block arena(layout_.arenaWords);
    device::RunResult result;
    if (timed) result.stepMilliseconds.resize(plan_->program.steps.size());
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
    std::vector<const Word*> inputs;
    std::vector<Word*> outputs;
    std::vector<device::Buffer*> inputBuffers;
    for (size_t index = 0; index < launches_.size(); ++index) {
      inputs.clear();
      outputs.clear();
      inputBuffers.clear();
      for (const ir::Operand& input : program.steps[index].inputs) {
        inputs.push_back(memory[input.value] + input.offset);
        inputBuffers.push_back(buffers[input.value]);
      }
      for (ir::ValueId output : program.steps[index].outputs) {
        const int64_t offset = layout_.arenaOffsets[output];
        if (offset != ir::Plan::kOutsideArena) memory[output] = arena.data() + offset;
        outputs.push_back(memory[output]);
      }
      const Launch& launch = launches_[index];
      try {
        runLaunch(launch, {inputs, outputs, inputBuffers}, timed ? &result.stepMilliseconds : nullptr);
      } catch (const std::exception&) {
        result.failures.push_back({launch.firstStep, std::current_exception()});
      }
    }
    return result;
  }

 private:
  std::shared_ptr<const ir::Plan> plan_;
  std::vector<Launch> launches_;
  ir::Plan layout_;  ///< Has a step, with only its inputs and outputs, for each launch.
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
