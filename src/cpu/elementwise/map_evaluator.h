#pragma once

#include <span>

#include "base/shape.h"
#include "cpu/elementwise/schedule.h"
#include "ir/map.h"

namespace pentad::cpu {

/// Interprets part of a Map on the calling thread, over blocks that stay in the L1 cache.
/// Any output may be the very memory of an input that is contiguous. It does not refer to the Map.
class MapEvaluator {
 public:
  explicit MapEvaluator(const ir::Map& map) : schedule_(map) {}

  /// Computes the row-major positions [begin, end). `outputs` point at position `begin`.
  void run(std::span<const Word* const> inputs, std::span<Word* const> outputs, int64_t begin,
           int64_t end) const;

  /// Computes a rectangle of a Map that has two axes. `outputs` point at position 0.
  void runRectangle(std::span<const Word* const> inputs, std::span<Word* const> outputs, int64_t rowBegin,
                    int64_t rowEnd, int64_t columnBegin, int64_t columnEnd) const;

  /// Roughly how many times as long as moving a word one position takes.
  int64_t cost() const { return schedule_.cost; }

 private:
  MapSchedule schedule_;
};

}  // namespace pentad::cpu
