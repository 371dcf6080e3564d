// Pools, resizes and warps against plain loops.
#include <algorithm>
#include <cmath>

#include "harness.h"

namespace pentad::cpu {
namespace {

using ir::Type;
using Kind = ir::Pool::Kind;

using Images = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(Cpu, Images, testing::ValuesIn(Images::targets()), Images::nameOf);

ir::WindowAxis randomAxis(Dice& dice, int64_t longest) {
  ir::WindowAxis axis{dice.between(1, longest), 1,
                      dice.between(1, 3),       dice.between(1, 3),
                      dice.oneOf({1, 1, 2}),    dice.oneOf({0, 0, 1, 3})};
  if (dice.flip()) axis.stride = axis.taps;
  axis.output = std::max<int64_t>(1, (axis.input + axis.padBefore) / axis.stride + dice.between(-1, 1));
  return axis;
}

/// The pixels of an image that one output's window covers, in order.
std::vector<int64_t> pixelsUnder(const ir::Window& window, int64_t output) {
  std::vector<int64_t> pixels{0};
  int64_t outputsInside = ir::outputPixels(window);
  for (const ir::WindowAxis& axis : window) {
    outputsInside /= axis.output;
    const int64_t start = output / outputsInside % axis.output * axis.stride - axis.padBefore;
    for (const int64_t outer : std::exchange(pixels, {})) {
      for (int64_t tap = 0, i = start; tap < axis.taps; ++tap, i += axis.dilation) {
        if (i >= 0 && i < axis.input) pixels.push_back(outer * axis.input + i);
      }
    }
  }
  return pixels;
}

TEST_P(Images, PoolsAndTheirGradients) {
  for (int trial = 0; trial < 120; ++trial) {
    const int64_t batch = dice.between(1, 2), channels = dice.oneOf({1, 2, 3, 8, 13, 32, 70});
    ir::Window window{trial % 4 == 0 ? randomAxis(dice, 5) : ir::WindowAxis{}, randomAxis(dice, 24),
                      randomAxis(dice, 10 + 300 / channels)};
    if (trial % 20 == 1) window = {{{}, {7, 1, 7}, {9, 1, 11, 1, 1, 1}}};
    const int64_t inputs = ir::inputPixels(window), outputs = ir::outputPixels(window);
    Words x = dice.smallNumbers(batch * inputs * channels, Type::Float, 3);
    for (size_t i = 0; trial % 3 == 0 && i < x.size(); i += dice.between(1, 4)) {
      x[i] = asWord(dice.flip() ? NAN : -INFINITY);
    }
    const Words dy = dice.smallNumbers(batch * outputs * channels, Type::Float);

    std::vector<double> largest(dy.size(), -INFINITY), averages(dy.size()), maxGradient(x.size()),
        averageGradient(x.size());
    Words positions(dy.size(), -1);
    for (int64_t output = 0; output < batch * outputs; ++output) {
      const std::vector<int64_t> pixels = pixelsUnder(window, output % outputs);
      for (int64_t c = 0, to = output * channels; c < channels; ++c, ++to) {
        const int64_t first = output / outputs * inputs * channels + c;
        int64_t best = -1;
        for (const int64_t pixel : pixels) {
          const double value = asFloat(x[first + pixel * channels]);
          averages[to] += value / pixels.size();
          averageGradient[first + pixel * channels] += double{asFloat(dy[to])} / pixels.size();
          if (value > largest[to] || (value == largest[to] && best < 0)) {
            std::tie(largest[to], best) = std::pair(value, pixel);
          }
        }
        positions[to] = best;
        if (best >= 0) maxGradient[first + best * channels] += asFloat(dy[to]);
      }
    }
    const auto pool = [&](Kind kind) { return ir::Pool{kind, batch, channels, window}; };
    ASSERT_TRUE(areClose(run(pool(Kind::Max), {x}, dy.size()), largest, 0)) << trial;
    ASSERT_TRUE(areClose(run(pool(Kind::Average), {x}, dy.size()), averages, 1e-6)) << trial;
    ASSERT_TRUE(areSame(run(pool(Kind::ArgMax), {x}, dy.size()), positions)) << trial;
    ASSERT_TRUE(areClose(run(ir::PoolGrad{pool(Kind::Max)}, {dy, x}, x.size()), maxGradient, 0)) << trial;
    ASSERT_TRUE(areClose(run(ir::PoolGrad{pool(Kind::Average)}, {dy}, x.size()), averageGradient, 1e-5))
        << trial;
  }
}

struct Tap {
  int64_t index;
  double weight;
};

/// The one or two whole numbers around a coordinate that have any weight.
std::vector<Tap> tapsAround(double coordinate, bool bilinear) {
  const auto lower = static_cast<int64_t>(std::floor(coordinate));
  const double fraction = coordinate - lower;
  if (!bilinear || fraction == 0) return {{lower, 1}};
  return {{lower, 1 - fraction}, {lower + 1, fraction}};
}

std::vector<Tap> resizeTaps(const ir::Resize& resize, int64_t inputs, int64_t outputs, int64_t output) {
  const int corners = resize.alignCorners && outputs > 1 ? 1 : 0;
  double coordinate =
      (output + (resize.halfPixelCenters ? 0.5 : 0)) * (inputs - corners) / (outputs - corners);
  if (resize.bilinear && resize.halfPixelCenters) coordinate -= 0.5;
  if (!resize.bilinear && resize.alignCorners) coordinate = std::round(coordinate);
  return tapsAround(std::clamp<double>(coordinate, 0, inputs - 1), resize.bilinear);
}

TEST_P(Images, ResizesAndTheirGradients) {
  for (int trial = 0; trial < 60; ++trial) {
    const auto side = [&] { return dice.oneOf({1, 2, 7, 14, 20, 45}); };
    const ir::Resize resize{trial % 2 == 0, trial % 3 == 1, trial % 3 == 2, dice.between(1, 2),       side(),
                            side(),         side(),         side(),         dice.oneOf({1, 3, 8, 21})};
    const int64_t channels = resize.channels;
    const Words x =
        dice.smallNumbers(resize.batch * resize.inHeight * resize.inWidth * channels, Type::Float);
    const Words dy =
        dice.smallNumbers(resize.batch * resize.outHeight * resize.outWidth * channels, Type::Float, 1);
    std::vector<double> y(dy.size()), dx(x.size());
    for (size_t pixel = 0; pixel < y.size() / channels; ++pixel) {
      const int64_t row = pixel / resize.outWidth;
      for (const Tap vertical :
           resizeTaps(resize, resize.inHeight, resize.outHeight, row % resize.outHeight)) {
        for (const Tap horizontal :
             resizeTaps(resize, resize.inWidth, resize.outWidth, pixel % resize.outWidth)) {
          const int64_t source =
              (row / resize.outHeight * resize.inHeight + vertical.index) * resize.inWidth + horizontal.index;
          for (int64_t c = 0; c < channels; ++c) {
            y[pixel * channels + c] +=
                vertical.weight * horizontal.weight * asFloat(x[source * channels + c]);
            dx[source * channels + c] +=
                vertical.weight * horizontal.weight * asFloat(dy[pixel * channels + c]);
          }
        }
      }
    }
    ASSERT_TRUE(areClose(run(resize, {x}, y.size()), y, 1e-5)) << trial;
    ASSERT_TRUE(areClose(run(ir::ResizeGrad{resize}, {dy}, x.size()), dx, 1e-5)) << trial;
  }
}

TEST_P(Images, Warps) {
  for (int trial = 0; trial < 24; ++trial) {
    const ir::Warp warp{"test", trial % 2 == 0, 2, 5, 6, dice.oneOf({1, 3, 8, 21}), 3, dice.between(1, 500)};
    Words images = dice.smallNumbers(warp.images * warp.height * warp.width * warp.channels, Type::Float);
    images[dice.word() % images.size()] = asWord(INFINITY);
    const Words fill = dice.smallNumbers(warp.channels, Type::Float), numbers = {1, 0, 1};
    Words ys, xs;
    std::vector<double> expected(warp.batch * warp.points * warp.channels);
    for (int64_t point = 0; point < warp.batch * warp.points; ++point) {
      const bool isWild = dice.between(0, 9) == 0;
      constexpr double kWild[] = {NAN, INFINITY, -INFINITY, 3e9};
      const double y = isWild ? -9 : dice.between(-8, 24) / 4.0, x = dice.between(-8, 28) / 4.0;
      ys.push_back(asWord(isWild ? kWild[point % 4] : y));
      xs.push_back(asWord(x));
      for (const Tap row : tapsAround(y, warp.bilinear)) {
        for (const Tap column : tapsAround(x, warp.bilinear)) {
          const bool isInside =
              row.index >= 0 && row.index < warp.height && column.index >= 0 && column.index < warp.width;
          const int64_t pixel =
              (numbers[point / warp.points] * warp.height + row.index) * warp.width + column.index;
          for (int64_t c = 0; c < warp.channels; ++c) {
            expected[point * warp.channels + c] +=
                row.weight * column.weight * asFloat(isInside ? images[pixel * warp.channels + c] : fill[c]);
          }
        }
      }
    }
    ASSERT_TRUE(areClose(run(warp, {images, numbers, ys, xs, fill}, expected.size()), expected, 1e-6))
        << trial;
    const Words badNumbers = {0, 2, 1};
    EXPECT_THROW(run(warp, {images, badNumbers, ys, xs, fill}, expected.size()), Error);
  }
}

}  // namespace
}  // namespace pentad::cpu
