#include "cpu/cpu_device.h"

#include <chrono>
#include <numeric>

#include "base/parallel.h"
#include "cpu/launches.h"
#include "device/poison.h"

namespace pentad::cpu {
namespace {

using Clock = std::chrono::steady_clock;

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
  explicit CpuExecutable(std::shared_ptr<const ir::Program> program)
      : program_(std::move(program)), launches_(prepareLaunches(*program_)) {}

  device::RunResult run(std::span<const device::Binding> bindings, bool timed) const override {
    const ir::Program& program = *program_;
    const device::Block arena(launches_.arenaWords);
    device::poison(arena.data(), launches_.arenaWords * sizeof(Word));
    device::RunResult result;
    if (timed) result.stepMilliseconds.resize(program.steps.size());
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
    for (const Launch& launch : launches_.inOrder) {
      inputs.clear();
      outputs.clear();
      inputBuffers.clear();
      for (const auto& [value, offset] : launch.inputs) {
        inputs.push_back(memory[value] + offset);
        inputBuffers.push_back(buffers[value]);
      }
      for (const auto& [value, offset] : launch.outputs) {
        const int64_t arenaOffset = launches_.arenaOffsets[value];
        if (arenaOffset != ir::Plan::kOutsideArena) memory[value] = arena.data() + arenaOffset;
        outputs.push_back(memory[value] + offset);
      }
      forEachInArena(launch, arena, device::unpoison);
      try {
        runLaunch(launch, {inputs, outputs, inputBuffers}, timed ? &result.stepMilliseconds : nullptr);
      } catch (const std::exception&) {
        result.failures.push_back({launch.firstStep, std::current_exception()});
      }
      forEachInArena(launch, arena, device::poison);
    }
    return result;
  }

 private:
  void forEachInArena(const Launch& launch, const device::Block& arena,
                      void (*visit)(const void*, size_t)) const {
    for (const std::vector<ir::Operand>* operands : {&launch.inputs, &launch.outputs}) {
      for (const ir::Operand& operand : *operands) {
        const int64_t offset = launches_.arenaOffsets[operand.value];
        if (offset == ir::Plan::kOutsideArena) continue;
        visit(arena.data() + offset, (program_->sizes[operand.value] + device::kSlackWords) * sizeof(Word));
      }
    }
  }

  std::shared_ptr<const ir::Program> program_;
  Launches launches_;
};

class CpuDevice final : public device::Device {
 public:
  std::string name() const override { return "cpu"; }

  std::unique_ptr<device::Executable> compile(std::shared_ptr<const ir::Program> program) override {
    return std::make_unique<CpuExecutable>(std::move(program));
  }
};

}  // namespace

device::Device& cpuDevice() {
  // Never destroyed, since a background thread may still be running a plan at exit.
  static CpuDevice& instance = *new CpuDevice;
  return instance;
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
