#include <algorithm>
#include <cmath>

#include "support/reference.h"

namespace pentad::test {
namespace {

using image::FillMode;
using image::Interpolation;

/// Calls visit(pixel, weight) for what a point reads. Pixels may lie outside the image.
void forEachSource(Index pixel, double y, double x, bool bilinear,
                   const std::function<void(const Index&, double)>& visit) {
  const double top = std::floor(y), left = std::floor(x);
  for (int corner = 0; corner < (bilinear ? 4 : 1); ++corner) {
    pixel[1] = int64_t(top) + corner / 2;
    pixel[2] = int64_t(left) + corner % 2;
    const double weight = bilinear ? (1 - std::abs(y - pixel[1])) * (1 - std::abs(x - pixel[2])) : 1;
    if (weight > 0) visit(pixel, weight);
  }
}

double sample(const Array& images, const Index& at, double y, double x, Interpolation method,
              double outside) {
  const bool bilinear = method == Interpolation::Bilinear;
  const double shift = bilinear ? 0 : 0.5;
  double total = 0;
  forEachSource(at, y + shift, x + shift, bilinear, [&](const Index& i, double weight) {
    const bool isInside = i[1] >= 0 && i[1] < images.shape[1] && i[2] >= 0 && i[2] < images.shape[2];
    total += weight * (isInside ? images(i) : outside);
  });
  return total;
}

double resizeSource(int64_t index, int64_t from, int64_t to, bool bilinear, image::ResizeOptions options) {
  double source = double(index) * from / to;
  if (options.alignCorners) {
    source = to == 1 ? 0 : double(index) * (from - 1) / (to - 1) + (bilinear ? 0 : 0.5);
  }
  if (options.halfPixelCenters) source = (index + 0.5) * from / to - (bilinear ? 0.5 : 0);
  return std::clamp<double>(source, 0, from - 1);
}

TEST(Resize, MatchesLoopsWithItsGradient) {
  Random random(1);
  for (int trial = 0; trial < 90; ++trial) {
    const int64_t longest = trial < 6 ? 70 : 12;
    const Shape from{random.integer(1, 2), random.integer(1, longest), random.integer(1, longest),
                     random.integer(1, 19)};
    const image::Size size{random.integer(1, longest), random.integer(1, longest)};
    const image::ResizeOptions options{trial % 3 == 1, trial % 3 == 2};
    const bool bilinear = trial % 2 == 0;
    const Array x = random.reals(from), dy = random.reals({from[0], size[0], size[1], from[3]});
    SCOPED_TRACE(toString(from) + " to " + toString(dy.shape) + ", trial " + std::to_string(trial));
    Array y = filled(dy.shape, 0), dx = filled(from, 0);
    forEachIndex(dy.shape, [&](const Index& i) {
      forEachSource(i, resizeSource(i[1], from[1], size[0], bilinear, options),
                    resizeSource(i[2], from[2], size[1], bilinear, options), bilinear,
                    [&](const Index& source, double weight) {
                      y(i) += weight * x(source);
                      dx(source) += weight * dy(i);
                    });
    });
    const auto resize = bilinear ? image::resizeBilinear : image::resizeNearestNeighbor;
    const auto gradient = bilinear ? image::resizeBilinearGrad : image::resizeNearestNeighborGrad;
    expectClose(resize(x.toTensor(), size, options), y);
    expectClose(gradient(dy.toTensor(), x.toTensor(), options), dx, 1e-4);
  }
}

TEST(Resize, TakesOneImageOfIntegers) {
  const Tensor x = tensor3d({16777217, 1}, {1, 2, 1}, DType::Int32);
  expectEqual(image::resizeNearestNeighbor(x, {1, 3}),
              tensor3d({16777217, 16777217, 1}, {1, 3, 1}, DType::Int32));
  expectEqual(image::resizeBilinear(minimum(x, scalar(4, DType::Int32)), {1, 4}),
              tensor3d({4, 2.5, 1, 1}, {1, 4, 1}));
  expectEqual(image::resizeBilinear(zeros({0, 2, 2, 3}), {4, 4}), zeros({0, 4, 4, 3}));
}

TEST(Warp, CropAndResizeMatchesLoops) {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Array images =
        random.reals({3, random.integer(1, 15), random.integer(1, 15), random.integer(1, 9)});
    Array boxes = random.integers({4, 4}, -4, 20);
    for (double& edge : boxes.values) edge /= 16;
    const Array numbers = random.integers({4}, 0, 2);
    const image::Size size{random.integer(1, trial == 0 ? 90 : 9), random.integer(1, trial == 0 ? 90 : 9)};
    const auto method = Interpolation(trial % 2);
    const Array expected = generate({4, size[0], size[1], images.shape[3]}, [&](const Index& i) {
      double at[2];
      for (int axis : {0, 1}) {
        const double steps = std::max<double>(size[axis] - 1, 1), step = size[axis] == 1 ? 0.5 : i[axis + 1];
        const double scaled = boxes({i[0], axis}) * (steps - step) + boxes({i[0], axis + 2}) * step;
        at[axis] = scaled * (images.shape[axis + 1] - 1) / steps;
        if (at[axis] < 0 || at[axis] > images.shape[axis + 1] - 1) return 7.0;
      }
      return sample(images, {int64_t(numbers({i[0]})), 0, 0, i[3]}, at[0], at[1], method, 7);
    });
    SCOPED_TRACE(trial);
    expectClose(image::cropAndResize(images.toTensor(), boxes.toTensor(), numbers.toTensor(DType::Int32),
                                     size, {method, 7}),
                expected);
  }
}

TEST(Warp, AWholeImageBoxNeverExtrapolates) {
  for (int64_t side = 2; side < 40; ++side) {
    const Tensor crop = image::cropAndResize(ones({1, 31, 54, 1}), tensor({{0, 0, 1, 1}}),
                                             zeros({1}, DType::Int32), {side, side});
    expectClose(crop, ones({1, side, side, 1}));
  }
}

TEST(Warp, TransformMatchesLoopsForEachImage) {
  Random random(3);
  for (int trial = 0; trial < 30; ++trial) {
    const Array images =
        random.reals({3, random.integer(1, 12), random.integer(1, 12), random.integer(1, 5)});
    const auto method = Interpolation(trial % 2);
    // Exact coordinates leave the nearest pixel in no doubt.
    Array terms = random.integers({trial % 3 == 0 ? 1 : 3, 8}, -12, 12);
    for (size_t i = 0; i < terms.values.size(); ++i) {
      const double perspective = method == Interpolation::Bilinear ? 1.0 / 512 : 0;
      terms.values[i] *= i % 8 < 6 ? 0.125 : perspective;
    }
    const image::Size size{random.integer(1, 14), random.integer(1, 14)};
    const Array expected = generate({3, size[0], size[1], images.shape[3]}, [&](const Index& i) {
      const auto plane = [&](int first) {
        return terms.broadcastAt({i[0], first}) * i[2] + terms.broadcastAt({i[0], first + 1}) * i[1];
      };
      const double depth = plane(6) + 1;
      return sample(images, i, (plane(3) + terms.broadcastAt({i[0], 5})) / depth,
                    (plane(0) + terms.broadcastAt({i[0], 2})) / depth, method, -2);
    });
    expectClose(image::transform(images.toTensor(), terms.toTensor(), {method, FillMode::Constant, -2, size}),
                expected);
  }
}

TEST(Warp, TransformFillsAsTfjsDoes) {
  const Tensor images = ramp({1, 3, 4, 1}).toTensor();
  const auto transformed = [&](const Tensor& terms, FillMode mode) {
    return flatten(image::transform(images, terms, {Interpolation::Bilinear, mode, -1, image::Size{2, 5}}));
  };
  const Tensor terms = tensor({{2.5, 0.25, -4.25, 1, 3.5, -2.25, 0, 0}});
  expectClose(transformed(terms, FillMode::Constant), tensor({-1, -1, 1.0625, 5, -1, -1, -1, -1, -1, -1}));
  expectClose(transformed(terms, FillMode::Reflect), tensor({9, 2.75, 1.75, 7, 9.25, 9, 9.5, 9, 7, 2}));
  expectClose(transformed(terms, FillMode::Wrap), tensor({12, 10.25, 9.75, 4, 9.75, 9, 3.5, 3, 1, 1}));
  expectClose(transformed(terms, FillMode::Nearest), tensor({1, 1, 1.75, 7, 11, 6, 9, 10, 12, 12}));
  // The second column is on the horizon.
  expectClose(transformed(tensor({{0, 0, 0, 0, 0, 0, -1, 0}}), FillMode::Nearest),
              tensor({1, -1, 1, 1, 1, 1, -1, 1, 1, 1}));
}

TEST(Warp, RotationPicksTheSamePixelsAsDoublePrecision) {
  Random random(4);
  for (const Shape& shape : {Shape{2, 9, 14, 4}, Shape{1, 240, 320, 1}}) {
    const Array images = random.reals(shape);
    const double angle = random.real(-3, 3), cx = 0.3 * shape[2], cy = 0.6 * shape[1];
    const Array expected = generate(shape, [&](const Index& i) {
      const double x = (i[2] - cx) * std::cos(angle) - (i[1] - cy) * std::sin(angle) + cx;
      const double y = (i[2] - cx) * std::sin(angle) + (i[1] - cy) * std::cos(angle) + cy;
      return sample(images, i, y, x, Interpolation::Nearest, i[3] == 3 ? 255 : 5 + i[3]);
    });
    expectEqual(image::rotateWithOffset(images.toTensor(), angle, {{5, 6, 7}, {0.3, 0.6}}), expected);
  }
}

TEST(Pixels, FlipConvertAndThreshold) {
  expectEqual(image::flipLeftRight(ramp({1, 2, 2, 1}).toTensor()), tensor4d({2, 1, 4, 3}, {1, 2, 2, 1}));
  expectEqual(image::grayscaleToRGB(tensor({{1}, {2}})), tensor({{1, 1, 1}, {2, 2, 2}}));
  expectClose(image::rgbToGrayscale(tensor({{100, 10, 1}})), tensor({{35.874}}));
  expectEqual(image::rgbToGrayscale(tensor({{100, 10, 1}}, DType::Int32)), tensor({{35}}, DType::Int32));
  const Tensor gray = tensor3d({10, 20, 15, 90, 100, 130}, {2, 3, 1});
  const auto mask = [](const Tensor& bits) { return reshape(bits * 255, {2, 3, 1}).toInt(); };
  expectEqual(image::threshold(gray), mask(tensor({0, 0, 0, 0, 0, 1})));
  expectEqual(image::threshold(gray, {.inverted = true, .threshValue = 0.05f}),
              mask(tensor({1, 0, 0, 0, 0, 0})));
  expectEqual(image::threshold(gray, {image::ThresholdMethod::Otsu}), mask(tensor({0, 0, 0, 1, 1, 1})));
  expectEqual(image::threshold(image::grayscaleToRGB(gray)), image::threshold(gray));
}

double overlap(const Array& boxes, int64_t a, int64_t b) {
  double shared = 1, areaA = 1, areaB = 1;
  for (int axis : {0, 1}) {
    const auto [aLow, aHigh] = std::minmax({boxes({a, axis}), boxes({a, axis + 2})});
    const auto [bLow, bHigh] = std::minmax({boxes({b, axis}), boxes({b, axis + 2})});
    shared *= std::max(std::min(aHigh, bHigh) - std::max(aLow, bLow), 0.0);
    areaA *= aHigh - aLow;
    areaB *= bHigh - bLow;
  }
  return shared == 0 ? 0 : shared / (areaA + areaB - shared);
}

TEST(Suppression, MatchesRescoringEveryBoxAfterEachPick) {
  Random random(5);
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t count = random.integer(0, 120), most = random.integer(0, 50);
    const double sigma = trial % 2 == 0 ? 0 : 0.5;
    const Array boxes = random.integers({count, 4}, 0, 12);
    const Array scores = sigma == 0 ? random.integers({count}, 0, 9) : random.reals({count}, 0, 9);
    const image::SuppressionOptions options{random.real(0.1, 0.9), 1};
    std::vector<double> left = scores.values, pickedScores;
    std::vector<int32_t> picked;
    while (std::ssize(picked) < std::min(most, count)) {
      const int32_t best = std::max_element(left.begin(), left.end()) - left.begin();
      if (left[best] <= options.scoreThreshold) break;
      picked.push_back(best);
      pickedScores.push_back(std::exchange(left[best], 0));
      for (int64_t other = 0; other < count; ++other) {
        const double iou = overlap(boxes, best, other);
        left[other] *= iou >= options.iouThreshold ? 0 : sigma == 0 ? 1 : std::exp(-0.5 * iou * iou / sigma);
      }
    }
    const Tensor corners = boxes.toTensor(), confidence = scores.toTensor();
    const auto selection = image::nonMaxSuppressionWithScore(corners, confidence, most, options, sigma);
    expectEqual(selection.selectedIndices, tensor(picked));
    expectClose(selection.selectedScores, tensor(pickedScores));
    if (sigma > 0) continue;
    expectEqual(image::nonMaxSuppression(corners, confidence, most, options), tensor(picked));
    const auto padded = image::nonMaxSuppressionPadded(corners, confidence, most, options, true);
    EXPECT_EQ(padded.validOutputs.item<int32_t>(), picked.size());
    picked.resize(std::min(most, count));
    expectEqual(padded.selectedIndices, tensor(picked));
  }
}

