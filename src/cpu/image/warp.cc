#include <cmath>

#include "base/parallel.h"
#include "base/text.h"
#include "cpu/kernel.h"
#include "cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/warp.cc"
#include <hwy/foreach_target.h>

#include "cpu/image/interpolate-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// The pixels on either side of each lane's coordinate, or -1 for one that is outside the image.
struct Neighbours {
  int32_t lower[kLanes], upper[kLanes];
  float fraction[kLanes];
};

HWY_INLINE Ints pixelsAt(Floats wholeCoordinates, int64_t length) {
  // NaN has no integer.
  const Ints pixels =
      hn::ConvertTo(kInts, hn::IfThenElse(wholeCoordinates >= splat(0.0f), wholeCoordinates, splat(-1.0f)));
  return hn::IfThenElse(pixels < splat<int32_t>(length), pixels, splat(-1));
}

HWY_INLINE void findNeighbours(Floats coordinates, int64_t length, Neighbours& neighbours) {
  const Floats lower = hn::Floor(coordinates);
  const Floats fraction = coordinates - lower;
  const auto isBetween = fraction > splat(0.0f);
  store(pixelsAt(lower, length), neighbours.lower);
  store(pixelsAt(lower + hn::IfThenElseZero(isBetween, splat(1.0f)), length), neighbours.upper);
  store(hn::IfThenElseZero(isBetween, fraction), neighbours.fraction);
}

/// Samples the points [begin, end), which all look at one image.
void warpPoints(const ir::Warp& warp, const Operands& operands, const float* image, int64_t begin,
                int64_t end) {
  const int64_t channels = warp.channels;
  const int64_t width = warp.width;
  const float* fill = operands.input(4);
  const auto pixelAt = [&](int64_t y, int64_t x) {
    return (y | x) < 0 ? fill : image + (y * width + x) * channels;
  };
  float* target = operands.output() + begin * channels;
  // A store's spare lanes land on points that are written later.
  const float* targetEnd = operands.output() + end * channels;
  for (int64_t first = begin; first < end; first += kLanes) {
    Neighbours y, x;
    findNeighbours(load(operands.input(2) + first), warp.height, y);
    findNeighbours(load(operands.input(3) + first), width, x);
    for (int64_t i = 0; i < std::min(kLanes, end - first); ++i, target += channels) {
      const float* topLeft = pixelAt(y.lower[i], x.lower[i]);
      if (!warp.bilinear) {
        for (int64_t c = 0; c < channels; c += kLanes) {
          storeFirst(load(topLeft + c), target + c, targetEnd - target - c);
        }
        continue;
      }
      const float* topRight = pixelAt(y.lower[i], x.upper[i]);
      const float* bottomLeft = pixelAt(y.upper[i], x.lower[i]);
      const float* bottomRight = pixelAt(y.upper[i], x.upper[i]);
      for (int64_t c = 0; c < channels; c += kLanes) {
        const Floats top = interpolate(load(topLeft + c), load(topRight + c), splat(x.fraction[i]));
        const Floats bottom = interpolate(load(bottomLeft + c), load(bottomRight + c), splat(x.fraction[i]));
        storeFirst(interpolate(top, bottom, splat(y.fraction[i])), target + c, targetEnd - target - c);
      }
    }
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(warpPoints);

Kernel prepare(const ir::Warp& warp) {
  return [&warp](const Operands& operands) {
    const std::span imageNumbers(operands.input<int32_t>(1), warp.batch);
    for (const int32_t number : imageNumbers) {
      if (number < 0 || number >= warp.images) {
        fail(warp.op, "the image index {} is not in [0, {}]", number, warp.images - 1);
      }
    }
    const int64_t imageWords = warp.height * warp.width * warp.channels;
    parallelRanges(warp.batch * warp.points, grainFor(4 * (warp.channels + kMaxLanes)),
                   [&](int64_t begin, int64_t end) {
                     forEachRectangle(begin, end, warp.points, 1, [&](const Rectangle& part) {
                       const int64_t first = part.row * warp.points + part.column;
                       const float* image = operands.input(0) + imageNumbers[part.row] * imageWords;
                       HWY_DYNAMIC_DISPATCH(warpPoints)(warp, operands, image, first, first + part.columns);
                     });
                   });
  };
}

}  // namespace pentad::cpu
#endif
