#include "ir/map.h"

#include <algorithm>

namespace pentad::ir {

void mergeAxes(Map& map) {
  size_t kept = 0;
  for (size_t axis = 0; axis < map.dims.size(); ++axis) {
    const int64_t length = map.dims[axis];
    if (length == 1) continue;
    const auto continuesLastAxis = [&](const Strides& strides) {
      return strides[kept - 1] == strides[axis] * length;
    };
    if (kept > 0 && std::all_of(map.inputs.begin(), map.inputs.end(), continuesLastAxis)) {
      map.dims[kept - 1] *= length;
    } else {
      map.dims[kept++] = length;
    }
    for (Strides& strides : map.inputs) strides[kept - 1] = strides[axis];
  }
  if (kept == 0) {
    map.dims.assign(1, 1);
    for (Strides& strides : map.inputs) strides.assign(1, 0);
    return;
  }
  map.dims.resize(kept);
  for (Strides& strides : map.inputs) strides.resize(kept);
}

Dims distinctDims(Dims dims, const Strides& strides) {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (strides[axis] == 0) dims[axis] = 1;
  }
  return dims;
}

bool isContiguous(const Dims& dims, const Strides& strides) {
  int64_t expected = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] != 1 && strides[axis] != expected) return false;
    expected *= dims[axis];
  }
  return true;
}

}  // namespace pentad::ir
