// The Map that follows a contraction, split into what runs on its registers and what is interpreted after.
#pragma once

#include <optional>
#include <vector>

#include "cpu/kernel.h"
#include "cpu/map_evaluator.h"

namespace pentad::cpu {

/// An operation on a tile of results, x. Each rounds exactly as its Map instructions would.
struct TileOp {
  enum class Kind : uint8_t {
    Add,
    Subtract,
    Multiply,
    Prelu,
    Relu,
    Relu6,
    Clip,
    HardSwish,        ///< x * relu6(x + operand)
    ScaledHardSwish,  ///< x * (relu6(x + operand) * second)
    AddRows,          ///< Its operand differs from row to row, as a residual does.
  };

  struct Source {
    int input = 0;  ///< Among the step's inputs.
    int64_t rowStride = 0;
    bool isScalar = true;
  };

  Kind kind;
  Source operand, second;
};

/// What a vector kernel needs to finish a tile.
struct TileOps {
  const TileOp* begin = nullptr;
  const TileOp* end = nullptr;
  const Word* const* inputs = nullptr;
};

class Epilogue {
 public:
  /// `hasTiles` is false for kernels that do not apply TileOps.
  Epilogue(const std::optional<ir::Map>& map, bool hasTiles);

  TileOps tileOps(const Operands& operands) const {
    return {ops_.data(), ops_.data() + ops_.size(), operands.inputs.data()};
  }

  /// Interprets the rest, over a rectangle that the kernel has stored in the first output.
  void finish(const Operands& operands, int64_t rowBegin, int64_t rowEnd, int64_t columnBegin,
              int64_t columnEnd) const;

 private:
  std::vector<TileOp> ops_;
  std::optional<MapEvaluator> rest_;
};

}  // namespace pentad::cpu
