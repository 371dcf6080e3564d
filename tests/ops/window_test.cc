// Convolution, pooling and dilation, and their backward ops, against loops over every tap.
#include <cmath>
#include <limits>

#include "base/shape.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

struct Axis {
  int64_t input, taps, stride = 1, dilation = 1, before = 0, after = 0;
};

/// A window, with its geometry worked out from the definitions.
struct Sliding {
  Sliding(int64_t batch, std::vector<Axis> given, Padding::Kind padding, bool channelsFirst = false,
          Rounding rounding = Rounding::Floor)
      : batch(batch), axes(std::move(given)), channelsFirst(channelsFirst) {
    Shape strides, dilations;
    std::vector<Padding::Sides> sides;
    for (Axis& axis : axes) {
      const int64_t span = (axis.taps - 1) * axis.dilation + 1;
      if (padding != Padding::Explicit) axis.before = axis.after = 0;
      if (padding == Padding::Same) {
        const int64_t lastStart = (axis.input - 1) / axis.stride * axis.stride;
        const int64_t needed = std::max<int64_t>(lastStart + span - axis.input, 0);
        axis.before = needed / 2;
        axis.after = needed - axis.before;
      }
      const double steps = double(axis.before + axis.input + axis.after - span) / axis.stride;
      const double whole = rounding == Rounding::Ceil
                               ? std::ceil(steps)
                               : std::floor(rounding == Rounding::Round ? steps + 0.5 : steps);
      input.push_back(axis.input);
      taps.push_back(axis.taps);
      output.push_back(steps < 0 ? 0 : int64_t(whole) + 1);
      strides.push_back(axis.stride);
      dilations.push_back(axis.dilation);
      sides.push_back({axis.before, axis.after});
    }
    options = {PerAxis(strides), padding == Padding::Explicit ? Padding(sides) : padding,
               channelsFirst ? DataFormat::ChannelsFirst : DataFormat::ChannelsLast, PerAxis(dilations),
               rounding};
  }

  /// Visits each tap that lies on the input. Pixels are numbered across the whole batch.
  void forEachTap(const std::function<void(int64_t out, int64_t tap, int64_t in)>& visit) const {
    int64_t out = 0;
    forEachIndex(output, [&](const Index& position) {
      int64_t tap = 0;
      forEachIndex(taps, [&](const Index& offset) {
        int64_t in = 0;
        bool isInside = true;
        for (size_t i = 0; i < axes.size(); ++i) {
          const int64_t at = position[i] * axes[i].stride + offset[i] * axes[i].dilation - axes[i].before;
          isInside = isInside && at >= 0 && at < input[i];
          in = in * input[i] + at;
        }
        for (int64_t b = 0; isInside && b < batch; ++b) {
          visit(b * product(output) + out, tap, b * product(input) + in);
        }
        ++tap;
      });
      ++out;
    });
  }

  Shape imageShape(Shape pixels, int64_t channels) const {
    pixels.insert(pixels.begin(), batch);
    pixels.push_back(channels);
    return pixels;
  }

  /// A channels-last array as the op takes or gives it.
  Tensor inFormat(const Array& image, DType dtype = DType::Float32) const {
    Axes perm{0, int(axes.size()) + 1};
    for (int axis = 1; axis <= axes.size(); ++axis) perm.push_back(axis);
    return channelsFirst ? transpose(image.toTensor(dtype), perm) : image.toTensor(dtype);
  }

  std::string describe() const {
    testing::Message text;
    text << "batch " << batch << (channelsFirst ? ", channels first" : "");
    for (const Axis& a : axes) {
      text << " " << toString(Shape{a.input, a.taps, a.stride, a.dilation, a.before, a.after});
    }
    return text.GetString();
  }

  int64_t batch;
  std::vector<Axis> axes;
  bool channelsFirst;
  Shape input, taps, output;
  WindowOptions options;
};

