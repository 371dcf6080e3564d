#pragma once

#include <vector>

#include "base/shape.h"
#include "ir/map.h"

namespace pentad::cpu {

/// Reads a strided operand in row-major order.
class StridedView {
 public:
  struct Axis {
    int64_t length, stride;
  };

  StridedView() = default;
  StridedView(const ir::Dims& dims, const ir::Strides& strides);

  /// At least two, and merged wherever this operand allows. Only leading ones can have length one.
  const std::vector<Axis>& axes() const { return axes_; }

  /// Where the word at a row-major position is.
  int64_t offsetOf(int64_t position) const;

  /// Whether neighbours in row-major order are far apart, and the near ones lie along another axis.
  bool isTransposed() const { return denseAxis() >= 0; }

  /// Copies the positions [begin, end) on the calling thread. `target` is position `begin`.
  void copyRange(const Word* source, int64_t begin, int64_t end, Word* target) const;

  /// Copies everything, with threads and in an order that suits the caches.
  void copyAll(const Word* source, Word* target) const;

 private:
  int denseAxis() const;
  void tabulateShortAxes();
  void copyInTiles(const Word* source, Word* target) const;

  std::vector<Axis> axes_;
  int64_t size_ = 1;
  /// Ranges are copied by rows along this axis. A row is the last axis, or else all of `rowOffsets_`.
  size_t rowAxis_ = 0;
  std::vector<int64_t> rowOffsets_;
};

}  // namespace pentad::cpu
