// The innermost loops of matrix multiplication: some rows of A times one panel of B's columns.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/contraction/epilogue.h"

namespace pentad::cpu {

inline constexpr int kMaxTileRows = 8;
/// From this many rows up, multiplyPanel reads no row past the last.
inline constexpr int kRowsToEndOnATile = (kMaxTileRows - 1) * (kMaxTileRows - 2);

/// The register tiles of the SIMD target in use. Kernels are right for any panel, and fastest for these.
struct TileShapes {
  int64_t lanes;
  int64_t maxVectors;
  std::array<int64_t, 5> rowsForVectors;

  int64_t rowsForColumns(int64_t columns) const {
    return rowsForVectors[std::clamp<int64_t>(columns / lanes, 1, maxVectors)];
  }
};

TileShapes tileShapes();

/// A row of A is a list of segments, each reached through a pointer, so that a convolution can read its
/// patches where they lie.
struct PanelProduct {
  /// [segments][tableStride]. Each list has `rows` pointers, and then any valid ones to fill the last tile.
  const float* const* table;
  /// Unless this is zero, rows are this far apart, and a list needs only its first kMaxTileRows pointers.
  /// Only multiplyPanel takes that form, and only for kRowsToEndOnATile rows or more.
  int64_t aStride;
  int64_t tableStride;
  int64_t rows;
  int64_t segments;
  int64_t depth;    ///< The length of a segment.
  int64_t aOffset;  ///< Added to every pointer.
  int64_t aStep;    ///< From one element of a segment to the next.

  const float* b;
  int64_t bStride;
  int64_t columns;

  float* c;
  int64_t cStride;
  bool accumulates;

  ColumnValues initial = kNoBias;
  Stages stages;
  int64_t firstRow, firstColumn;  ///< Where c is in the whole result.

  /// What the next call will read of B, to be fetched into the cache meanwhile.
  const float* upcoming;
  int64_t upcomingStep;  ///< In bytes, for each element of a tile's rows of A.
};

/// The upcomingStep that fetches a panel as large as the present one, over `tiles` tiles.
inline int64_t upcomingStepFor(int64_t bStride, int64_t tiles) {
  return divideRoundingUp(bStride * static_cast<int64_t>(sizeof(float)), tiles);
}

/// Vectors run along B's rows, which are bStride apart.
void multiplyPanel(const PanelProduct& product);

/// For few columns. Vectors run along B's columns, which are bStride apart. Needs aStep 1 and runs no stages.
void multiplyByDots(const PanelProduct& product);

/// For few rows. Streams over wide rows of B, which are bStride apart. Runs no stages.
void multiplyByRows(const PanelProduct& product);

}  // namespace pentad::cpu
