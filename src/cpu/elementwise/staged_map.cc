#include "cpu/elementwise/staged_map.h"

#include <algorithm>
#include <cstdlib>

#include "cpu/movement/strided_view.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

bool isTransposed(const ir::Dims& dims, const ir::Strides& strides) {
  return std::abs(strides.back()) > 1 && StridedView(ir::distinctDims(dims, strides), strides).isTransposed();
}

}  // namespace

bool StagedMap::isWorthwhile(const ir::Map& map) {
  return product(map.dims) > kWordsInCache &&
         std::any_of(map.inputs.begin(), map.inputs.end(),
                     [&](const ir::Strides& strides) { return isTransposed(map.dims, strides); });
}

StagedMap::StagedMap(ir::Map map, std::span<const Word* const> inputs)
    : map_(std::move(map)), inputs_(inputs.begin(), inputs.end()) {
  for (size_t input = 0; input < map_.inputs.size(); ++input) {
    ir::Strides& strides = map_.inputs[input];
    if (!isTransposed(map_.dims, strides)) continue;
    const ir::Dims dims = ir::distinctDims(map_.dims, strides);
    Word* copy = copies_.emplace_back(product(dims)).data();
    StridedView(dims, strides).copyAll(inputs[input], copy);
    inputs_[input] = copy;
    strides = contiguousStrides(dims);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] == 1) strides[axis] = 0;
    }
  }
}

}  // namespace pentad::cpu
