#include "pentad/engine.h"

#include <atomic>
#include <utility>

#include "base/environment.h"
#include "base/parallel.h"
#include "base/text.h"
#include "runtime/context.h"

namespace pentad {
namespace {

constexpr int kNoMode = -1;
std::atomic<int> chosenMode = kNoMode;

EvalMode modeFromEnvironment() {
  const std::string_view name = environmentVariable("PENTAD_EVAL");
  if (name.empty() || name == "auto") return EvalMode::Auto;
  if (name == "eager") return EvalMode::Eager;
  if (name == "lazy") return EvalMode::Lazy;
  fail("PENTAD_EVAL", "must be 'auto', 'eager' or 'lazy', but is '{}'", name);
}

}  // namespace

void setEvalMode(EvalMode mode) {
  chosenMode = static_cast<int>(mode);
}

EvalMode evalMode() {
  if (chosenMode == kNoMode) setEvalMode(modeFromEnvironment());
  return static_cast<EvalMode>(chosenMode.load());
}

void setThreadCount(int count) {
  setPoolSize(count);
}

int threadCount() {
  return poolSize();
}

void submit(const Tensor& tensor) {
  if (const auto& batch = tensor.node().storage->batch) runtime::Context::current().submit(batch);
}

bool whenReady(const Tensor& tensor, std::function<void()> onReady) {
  const auto& batch = tensor.node().storage->batch;
  return !batch || runtime::Context::current().whenDone(batch, std::move(onReady));
}

void verify(const Tensor& tensor) {
  const runtime::Storage& storage = *tensor.node().storage;
  if (runtime::Batch::willFail(storage, runtime::Context::current().provenWords)) {
    std::rethrow_exception(storage.error);
  }
}

void synchronize() {
  runtime::Context::current().synchronize();
}

MemoryUsage memoryUsage() {
  return {device::bytesInUse(), device::bytesPooled()};
}

std::vector<KernelProfile> profile(const std::function<void()>& work) {
  runtime::Context& context = runtime::Context::current();
  context.synchronize();
  const auto profiler = std::make_shared<runtime::Profiler>();
  const auto outer = std::exchange(context.profiler, profiler);
  try {
    work();
    context.synchronize();
  } catch (...) {
    context.profiler = outer;
    throw;
  }
  context.profiler = outer;
  return profiler->take();
}

}  // namespace pentad
