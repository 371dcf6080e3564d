#include "cpu/contraction/winograd_tiling.h"

#include "cpu/work.h"

namespace pentad::cpu {
namespace {

using Pixels = std::array<const float*, kMaxWinogradPoints>;

/// The pixels of a part of an image, with `outside` for those that are not in it.
Pixels pixelsOf(const float* image, int64_t height, int64_t width, int64_t channels, const Rectangle& part,
                const float* outside) {
  Pixels pixels;
  const float** pixel = pixels.data();
  for (int64_t y = part.row; y < part.row + part.rows; ++y) {
    const uint64_t rowLength = y >= 0 && y < height ? width : 0;
    for (int64_t x = part.column; x < part.column + part.columns; ++x) {
      *pixel++ = static_cast<uint64_t>(x) < rowLength ? image + (y * width + x) * channels : outside;
    }
  }
  return pixels;
}

}  // namespace

int64_t tileCount(const ir::ConvShape& shape, const WinogradVariant& variant) {
  return shape.batch * divideRoundingUp(shape.window[1].output, variant.y.outputs()) *
         divideRoundingUp(shape.window[2].output, variant.x.outputs());
}

WinogradTiling::WinogradTiling(const ir::ConvShape& shape, int variant)
    : shape_(shape),
      index_(variant),
      variant_(kWinogradVariants[variant]),
      count_(tileCount(shape, variant_)),
      zeros_(std::max(shape.inChannels, shape.outChannels) + device::kSlackWords) {}

WinogradTiling::Corner WinogradTiling::cornerOf(int64_t tile) const {
  const int64_t across = divideRoundingUp(shape_.window[2].output, variant_.x.outputs());
  const int64_t down = divideRoundingUp(shape_.window[1].output, variant_.y.outputs());
  return {tile / across / down, tile / across % down * variant_.y.outputs(),
          tile % across * variant_.x.outputs()};
}

void WinogradTiling::transformInput(const Corner& corner, const float* x, float* target,
                                    int64_t pointStride) const {
  const auto& [depth, rows, columns] = shape_.window;
  const int64_t channels = shape_.inChannels;
  const Rectangle part{corner.y - rows.padBefore, variant_.y.points, corner.x - columns.padBefore,
                       variant_.x.points};
  const float* image = x + corner.image * rows.input * columns.input * channels;
  const Pixels pixels = pixelsOf(image, rows.input, columns.input, channels, part, zeros_.data());
  transformInputTile(index_, pixels.data(), channels, target, pointStride);
}

void WinogradTiling::transformGradient(const Corner& corner, const float* dy, float* target,
                                       int64_t pointStride) const {
  const auto& [depth, rows, columns] = shape_.window;
  const int64_t channels = shape_.outChannels;
  const Rectangle part{corner.y, variant_.y.outputs(), corner.x, variant_.x.outputs()};
  const float* image = dy + corner.image * rows.output * columns.output * channels;
  const Pixels pixels = pixelsOf(image, rows.output, columns.output, channels, part, zeros_.data());
  transformGradientTile(index_, pixels.data(), channels, target, pointStride);
}

}  // namespace pentad::cpu
