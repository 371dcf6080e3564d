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
constexpr int64_t kMaxCachedBytes = 128 << 20;

int64_t tableLength(const ir::Primitive& primitive) {
  if (const auto* fft = std::get_if<ir::Fft>(&primitive)) return fft->length;
  const auto* grad = std::get_if<ir::ResizeGrad>(&primitive);
  const ir::Resize* resize = grad ? &grad->resize : std::get_if<ir::Resize>(&primitive);
  return resize ? resize->outHeight + resize->outWidth : 0;
}

/// A guess at what a cached plan holds. Transforms and resizes keep tables as long as their axes.
int64_t bytesHeldFor(const ir::Program& program) {
  constexpr int64_t kBytesPerStep = 2048;
  constexpr int64_t kBytesPerEntry = 96;
  int64_t entries = std::ssize(program.inputs);
  for (const ir::Step& step : program.steps) entries += std::ssize(step.inputs) + tableLength(step.primitive);
  return std::ssize(program.steps) * kBytesPerStep + entries * kBytesPerEntry;
}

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
    const int64_t bytes = bytesHeldFor(program);
    if (bytes > kMaxCachedBytes) return;
    const std::lock_guard lock(mutex_);
    entries_.push_front({hash, bytes, std::move(program), std::move(compiled)});
    bytes_ += bytes;
    while (entries_.size() > kMaxPlans || bytes_ > kMaxCachedBytes) {
      bytes_ -= entries_.back().bytes;
      entries_.pop_back();
    }
  }

 private:
  struct Entry {
    size_t hash;
    int64_t bytes;
    ir::Program program;
    std::shared_ptr<const CompiledPlan> compiled;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The latest used first.
  int64_t bytes_ = 0;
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
