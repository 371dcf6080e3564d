// The vector loops of Reduce. They add up in plain order, so callers keep their runs short.
#pragma once

#include "base/shape.h"
#include "ir/primitives.h"

namespace pentad::cpu {

/// `count` matrices, one after another, whose rows are `stride` apart.
struct RowBlocks {
  int64_t count, rows, columns, stride;
};

struct ReduceLoops {
  /// Column loops take this many rows at a time, so splitting at its multiples changes no rounding.
  static constexpr int64_t kRowGroup = 8;

  /// -> [count, columns]. If it `continues`, what the results hold is part of the reduction.
  void (*downColumns)(const Word* values, const RowBlocks& matrices, Word* results, bool continues);
  /// [rows, extent] -> [rows].
  void (*alongRows)(const Word* values, int64_t rows, int64_t extent, Word* results);
};

/// Those of the current target. A Mean gets the loops of a Sum.
ReduceLoops reduceLoops(ir::Reduce::Kind kind, ir::Type type);

}  // namespace pentad::cpu
