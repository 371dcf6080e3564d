#include "cpu/movement/transposition.h"

#include <algorithm>
#include <vector>

#include "base/parallel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"
#include "device/memory.h"

namespace pentad::cpu {
namespace {

constexpr int64_t kTileSide = 64;

/// Beyond this size the source comes from memory, which delivers long runs much faster than short ones.
constexpr int64_t kLargeWords = 1 << 20;
constexpr int64_t kLargeTileRows = 256;

/// Lines that are a multiple of this many words apart compete for a few sets of the L1 cache.
constexpr int64_t kConflictStride = 128;
constexpr int64_t kCacheWays = 8;

/// Sorts the axes into rows, along which the source is contiguous; columns, along which the target is; and
/// the rest.
class Transposition {
 public:
  explicit Transposition(std::span<const Axis> axes) {
    const int64_t rank = std::ssize(axes);
    std::vector<Axis> targetAxes(axes.begin(), axes.end());
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= axes[axis--].length) {
      targetAxes[axis].stride = stride;
    }

    std::vector<bool> isTaken(rank);
    const auto extendRows = [&] {
      for (int64_t axis = 0; axis < rank; ++axis) {
        if (isTaken[axis] || axes[axis].stride != rows_) continue;
        isTaken[axis] = true;
        rowsInTarget_.insert(rowsInTarget_.begin(), targetAxes[axis]);
        rows_ *= axes[axis].length;
        return true;
      }
      return false;
    };
    extendRows();
    for (int64_t axis = rank - 1; columns_ < kTileSide && !isTaken[axis]; --axis) {
      isTaken[axis] = true;
      columnsInSource_.insert(columnsInSource_.begin(), axes[axis]);
      columns_ *= axes[axis].length;
    }
    for (bool grew = true; grew && rows_ < kLargeTileRows;) grew = extendRows();
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (isTaken[axis]) continue;
      restInSource_.push_back(axes[axis]);
      restInTarget_.push_back(targetAxes[axis]);
      matrices_ *= axes[axis].length;
    }
  }

  void run(const Word* source, Word* target) const {
    const bool isLarge =
        matrices_ * rows_ * columns_ >= kLargeWords && std::min(rows_, columns_) >= kTileSide;
    // A tile that is thin one way grows the other way.
    const auto sideBeside = [](int64_t other) {
      return roundUp(kWordsInCache / std::min(other, kTileSide), kMaxLanes);
    };
    const int64_t tileRows = std::min(rows_, isLarge ? kLargeTileRows : sideBeside(columns_));
    const int64_t tileColumns = std::min(columns_, sideBeside(rows_));
    const int64_t rowTiles = divideRoundingUp(rows_, tileRows);
    const int64_t columnTiles = divideRoundingUp(columns_, tileColumns);
    const bool hasConflicts = columnsInSource_[0].stride % kConflictStride == 0 && columns_ > kCacheWays;
    const bool gathers = isLarge || hasConflicts || columnsInSource_.size() > 1;
    // The buffer's own columns must not conflict.
    const int64_t pitch = roundUp(tileRows, 4) + (tileRows % kTileSide == 0 ? kMaxLanes : 0);

    parallelRanges(matrices_ * rowTiles * columnTiles, grainFor(tileRows * tileColumns),
                   [&](int64_t begin, int64_t end) {
                     const device::Scratch buffer(gathers ? pitch * tileColumns : 0);
                     for (int64_t index = begin; index < end; ++index) {
                       const int64_t matrix = index / (rowTiles * columnTiles);
                       const int64_t row = index / columnTiles % rowTiles * tileRows;
                       const int64_t column = index % columnTiles * tileColumns;
                       const Rectangle tile{row, std::min(tileRows, rows_ - row), column,
                                            std::min(tileColumns, columns_ - column)};
                       const Word* from = source + offsetOf(restInSource_, matrix) + row;
                       Word* to = target + offsetOf(restInTarget_, matrix) + column;
                       if (gathers) {
                         gatherColumns(from, tile, pitch, buffer.data());
                         writeRows(buffer.data(), pitch, tile, to);
                       } else {
                         writeRows(from + offsetOf(columnsInSource_, column), columnsInSource_[0].stride,
                                   tile, to);
                       }
                     }
                   });
  }

 private:
  void gatherColumns(const Word* source, const Rectangle& tile, int64_t pitch, Word* buffer) const {
    forEachRun(
        columnsInSource_, tile.column, tile.column + tile.columns, [&](int64_t offset, int64_t columns) {
          copyPlane(source + offset, {columns, tile.rows, columnsInSource_.back().stride, 1, pitch}, buffer);
          buffer += columns * pitch;
        });
  }

  void writeRows(const Word* source, int64_t columnStride, const Rectangle& tile, Word* target) const {
    forEachRun(rowsInTarget_, tile.row, tile.row + tile.rows, [&](int64_t offset, int64_t rows) {
      copyPlane(source, {rows, tile.columns, 1, columnStride, rowsInTarget_.back().stride}, target + offset);
      source += rows;
    });
  }

  std::vector<Axis> rowsInTarget_, columnsInSource_, restInSource_, restInTarget_;
  int64_t rows_ = 1, columns_ = 1, matrices_ = 1;
};

}  // namespace

void copyTransposed(std::span<const Axis> axes, const Word* source, Word* target) {
  Transposition(axes).run(source, target);
}

}  // namespace pentad::cpu
