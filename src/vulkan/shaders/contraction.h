// The template behind matrix products, convolution and both of its gradients.
#pragma once

#include "vulkan/shaders/fold.h"

namespace pentad::vulkan {

/// How one side of a product lies in memory.
struct Factor {
  bool isAlongDepth;  ///< Whether neighbouring words differ in depth, and not in row or column.
  int width;
};

/// For each batch, [rows, depth] times [depth, columns]. The result goes through the step's epilogue.
struct Contraction {
  int64_t batches, rows, depth, columns;
  Factor left, right;
  int resultWidth;  ///< Along the columns.
  /// Of `vec4 loadLeft(int batch, int row, int depth, int width)`, of `loadRight`, which takes a column, and
  /// of `int resultPosition(int batch, int row, int column)`, which is negative for a result to be dropped.
  Definition defineOperands;
};

void runContraction(Lowering& step, const Contraction& contraction);

}  // namespace pentad::vulkan
