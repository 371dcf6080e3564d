// What the runtime asks of a GPU module.
//
// A module is a shared library with its own copy of whatever it links. It sees no Buffer and borrows the
// runtime's threads, so that the process keeps one memory pool and one thread pool.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.h"

namespace pentad::device {

struct RemoteBinding {
  std::shared_ptr<RemoteMemory> memory;
  int64_t offset = 0;
};

struct RemoteResult {
  std::vector<std::shared_ptr<RemoteMemory>> outputs;
  std::vector<StepFailure> failures;
  std::vector<double> stepMilliseconds;
};

/// Executable, over the accelerator's own memory.
class RemoteExecutable {
 public:
  virtual ~RemoteExecutable() = default;
  virtual RemoteResult run(std::span<const RemoteBinding> inputs, bool timed) = 0;
};

/// Any thread may call an accelerator and what it makes.
class Accelerator {
 public:
  virtual ~Accelerator() = default;
  virtual std::string name() const = 0;
  virtual bool supports(const ir::Step& step) const = 0;
  virtual bool owns(const RemoteMemory& memory) const = 0;
  virtual std::shared_ptr<RemoteMemory> upload(std::span<const Word> words) = 0;
  /// For plans whose every step it supports.
  virtual std::unique_ptr<RemoteExecutable> compile(std::shared_ptr<const ir::Plan> plan) = 0;
};

/// The functions of base/parallel.h.
struct HostThreads {
  void (*parallelFor)(int64_t count, FunctionRef<void(int64_t)> task);
  void (*parallelCopy)(void* target, const void* source, size_t bytes);
};

/// A module's one export. Finds the best device whose name contains `name`, or throws Error. A device is
/// opened once and stays open until the process ends.
using OpenAccelerator = Accelerator*(std::string_view name, const HostThreads& threads);
inline constexpr const char* kOpenAcceleratorSymbol = "pentadOpenAccelerator";

}  // namespace pentad::device
