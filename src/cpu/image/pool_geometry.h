// Which inputs a pooling window covers. A row is all the pixels at one image, depth and height.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/work.h"
#include "ir/primitives.h"

namespace pentad::cpu {

/// The taps of one output that fall inside the input: `count` of them, a dilation apart.
struct TapRun {
  int64_t first, count;
};

class PoolGeometry {
 public:
  explicit PoolGeometry(const ir::Pool& pool);

  const ir::Pool& pool() const { return pool_; }
  const ir::WindowAxis& width() const { return pool_.window[2]; }
  int64_t inputRows() const { return pool_.batch * inputRowsPerImage(); }
  int64_t inputRowsPerImage() const { return pool_.window[0].input * pool_.window[1].input; }
  int64_t outputRowsPerImage() const { return pool_.window[0].output * pool_.window[1].output; }

  /// Roughly the words that one output pixel reads.
  int64_t costPerPixel() const;

  /// Lists the input rows that an output row covers, in order. Both count through the whole batch.
  void findRows(int64_t outputRow, std::vector<int64_t>& inputRows) const;

  TapRun columnsOf(int64_t x) const {
    const int64_t first = x * width().stride - width().padBefore;
    return x >= interiorBegin_ && x < interiorEnd_ ? TapRun{first, width().taps} : clip(width(), x);
  }

  /// The end of the run of outputs from `x` on that all have the same number of taps, a stride apart.
  int64_t endOfRun(int64_t x) const { return x >= interiorBegin_ && x < interiorEnd_ ? interiorEnd_ : x + 1; }

 private:
  static TapRun clip(const ir::WindowAxis& axis, int64_t output);

  ir::Pool pool_;
  /// The output columns that have no padding.
  int64_t interiorBegin_, interiorEnd_;
};

}  // namespace pentad::cpu