TEST(Images, RefuseBadArguments) {
  const Tensor images = ones({2, 3, 3, 5}), box = ones({1, 4}), first = zeros({1}, DType::Int32);
  expectError([&] { image::resizeBilinear(images, {-1, 2}); }, "resizeBilinear: the new height");
  expectError([&] { image::resizeBilinear(images, {1 << 20, 1 << 20}); }, "resizeBilinear");
  expectError([&] { image::resizeBilinear(images, {2, 2}, {true, true}); }, "alignCorners must be false");
  expectError([&] { image::resizeNearestNeighbor(ones({0, 3, 1}), {2, 2}); }, "no pixels");
  expectError([&] { image::resizeBilinearGrad(ones({1, 4, 4, 5}), images); }, "no resize of");
  expectError([&] { image::cropAndResize(images, ones({2, 4}), first, {2, 2}); },
              "boxes must have shape [1,4]");
  expectError([&] { image::cropAndResize(images, box, tensor({2}, DType::Int32), {2, 2}); },
              "boxInd holds 2");
  expectError([&] { image::cropAndResize(images, box, -ones({1}, DType::Int32), {2, 2}).data(); },
              "cropAndResize");
  expectError([&] { image::cropAndResize(images, box, first, {0, 2}); }, "the crop height");
  expectError([&] { image::transform(images, ones({3, 8})); }, "[2,8] or [1,8]");
  expectError([&] { image::transform(images, ones({1, 8}), {.outputShape = image::Size{-1, 2}}); },
              "transform");
  expectError([&] { image::rotateWithOffset(images, 1, {.fillValue = {1, 2, 3}}); }, "5 channels");
  expectError([&] { image::rgbToGrayscale(images); }, "must have length 3");
  expectError([&] { image::nonMaxSuppression(box, ones({2}), 1); }, "boxes must have shape [2,4]");
  expectError([&] { image::nonMaxSuppression(box, ones({1}), 1, {.iouThreshold = 2}); }, "iouThreshold");
}

}  // namespace
}  // namespace pentad::test
