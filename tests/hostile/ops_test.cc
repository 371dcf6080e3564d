// Arguments that a careless or hostile caller brings. The cases that take no memory or time here would take
// gigabytes or hours if an op worked in proportion to its arguments' numbers.
#include <cmath>
#include <utility>

#include "support/reference.h"

namespace pentad::test {
namespace {

constexpr int64_t kHuge = 1'000'000'000;

/// Runs every op at its call, so that none is skipped for having an unused result.
class HostileOps : public testing::Test {
 protected:
  HostileOps() { setEvalMode(EvalMode::Eager); }
  ~HostileOps() override {
    setEvalMode(mode_);
    EXPECT_LT(heldBytes() - heldBefore_, 64 << 20);
  }

 private:
  static int64_t heldBytes() { return memoryUsage().bytesInUse + memoryUsage().bytesPooled; }

  EvalMode mode_ = evalMode();
  int64_t heldBefore_ = heldBytes();
};

TEST_F(HostileOps, EmptyTensorsWithHugeAxesCostNothing) {
  const Tensor rows = zeros({0, kHuge}), images = zeros({0, 30'000, 30'000, 1}, DType::Int32);
  EXPECT_EQ(multinomial(rows, 3).shape(), Shape({0, 3}));
  EXPECT_EQ(irfft(complex(rows, rows)).shape(), Shape({0, 2 * kHuge - 2}));
  EXPECT_EQ(signal::stft(ones({4}), kHuge, 1, 8).shape(), Shape({0, 5}));
  EXPECT_EQ(denseBincount(transpose(rows).toInt(), {}, 0).shape(), Shape({kHuge, 0}));
  EXPECT_EQ(maxPoolWithArgmax(images, 1).indexes.shape(), images.shape());
  EXPECT_EQ(maxPoolWithArgmax(zeros({0, 1, 1, kHuge}), 1).indexes.size(), 0);
  EXPECT_EQ(dilation2d(images, ones({1, 1, 1}, DType::Int32)).shape(), images.shape());
  EXPECT_EQ(zeros({20, 20, 20, 20, 20, 20, 20, 0}).toString(), "Tensor\n    []");
  expectEqual(einsum("ab,cb->", rows, rows), scalar(0));
  expectError([&] { einsum("ba,dc,fe->abcdef", rows, rows, rows); }, "einsum: shape");
}

TEST_F(HostileOps, IntegerPoolsTakeHugeWindowsAtTheCostOfTheInput) {
  const Tensor x = Random(1).integers({2, 3, 4, 2}, -9, 9).toTensor();
  const auto expectAsForFloats = [&](const PerAxis& size, const WindowOptions& options) {
    const auto [largest, places] = maxPoolWithArgmax(x, size, options, true);
    const MaxPoolWithArgmax integers = maxPoolWithArgmax(x.toInt(), size, options, true);
    expectEqual(integers.result, largest.toInt());
    expectEqual(integers.indexes, places);
  };
  expectAsForFloats(40'000, {.pad = Padding::Same});
  expectAsForFloats(40'000, {.strides = 20'000, .pad = 39'998});
  expectAsForFloats({11, 12}, {.strides = 2, .pad = 22, .dilations = {2, 3}});
  expectAsForFloats({kHuge, 2}, {.pad = Padding::Same, .dilations = 2});
}

TEST_F(HostileOps, StringsThatWouldFillTheMachineAreRefused) {
  const std::string text(1 << 16, 'a');
  const Tensor one = fill({1}, text), many = zeros({1 << 16}, DType::Int32);
  const std::string refusal = ": the result's strings are past the limit";
  expectError([&] { zeros({kHuge}, DType::String); }, "zeros" + refusal);
  expectError([&] { buffer({kHuge}, DType::String); }, "buffer" + refusal);
  expectError([&] { broadcastTo(one, {1 << 16}); }, "broadcastTo" + refusal);
  expectError([&] { gather(one, many); }, refusal);
  expectError([&] { where(many.toBool(), one, one); }, "where" + refusal);
  expectError([&] { string::staticRegexReplace(one, "a", text); }, "staticRegexReplace" + refusal);
  const string::NGramOptions padded{.nGramWidths = {1000}, .leftPad = text, .padWidth = -1};
  expectError([&] { string::stringNGrams(one, tensor({0, 1}, DType::Int32), padded); },
              "stringNGrams" + refusal);
}

// NOLINTBEGIN(bugprone-use-after-move)
TEST_F(HostileOps, MovedFromHandlesThrow) {
  Tensor x = ones({2});
  Variable weights(x);
  TensorBuffer values(x);
  Optimizer optimizer = train::adam();
  const auto taken = std::tuple(std::move(x), std::move(weights), std::move(values), std::move(optimizer));
  expectError([&] { x.size(); }, "moved from");
  expectError([&] { weights + 1; }, "variable: the handle was moved from");
  expectError([&] { weights.assign(ones({2})); }, "moved from");
  expectError([&] { weights.setTrainable(false); }, "moved from");
  expectError([&] { values.get(); }, "buffer: it was moved from");
  expectError([&] { values.toTensor(); }, "moved from");
  expectError([&] { optimizer.applyGradients({}); }, "optimizer: it was moved from");
  expectError([&] { optimizer.getWeights(); }, "moved from");
}
// NOLINTEND(bugprone-use-after-move)

TEST_F(HostileOps, OptimizersRefuseSettingsThatWouldMakeEveryWeightNaN) {
  expectError([] { train::adam(0.1, {.beta1 = 1}); }, "adam: beta1 must be in [0, 1), but is 1");
  expectError([] { train::adamax(0.1, {.epsilon = NAN}); }, "adamax: epsilon must be finite");
  expectError([] { train::rmsprop(0.1, {.decay = 2}); }, "rmsprop: decay must be in [0, 1]");
  expectError([] { train::adadelta(0.1, -1); }, "adadelta: rho");
  expectError([] { train::momentum(0.1, INFINITY); }, "momentum: momentum must be finite");
  expectError([] { train::adagrad(0.1, NAN); }, "adagrad: initialAccumulatorValue");
}

}  // namespace
}  // namespace pentad::test
