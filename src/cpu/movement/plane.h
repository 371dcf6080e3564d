// The vector loops that move words, on the calling thread. Sources and targets must not overlap.
#pragma once

#include <span>

#include "base/shape.h"

namespace pentad::cpu {

/// A matrix that is read at any strides, and written with its columns side by side.
struct Plane {
  int64_t rows, columns;
  int64_t rowStride, columnStride;
  int64_t targetRowStride;
};

void copyPlane(const Word* source, const Plane& plane, Word* target);

inline void copyWords(const Word* source, int64_t count, Word* target) {
  copyPlane(source, {1, count, 0, 1, count}, target);
}

inline void fillWords(Word value, int64_t count, Word* target) {
  copyPlane(&value, {1, count, 0, 0, count}, target);
}

/// [rows, columns] -> [columns, rows].
inline void transposeWords(const Word* source, int64_t rows, int64_t columns, Word* target) {
  copyPlane(source, {columns, rows, 1, columns, rows}, target);
}

inline constexpr size_t kMaxInterleaved = 4;

/// Two to kMaxInterleaved sources of `count` words -> [count, sources].
void interleave(std::span<const Word* const> sources, int64_t count, Word* target);

/// Copies the rows `picks` of a table that is `width` wide. A negative pick gives a row of zeros.
void copyPickedRows(const Word* table, int64_t width, std::span<const int32_t> picks, Word* target);

}  // namespace pentad::cpu
