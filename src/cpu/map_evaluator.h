#pragma once

#include <memory>
#include <span>

#include "base/shape.h"
#include "ir/map.h"

namespace pentad::cpu {

/// Interprets part of a Map on the calling thread, over blocks that stay in the L1 cache.
/// Any output may be the very memory of an input that is contiguous.
class MapEvaluator {
 public:
  explicit MapEvaluator(const ir::Map& map);

  /// Computes the row-major positions [begin, end). `outputs` point at position `begin`.
  void run(std::span<const Word* const> inputs, std::span<Word* const> outputs, int64_t begin,
           int64_t end) const;

  /// Computes a rectangle of a Map that has two axes. `outputs` point at position 0.
  void runRectangle(std::span<const Word* const> inputs, std::span<Word* const> outputs, int64_t rowBegin,
                    int64_t rowEnd, int64_t columnBegin, int64_t columnEnd) const;

 private:
  struct Schedule;
  std::shared_ptr<const Schedule> schedule_;
};

}  // namespace pentad::cpu
