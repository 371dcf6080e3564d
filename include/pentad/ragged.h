// Ragged tensors, held as flat values and, for each ragged axis, an int32 partition of them into rows.
#pragma once

#include <vector>

#include "pentad/tensor.h"

namespace pentad {

struct RaggedGathered {
  std::vector<Tensor> outputNestedSplits;
  Tensor outputDenseValues;
};

/// Picks rows along the first axis. Each axis of `indices` past the first adds one list of splits.
RaggedGathered raggedGather(const std::vector<Tensor>& paramsNestedSplits, const Tensor& paramsDenseValues,
                            const Tensor& indices);

struct RaggedRanges {
  Tensor rtNestedSplits;
  Tensor rtDenseValues;
};

/// Row i counts from starts[i] up to limits[i] by deltas[i]. A scalar serves every row.
RaggedRanges raggedRange(const Tensor& starts, const Tensor& limits, const Tensor& deltas);

enum class RowPartitionType : uint8_t {
  FirstDimSize,  ///< A scalar: the number of rows. It can only come first.
  ValueRowIds,   ///< The row of each element.
  RowSplits,     ///< Where each row begins, and where the last one ends.
};

/// Cuts or pads the rows with `defaultValue` to make a dense tensor. In the int32 `shape`, -1 stands for the
/// longest row of an axis, and a scalar -1 for that on every axis.
Tensor raggedTensorToTensor(const Tensor& shape, const Tensor& values, const Tensor& defaultValue,
                            const std::vector<Tensor>& rowPartitionTensors,
                            const std::vector<RowPartitionType>& rowPartitionTypes);

}  // namespace pentad
