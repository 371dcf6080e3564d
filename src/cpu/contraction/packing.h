// Rearranges the right-hand matrices of a product so that a kernel reads each panel of columns in order.
#pragma once

#include <memory>

#include "cpu/kernel.h"

namespace pentad::cpu {

/// Matrices [batch..., rows, columns], with a stride for each of those axes.
struct Matrices {
  ir::Dims batch;
  int64_t rows, columns;
  ir::Strides strides;

  int64_t rowStride() const { return strides[batch.size()]; }
  int64_t columnStride() const { return strides[batch.size() + 1]; }
  /// Where a matrix starts, given its row-major position in the batch.
  int64_t offsetOf(int64_t matrix) const;
};

struct Panel {
  const float* data;
  int64_t rowStride;
};

/// Matrices as panels of `width` columns, the last perhaps narrower. It refers to their description.
class Panels {
 public:
  /// Reads `data` where it lies.
  static Panels inPlace(const Matrices& matrices, int64_t width, const float* data);
  /// Reads a copy that holds the whole panels of every matrix, and then their narrow ones.
  static Panels ofCopy(const Matrices& matrices, int64_t width, std::shared_ptr<device::Block> copy);
  /// Makes that copy, and keeps it on `owner` unless that is null.
  static Panels packed(const Matrices& matrices, int64_t width, const float* data, device::Buffer* owner);

  Panel at(int64_t matrix, int64_t firstColumn) const;
  bool isPacked() const { return copy_ != nullptr; }

 private:
  Panels(const Matrices& matrices, int64_t width, const float* data)
      : matrices_(matrices), width_(width), data_(data) {}

  const Matrices& matrices_;
  int64_t width_;
  const float* data_;
  // Only when packed.
  std::shared_ptr<device::Block> copy_;
  int64_t wholeColumns_ = 0;
  int64_t distinctMatrices_ = 1;
};

/// A panel width, in columns, that wastes little of the register tiles on a result of this size, and that
/// divides well between the `threads` that share its columns.
int64_t choosePanelWidth(int64_t rows, int64_t columns, int64_t threads);

}  // namespace pentad::cpu
