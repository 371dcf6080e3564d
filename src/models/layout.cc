#include "models/layout.h"

#include <algorithm>

#include "pentad/movement.h"

namespace pentad::models {

Tensor withTrailingAxes(const Tensor& x, int rank) {
  Shape shape = x.shape();
  shape.resize(std::max(rank, x.rank()), 1);
  return reshape(x, shape);
}

}  // namespace pentad::models