Sliding randomSliding(Random& random, int rank) {
  std::vector<Axis> axes(rank);
  for (Axis& axis : axes) {
    axis = {random.integer(1, 36 / rank / rank + 3),
            random.integer(1, rank == 3 ? 3 : 5),
            random.integer(1, 3),
            random.flip() ? 1 : random.integer(2, 3),
            random.integer(0, 4),
            random.integer(0, 4)};
  }
  const auto padding = Padding::Kind(random.integer(0, 2));
  const auto rounding = padding == Padding::Explicit ? Rounding(random.integer(0, 2)) : Rounding::Floor;
  return {random.integer(1, 3), axes, padding, random.integer(0, 3) == 0, rounding};
}

Sliding square(int64_t batch, int64_t height, int64_t width, int64_t taps, int64_t stride = 1,
               Padding::Kind padding = Padding::Same) {
  return {batch, {{height, taps, stride}, {width, taps, stride}}, padding};
}

struct ConvCase {
  Sliding sliding;
  int64_t inChannels, outChannels, groups = 1;
};

struct ConvReference {
  ConvReference(const ConvCase& test, Random& random) {
    const Sliding& sliding = test.sliding;
    const int64_t groupIn = test.inChannels / test.groups;
    const int64_t groupOut = test.outChannels / test.groups;
    Shape filterShape = sliding.taps;
    filterShape.insert(filterShape.end(), {groupIn, test.outChannels});
    // These scales keep all three results near one, so that one tolerance suits every size.
    const double filterScale = 1 / std::sqrt(product(sliding.taps) * groupIn);
    const double dyScale = 1 / std::sqrt(std::sqrt(1 + sliding.batch * product(sliding.output)));
    x = random.reals(sliding.imageShape(sliding.input, test.inChannels));
    filter = random.reals(filterShape, -filterScale, filterScale);
    dy = random.reals(sliding.imageShape(sliding.output, test.outChannels), -dyScale, dyScale);
    y = filled(dy.shape, 0);
    dx = filled(x.shape, 0);
    dfilter = filled(filterShape, 0);
    sliding.forEachTap([&](int64_t out, int64_t tap, int64_t in) {
      for (int64_t channel = 0; channel < test.inChannels; ++channel) {
        const int64_t first = channel / groupIn * groupOut;
        const int64_t inAt = in * test.inChannels + channel;
        const int64_t outAt = out * test.outChannels + first;
        const int64_t filterAt = (tap * groupIn + channel % groupIn) * test.outChannels + first;
        for (int64_t i = 0; i < groupOut; ++i) {
          y.values[outAt + i] += x.values[inAt] * filter.values[filterAt + i];
          dx.values[inAt] += dy.values[outAt + i] * filter.values[filterAt + i];
          dfilter.values[filterAt + i] += x.values[inAt] * dy.values[outAt + i];
        }
      }
    });
  }

  Array x, filter, dy, y, dx, dfilter;
};

void checkConvolution(const ConvCase& test, Random& random) {
  constexpr double kTolerance = 1e-4;
  const Sliding& sliding = test.sliding;
  SCOPED_TRACE(sliding.describe() + ", channels and groups " +
               toString(Shape{test.inChannels, test.outChannels, test.groups}));
  const ConvReference expected(test, random);
  const Tensor x = sliding.inFormat(expected.x);
  const Tensor filter = expected.filter.toTensor();
  const auto convolve = [&](const std::vector<Tensor>& xs) {
    const size_t rank = sliding.axes.size();
    return (rank == 1 ? conv1d : rank == 2 ? conv2d : conv3d)(xs[0], xs[1], sliding.options);
  };
  const ValueAndGrads got = valueAndGrads(convolve)({x, filter}, sliding.inFormat(expected.dy));
  expectClose(got.value, sliding.inFormat(expected.y), kTolerance);
  expectClose(got.grads[0], sliding.inFormat(expected.dx), kTolerance);
  expectClose(got.grads[1], expected.dfilter, kTolerance);

  // Using the filter again has it packed, and each choice of what follows is fused differently.
  Shape perChannel(sliding.axes.size() + 2, 1);
  perChannel.back() = test.outChannels;
  const Array bias = random.reals(perChannel);
  for (int round = 0; round < 2; ++round) {
    const bool addsBias = random.flip(), addsResidual = random.flip();
    const int64_t activation = random.integer(0, 2);
    const Tensor biasTensor = sliding.inFormat(bias), residual = sliding.inFormat(expected.dy);
    Tensor y = convolve({x, filter});
    if (addsBias) y += biasTensor;
    if (addsResidual) y += residual;
    if (activation > 0) y = activation == 1 ? relu6(y) : tanh(y);
    Array wanted = expected.y;
    for (size_t i = 0; i < wanted.values.size(); ++i) {
      double& value = wanted.values[i];
      value += addsBias * bias.values[i % test.outChannels] + addsResidual * expected.dy.values[i];
      if (activation > 0) value = activation == 1 ? std::clamp(value, 0.0, 6.0) : std::tanh(value);
    }
    expectClose(y, sliding.inFormat(wanted), kTolerance);
  }
}

