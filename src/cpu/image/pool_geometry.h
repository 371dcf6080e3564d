// Which inputs a pool's windows cover. A row is all the pixels at one image, depth and height.
#pragma once

#include <span>
#include <vector>

#include "base/function_ref.h"
#include "ir/primitives.h"

namespace pentad::cpu {

/// Consecutive outputs of one row whose windows have the same shape.
struct Windows {
  int64_t column, count;
  int64_t stride;  ///< From one window to the next, in words.
  std::span<const int64_t>
      taps;  ///< Where in x the first window's pixels begin, ascending. Leaves padding out.
};

/// Roughly how many words one output pixel is worth.
int64_t costPerPixel(const ir::Pool& pool);

/// Lists windows, one output row at a time. Rows count through the whole batch.
class WindowWalker {
 public:
  explicit WindowWalker(const ir::Pool& pool);

  /// Returns the input rows that the output row covers, ascending.
  std::span<const int64_t> moveTo(int64_t outputRow);

  /// Visits the windows of the current row's columns [begin, end), in order.
  void forEachRun(int64_t begin, int64_t end, FunctionRef<void(const Windows&)> visit);

 private:
  const ir::Pool& pool_;
  /// The output columns that have no padding.
  int64_t interiorBegin_, interiorEnd_;
  std::vector<int64_t> rows_, taps_;
};

}  // namespace pentad::cpu
