#include "runtime/plan_cache.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <string_view>

#include "plan/planner.h"
#include "runtime/devices.h"

namespace pentad::runtime {
namespace {

constexpr size_t kMaxPlans = 256;
constexpr size_t kMaxCachedSteps = 1 << 16;

/// Cheap, since it only has to spare most of the full comparisons.
size_t hashOf(const ir::Program& program) {
  const auto hashBytes = [](const auto& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  return hashBytes(program.sizes) ^ hashBytes(program.outputs);
}

double guessMicroseconds(const ir::Program& program) {
  constexpr double kFlopsPerMicrosecond = 20e3;
  constexpr double kWordsPerMicrosecond = 200;
  constexpr double kMicrosecondsPerStep = 0.3;
  double total = 0;
  for (const ir::Step& step : program.steps) {
    total += kMicrosecondsPerStep + static_cast<double>(ir::flopCount(step)) / kFlopsPerMicrosecond +
             static_cast<double>(ir::wordsMoved(step, program)) / kWordsPerMicrosecond;
  }
  return total;
}

class PlanCache {
 public:
  std::shared_ptr<const CompiledPlan> find(size_t hash, const ir::Program& program,
                                           const device::Device& device) {
    const std::lock_guard lock(mutex_);
    const auto match = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
      return entry.hash == hash && entry.compiled->device == &device && entry.program == program;
    });
    if (match == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, match);
    return match->compiled;
  }

  void add(size_t hash, ir::Program program, std::shared_ptr<const CompiledPlan> compiled) {
    const std::lock_guard lock(mutex_);
    entries_.push_front({hash, std::move(program), std::move(compiled)});
    steps_ += entries_.front().program.steps.size();
    while (entries_.size() > kMaxPlans || steps_ > kMaxCachedSteps) {
      steps_ -= entries_.back().program.steps.size();
      entries_.pop_back();
    }
  }

 private:
  struct Entry {
    size_t hash;
    ir::Program program;
    std::shared_ptr<const CompiledPlan> compiled;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest used first.
  size_t steps_ = 0;
};

}  // namespace

std::shared_ptr<const CompiledPlan> compileProgram(ir::Program program) {
  // Never destroyed, since other threads may still be computing at exit.
  static PlanCache& cache = *new PlanCache;
  device::Device& device = currentDevice();
  const size_t hash = hashOf(program);
  if (auto cached = cache.find(hash, program, device)) return cached;

  const auto compiled = std::make_shared<CompiledPlan>();
  compiled->device = &device;
  compiled->program = std::make_shared<const ir::Program>(plan::optimise(program));
  compiled->executable = device.compile(compiled->program);
  compiled->expectedMicroseconds = guessMicroseconds(*compiled->program);
  cache.add(hash, std::move(program), compiled);
  return compiled;
}

}  // namespace pentad::runtime
