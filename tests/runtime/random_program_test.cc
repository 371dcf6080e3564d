// Seeded random programs give the same results whether each op runs at its call or all are planned together.
#include <algorithm>
#include <numeric>
#include <random>

#include "runtime/fixtures.h"

namespace pentad {
namespace {

/// Its choices depend only on the seed and on shapes, so it is the same program in every mode.
class RandomProgram {
 public:
  RandomProgram(int seed, DType dtype) : random_(seed), dtype_(dtype) {}

  /// Returns everything that it read.
  std::vector<Tensor> run() {
    constexpr int kSteps = 40;
    constexpr int64_t kMaxSize = 20000;
    live_ = {fresh(randomShape())};
    for (int step = 0; step < kSteps; ++step) {
      // Chains of recent values are what fuses.
      const size_t chosen = below(3) > 0 ? live_.size() - 1 : below(live_.size());
      const Tensor result = applyAny(live_[chosen]);
      if (below(5) > 0) live_.erase(live_.begin() + chosen);
      live_.push_back(
          result.size() > kMaxSize || result.rank() > 8 || result.size() < 4 ? fresh(randomShape()) : result);
      if (result.size() < 4 || below(16) == 0) read(result);
      if (live_.size() > 1 && below(8) == 0) live_.erase(live_.begin() + below(live_.size()));
    }
    for (const Tensor& tensor : live_) read(tensor);
    return reads_;
  }

 private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  int anyAxis(const Tensor& x) { return static_cast<int>(below(x.rank())); }

  void read(const Tensor& tensor) {
    std::vector<std::byte> bytes(tensor.byteSize());
    tensor.copyTo(bytes);
    reads_.push_back(tensor);
  }

  Shape randomShape() {
    constexpr int64_t kLengths[] = {2, 3, 4, 6, 8, 9, 12, 17};
    Shape shape(2 + below(3));
    for (int64_t& length : shape) length = kLengths[below(8)];
    return shape;
  }

  Tensor fresh(const Shape& shape) {
    std::vector<float> values(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    for (float& value : values) {
      value = static_cast<float>(below(2001) - 1000) / (dtype_ == DType::Int32 ? 1.0f : 700.0f);
    }
    return tensor(values, shape, dtype_);
  }

  /// A live tensor of the same size, or a new one that broadcasts.
  Tensor partnerOf(const Tensor& x) {
    const Tensor& other = live_[below(live_.size())];
    if (other.size() == x.size() && below(2) == 0) return reshape(other, x.shape());
    Shape shape = x.shape();
    const bool isPerChannel = below(2) == 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (isPerChannel ? axis + 1 < shape.size() : below(3) == 0) shape[axis] = 1;
    }
    return fresh(shape);
  }

  Tensor applyAny(const Tensor& x) {
    const int64_t family = below(dtype_ == DType::Int32 ? 9 : 13);
    if (family < 4) return move(x);
    if (family < 8) return combine(x);
    if (family == 8) {
      const int axis = anyAxis(x);
      return below(2) == 0 ? max(x, axis, true) : sum(x, axis, true);
    }
    return family < 11 ? activate(x) : contract(x);
  }

  Tensor move(const Tensor& x) {
    const int axis = anyAxis(x);
    switch (below(7)) {
      case 0: {
        Axes order(x.rank());
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), random_);
        return transpose(x, order);
      }
      case 1:
        return reverse(x, axis);
      case 2: {
        std::vector<int64_t> begin(x.rank()), strides(x.rank(), 1);
        begin[axis] = below(x.shape()[axis]) / 2;
        strides[anyAxis(x)] = 1 + below(2);
        return stridedSlice(x, begin, x.shape(), strides);
      }
      case 3: {
        std::vector<int64_t> repeats(x.rank(), 1);
        repeats[axis] = 2;
        return tile(x, repeats);
      }
      case 4:
        return concat({x, neg(x)}, axis);
      case 5: {
        Paddings paddings(Paddings::Pairs(x.rank()));
        paddings[axis] = {below(3), below(3)};
        return pad(x, paddings, static_cast<double>(below(2)));
      }
      default: {
        const int64_t first = std::gcd(x.size(), 1 + below(12));
        return reshape(x, {first, std::gcd(x.size() / first, 1 + below(12)), -1});
      }
    }
  }