TEST(Convolution, MatchesLoopsOverRandomGeometry) {
  Random random(1);
  for (int trial = 0; trial < 240; ++trial) {
    const Sliding sliding = randomSliding(random, 1 + trial % 3);
    const int64_t groups = random.flip() ? 1 : random.integer(2, 19);
    const int64_t widest = groups == 1 ? 35 : groups < 5 ? 9 : 2;
    checkConvolution(
        {sliding, groups * random.integer(1, widest), groups * random.integer(1, widest), groups}, random);
  }
}

TEST(Convolution, MatchesLoopsAtTheSizesOfLayers) {
  const std::vector<ConvCase> cases = {
      // Depthwise, with vector tails, multipliers, few channels and one long row.
      {square(2, 19, 23, 3), 37, 37, 37},
      {square(1, 30, 27, 3, 2), 48, 48, 48},
      {square(1, 14, 17, 5), 70, 70, 70},
      {square(1, 21, 20, 5, 2, Padding::Valid), 17, 17, 17},
      {square(1, 7, 7, 7), 130, 130, 130},
      {square(2, 18, 15, 3), 3, 24, 3},
      {square(1, 40, 41, 3), 2, 2, 2},
      {{1, {{1300, 9}}, Padding::Same}, 12, 12, 12},
      // Pointwise: many pixels, one pixel, a depth of several passes, and strided.
      {square(2, 23, 19, 1), 24, 67},
      {square(1, 1, 1, 1), 500, 131},
      {square(1, 5, 5, 1), 800, 50},
      {square(1, 21, 22, 1, 2), 32, 40},
      // Few input channels, and few output channels.
      {square(1, 63, 50, 3, 2), 3, 32},
      {square(1, 33, 31, 7, 2), 3, 20},
      {square(3, 28, 28, 5, 1, Padding::Valid), 1, 8},
      {square(1, 30, 29, 3), 48, 3},
      {square(1, 40, 33, 1), 64, 1},
      {square(1, 50, 60, 5), 1, 1},
      // Winograd's tiles, whole and cut by the edges.
      {square(1, 24, 24, 3), 16, 16},
      {square(2, 13, 18, 3), 35, 29},
      {square(1, 31, 26, 3, 1, Padding::Valid), 32, 48},
      {square(1, 7, 7, 3), 96, 100},
      {square(1, 17, 19, 5), 24, 32},
      {{1, {{17, 1}, {17, 7}}, Padding::Same}, 48, 40},
      {{1, {{17, 7}, {17, 1}}, Padding::Same}, 48, 40},
      {{1, {{15, 3, 1, 1, 3, 0}, {14, 3, 1, 1, 0, 4}}, Padding::Explicit}, 32, 32},
      {{2, {{14, 3}, {15, 3}}, Padding::Same, true}, 32, 24},
      // Strided, dilated, grouped, 1-D and 3-D.
      {square(2, 20, 21, 3, 2), 40, 36},
      {{2, {{5, 2, 1, 3}, {6, 3, 1, 200}}, Padding::Same}, 6, 10, 2},
      {square(1, 16, 16, 4, 4, Padding::Valid), 20, 33},
      {{1, {{18, 3, 1, 2}, {19, 3, 1, 4}}, Padding::Same}, 24, 24},
      {square(1, 15, 14, 3), 64, 72, 4},
      {{2, {{900, 32, 4}}, Padding::Valid}, 2, 24},
      {{2, {{6, 3}, {9, 3}, {8, 3}}, Padding::Same}, 9, 18},
  };
  Random random(2);
  for (const ConvCase& test : cases) checkConvolution(test, random);
}

