#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/shape.h"
#include "ir/map.h"

namespace pentad::cpu {

struct Axis {
  int64_t length, stride;
};

/// Where the word at a row-major position is.
int64_t offsetOf(std::span<const Axis> axes, int64_t position);

/// Calls visit(offset, count) for each run along the last axis, over the row-major positions [begin, end).
template <typename Visit>
void forEachRun(std::span<const Axis> axes, int64_t begin, int64_t end, const Visit& visit) {
  const auto [length, stride] = axes.back();
  const std::span<const Axis> outer = axes.first(axes.size() - 1);
  int64_t index = begin % length;
  int64_t run = begin / length;
  int64_t offset = 0;
  // Stepping along the next axis out needs no division.
  for (int64_t stepsLeft = 0; begin < end; --stepsLeft, ++run, index = 0) {
    if (stepsLeft > 0) {
      offset += outer.back().stride;
    } else if (!outer.empty()) {
      offset = offsetOf(outer, run);
      stepsLeft = outer.back().length - run % outer.back().length;
    }
    const int64_t count = std::min(length - index, end - begin);
    visit(offset + index * stride, count);
    begin += count;
  }
}

/// Reads a strided operand in row-major order.
class StridedView {
 public:
  StridedView(const ir::Dims& dims, const ir::Strides& strides);

  /// At least two, and merged wherever this operand allows. Only leading ones can have length one.
  const std::vector<Axis>& axes() const { return axes_; }

  /// Whether neighbours in row-major order are far apart, and the near ones lie along another axis.
  bool isTransposed() const;

  /// Copies the positions [begin, end) on the calling thread. `target` is position `begin`.
  void copyRange(const Word* source, int64_t begin, int64_t end, Word* target) const;

  /// Copies everything, with threads and in an order that suits the caches.
  void copyAll(const Word* source, Word* target) const;

 private:
  void tabulateShortAxes();

  std::vector<Axis> axes_;
  int64_t size_ = 1;
  /// Ranges are copied by rows along this axis. A row is the last axis, or else all of `rowOffsets_`.
  size_t rowAxis_ = 0;
  std::vector<int64_t> rowOffsets_;
};

}  // namespace pentad::cpu
