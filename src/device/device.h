#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/buffer.h"
#include "ir/program.h"

namespace pentad::device {

/// A program's input. The offset is added to that of each operand, so that one plan serves every slice.
struct Binding {
  BufferPtr buffer;
  int64_t offset = 0;
};

/// A step met bad data, such as an index out of range. Its outputs hold arbitrary words.
struct StepFailure {
  size_t step;
  std::exception_ptr error;
};

struct RunResult {
  std::vector<BufferPtr> outputs;
  std::vector<StepFailure> failures;
  std::vector<double> stepMilliseconds;  ///< Only from a timed run.
};

/// A plan made ready for one device. Many threads may run it at once.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs every step, also after one fails, and waits. Throws only when no output can be had.
  virtual RunResult run(std::span<const Binding> inputs, bool timed) const = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  virtual std::string name() const = 0;
  /// Takes a program that the planner has optimised. The device lays out its memory.
  virtual std::unique_ptr<Executable> compile(std::shared_ptr<const ir::Program> program) = 0;
};

}  // namespace pentad::device
