// Blocked, threaded matrix multiplication, under MatMul, direct convolution and the filter gradient.
#pragma once

#include "base/function_ref.h"
#include "cpu/contraction/epilogue.h"
#include "cpu/contraction/packing.h"

namespace pentad::cpu {

/// Asks for pointers to some segments of some rows of A.
struct TableRequest {
  int64_t matrix;
  int64_t firstRow, rows;
  int64_t firstSegment, segments;
  const float** table;  ///< [segments][tableStride]
  int64_t tableStride;
  float* spare;  ///< Room for a copy of every segment, if the shape asked for it.
};

/// For each matrix of b's batch, C [rows, b.columns] = A [rows, segments * depth] times that matrix.
/// The Cs lie side by side in runs of `groups`, and those runs one below another.
struct GemmShape {
  int64_t rows;
  int64_t segments, depth;
  int64_t aStep;
  Matrices b;
  int64_t groups = 1;
  bool copiesSegments = false;
  /// From each row of A to the next, if that is the same throughout and not zero. It spares most of the
  /// table.
  int64_t aStride = 0;
};

class Gemm {
 public:
  Gemm(GemmShape shape, const std::optional<ir::Map>& epilogue);

  /// B is the second input.
  void run(const Operands& operands, FunctionRef<void(const TableRequest&)> fillTable) const;

 private:
  enum class Method { Tiles, Dots, Rows };
  struct Block {
    int64_t matrix, rowBegin, rowEnd, columnBegin, columnEnd;
  };

  /// What all the blocks of one call share.
  struct Run {
    const Operands& operands;
    const Panels& panels;
    const BoundStages& stages;
    FunctionRef<void(const TableRequest&)> fillTable;
  };

  static Method chooseMethod(const GemmShape& shape);
  bool sharesRows(int64_t threads) const;
  Panels panelsOf(const Operands& operands) const;
  void runBlock(const Block& block, const Run& run) const;

  GemmShape shape_;
  Method method_;
  Epilogue epilogue_;
  int64_t panelWidth_;
  // Work is divided at multiples of these.
  int64_t rowUnit_, columnUnit_;
  // One pass over a block sums over this much of A. It depends on the shape alone, and so does the rounding.
  int64_t segmentsPerPass_, depthPerPass_;
  int64_t maxBlockRows_;
};

}  // namespace pentad::cpu