TEST(Convolution, NamedFormsMatchLoops) {
  Random random(3);
  for (int trial = 0; trial < 24; ++trial) {
    const Sliding sliding = randomSliding(random, 1 + trial % 3);
    SCOPED_TRACE(sliding.describe());
    const WindowOptions& options = sliding.options;
    const ConvReference full({sliding, 3, 4}, random);
    const Tensor x = sliding.inFormat(full.x), dy = sliding.inFormat(full.dy),
                 filter = full.filter.toTensor();
    const size_t rank = sliding.axes.size();
    const auto transposed = rank == 1 ? conv1dTranspose : rank == 2 ? conv2dTranspose : conv3dTranspose;
    expectClose(transposed(dy, filter, x.shape(), options), sliding.inFormat(full.dx));
    if (rank == 1) continue;
    const auto forInput = rank == 2 ? conv2DBackpropInput : conv3DBackpropInput;
    const auto forFilter = rank == 2 ? conv2DBackpropFilter : conv3DBackpropFilter;
    expectClose(forInput(x.shape(), dy, filter, options), sliding.inFormat(full.dx));
    expectClose(forFilter(x, dy, filter.shape(), options), full.dfilter);
    if (rank == 3) continue;
    expectClose(conv2d(unstack(x)[0], filter, options), unstack(sliding.inFormat(full.y))[0]);

    const ConvReference each({sliding, 3, 6, 3}, random);
    const Shape taps{sliding.taps[0], sliding.taps[1], 3, 2};
    const Tensor image = sliding.inFormat(each.x), gradient = sliding.inFormat(each.dy);
    const Tensor depthwise = tensor(each.filter.values, taps);
    const Tensor pointwise = random.reals({1, 1, 6, 5}).toTensor();
    expectClose(depthwiseConv2d(image, depthwise, options), sliding.inFormat(each.y));
    expectClose(depthwiseConv2dNativeBackpropInput(image.shape(), gradient, depthwise, options),
                sliding.inFormat(each.dx));
    expectClose(depthwiseConv2dNativeBackpropFilter(image, gradient, taps, options),
                Array{taps, each.dfilter.values});
    expectClose(separableConv2d(image, depthwise, pointwise, options),
                conv2d(sliding.inFormat(each.y), pointwise, {.dataFormat = options.dataFormat}));
  }
}

TEST(Convolution, FusedFormsApplyVectorsAlongTheChannels) {
  Random random(4);
  const Tensor bias = tensor({1, -2, 3}), slopes = tensor({0.5, 2, -1});
  for (bool channelsFirst : {false, true}) {
    const Sliding sliding(2, {{3, 2}, {3, 2}}, Padding::Same, channelsFirst);
    const ConvReference conv({sliding, 3, 3, 3}, random);
    const Tensor x = sliding.inFormat(conv.x), filter = conv.filter.toTensor();
    const Tensor sum = conv.y.toTensor() + bias;
    using enum fused::Activation;
    const std::pair<fused::Activation, Tensor> cases[] = {{Linear, sum},
                                                          {Relu, relu(sum)},
                                                          {Relu6, relu6(sum)},
                                                          {Elu, elu(sum)},
                                                          {Sigmoid, sigmoid(sum)},
                                                          {Prelu, prelu(sum, slopes)},
                                                          {LeakyRelu, leakyRelu(sum, 0.25)}};
    for (const auto& [activation, result] : cases) {
      const fused::Epilogue epilogue{bias, activation, slopes, 0.25f};
      const Tensor expected = sliding.inFormat(toArray(result));
      expectClose(fused::conv2d(x, filter, sliding.options, epilogue), expected);
      expectClose(fused::depthwiseConv2d(x, reshape(filter, {2, 2, 3, 1}), sliding.options, epilogue),
                  expected);
    }
  }
}

