#include "cpu/movement/plane.h"

#include <algorithm>
#include <cstdlib>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/movement/plane.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// kWidth columns of a row whose stride is 1, 0 or -1.
template <int64_t kStride, int64_t kWidth>
HWY_INLINE auto loadPiece(const Word* row, int64_t column) {
  const hn::CappedTag<Word, kWidth> tag;
  if constexpr (kStride == 0) {
    return hn::Set(tag, *row);
  } else if constexpr (kStride == 1 || kWidth == 1) {
    return hn::LoadU(tag, row + kStride * column);
  } else {
    return hn::Reverse(tag, hn::LoadU(tag, row - column - (kWidth - 1)));
  }
}

/// A row of at least kWidth columns. Its last piece overlaps the one before.
template <int64_t kStride, int64_t kWidth>
HWY_INLINE void copyRow(const Word* source, int64_t columns, Word* target) {
  const hn::CappedTag<Word, kWidth> tag;
  const int64_t last = columns - kWidth;
  int64_t column = 0;
  if constexpr (kWidth == kLanes) {
    for (; column + kWidth < last; column += 2 * kWidth) {
      hn::StoreU(loadPiece<kStride, kWidth>(source, column), tag, target + column);
      hn::StoreU(loadPiece<kStride, kWidth>(source, column + kWidth), tag, target + column + kWidth);
    }
  }
  if (column < last) hn::StoreU(loadPiece<kStride, kWidth>(source, column), tag, target + column);
  hn::StoreU(loadPiece<kStride, kWidth>(source, last), tag, target + last);
}

template <int64_t kStride, int64_t kWidth = kLanes>
void copyRows(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  if constexpr (kWidth > 1) {
    if (columns < kWidth) return copyRows<kStride, kWidth / 2>(source, plane, target);
  }
  if (columns <= 2 * kWidth) {
    // Branches would cost such short rows more than a second store does.
    const hn::CappedTag<Word, kWidth> tag;
    const int64_t last = columns - kWidth;
    for (int64_t row = 0; row < rows; ++row, source += rowStride, target += targetRowStride) {
      hn::StoreU(loadPiece<kStride, kWidth>(source, 0), tag, target);
      hn::StoreU(loadPiece<kStride, kWidth>(source, last), tag, target + last);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row, source += rowStride, target += targetRowStride) {
    copyRow<kStride, kWidth>(source, columns, target);
  }
}

void copyWordByWord(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  for (int64_t row = 0; row < rows; ++row, source += rowStride, target += targetRowStride) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; ++column) target[column] = source[column * columnStride];
  }
}

/// Where several short rows lie within one vector's reach, a shuffle copies them together.
/// Returns how many rows it copied.
int64_t shuffleRows(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  const int64_t spareReach = kLanes - 1 - (columns - 1) * std::abs(columnStride);
  if (columns >= kLanes || targetRowStride != columns || spareReach < 0 || rows < 32) return 0;
  int64_t group = kLanes / columns;
  if (rowStride != 0) group = std::min(group, 1 + spareReach / std::abs(rowStride));

  const int64_t lowest =
      std::min<int64_t>(0, (group - 1) * rowStride) + std::min<int64_t>(0, (columns - 1) * columnStride);
  int32_t lanes[kLanes] = {};
  for (int64_t row = 0; row < group; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      lanes[row * columns + column] = row * rowStride + column * columnStride - lowest;
    }
  }
  const auto shuffle = hn::SetTableIndices(kWords, lanes);
  // A store's spare lanes land on rows that are written later.
  const int64_t lastRow = rows - divideRoundingUp(kLanes, columns);
  int64_t row = 0;
  for (; row <= lastRow; row += group) {
    store(hn::TableLookupLanes(load(source + lowest + row * rowStride), shuffle), target + row * columns);
  }
  return row;
}

/// The transposition of [columns, columnStride], with a stride of 2 to 4 and at least kLanes columns.
void deinterleave(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  for (int64_t next = 0; next < columns; next += kLanes) {
    const int64_t column = std::min(next, columns - kLanes);
    const Word* words = source + column * columnStride;
    Words a, b, c = hn::Zero(kWords), d = c;
    if (columnStride == 2) {
      hn::LoadInterleaved2(kWords, words, a, b);
    } else if (columnStride == 3) {
      hn::LoadInterleaved3(kWords, words, a, b, c);
    } else {
      hn::LoadInterleaved4(kWords, words, a, b, c, d);
    }
    store(a, target + column);
    if (rows > 1) store(b, target + targetRowStride + column);
    if (rows > 2) store(c, target + 2 * targetRowStride + column);
    if (rows > 3) store(d, target + 3 * targetRowStride + column);
  }
}

void interleaveSources(std::span<const Word* const> sources, int64_t count, Word* target) {
  const int64_t width = sources.size();
  const Word *a = sources[0], *b = sources[1], *c = sources[width > 2 ? 2 : 0], *d = sources.back();
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes, target += width * kLanes) {
    if (width == 2) {
      hn::StoreInterleaved2(load(a + i), load(b + i), kWords, target);
    } else if (width == 3) {
      hn::StoreInterleaved3(load(a + i), load(b + i), load(c + i), kWords, target);
    } else {
      hn::StoreInterleaved4(load(a + i), load(b + i), load(c + i), load(d + i), kWords, target);
    }
  }
  for (; i < count; ++i) {
    for (const Word* source : sources) *target++ = source[i];
  }
}