  Tensor combine(const Tensor& x) {
    const Tensor other = partnerOf(x);
    switch (below(6)) {
      case 0:
        return other - x;
      case 1:
        return x - other;
      case 2:
        return x * other;
      case 3:
        return maximum(x, other);
      default:
        return x + other;
    }
  }

  Tensor activate(const Tensor& x) {
    switch (below(11)) {
      case 0:
        return relu(x);
      case 1:
        return relu6(x);
      case 2:
        return prelu(x, partnerOf(x));
      case 3:
        return clipByValue(x, -0.5, 0.75);
      case 4:
        return x * relu6(x + 3) * (1.0 / 6);
      case 5:
        return x * (relu6(x + 3) * (1.0 / 6));
      case 6:
        return x * 0.2 * relu6(x + 3);
      case 7:
        return relu(x) + fresh({x.shape().back()}) * relu(-x);
      case 8:
        return relu(x) + (x - abs(x)) * 0.1;
      case 9:
        return maximum(minimum(relu(x), 2), 0.25);
      default:
        return x * sigmoid(x);
    }
  }

  Tensor contract(const Tensor& x) {
    const int64_t channels = x.shape().back();
    const int64_t outputs = 1 + below(30);
    const int64_t kind = below(3);
    if (x.rank() != 3 && x.rank() != 4) {
      return matMul(reshape(x, {-1, channels}), fresh({outputs, channels}), false, true);
    }
    if (kind == 0) return matMul(x, fresh({channels, outputs}));
    Paddings paddings(Paddings::Pairs(x.rank()));
    paddings[x.rank() - 2 - below(2)] = {below(2), below(3)};
    const Tensor image = pad(x, paddings);
    const WindowOptions options{.strides = 1 + below(2), .pad = Padding::Same};
    return kind == 1 ? conv2d(image, fresh({3, 3, channels, outputs}), options)
                     : depthwiseConv2d(image, fresh({3, 3, channels, 1}), options);
  }

  std::mt19937 random_;
  DType dtype_;
  std::vector<Tensor> live_;
  std::vector<Tensor> reads_;
};

using RandomProgramTest = TestInMode<EvalMode::Eager>;

void expectSameInEveryMode(int seed, DType dtype) {
  setEvalMode(EvalMode::Eager);
  const std::vector<Tensor> expected = RandomProgram(seed, dtype).run();
  for (EvalMode mode : {EvalMode::Lazy, EvalMode::Auto}) {
    setEvalMode(mode);
    const std::vector<Tensor> actual = RandomProgram(seed, dtype).run();
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t index = 0; index < actual.size(); ++index) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", read " << index);
      ASSERT_EQ(actual[index].shape(), expected[index].shape());
      if (dtype == DType::Int32) {
        ASSERT_EQ(actual[index].data<int32_t>(), expected[index].data<int32_t>());
      } else {
        ASSERT_TRUE(isClose(actual[index].data<float>(), expected[index].data<float>(), 1e-4f));
      }
    }
  }
}

TEST_F(RandomProgramTest, IntegersAndMovementAreExact) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) expectSameInEveryMode(seed, DType::Int32);
}

TEST_F(RandomProgramTest, FloatsAgreeWithinRounding) {
  for (int seed = 1000; seed < 1150 && !HasFailure(); ++seed) expectSameInEveryMode(seed, DType::Float32);
}

TEST_F(RandomProgramTest, ResultsDoNotDependOnTheThreadCount) {
  setEvalMode(EvalMode::Auto);
  for (int seed = 2000; seed < 2020; ++seed) {
    setThreadCount(1);
    const std::vector<Tensor> expected = RandomProgram(seed, DType::Float32).run();
    setThreadCount(3);
    const std::vector<Tensor> actual = RandomProgram(seed, DType::Float32).run();
    for (size_t index = 0; index < actual.size(); ++index) {
      ASSERT_TRUE(isClose(actual[index].data<float>(), expected[index].data<float>(), 0)) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace pentad
