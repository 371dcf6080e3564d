#include "cpu/contraction/gemm.h"
#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

/// Makes trailing batch axes more rows of A, where they share one B.
ir::MatMul foldBatchIntoRows(ir::MatMul matMul) {
  while (!matMul.batch.empty()) {
    const size_t axis = matMul.batch.size() - 1;
    if (matMul.batch[axis] > 1) {
      if (matMul.b[axis] != 0) break;
      if (matMul.m == 1) matMul.a[axis + 1] = matMul.a[axis];
      if (matMul.a[axis] != matMul.m * matMul.a[axis + 1]) break;
    }
    matMul.m *= matMul.batch[axis];
    matMul.batch.pop_back();
    matMul.a.erase(matMul.a.begin() + axis);
    matMul.b.erase(matMul.b.begin() + axis);
  }
  return matMul;
}

/// Whether reading A down its columns would thrash the cache, or is impossible because they are broadcast.
bool needsRowMajorCopy(const Matrices& a, int64_t resultColumns) {
  constexpr int64_t kColumnsToRepayCopy = 96;
  if (a.columns == 1 || a.columnStride() == 1) return false;
  return a.columnStride() == 0 || (resultColumns >= kColumnsToRepayCopy && a.rows >= 128);
}

}  // namespace

Kernel prepare(const ir::MatMul& matMul, const std::optional<ir::Map>& epilogue) {
  const ir::MatMul folded = foldBatchIntoRows(matMul);
  const Matrices given{folded.batch, folded.m, folded.k, folded.a};
  ir::Dims aDims = folded.batch;
  aDims.insert(aDims.end(), {folded.m, folded.k});
  const bool copiesA = needsRowMajorCopy(given, folded.n);
  Matrices a = given;
  if (copiesA) a.strides = contiguousStrides(aDims);

  const GemmShape shape{.rows = folded.m,
                        .segments = 1,
                        .depth = folded.k,
                        .aStep = folded.k == 1 ? 1 : a.columnStride(),
                        .b = {folded.batch, folded.k, folded.n, folded.b},
                        .aStride = a.rowStride()};
  return [=, gemm = Gemm(shape, epilogue)](const Operands& operands) {
    const float* data = operands.input(0);
    device::Block copy;
    if (copiesA) {
      copy = device::Block(product(aDims));
      copyStrided(data, aDims, given.strides, copy.data<float>());
      data = copy.data<float>();
    }
    gemm.run(operands, [&](const TableRequest& request) {
      const int64_t stride = a.rowStride();
      const float* first = data + a.offsetOf(request.matrix) + request.firstRow * stride;
      for (int64_t row = 0; row < request.rows; ++row) request.table[row] = first + row * stride;
    });
  };
}

}  // namespace pentad::cpu
