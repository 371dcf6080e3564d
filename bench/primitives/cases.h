#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pentad/tensor.h"

namespace pentad::bench {

using Inputs = std::vector<Tensor>;

/// An op, timed on float inputs of the given shapes.
struct Case {
  std::string name;
  std::vector<Shape> shapes;
  std::function<Tensor(const Inputs&)> op;
  /// Turns the random inputs into what the op needs, before the timing starts.
  std::function<void(Inputs&)> adapt;
};

std::vector<Case> allCases();

}  // namespace pentad::bench