TEST(Convolution, KeepsNaNAndInfinityToTheWindowsThatSeeThem) {
  Random random(5);
  Array x = random.reals({1, 24, 24, 32});
  x({0, 5, 5, 0}) = kNaN;
  x({0, 17, 12, 3}) = kInfinity;
  const Tensor y =
      conv2d(x.toTensor(), random.reals({3, 3, 32, 32}, 0.5, 1).toTensor(), {.pad = Padding::Same});
  EXPECT_EQ(sum(isNaN(y)).item<int32_t>(), 9 * 32);
  EXPECT_EQ(sum(isInf(y)).item<int32_t>(), 9 * 32);
}

/// The first largest x + weight of each window, and where the gradient goes.
struct MaximumReference {
  MaximumReference(const Sliding& sliding, const Array& x, const Array& weights, const Array& dy, double none)
      : y(filled(dy.shape, none)),
        positions(filled(dy.shape, -1)),
        dx(filled(x.shape, 0)),
        dweights(filled(weights.shape, 0)) {
    const int64_t channels = x.shape.back();
    std::vector<int64_t> taps(y.values.size());
    sliding.forEachTap([&](int64_t out, int64_t tap, int64_t in) {
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t at = out * channels + c;
        const double value = x.values[in * channels + c] + weights.values[tap * channels + c];
        if (std::isnan(value) || (positions.values[at] >= 0 && value <= y.values[at])) continue;
        y.values[at] = value;
        positions.values[at] = in * channels + c;
        taps[at] = tap * channels + c;
      }
    });
    for (size_t at = 0; at < taps.size(); ++at) {
      if (positions.values[at] < 0) continue;
      dx.values[size_t(positions.values[at])] += dy.values[at];
      dweights.values[taps[at]] += dy.values[at];
    }
  }

  Array y, positions, dx, dweights;
};

void checkPools(const Sliding& sliding, int64_t channels, Random& random) {
  SCOPED_TRACE(sliding.describe() + ", channels " + std::to_string(channels));
  const bool is3d = sliding.axes.size() == 3;
  const PerAxis size(sliding.taps);
  const WindowOptions& options = sliding.options;
  Array x = random.integers(sliding.imageShape(sliding.input, channels), -9, 9);
  const Array dy = random.reals(sliding.imageShape(sliding.output, channels));
  const Tensor gradient = sliding.inFormat(dy);

  std::vector<double> cells(sliding.batch * product(sliding.output));
  sliding.forEachTap([&](int64_t out, int64_t, int64_t) { ++cells[out]; });
  Array mean = filled(dy.shape, 0), dx = filled(x.shape, 0);
  sliding.forEachTap([&](int64_t out, int64_t, int64_t in) {
    for (int64_t c = 0; c < channels; ++c) {
      mean.values[out * channels + c] += x.values[in * channels + c] / cells[out];
      dx.values[in * channels + c] += dy.values[out * channels + c] / cells[out];
    }
  });
  Tensor input = sliding.inFormat(x);
  expectClose((is3d ? avgPool3d : avgPool)(input, size, options), sliding.inFormat(mean));
  expectClose((is3d ? avgPool3dGrad : avgPoolGrad)(gradient, input, size, options), sliding.inFormat(dx));
  if (!is3d) expectClose(pool(input, size, PoolingType::Avg, options), sliding.inFormat(mean));

  for (double& value : x.values) value = value == 9 ? kNaN : value;
  input = sliding.inFormat(x);
  const MaximumReference largest(sliding, x, filled({product(sliding.taps), channels}, 0), dy, -kInfinity);
  expectEqual((is3d ? maxPool3d : maxPool)(input, size, options), sliding.inFormat(largest.y));
  expectClose((is3d ? maxPool3dGrad : maxPoolGrad)(gradient, input, size, options),
              sliding.inFormat(largest.dx));
  if (is3d) return;
  expectEqual(pool(input, size, PoolingType::Max, options), sliding.inFormat(largest.y));
  expectEqual(maxPoolWithArgmax(input, size, options, true).indexes,
              sliding.inFormat(largest.positions, DType::Int32));
}

