#include "plan/composition.h"

#include <algorithm>
#include <cstdlib>

#include "base/shape.h"

namespace pentad::plan {

std::optional<Composition> compose(const ir::Dims& dims, const ir::Strides& strides, int64_t offset,
                                   const View& view) {
  const ir::Strides rowStrides = contiguousStrides(view.dims);
  Composition result{.source = view.source};
  ir::Dims lowest(view.dims.size());
  for (size_t axis = 0; axis < view.dims.size(); ++axis) {
    lowest[axis] = offset / rowStrides[axis] % view.dims[axis];
    result.source.offset += lowest[axis] * view.strides[axis];
  }
  ir::Dims highest = lowest;

  for (size_t readerAxis = dims.size(); readerAxis-- > 0;) {
    const auto prepend = [&](int64_t length, int64_t stride) {
      result.dims.insert(result.dims.begin(), length);
      result.strides.insert(result.strides.begin(), stride);
    };
    int64_t length = dims[readerAxis];
    int64_t stride = strides[readerAxis];
    if (length == 1 || stride == 0) {
      prepend(length, 0);
      continue;
    }
    while (length > 1) {
      size_t axis = 0;
      while (rowStrides[axis] > std::abs(stride)) ++axis;
      if (stride % rowStrides[axis] != 0) return std::nullopt;
      const int64_t step = stride / rowStrides[axis];
      const int64_t part = std::min(length, divideRoundingUp(view.dims[axis], std::abs(step)));
      if (part == 1 || length % part != 0) return std::nullopt;
      (step < 0 ? lowest : highest)[axis] += (part - 1) * step;
      if (lowest[axis] < 0 || highest[axis] >= view.dims[axis]) return std::nullopt;
      prepend(part, step * view.strides[axis]);
      length /= part;
      stride *= part;
    }
  }
  return result;
}

ir::Strides refine(const ir::Strides& strides, const ir::Dims& dims, const ir::Dims& finer) {
  ir::Strides refined(finer.size());
  size_t axis = dims.size() - 1;
  int64_t covered = 1;
  for (size_t fine = finer.size(); fine-- > 0;) {
    if (finer[fine] == 1) continue;
    for (; covered == dims[axis]; --axis) covered = 1;
    refined[fine] = strides[axis] * covered;
    covered *= finer[fine];
  }
  return refined;
}

}  // namespace pentad::plan
