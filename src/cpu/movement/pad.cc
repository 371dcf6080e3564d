#include <algorithm>
#include <vector>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

using Mode = ir::Pad::Mode;

struct PaddedAxis {
  int64_t length, before, after;

  int64_t total() const { return before + length + after; }
  bool isPadded() const { return before + after > 0; }
};

/// Output indices along one axis, up to `end`, that read the input in one direction.
struct Stretch {
  int64_t end;
  int64_t source;     ///< The input index for the first of them.
  int64_t direction;  ///< 1 inside, -1 in a mirror, and 0 in constant padding.
};

/// Sees the output as [leading axes..., rows, columns] of cells that are `cellWords_` wide.
class Padder {
 public:
  explicit Padder(const ir::Pad& pad) : mode_(pad.mode) {
    axes_.reserve(pad.dims.size() + 2);
    for (size_t axis = 0; axis < pad.dims.size(); ++axis) {
      const PaddedAxis next{pad.dims[axis], pad.before[axis], pad.after[axis]};
      if (!next.isPadded() && !axes_.empty() && (mode_ == Mode::Constant || !axes_.back().isPadded())) {
        PaddedAxis& last = axes_.back();
        last = {last.length * next.length, last.before * next.length, last.after * next.length};
      } else {
        axes_.push_back(next);
      }
    }
    if (axes_.size() > 1 && !axes_.back().isPadded()) {
      cellWords_ = axes_.back().length;
      axes_.pop_back();
    }
    while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, 0, 0});
    for (const PaddedAxis& axis : axes_) cells_ *= axis.total();
  }

  void operator()(const Operands& operands) const {
    const Word fill = operands.inputs.size() > 1 ? *operands.inputs[1] : 0;
    const int64_t width = axes_.back().total();
    parallelRanges(cells_, grainFor(cellWords_), [&](int64_t begin, int64_t end) {
      forEachRectangle(begin, end, width, itemsInCache(width * cellWords_), [&](Rectangle part) {
        for (const int64_t endRow = part.row + part.rows; part.row < endRow; part.row += part.rows) {
          part.rows = padRows(operands, fill, {part.row, endRow - part.row, part.column, part.columns});
        }
      });
    });
  }

 private:
  Stretch stretchAt(const PaddedAxis& axis, int64_t index) const {
    const int64_t source = index - axis.before;
    if (source >= 0 && source < axis.length) return {axis.before + axis.length, source, 1};
    const int64_t end = source < 0 ? axis.before : axis.total();
    if (mode_ == Mode::Constant) return {end, 0, 0};
    const int64_t edge = mode_ == Mode::Symmetric ? 1 : 0;
    return {end, source < 0 ? -source - edge : 2 * (axis.length - 1) - source + edge, -1};
  }

  /// Writes as many of the rectangle's rows as lie in one stretch, and returns how many that is.
  int64_t padRows(const Operands& operands, Word fill, const Rectangle& part) const {
    const PaddedAxis& rowAxis = axes_[axes_.size() - 2];
    const PaddedAxis& columnAxis = axes_.back();
    const int64_t rowIndex = part.row % rowAxis.total();
    const Stretch vertical = stretchAt(rowAxis, rowIndex);
    const int64_t rows = std::min(part.rows, vertical.end - rowIndex);

    bool isAllFill = false;
    const Word* source = operands.inputs[0];
    int64_t stride = columnAxis.length * cellWords_;
    const int64_t rowStride = vertical.direction * stride;
    for (int64_t axis = axes_.size() - 2, rest = part.row; axis >= 0; rest /= axes_[axis--].total()) {
      const Stretch stretch = stretchAt(axes_[axis], rest % axes_[axis].total());
      isAllFill |= stretch.direction == 0;
      source += stretch.source * stride;
      stride *= axes_[axis].length;
    }

    const int64_t targetRowStride = columnAxis.total() * cellWords_;
    const int64_t endColumn = part.column + part.columns;
    for (int64_t column = part.column, cells = 0; column < endColumn; column += cells) {
      const Stretch stretch = isAllFill ? Stretch{endColumn, 0, 0} : stretchAt(columnAxis, column);
      cells = std::min(stretch.end, endColumn) - column;
      const Word* first = source + stretch.source * cellWords_;
      Word* target = operands.outputs[0] + part.row * targetRowStride + column * cellWords_;
      if (stretch.direction == 0) {
        copyPlane(&fill, {rows, cells * cellWords_, 0, 0, targetRowStride}, target);
      } else if (stretch.direction == 1 || cellWords_ == 1) {
        copyPlane(first, {rows, cells * cellWords_, rowStride, stretch.direction, targetRowStride}, target);
      } else {
        for (int64_t row = 0; row < rows; ++row) {
          copyPlane(first + row * rowStride, {cells, cellWords_, -cellWords_, 1, cellWords_},
                    target + row * targetRowStride);
        }
      }
    }
    return rows;
  }

  Mode mode_;
  std::vector<PaddedAxis> axes_;
  int64_t cellWords_ = 1;
  int64_t cells_ = 1;
};

}  // namespace

Kernel prepare(const ir::Pad& pad) {
  return Padder(pad);
}

}  // namespace pentad::cpu