TEST(Pooling, MatchesLoops) {
  Random random(6);
  for (int trial = 0; trial < 120; ++trial) {
    checkPools(randomSliding(random, 2 + trial % 2), random.integer(1, 37), random);
  }
  checkPools(square(2, 45, 50, 3, 2), 35, random);
  checkPools(square(3, 40, 40, 2, 2, Padding::Valid), 16, random);
  checkPools(square(2, 14, 14, 14, 1, Padding::Valid), 200, random);
}

TEST(Pooling, IsExactForIntegers) {
  Random random(7);
  for (int trial = 0; trial < 30; ++trial) {
    const Sliding sliding = randomSliding(random, 2);
    SCOPED_TRACE(sliding.describe());
    const int64_t least = trial % 2 == 0 ? INT32_MIN : INT32_MAX - 3;
    const Array x = random.integers(sliding.imageShape(sliding.input, 3), least, least + 3);
    const MaximumReference expected(sliding, x, filled({product(sliding.taps), 3}, 0),
                                    filled(sliding.imageShape(sliding.output, 3), 0), INT32_MIN);
    Array withinImage = expected.positions;
    for (double& position : withinImage.values) position = std::fmod(position, product(sliding.input) * 3);
    const auto [result, indexes] =
        maxPoolWithArgmax(sliding.inFormat(x, DType::Int32), PerAxis(sliding.taps), sliding.options);
    expectEqual(result, sliding.inFormat(expected.y, DType::Int32));
    expectEqual(indexes, sliding.inFormat(withinImage, DType::Int32));
  }
}

TEST(Dilation, MatchesLoopsAndGivesTiesToTheFirstTap) {
  Random random(8);
  for (int trial = 0; trial < 60; ++trial) {
    const Sliding sliding = trial == 0 ? square(2, 40, 37, 3) : randomSliding(random, 2);
    SCOPED_TRACE(sliding.describe());
    const int64_t channels = random.integer(1, 19);
    const Array x = random.integers(sliding.imageShape(sliding.input, channels), -9, 0);
    const Array filter = random.integers({sliding.taps[0], sliding.taps[1], channels}, -3, 3);
    const Array dy = random.integers(sliding.imageShape(sliding.output, channels), -3, 3);
    const MaximumReference expected(sliding, x, filter, dy, -kInfinity);
    const auto dilate = [&](const std::vector<Tensor>& xs) {
      return dilation2d(xs[0], xs[1], sliding.options);
    };
    const ValueAndGrads got =
        valueAndGrads(dilate)({sliding.inFormat(x), filter.toTensor()}, sliding.inFormat(dy));
    expectEqual(got.value, sliding.inFormat(expected.y));
    expectEqual(got.grads[0], sliding.inFormat(expected.dx));
    expectEqual(got.grads[1], expected.dweights);
  }
}

TEST(Windows, SettleEmptyTensors) {
  expectEqual(conv2d(ones({0, 4, 4, 2}), ones({3, 3, 2, 5})), zeros({0, 2, 2, 5}));
  expectEqual(conv2d(ones({1, 4, 4, 0}), ones({3, 3, 0, 5})), zeros({1, 2, 2, 5}));
  expectEqual(conv2d(ones({1, 0, 2, 1}), ones({1, 1, 1, 1}), {.pad = 1}), zeros({1, 2, 4, 1}));
  expectEqual(depthwiseConv2d(ones({1, 3, 3, 0}), ones({2, 2, 0, 2})), zeros({1, 2, 2, 0}));
  expectEqual(conv2dTranspose(ones({1, 0, 0, 1}), ones({3, 3, 1, 1}), {1, 2, 2, 1}), zeros({1, 2, 2, 1}));
  expectEqual(avgPool(ones({4, 1, 1}), 2, {.strides = 3, .pad = 0, .dimRoundingMode = Rounding::Ceil}),
              zeros({2, 0, 1}));
  expectEqual(maxPool(ones({0, 1, 1}), 1, {.pad = {{1, 0}, {0, 0}}}), filled({1, 1, 1}, -kInfinity));
  expectEqual(dilation2d(ones({0, 3, 3, 1}), ones({2, 2, 1})), zeros({0, 2, 2, 1}));
}

