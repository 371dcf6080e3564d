#include "cpu/movement/strided_view.h"

#include <cstdlib>

#include "base/parallel.h"
#include "cpu/movement/plane.h"
#include "cpu/movement/transposition.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// Below this, calling copyPlane costs more than looking each word up in a table.
constexpr int64_t kMinPlaneWords = 32;
constexpr int64_t kMaxTableWords = 256;

}  // namespace

int64_t offsetOf(std::span<const Axis> axes, int64_t position) {
  int64_t offset = 0;
  for (size_t axis = axes.size(); position > 0 && axis-- > 0; position /= axes[axis].length) {
    offset += position % axes[axis].length * axes[axis].stride;
  }
  return offset;
}

StridedView::StridedView(const ir::Dims& dims, const ir::Strides& strides) {
  axes_.reserve(dims.size() + 2);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Axis next{dims[axis], strides[axis]};
    size_ *= next.length;
    if (next.length == 1) continue;
    if (!axes_.empty() && axes_.back().stride == next.stride * next.length) {
      axes_.back() = {axes_.back().length * next.length, next.stride};
    } else {
      axes_.push_back(next);
    }
  }
  while (axes_.size() < 2) axes_.insert(axes_.begin(), {1, 0});
  rowAxis_ = axes_.size() - 2;
  if (rowAxis_ > 0 && axes_[rowAxis_].length * axes_.back().length < kMinPlaneWords) tabulateShortAxes();
}

void StridedView::tabulateShortAxes() {
  rowOffsets_.reserve(std::min(size_, kMaxTableWords));
  rowOffsets_.push_back(0);
  for (rowAxis_ = axes_.size() - 1; rowAxis_ > 0; --rowAxis_) {
    const auto [length, stride] = axes_[rowAxis_];
    const int64_t inner = rowOffsets_.size();
    if (inner * length > kMaxTableWords) break;
    for (int64_t i = inner; i < inner * length; ++i) rowOffsets_.push_back(rowOffsets_[i - inner] + stride);
  }
}

bool StridedView::isTransposed() const {
  // A dense axis inside the table of offsets is used up while its lines are still in the cache.
  const auto end = rowOffsets_.empty() ? axes_.end() : axes_.begin() + rowAxis_ + 1;
  return size_ > kWordsInCache && std::abs(axes_.back().stride) > 1 &&
         std::any_of(axes_.begin(), end, [](const Axis& axis) { return axis.stride == 1; });
}

void StridedView::copyRange(const Word* source, int64_t begin, int64_t end, Word* target) const {
  const std::span rowAxes(axes_.data(), rowAxis_ + 1);
  const int64_t rowStride = rowAxes.back().stride;
  const int64_t columnStride = axes_.back().stride;
  const int64_t width = rowOffsets_.empty() ? axes_.back().length : std::ssize(rowOffsets_);
  forEachRectangle(begin, end, width, size_, [&](const Rectangle& part) {
    forEachRun(rowAxes, part.row, part.row + part.rows, [&](int64_t offset, int64_t rows) {
      const Word* first = source + offset;
      if (rowOffsets_.empty()) {
        copyPlane(first + part.column * columnStride,
                  {rows, part.columns, rowStride, columnStride, part.columns}, target);
        target += rows * part.columns;
        return;
      }
      const auto offsets = std::span(rowOffsets_).subspan(part.column, part.columns);
      for (int64_t row = 0; row < rows; ++row, first += rowStride) {
        for (const int64_t inRow : offsets) *target++ = first[inRow];
      }
    });
  });
}

void StridedView::copyAll(const Word* source, Word* target) const {
  if (size_ <= kWordsInCache) return copyRange(source, 0, size_, target);
  if (isTransposed()) return copyTransposed(axes_, source, target);
  parallelRanges(size_, kWordsPerTask,
                 [&](int64_t begin, int64_t end) { copyRange(source, begin, end, target + begin); });
}

}  // namespace pentad::cpu