#if HWY_TARGET == HWY_SCALAR
void transpose(const Word* source, const Plane& plane, Word* target) {
  copyWordByWord(source, plane, target);
}
#else
/// Four words from every fourth column, one column to each 128-bit block.
template <typename D>
HWY_INLINE hn::Vec<D> loadQuads(D tag, const Word* source, [[maybe_unused]] int64_t columnStride) {
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(D()) / 2; kHalf >= 4) {
    const hn::Half<D> half;
    return hn::Combine(tag, loadQuads(half, source + kHalf * columnStride, columnStride),
                       loadQuads(half, source, columnStride));
  } else {
    return hn::LoadU(tag, source);
  }
}

/// For a row stride of 1. Works on four rows at a time, so that no shuffle crosses a 128-bit block.
template <int64_t kWidth = kLanes>
void transpose(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  if (columns < kWidth) {
    if constexpr (kWidth > 4) return transpose<kWidth / 2>(source, plane, target);
    return copyWordByWord(source, plane, target);
  }
  const hn::CappedTag<Word, kWidth> tag;
  for (int64_t row = 0; row < rows; row += 4, source += 4, target += 4 * targetRowStride) {
    for (int64_t next = 0; next < columns; next += kWidth) {
      const int64_t column = std::min(next, columns - kWidth);
      const Word* words = source + column * columnStride;
      const auto a = loadQuads(tag, words, columnStride);
      const auto b = loadQuads(tag, words + columnStride, columnStride);
      const auto c = loadQuads(tag, words + 2 * columnStride, columnStride);
      const auto d = loadQuads(tag, words + 3 * columnStride, columnStride);
      const auto lowerAc = hn::InterleaveLower(tag, a, c), lowerBd = hn::InterleaveLower(tag, b, d);
      const auto upperAc = hn::InterleaveUpper(tag, a, c), upperBd = hn::InterleaveUpper(tag, b, d);
      Word* results = target + column;
      hn::StoreU(hn::InterleaveLower(tag, lowerAc, lowerBd), tag, results);
      if (row + 1 < rows) {
        hn::StoreU(hn::InterleaveUpper(tag, lowerAc, lowerBd), tag, results + targetRowStride);
      }
      if (row + 2 < rows) {
        hn::StoreU(hn::InterleaveLower(tag, upperAc, upperBd), tag, results + 2 * targetRowStride);
      }
      if (row + 3 < rows) {
        hn::StoreU(hn::InterleaveUpper(tag, upperAc, upperBd), tag, results + 3 * targetRowStride);
      }
    }
  }
}
#endif

void copyScatteredColumns(const Word* source, const Plane& plane, Word* target) {
  const auto [rows, columns, rowStride, columnStride, targetRowStride] = plane;
  const bool isInterleaved = columnStride >= 2 && columnStride <= 4 && columns >= kLanes;
  if (rowStride == 1 && rows > 1) {
    if (isInterleaved && rows <= columnStride) return deinterleave(source, plane, target);
    if (columns > kMaxInterleaved || targetRowStride != columns) return transpose(source, plane, target);
    const Word* sources[kMaxInterleaved];
    for (int64_t column = 0; column < columns; ++column) sources[column] = source + column * columnStride;
    return interleaveSources(std::span(sources, columns), rows, target);
  }
  if (!isInterleaved) return copyWordByWord(source, plane, target);
  for (int64_t row = 0; row < rows; ++row) {
    deinterleave(source + row * rowStride, {1, columns, 0, columnStride, 0}, target + row * targetRowStride);
  }
}

void copyAnyPlane(const Word* source, const Plane& whole, Word* target) {
  Plane plane = whole;
  if (plane.columns == 1 && plane.targetRowStride == 1) plane = {1, plane.rows, 0, plane.rowStride, 0};
  // A splat's source may be a lone word, with no slack after it.
  if (plane.rowStride != 0 || plane.columnStride != 0) {
    const int64_t done = shuffleRows(source, plane, target);
    source += done * plane.rowStride;
    target += done * plane.targetRowStride;
    plane.rows -= done;
  }
  if (plane.columnStride == 1 || plane.columns == 1) return copyRows<1>(source, plane, target);
  if (plane.columnStride == 0) return copyRows<0>(source, plane, target);
  if (plane.columnStride == -1) return copyRows<-1>(source, plane, target);
  copyScatteredColumns(source, plane, target);
}

template <int64_t kWidth>
void copyPicks(const Word* table, int64_t width, std::span<const int32_t> picks, Word* target) {
  if constexpr (kWidth > 1) {
    if (width < kWidth) return copyPicks<kWidth / 2>(table, width, picks, target);
  }
  for (const int32_t pick : picks) {
    if (HWY_LIKELY(pick >= 0)) {
      copyRow<1, kWidth>(table + pick * width, width, target);
    } else {
      std::fill_n(target, width, 0);
    }
    target += width;
  }
}

void copyAnyPicks(const Word* table, int64_t width, std::span<const int32_t> picks, Word* target) {
  if (width > 1) return copyPicks<kLanes>(table, width, picks, target);
#pragma GCC unroll 4
  for (const int32_t pick : picks) *target++ = pick >= 0 ? table[pick] : 0;
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(copyAnyPlane);
HWY_EXPORT(interleaveSources);
HWY_EXPORT(copyAnyPicks);

void copyPlane(const Word* source, const Plane& plane, Word* target) {
  if (plane.columns > 0) HWY_DYNAMIC_DISPATCH(copyAnyPlane)(source, plane, target);
}

void interleave(std::span<const Word* const> sources, int64_t count, Word* target) {
  HWY_DYNAMIC_DISPATCH(interleaveSources)(sources, count, target);
}

void copyPickedRows(const Word* table, int64_t width, std::span<const int32_t> picks, Word* target) {
  HWY_DYNAMIC_DISPATCH(copyAnyPicks)(table, width, picks, target);
}

}  // namespace pentad::cpu
#endif
