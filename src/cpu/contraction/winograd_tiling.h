#pragma once

#include <algorithm>
#include <vector>

#include "cpu/contraction/winograd_transforms.h"

namespace pentad::cpu {

int64_t tileCount(const ir::ConvShape& shape, const WinogradVariant& variant);

/// A convolution's output, divided into the tiles of one variant of Winograd's method.
class WinogradTiling {
 public:
  /// A tile's first output.
  struct Corner {
    int64_t image, y, x;
  };

  /// `variant` indexes kWinogradVariants.
  WinogradTiling(const ir::ConvShape& shape, int variant);

  const ir::ConvShape& shape() const { return shape_; }
  int variantIndex() const { return index_; }
  const WinogradVariant& variant() const { return variant_; }
  int64_t count() const { return count_; }

  Corner cornerOf(int64_t tile) const;

  /// Calls visit(tile - begin, corner) for each of the tiles [begin, end).
  template <typename Visit>
  void forEach(int64_t begin, int64_t end, Visit visit) const {
    Corner corner = cornerOf(begin);
    for (int64_t tile = begin; tile < end; ++tile) {
      visit(tile - begin, corner);
      corner.x += variant_.x.outputs();
      if (corner.x >= shape_.window[2].output) corner = cornerOf(tile + 1);
    }
  }

  int64_t pixelOf(const Corner& corner) const {
    return (corner.image * shape_.window[1].output + corner.y) * shape_.window[2].output + corner.x;
  }
  int64_t heightOf(const Corner& corner) const {
    return std::min<int64_t>(variant_.y.outputs(), shape_.window[1].output - corner.y);
  }
  int64_t widthOf(const Corner& corner) const {
    return std::min<int64_t>(variant_.x.outputs(), shape_.window[2].output - corner.x);
  }

  // Each takes a tile of an image to target [points, channels].
  void transformInput(const Corner& corner, const float* x, float* target, int64_t pointStride) const;
  void transformGradient(const Corner& corner, const float* dy, float* target, int64_t pointStride) const;

 private:
  ir::ConvShape shape_;
  int index_;
  WinogradVariant variant_;
  int64_t count_;
  std::vector<float> zeros_;
};

}  // namespace pentad::cpu
