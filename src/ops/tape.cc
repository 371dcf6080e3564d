#include "ops/tape.h"

#include "ops/lowering.h"
#include "pentad/gradients.h"

namespace pentad::ops {
namespace {

thread_local Recorder* innermost = nullptr;

}  // namespace

Recorder::Recorder() : outer_(innermost) {
  innermost = this;
}

Recorder::~Recorder() {
  innermost = outer_;
}

bool isTaping() {
  return innermost != nullptr;
}

void tapeOp(std::span<const Tensor> results, std::span<const Tensor> inputs, const Rule& rule) {
  for (Recorder* recorder = innermost; recorder != nullptr; recorder = recorder->outer_) {
    recorder->onOp(results, inputs, rule);
  }
}

void tapeRead(const Variable& variable, const Tensor& value) {
  for (Recorder* recorder = innermost; recorder != nullptr; recorder = recorder->outer_) {
    recorder->onRead(variable, value);
  }
}

}  // namespace pentad::ops

pentad::Tensor pentad::stopGradient(const Tensor& x) {
  ops::checkDefined("stopGradient", "x", x);
  return ops::withZeroGradient(ops::detach(x), {x});
}
