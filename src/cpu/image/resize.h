#pragma once

#include "base/shape.h"
#include "cpu/image/resize_axis.h"
#include "cpu/work.h"

namespace pentad::cpu {

/// A Resize that can be run on some rows at a time. Rows count through the whole batch.
class Resizer {
 public:
  explicit Resizer(const ir::Resize& resize);

  /// For rows of the first image.
  RowRange rowsRead(RowRange rows) const {
    return {rows.begin < resize_.outHeight ? vertical_.lower[rows.begin] : resize_.inHeight,
            rows.end > 0 ? vertical_.upper[rows.end - 1] + int64_t{1} : 0};
  }

  /// `input` is at the row `firstInput`, and `output` at the first of `rows`.
  void run(const Word* input, int64_t firstInput, RowRange rows, Word* output) const;

 private:
  ir::Resize resize_;
  ResizeAxis vertical_, horizontal_;
};

}  // namespace pentad::cpu
