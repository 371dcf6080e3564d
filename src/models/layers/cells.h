#pragma once

#include <functional>

#include "models/layers/call.h"

namespace pentad::models::layers {

/// A cell's state. The first tensor is also its output.
using State = std::vector<Tensor>;

/// A recurrent cell over one sequence.
struct Cell {
  /// The inputs' share of the gates, [steps, batch, ..., gates]. One large product makes it for all steps.
  Tensor projected;
  State initial;
  std::function<State(const Tensor& projectedStep, const State& previous)> step;
};

/// The cell that a layer or cell class describes, for a sequence shaped [steps, batch, ..., channels].
/// It borrows the call.
Cell makeCell(const Call& call, const Tensor& sequence);

}  // namespace pentad::models::layers
