#include "cpu/movement/strided_view.h"

#include <cstdlib>

#include "base/parallel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// Below this, calling copyPlane costs more than looking each word up in a table.
constexpr int64_t kMinPlaneWords = 32;
constexpr int64_t kMaxTableWords = 256;

constexpr int64_t kTileSide = 64;

}  // namespace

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

int64_t StridedView::offsetOf(int64_t position) const {
  int64_t offset = 0;
  for (size_t axis = axes_.size(); position > 0 && axis-- > 0; position /= axes_[axis].length) {
    offset += position % axes_[axis].length * axes_[axis].stride;
  }
  return offset;
}

int StridedView::denseAxis() const {
  if (std::abs(axes_.back().stride) <= 1 || size_ < kWordsInCache) return -1;
  for (int axis = static_cast<int>(axes_.size()) - 2; axis >= 0; --axis) {
    // Tiles gain nothing where the axes from this one on are too small to leave the cache.
    if (axes_[axis].stride == 1)
      return axes_[axis].length * axes_.back().length >= kMinPlaneWords ? axis : -1;
  }
  return -1;
}

void StridedView::copyRange(const Word* source, int64_t begin, int64_t end, Word* target) const {
  const auto [planeRows, rowStride] = axes_[rowAxis_];
  const int64_t width = rowOffsets_.empty() ? axes_.back().length : static_cast<int64_t>(rowOffsets_.size());
  const int64_t columnStride = axes_.back().stride;
  forEachRectangle(begin, end, width, size_, [&](const Rectangle& part) {
    const int64_t endRow = part.row + part.rows;
    int64_t rowsLeftInPlane = planeRows - part.row % planeRows;
    for (int64_t row = part.row; row < endRow; rowsLeftInPlane = planeRows) {
      const int64_t rows = std::min(endRow - row, rowsLeftInPlane);
      const Word* first = source + offsetOf(row * width);
      if (rowOffsets_.empty()) {
        copyPlane(first + part.column * columnStride,
                  {rows, part.columns, rowStride, columnStride, part.columns}, target);
        target += rows * part.columns;
      } else {
        const auto offsets = std::span(rowOffsets_).subspan(part.column, part.columns);
        for (int64_t i = 0; i < rows; ++i, first += rowStride) {
          for (const int64_t offset : offsets) *target++ = first[offset];
        }
      }
      row += rows;
    }
  });
}

void StridedView::copyAll(const Word* source, Word* target) const {
  if (size_ <= kWordsInCache) return copyRange(source, 0, size_, target);
  if (isTransposed()) return copyInTiles(source, target);
  parallelRanges(size_, kWordsPerTask,
                 [&](int64_t begin, int64_t end) { copyRange(source, begin, end, target + begin); });
}

// The target is seen as [outer, rows, between, columns], where the source is dense along the rows.
void StridedView::copyInTiles(const Word* source, Word* target) const {
  const size_t dense = denseAxis();
  const int64_t rows = axes_[dense].length;
  const auto [columns, columnStride] = axes_.back();
  int64_t targetRowStride = 1;
  for (size_t axis = dense + 1; axis < axes_.size(); ++axis) targetRowStride *= axes_[axis].length;
  const int64_t between = targetRowStride / columns;
  const int64_t outer = size_ / (rows * targetRowStride);

  // A tile that is thin one way grows the other way.
  const int64_t tileRows = std::min(rows, roundUp(kWordsInCache / std::min(columns, kTileSide), kMaxLanes));
  const int64_t tileColumns =
      std::min(columns, roundUp(kWordsInCache / std::min(rows, kTileSide), kMaxLanes));
  const int64_t rowTiles = divideRoundingUp(rows, tileRows);
  const int64_t columnTiles = divideRoundingUp(columns, tileColumns);
  const int64_t tiles = outer * rowTiles * between * columnTiles;
  parallelRanges(tiles, grainFor(tileRows * tileColumns), [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = tile % columnTiles * tileColumns;
      const int64_t middle = tile / columnTiles % between;
      const int64_t band = tile / (columnTiles * between);
      const int64_t row = band % rowTiles * tileRows;
      const int64_t position = (band / rowTiles * rows + row) * targetRowStride + middle * columns + column;
      const Plane plane{std::min(tileRows, rows - row), std::min(tileColumns, columns - column), 1,
                        columnStride, targetRowStride};
      copyPlane(source + offsetOf(position), plane, target + position);
    }
  });
}

}  // namespace pentad::cpu
