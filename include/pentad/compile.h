// Capture and replay: run a function once, then repeat its fused plan without calling it again.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

struct Captured {
  std::vector<Tensor> outputs;
  /// Computes the outputs for other arguments of the same shapes and dtypes. Every other tensor that the
  /// function used is a constant in it. Empty where repeating the plan could differ from calling the
  /// function: it read a value that depends on its arguments, drew random numbers, assigned a variable,
  /// or kept an intermediate result.
  TensorFunction replay;
  /// False once a Variable that the function read has been assigned, or the device has changed.
  std::function<bool()> isCurrent;
  /// `replay` for a training step, whose last results are new values for the arguments that `updated`
  /// numbers. If the step fails they are the old values, and a read of any other result throws.
  std::function<std::vector<Tensor>(const std::vector<Tensor>&, std::span<const int64_t> updated)> replayStep;
};

/// Calls `function` on `arguments` and records what it does.
Captured capture(const TensorFunction& function, const std::vector<Tensor>& arguments);

/// Returns a function that gives the same results as `function`, and replays a capture wherever it can:
/// one for each recent list of argument shapes and dtypes. Many threads may call it at once.
/// `function` must depend only on its arguments, on Variables and on things that never change.
TensorFunction compile(TensorFunction function);

}  // namespace pentad
