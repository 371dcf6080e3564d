#include "cpu/contraction/panel_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/contraction/panel_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/contraction/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMaxVectors = kVectorRegisters == 32 ? 4 : 3;

/// A tile leaves registers for one row of B and one element of A.
constexpr int tileRows(int vectors) {
  return std::min(kMaxTileRows, (kVectorRegisters - 1 - vectors) / vectors);
}

template <int kRows, int kVectors>
HWY_INLINE void accumulate(Tile<kRows, kVectors>& tile, const float* const (&a)[kRows], int64_t index,
                           const float* b) {
  Floats weights[kVectors];
#pragma GCC unroll 32
  for (int vector = 0; vector < kVectors; ++vector) weights[vector] = load(b + vector * kLanes);
#pragma GCC unroll 32
  for (int row = 0; row < kRows; ++row) {
    const Floats value = splat(a[row][index]);
#pragma GCC unroll 32
    for (int vector = 0; vector < kVectors; ++vector) {
      tile.at[row][vector] = hn::MulAdd(value, weights[vector], tile.at[row][vector]);
    }
  }
}

/// Rows [begin, end) of the product, for the vectors of columns from `column`.
template <int kRows, int kVectors, bool kPrefetches>
HWY_NOINLINE void multiplyTiles(const PanelProduct& product, int64_t begin, int64_t end, int64_t column) {
  const int64_t aStep = product.aStep;
  const int64_t bStride = product.bStride;
  const int64_t aLength = product.depth * aStep;
  // The prefetches are spread evenly over all the tiles, so that they never queue up.
  const int64_t upcomingStep = product.upcomingStep;
  const auto* upcoming = reinterpret_cast<const char*>(product.upcoming) +
                         begin / tileRows(kVectors) * product.segments * product.depth * upcomingStep;
  const int64_t tableStep = product.aStride == 0 ? kRows : 0;
  const float* const* table = product.table + (product.aStride == 0 ? begin : 0);
  int64_t aBegin = product.aOffset + begin * product.aStride;
  TilePlace place{product.c + begin * product.cStride + column,
                  product.cStride,
                  product.firstRow + begin,
                  product.firstColumn + column,
                  end - begin,
                  product.columns - column,
                  product.accumulates};

  const float* initial = product.initial.at(place.column);

  for (; place.rows > 0; place.rows -= kRows, place.row += kRows) {
    Tile<kRows, kVectors> tile;
    tile.start(initial);
    const float* b = product.b + column;
    const float* const* pointers = table;
    const int64_t aEnd = aBegin + aLength;
    int64_t segments = product.segments;
    do {
      const float* a[kRows];
#pragma GCC unroll 32
      for (int index = 0; index < kRows; ++index) a[index] = pointers[index];
      int64_t index = aBegin;
      do {
        if constexpr (kPrefetches) {
          __builtin_prefetch(upcoming, 0, 2);
          upcoming += upcomingStep;
        }
        accumulate(tile, a, index, b);
        b += bStride;
        index += aStep;
      } while (index != aEnd);
      pointers += product.tableStride;
    } while (--segments > 0);
    tile.finish(product.stages, place);
    table += tableStep;
    aBegin += kRows * product.aStride;
    place.target += kRows * place.rowStride;
  }
}

template <int kVectors>
HWY_INLINE void multiplyUpTo(const PanelProduct& product, int64_t column) {
  if constexpr (kVectors > 1) {
    if (product.columns - column <= (kVectors - 1) * kLanes) {
      return multiplyUpTo<kVectors - 1>(product, column);
    }
  }
  // A few tiles that are one row short end exactly on the last row.
  constexpr int kRows = tileRows(kVectors);
  const int64_t shortTiles = roundUp(product.rows, kRows) - product.rows;
  const int64_t whole = std::max<int64_t>(0, product.rows - shortTiles * (kRows - 1));
  if (whole > 0) {
    product.upcomingStep > 0 ? multiplyTiles<kRows, kVectors, true>(product, 0, whole, column)
                             : multiplyTiles<kRows, kVectors, false>(product, 0, whole, column);
  }
  if (whole < product.rows) multiplyTiles<kRows - 1, kVectors, true>(product, whole, product.rows, column);
}

template <int kRows, int kColumns, bool kIsTail>
HWY_INLINE void accumulateDots(Tile<kRows, kColumns>& tile, const float* const (&a)[kRows], const float* b,
                               int64_t bStride, int64_t index, int64_t count) {
  // Both sides are masked, since whatever lies past either may be NaN.
  const auto isInside = hn::FirstN(kFloats, count);
  Floats weights[kColumns];
#pragma GCC unroll 32
  for (int column = 0; column < kColumns; ++column) {
    weights[column] = load(b + column * bStride + index);
    if constexpr (kIsTail) weights[column] = hn::IfThenElseZero(isInside, weights[column]);
  }
#pragma GCC unroll 32
  for (int row = 0; row < kRows; ++row) {
    Floats values = load(a[row] + index);
    if constexpr (kIsTail) values = hn::IfThenElseZero(isInside, values);
#pragma GCC unroll 32
    for (int column = 0; column < kColumns; ++column) {
      tile.at[row][column] = hn::MulAdd(values, weights[column], tile.at[row][column]);
    }
  }
}

