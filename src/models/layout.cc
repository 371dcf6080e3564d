#include "models/layout.h"

#include <algorithm>
#include <numeric>

#include "ops/checks.h"
#include "pentad/movement.h"

namespace pentad::models {

Tensor moveAxis(const Tensor& x, int from, int to) {
  from = ops::checkedAxis("transpose", from, x.rank());
  to = ops::checkedAxis("transpose", to, x.rank());
  if (from == to) return x;
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Tensor withTrailingAxes(const Tensor& x, int rank) {
  Shape shape = x.shape();
  shape.resize(std::max(rank, x.rank()), 1);
  return reshape(x, shape);
}

}  // namespace pentad::models
