#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::image {
namespace {

using namespace ops;

constexpr int kWhite = 255;

void checkChannels(std::string_view op, const Tensor& images, int64_t channels) {
  checkReal(op, "images", images);
  checkRank(op, "images", images, 2, kMaxRank);
  if (images.shape().back() != channels) {
    fail(op, "the last axis must have length {}, but the shape is {}", channels, toString(images.shape()));
  }
}

/// float32 brightness, with the weights of ITU-R BT.601.
Tensor luma(const Tensor& images) {
  const std::vector<Tensor> colors = split(images, 3, -1);
  return colors[0] * 0.2989f + colors[1] * 0.587f + colors[2] * 0.114f;
}

/// The grey level that puts the most variance between the pixels up to it and those above it, or -1.
int otsuLevel(const Tensor& gray) {
  const Tensor levels = cast(flatten(round(clipByValue(gray, 0, kWhite))), DType::Int32);
  const Tensor histogram = unsortedSegmentSum(onesLike(levels), levels, kWhite + 1);
  const std::span<const int32_t> counts = runtime::hostValues<int32_t>(histogram);
  double totalBrightness = 0;
  for (int level = 0; level <= kWhite; ++level) totalBrightness += static_cast<double>(level) * counts[level];

  int best = -1;
  double bestVariance = 0, dark = 0, darkBrightness = 0;
  for (int level = 0; level < kWhite; ++level) {
    dark += counts[level];
    darkBrightness += static_cast<double>(level) * counts[level];
    const double light = static_cast<double>(gray.size()) - dark;
    if (dark == 0 || light == 0) continue;
    const double gap = darkBrightness / dark - (totalBrightness - darkBrightness) / light;
    const double variance = dark * light * gap * gap;
    if (variance > bestVariance) {
      bestVariance = variance;
      best = level;
    }
  }
  return best;
}

}  // namespace

Tensor grayscaleToRGB(const Tensor& images) {
  checkChannels("grayscaleToRGB", images, 1);
  Shape shape = images.shape();
  shape.back() = 3;
  return broadcastTo(images, shape);
}

Tensor rgbToGrayscale(const Tensor& images) {
  constexpr std::string_view kOp = "rgbToGrayscale";
  checkChannels(kOp, images, 3);
  return castTo(kOp, luma(images), images.dtype());
}

Tensor threshold(const Tensor& image, ThresholdOptions options) {
  constexpr std::string_view kOp = "threshold";
  checkRank(kOp, "image", image, 3);
  const bool isColor = image.shape().back() != 1;
  checkChannels(kOp, image, isColor ? 3 : 1);
  const Tensor gray = isColor ? luma(image) : toFloat(kOp, image);
  const float level = options.method == ThresholdMethod::Otsu ? static_cast<float>(otsuLevel(gray))
                                                              : options.threshValue * kWhite;
  return where(options.inverted ? gray <= level : gray > level, integer(kWhite), integer(0));
}

}  // namespace pentad::image