TEST(Windows, TakeHugeWindowsAndStridesAtTheCostOfTheInput) {
  constexpr int64_t kHuge = 1'000'000'000;
  const Tensor x = tensor4d({1, 2, 3, 4}, {1, 2, 2, 1});
  expectEqual(maxPool(x, {kHuge, 2}, {.pad = Padding::Same}), tensor4d({4, 4, 4, 4}, {1, 2, 2, 1}));
  expectEqual(avgPoolGrad(x, x, {1, kHuge}, {.pad = Padding::Same}),
              tensor4d({1.5, 1.5, 3.5, 3.5}, {1, 2, 2, 1}));
  const Tensor filter = ones({3, 3, 1, 1});
  for (const WindowOptions& options : {WindowOptions{.strides = kHuge, .pad = kHuge},
                                       WindowOptions{.pad = Padding::Same, .dilations = kHuge}}) {
    const auto convolve = [&](const std::vector<Tensor>& xs) { return conv2d(xs[0], xs[1], options); };
    const ValueAndGrads got = valueAndGrads(convolve)({x, filter});
    expectEqual(sum(got.value), scalar(10));
    expectEqual(got.grads[0], onesLike(x));
    expectEqual(sum(got.grads[1]), scalar(10));
    expectEqual(max(dilation2d(x, ones({3, 3, 1}), options)), scalar(5));
  }
}

TEST(Windows, RefuseBadArguments) {
  const Tensor x = ones({1, 4, 4, 4}), filter = ones({2, 2, 4, 3});
  expectError([&] { conv2d(ones({4, 4}), filter); }, "conv2d: the input must have rank 3 or 4");
  expectError([&] { conv3d(x, filter); }, "conv3d: the filter must have rank 5");
  expectError([&] { conv2d(x, {}); }, "conv2d: filter");
  expectError([&] { conv2d(x.toInt(), filter); }, "float32");
  expectError([&] { conv2d(x, ones({2, 2, 3, 3})); }, "depth of the input (4) must match");
  expectError([&] { conv2d(x, ones({2, 2, 2, 3})); }, "2 groups");
  expectError([&] { conv2d(x, ones({0, 2, 4, 3})); }, "the window size");
  expectError([&] { depthwiseConv2d(x, ones({2, 2, 2, 2})); }, "depthwiseConv2d: the depth");
  expectError([&] { separableConv2d(x, filter, ones({1, 1, 4, 1})); }, "[1,1,12,outChannels]");
  expectError([&] { conv2d(x, filter, {.strides = 0}); }, "strides");
  expectError([&] { conv2d(x, filter, {.strides = {1, 1, 1}}); }, "one for each of 2 spatial axes");
  expectError([&] { conv2d(x, filter, {.strides = {1, 1, 1, 1}}); }, "4 spatial axes");
  expectError([&] { conv2d(x, filter, {.dilations = INT64_MAX}); }, "dilations");
  expectError([&] { conv2d(x, filter, {.pad = -1}); }, "pad");
  expectError([&] { conv2d(x, filter, {.pad = 1 << 20}); }, "conv2d");
  expectError([&] { conv2d(x, filter, {.pad = Padding::Same, .dimRoundingMode = Rounding::Ceil}); },
              "dimRoundingMode");
  expectError([&] { conv2dTranspose(ones({1, 2, 2, 3}), filter, x.shape()); }, "call for [1,3,3,3]");
  expectError([&] { conv2dTranspose(ones({1, 3, 3, 3}), filter, {1, -4, 4, 4}); }, "conv2dTranspose");
  expectError([&] { maxPool3d(x, INT32_MAX, {.pad = Padding::Same}); }, "maxPool3d");
  expectError([&] { avgPool(x.toInt(), 2); }, "float32");
  expectError([&] { maxPoolGrad(x, x, 2); }, "maxPoolGrad: dy has shape");
  expectError([&] { dilation2d(x, ones({2, 2, 3})); }, "dilation2d: x has 4 channels");
  expectError([&] { fused::conv2d(x, filter, {}, {.bias = ones({4})}); }, "fused.conv2d: bias has shape [4]");
  expectError([&] { fused::conv2d(x, filter, {}, {.activation = fused::Activation::Prelu}); },
              "preluActivationWeights");
}

}  // namespace
}  // namespace pentad::test
