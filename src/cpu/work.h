// How kernels cut up their work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/environment.h"
#include "base/shape.h"

namespace pentad::cpu {

/// The lanes of the widest vector on any target.
inline constexpr int64_t kMaxLanes = 16;

inline constexpr int64_t kLineWords = kCacheLine / sizeof(Word);

/// Moving this many words takes a few times as long as handing work to another thread.
inline constexpr int64_t kWordsPerTask = 16384;

/// This many words stay in the L1 cache from one pass over them to the next.
inline constexpr int64_t kWordsInCache = 4096;

/// How many items are worth a thread, if each costs as much as moving `wordsPerItem` words.
constexpr int64_t grainFor(int64_t wordsPerItem) {
  return divideRoundingUp(kWordsPerTask, std::max<int64_t>(wordsPerItem, 1));
}

/// How many items fit in the L1 cache together, or one.
constexpr int64_t itemsInCache(int64_t wordsPerItem) {
  return std::max<int64_t>(kWordsInCache / wordsPerItem, 1);
}

/// Rows [begin, end) of an image.
struct RowRange {
  int64_t begin = 0, end = 0;

  int64_t count() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

struct Rectangle {
  int64_t row, rows, column, columns;
};

/// Covers the row-major positions [begin, end) of a matrix, in order, with rectangles of at most `maxRows`.
template <typename Visit>
void forEachRectangle(int64_t begin, int64_t end, int64_t width, int64_t maxRows, const Visit& visit) {
  int64_t row = begin / width;
  int64_t column = begin % width;
  for (int64_t left = end - begin; left > 0; column = 0) {
    const int64_t columns = std::min(width - column, left);
    const int64_t rows = columns == width ? std::min(left / width, maxRows) : 1;
    visit(Rectangle{row, rows, column, columns});
    row += rows;
    left -= rows * columns;
  }
}

}  // namespace pentad::cpu
