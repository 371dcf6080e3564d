// What fast convolution and matrix multiplication may not cost: accuracy, locality and repeatability.
#include "runtime/fixtures.h"

namespace pentad {
namespace {

using ContractionTest = TestInMode<EvalMode::Auto>;

/// Filter shapes that reach each variant of Winograd's method.
const std::vector<Shape> kFilters = {{3, 3, 32, 40}, {5, 5, 24, 32}, {1, 3, 67, 64}, {3, 1, 64, 70},
                                     {1, 5, 40, 40}, {5, 1, 40, 40}, {1, 7, 48, 33}, {7, 1, 48, 48},
                                     {3, 13, 8, 9},  {5, 9, 3, 24}};

/// The definition: a sum over the taps of shifted pointwise products.
Tensor convolveByTaps(const Tensor& x, const Tensor& filter) {
  const Shape& taps = filter.shape();
  const Shape size = {-1, x.shape()[1] - taps[0] + 1, x.shape()[2] - taps[1] + 1, -1};
  Tensor total = scalar(0);
  for (int64_t tap = 0; tap < taps[0] * taps[1]; ++tap) {
    const int64_t row = tap / taps[1];
    const int64_t column = tap % taps[1];
    total = total + matMul(slice(x, {0, row, column, 0}, size), slice(filter, {row, column}, {1, 1}));
  }
  return total;
}

TEST_F(ContractionTest, WinogradStaysAccurateOnInputsWithAnOffset) {
  for (const Shape& shape : kFilters) {
    for (int64_t side : {11, 26, 62}) {
      const Tensor x = noise({1, side, side + 9, shape[2]}) + 1;
      const Tensor filter = noise(shape, 2);
      EXPECT_TRUE(isClose(abs(conv2d(x, filter) + 1).data<float>(),
                          abs(convolveByTaps(x, filter) + 1).data<float>(), 1e-4f))
          << toString(shape);
    }
  }
}

/// The definition: for each tap, the product of its shifted input with dy.
Tensor filterGradientByTaps(const Tensor& x, const Tensor& dy, const Shape& filter) {
  const Shape size = {-1, dy.shape()[1], dy.shape()[2], -1};
  std::vector<Tensor> taps;
  for (int64_t tap = 0; tap < filter[0] * filter[1]; ++tap) {
    const Tensor shifted = reshape(slice(x, {0, tap / filter[1], tap % filter[1], 0}, size), {-1, filter[2]});
    taps.push_back(matMul(transpose(shifted), reshape(dy, {-1, filter[3]})));
  }
  return stack(taps);
}

TEST_F(ContractionTest, TheFilterGradientStaysAccurateAndKeepsNonFiniteValuesInPlace) {
  for (const Shape& shape : kFilters) {
    for (int64_t side : {14, 75}) {
      std::vector<float> values = (noise({3, side, side + 9, shape[2]}) + 1).data<float>();
      if (side == 14 && shape[2] % 3 != 0) values[1] = INFINITY;
      const Tensor x = tensor(values, {3, side, side + 9, shape[2]});
      const Tensor dy = noise({3, side - shape[0] + 1, side + 10 - shape[1], shape[3]}, 2) + 0.1;
      EXPECT_TRUE(isClose(conv2DBackpropFilter(x, dy, shape).data<float>(),
                          filterGradientByTaps(x, dy, shape).data<float>(), 1e-4f))
          << toString(shape);
    }
  }
}

TEST_F(ContractionTest, ANonFiniteInputReachesOnlyTheOutputsThatDependOnIt) {
  std::vector<Shape> filters = kFilters;
  filters.insert(filters.end(), {{3, 3, 3, 16}, {3, 3, 13, 1}, {1, 1, 5, 7}});
  for (const Shape& shape : filters) {
    const Shape imageShape = {1, 24, 24, shape[2]};
    std::vector<float> values = noise(imageShape).data<float>();
    values[(9 * 24 + 10) * shape[2]] = NAN;
    values[(20 * 24 + 3) * shape[2] + 1] = INFINITY;
    const Tensor x = tensor(values, imageShape);
    const Tensor filter = noise(shape, 2);
    EXPECT_TRUE(isClose(conv2d(x, filter).data<float>(), convolveByTaps(x, filter).data<float>(), 1e-4f))
        << toString(shape);
  }
}

TEST_F(ContractionTest, ResultsAreTheSameForAnyThreadCountAndOnceWeightsArePacked) {
  const Tensor x = noise({2, 19, 21, 48});
  const Tensor wide = noise({3, 3, 48, 56}, 2);
  const Tensor depthwise = noise({5, 5, 48, 1}, 3);
  const Tensor dense = noise({912, 300}, 4);
  const auto results = [&] {
    std::vector<std::vector<float>> all;
    for (int64_t stride : {1, 2}) {
      const WindowOptions options{.strides = stride, .pad = Padding::Same};
      for (const Tensor& y : {conv2d(x, wide, options), depthwiseConv2d(x, depthwise, options)}) {
        all.push_back(y.data<float>());
      }
      const Tensor dy = conv2d(x, wide, options);
      all.push_back(conv2DBackpropInput(x.shape(), dy, wide, options).data<float>());
      all.push_back(conv2DBackpropFilter(x, dy, wide.shape(), options).data<float>());
    }
    for (int64_t rows : {1, 3, 42}) {
      all.push_back(matMul(slice(reshape(x, {42, 912}), 0, rows), dense).data<float>());
    }
    return all;
  };
  setThreadCount(1);
  const auto expected = results();
  for (int threads : {2, 3, 8}) {
    setThreadCount(threads);
    EXPECT_TRUE(results() == expected) << threads << " threads";
  }
}

/// Checks a network's plan, on one thread and on several, against running it op by op.
void expectSameInBands(const std::function<Tensor()>& network) {
  setEvalMode(EvalMode::Eager);
  const std::vector<float> expected = network().data<float>();
  setEvalMode(EvalMode::Auto);
  setThreadCount(1);
  const Tensor planned = network();
  const std::vector<float> alone = planned.data<float>();
  EXPECT_TRUE(isClose(alone, expected, 1e-6f));
  setThreadCount(3);
  const Tensor threaded = network();
  EXPECT_TRUE(threaded.data<float>() == alone);
}

TEST_F(ContractionTest, DepthwiseIsRightForChannelCountsThatShareCacheSets) {
  for (int64_t channels : {128, 200, 256, 640}) {
    for (const auto [side, taps, stride] : {std::array<int64_t, 3>{7, 3, 1}, {19, 3, 2}, {13, 5, 1}}) {
      const Tensor x = noise({side == 7 ? 1 : 2, side, side, channels});
      const Tensor filter = noise({taps, taps, channels, 1}, 2);
      const Tensor bias = noise({channels}, 3);
      const WindowOptions options{.strides = stride, .pad = Padding::Same};
      std::vector<Tensor> parts;
      for (int64_t first = 0; first < channels; first += 8) {
        parts.push_back(depthwiseConv2d(slice(x, {0, 0, 0, first}, {-1, -1, -1, 8}),
                                        slice(filter, {0, 0, first}, {-1, -1, 8}), options));
      }
      const Tensor whole = tanh(depthwiseConv2d(x, filter, options) + bias);
      EXPECT_TRUE(isClose(whole.data<float>(), tanh(concat(parts, 3) + bias).data<float>(), 1e-5f));
    }
  }
}

TEST_F(ContractionTest, ResizesAndPadsRunInBandsWithTheSameResult) {
  const Tensor x = noise({2, 61, 50, 12});
  const Tensor filter = noise({3, 3, 12, 1}, 2);
  const WindowOptions same{.pad = Padding::Same};
  for (int64_t height : {40, 122, 407}) {
    expectSameInBands([&] {
      const Tensor large = image::resizeNearestNeighbor(depthwiseConv2d(x, filter, same), {203, 180});
      const Tensor other = image::resizeBilinear(large, {height, 170}, {.halfPixelCenters = true});
      return relu(concat({depthwiseConv2d(other, filter, same), other}, 3));
    });
    expectSameInBands([&] {
      const Tensor large = depthwiseConv2d(image::resizeBilinear(x, {203, 180}), filter, {.strides = {2, 1}});
      return maxPool(pad(large, {{0, 0}, {height, 70}, {1, 2}, {0, 3}}, -0.5), 3, {.strides = 2});
    });
  }
}

TEST_F(ContractionTest, LargeImagesRunInBandsWithTheSameResult) {
  const WindowOptions same{.pad = Padding::Same};
  for (const Shape& shape : {Shape{1, 301, 150, 8}, Shape{5, 61, 150, 8}}) {
    const Tensor x = noise(shape);
    const auto network = [&](const WindowOptions& options, int64_t taps) {
      const Tensor expanded = relu6(conv2d(x, noise({1, 1, 8, 36}, 2)));
      const Tensor mixed = tanh(depthwiseConv2d(expanded, noise({3, 3, 36, 1}, 3), same) + expanded);
      const Tensor joined = concat({mixed, x}, 3) * noise({44}, 4);
      return maxPool(depthwiseConv2d(joined, noise({taps, 3, 44, 1}, 5), options), 2);
    };
    for (const WindowOptions& options :
         {same, {.strides = 2}, {.strides = 3, .pad = 1}, {.pad = Padding::Same, .dilations = 2}}) {
      for (int64_t taps : {2, 5}) expectSameInBands([&] { return network(options, taps); });
    }
  }
}

}  // namespace
}  // namespace pentad
