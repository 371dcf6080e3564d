#pragma once

#include <span>
#include <vector>

#include "device/memory.h"
#include "ir/map.h"

namespace pentad::cpu {

/// A Map whose transposed inputs have been copied into row-major order. The evaluator works in that order,
/// and would otherwise use one word of each cache line that it loads.
class StagedMap {
 public:
  static bool isWorthwhile(const ir::Map& map);

  StagedMap(ir::Map map, std::span<const Word* const> inputs);

  const ir::Map& map() const { return map_; }
  std::span<const Word* const> inputs() const { return inputs_; }

 private:
  ir::Map map_;
  std::vector<const Word*> inputs_;
  std::vector<device::Block> copies_;
};

}  // namespace pentad::cpu
