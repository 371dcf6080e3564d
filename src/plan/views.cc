#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/shape.h"
#include "plan/passes.h"

namespace pentad::plan {
namespace {

/// A strided copy: a Map with no code.
struct View {
  const ir::Dims& dims;
  const ir::Strides& strides;
  ir::Operand source;
};

/// A strided read of a view, restated as a read of the view's source. That may need finer axes.
struct Composition {
  ir::Dims dims;
  ir::Strides strides;
  std::vector<size_t> readerAxis;  ///< The reader's axis that each of `dims` is part of.
  ir::Operand source;
};

/// Empty if the read steps across the view's rows unevenly, so that no strides can express it.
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
      result.readerAxis.insert(result.readerAxis.begin(), readerAxis);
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

/// Restates strides over the composition's finer axes.
ir::Strides refine(const ir::Strides& strides, const Composition& composition) {
  ir::Strides remaining = strides;
  ir::Strides refined(composition.dims.size());
  for (size_t axis = refined.size(); axis-- > 0;) {
    int64_t& stride = remaining[composition.readerAxis[axis]];
    refined[axis] = stride;
    stride *= composition.dims[axis];
  }
  return refined;
}

void foldInto(ir::Map& map, size_t input, ir::Operand& operand, const View& view) {
  const auto composition = compose(map.dims, map.inputs[input], operand.offset, view);
  if (!composition) return;
  for (ir::Strides& strides : map.inputs) strides = refine(strides, *composition);
  map.dims = composition->dims;
  map.inputs[input] = composition->strides;
  operand = composition->source;
  ir::mergeAxes(map);
}

void foldInto(ir::MatMul& matMul, size_t input, ir::Operand& operand, const View& view) {
  const int64_t rows = input == 0 ? matMul.m : matMul.k;
  const int64_t columns = input == 0 ? matMul.k : matMul.n;
  ir::Strides& strides = input == 0 ? matMul.a : matMul.b;
  ir::Dims dims = matMul.batch;
  dims.insert(dims.end(), {rows, columns});
  const auto composition = compose(dims, strides, operand.offset, view);
  if (!composition || composition->dims != dims) return;
  const ir::Strides& composed = composition->strides;
  const bool hasUnitStride = composed.back() == 1 || composed[composed.size() - 2] == 1;
  if (!hasUnitStride || *std::min_element(composed.begin(), composed.end()) < 0) return;
  strides = composed;
  operand = composition->source;
}

}  // namespace

void foldViews(ir::Program& program) {
  const Usage usage(program);
  for (ir::Step& step : program.steps) {
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      ir::Operand& operand = step.inputs[input];
      if (usage.writer[operand.value] == Usage::kNoStep) continue;
      const ir::Step& writer = program.steps[usage.writer[operand.value]];
      const auto* copy = std::get_if<ir::Map>(&writer.primitive);
      if (copy == nullptr || !copy->code.empty() || copy->inputs.size() != 1) continue;

      const View view{copy->dims, copy->inputs[0], writer.inputs[0]};
      // A transpose is worth doing once, where several would read through it.
      const bool isCheapToRepeat = std::abs(view.strides.back()) <= 1;
      if (ir::isContiguous(view.dims, view.strides)) {
        operand = {view.source.value, view.source.offset + operand.offset};
      } else if (auto* matMul = std::get_if<ir::MatMul>(&step.primitive)) {
        foldInto(*matMul, input, operand, view);
      } else if (auto* map = std::get_if<ir::Map>(&step.primitive)) {
        if (isCheapToRepeat || usage.hasOneReader(operand.value)) foldInto(*map, input, operand, view);
      }
    }
  }
}

}  // namespace pentad::plan