template <int kRows, int kColumns>
HWY_NOINLINE void dotTiles(const PanelProduct& product, int64_t firstColumn) {
  const int64_t depth = product.depth;
  for (int64_t firstRow = 0; firstRow < product.rows; firstRow += kRows) {
    Tile<kRows, kColumns> tile;
    tile.clear();
    const float* b = product.b + firstColumn * product.bStride;
    for (int64_t segment = 0; segment < product.segments; ++segment, b += depth) {
      const float* a[kRows];
#pragma GCC unroll 32
      for (int row = 0; row < kRows; ++row) {
        a[row] = product.table[segment * product.tableStride + firstRow + row] + product.aOffset;
      }
      int64_t index = 0;
      for (; index + kLanes <= depth; index += kLanes) {
        accumulateDots<kRows, kColumns, false>(tile, a, b, product.bStride, index, kLanes);
      }
      if (index < depth) {
        accumulateDots<kRows, kColumns, true>(tile, a, b, product.bStride, index, depth - index);
      }
    }
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row) {
      if (firstRow + row >= product.rows) break;
      float* c = product.c + (firstRow + row) * product.cStride + firstColumn;
#pragma GCC unroll 32
      for (int column = 0; column < kColumns; ++column) {
        const float sum = hn::GetLane(hn::SumOfLanes(kFloats, tile.at[row][column]));
        c[column] = product.accumulates ? c[column] + sum : sum;
      }
    }
  }
}

/// c += a[0] * b[0] + ... + a[kCount - 1] * b[kCount - 1], for whole rows of b.
template <int kCount>
HWY_INLINE void addScaledRows(const float* a, const float* b, const PanelProduct& product, float* c) {
  Floats scales[kCount];
#pragma GCC unroll 32
  for (int index = 0; index < kCount; ++index) scales[index] = splat(a[index * product.aStep]);
  const int64_t columns = product.columns;
  const int64_t bStride = product.bStride;
  for (int64_t column = 0; column < columns; column += kLanes) {
    Floats sum = load(c + column);
#pragma GCC unroll 32
    for (int index = 0; index < kCount; ++index) {
      sum = hn::MulAdd(scales[index], load(b + index * bStride + column), sum);
    }
    store(sum, c + column);
  }
}

}  // namespace

TileShapes tileShapesHere() {
  return {kLanes, kMaxVectors, {0, tileRows(1), tileRows(2), tileRows(3), tileRows(4)}};
}

void multiplyPanelHere(const PanelProduct& product) {
  for (int64_t column = 0; column < product.columns; column += kMaxVectors * kLanes) {
    multiplyUpTo<kMaxVectors>(product, column);
  }
}

void multiplyByDotsHere(const PanelProduct& product) {
  int64_t column = 0;
  if (product.rows == 1) {
    for (; column + 8 <= product.columns; column += 8) dotTiles<1, 8>(product, column);
    for (; column < product.columns; ++column) dotTiles<1, 1>(product, column);
    return;
  }
  for (; column + 3 <= product.columns; column += 3) dotTiles<4, 3>(product, column);
  if (product.columns - column == 2) dotTiles<4, 2>(product, column);
  if (product.columns - column == 1) dotTiles<8, 1>(product, column);
}

void multiplyByRowsHere(const PanelProduct& product) {
  constexpr int kRowsAtOnce = 4;
  const int64_t width = roundUp(product.columns, kLanes);
  const device::Scratch scratch(product.rows * width);
  float* sums = scratch.data<float>();
  std::fill_n(sums, product.rows * width, 0.0f);
  for (int64_t segment = 0; segment < product.segments; ++segment) {
    for (int64_t index = 0; index < product.depth;) {
      const bool isFull = index + kRowsAtOnce <= product.depth;
      const float* b = product.b + (segment * product.depth + index) * product.bStride;
      for (int64_t row = 0; row < product.rows; ++row) {
        const float* a =
            product.table[segment * product.tableStride + row] + product.aOffset + index * product.aStep;
        isFull ? addScaledRows<kRowsAtOnce>(a, b, product, sums + row * width)
               : addScaledRows<1>(a, b, product, sums + row * width);
      }
      index += isFull ? kRowsAtOnce : 1;
    }
  }
  for (int64_t row = 0; row < product.rows; ++row) {
    float* c = product.c + row * product.cStride;
    for (int64_t column = 0; column < product.columns; column += kLanes) {
      const Floats sum = load(sums + row * width + column);
      storeFirst(product.accumulates ? hn::Add(sum, load(c + column)) : sum, c + column,
                 product.columns - column);
    }
  }
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(tileShapesHere);
HWY_EXPORT(multiplyPanelHere);
HWY_EXPORT(multiplyByDotsHere);
HWY_EXPORT(multiplyByRowsHere);

TileShapes tileShapes() {
  return HWY_DYNAMIC_DISPATCH(tileShapesHere)();
}

void multiplyPanel(const PanelProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiplyPanelHere)(product);
}

void multiplyByDots(const PanelProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiplyByDotsHere)(product);
}

void multiplyByRows(const PanelProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiplyByRowsHere)(product);
}

}  // namespace pentad::cpu
#endif
