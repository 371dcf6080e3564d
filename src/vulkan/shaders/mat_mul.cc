#include <algorithm>

#include "vulkan/shaders/contraction.h"
#include "vulkan/shaders/elementwise.h"

namespace pentad::vulkan {
namespace {

/// One operand as a view [batch..., sides, depth], where a side is a row of a or a column of b.
struct Matrices {
  Matrices(const ir::MatMul& matMul, const Region& region, ir::Strides strides, int64_t sides)
      : region(region), dims(matMul.batch), strides(std::move(strides)) {
    dims.insert(dims.end(), {sides, matMul.k});
  }

  Factor layout(int64_t work) const {
    const bool isAlongDepth = strides.back() == 1 && dims.back() > 1;
    const size_t runAxis = dims.size() - (isAlongDepth ? 1 : 2);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const bool keepsQuadsWhole =
          axis == runAxis ? strides[axis] == 1 : strides[axis] % kQuad == 0 || dims[axis] == 1;
      if (!keepsQuadsWhole) return {isAlongDepth, 1};
    }
    return {isAlongDepth, widthFor(work, {dims[runAxis]}, {region})};
  }

  void defineLoad(Shader& shader, std::string_view name) const {
    const ir::Dims batch(dims.begin(), dims.end() - 2);
    std::string coordinates = batch.empty() ? "" : coordinateStatements(shader, batch);
    coordinates += formatText("int c{} = side, c{} = depth;", batch.size(), batch.size() + 1);
    shader.add(
        "vec4 $0(int position, int side, int depth, int width) {\n$1\nreturn loadFloats($2, width);\n}",
        {name, coordinates, viewArguments(shader, region, dims, strides)});
  }

  Region region;
  ir::Dims dims;
  ir::Strides strides;
};

}  // namespace

void lower(Lowering& step, const ir::MatMul& matMul) {
  const Matrices left(matMul, step.inputs[0], matMul.a, matMul.m);
  Matrices right(matMul, step.inputs[1], matMul.b, matMul.n);
  std::iter_swap(right.strides.end() - 2, right.strides.end() - 1);

  const auto defineOperands = [&](Shader& shader) {
    left.defineLoad(shader, "loadLeft");
    right.defineLoad(shader, "loadRight");
    shader.number("m", matMul.m);
    shader.number("n", matMul.n);
    shader.add(
        "int resultPosition(int batch, int row, int column) { return (batch * m + row) * n + column; }");
  };
  const int64_t work = matMul.m * matMul.k * matMul.n;
  runContraction(step, {.batches = product(matMul.batch),
                        .rows = matMul.m,
                        .depth = matMul.k,
                        .columns = matMul.n,
                        .left = left.layout(work),
                        .right = right.layout(work),
                        .resultWidth = widthFor(work, {matMul.n}, {}),
                        .defineOperands = defineOperands});
}

}  // namespace pentad::vulkan
