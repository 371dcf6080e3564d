#include "pentad/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/alea.h"
#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/reductions.h"

namespace pentad {
namespace {

using namespace ops;

/// A tensor of draws. Integers and bools are truncated.
template <typename Draw>
Tensor generate(std::string_view op, const Shape& shape, DType dtype, const Draw& draw) {
  if (dtype == DType::Complex64 || dtype == DType::String) fail(op, "cannot make {} values", toString(dtype));
  const int64_t size = checkedSize(op, shape);
  return runtime::fromHost(op, dtype, shape, [&](Word* words) {
    for (int64_t i = 0; i < size; ++i) {
      const double value = draw();
      words[i] = dtype == DType::Float32 ? std::bit_cast<Word>(static_cast<float>(value))
                                         : toWord(std::trunc(value), dtype);
    }
  });
}

/// The normal and gamma distributions round to the nearest integer.
bool roundsDraws(std::string_view op, DType dtype) {
  if (dtype == DType::Bool) fail(op, "cannot make bool values");
  return dtype == DType::Int32;
}

double roundIf(bool rounds, double value) {
  return rounds ? std::floor(value + 0.5) : value;
}

/// Marsaglia's polar method, which makes normal values in pairs.
class NormalDraws {
 public:
  NormalDraws(Alea uniform, double mean, double stdDev, bool truncated)
      : uniform_(uniform), mean_(mean), stdDev_(stdDev), truncated_(truncated) {}

  double next() {
    if (std::exchange(hasSpare_, false)) return spare_;
    while (true) {
      const double u = 2 * uniform_.next() - 1;
      const double v = 2 * uniform_.next() - 1;
      const double radiusSquared = u * u + v * v;
      if (radiusSquared >= 1 || radiusSquared == 0) continue;
      const double stretch = std::sqrt(-2 * std::log(radiusSquared) / radiusSquared);
      if (!accepts(u * stretch)) continue;
      hasSpare_ = accepts(v * stretch);
      spare_ = mean_ + stdDev_ * v * stretch;
      return mean_ + stdDev_ * u * stretch;
    }
  }

 private:
  bool accepts(double deviations) const { return !truncated_ || std::abs(deviations) <= 2; }

  Alea uniform_;
  double mean_, stdDev_;
  bool truncated_;
  bool hasSpare_ = false;
  double spare_ = 0;
};

/// Marsaglia and Tsang's method, with a shape below one drawn as shape + 1 and then scaled down.
class GammaDraws {
 public:
  GammaDraws(std::string_view op, const Seed& seed, double shape, bool roundsNormals)
      : uniform_(op, seed),
        normal_(Alea(op, uniform_.next()), 0, 1, false),
        shape_(shape),
        center_(shape < 1 ? shape + 2.0 / 3 : shape - 1.0 / 3),
        roundsNormals_(roundsNormals) {}

  double next() {
    const double spread = 1 / std::sqrt(9 * center_);
    while (true) {
      const double x = roundIf(roundsNormals_, normal_.next());
      const double root = 1 + spread * x;
      if (root <= 0) continue;
      const double cube = root * (root * root);
      const double u = uniform_.next();
      const bool isSurelyUnder = u < 1 - 0.331 * (x * x) * (x * x);
      if (isSurelyUnder || std::log(u) < 0.5 * (x * x) + center_ * (1 - cube + std::log(cube))) {
        return center_ * cube * (shape_ < 1 ? std::pow(uniform_.next(), 1 / shape_) : 1);
      }
    }
  }

 private:
  Alea uniform_;
  NormalDraws normal_;
  double shape_, center_;
  bool roundsNormals_;  ///< TF.js does so for int32 results, and a seed has to give its numbers.
};

Tensor uniform(std::string_view op, const Shape& shape, double minval, double maxval, DType dtype,
               const Seed& seed) {
  checkFinite(op, "minval", minval);
  checkFinite(op, "maxval", maxval);
  Alea draws(op, seed);
  return generate(op, shape, dtype, [&] {
    const double value = minval + (maxval - minval) * draws.next();
    // Truncation would never give a negative minval, and would give 0 twice as often.
    return dtype == DType::Int32 ? std::floor(value) : value;
  });
}

Tensor normal(std::string_view op, const Shape& shape, double mean, double stdDev, DType dtype,
              const Seed& seed, bool truncated = false) {
  checkFinite(op, "mean", mean);
  checkFinite(op, "stdDev", stdDev);
  const bool rounds = roundsDraws(op, dtype);
  NormalDraws draws(Alea(op, seed), mean, stdDev, truncated);
  return generate(op, shape, dtype, [&] { return roundIf(rounds, draws.next()); });
}

}  // namespace

Tensor randomUniform(const Shape& shape, double minval, double maxval, DType dtype, const Seed& seed) {
  return uniform("randomUniform", shape, minval, maxval, dtype, seed);
}

Tensor randomUniformInt(const Shape& shape, int32_t minval, int32_t maxval, const Seed& seed) {
  return uniform("randomUniformInt", shape, minval, maxval, DType::Int32, seed);
}

Tensor randomNormal(const Shape& shape, double mean, double stdDev, DType dtype, const Seed& seed) {
  return normal("randomNormal", shape, mean, stdDev, dtype, seed);
}

Tensor randomStandardNormal(const Shape& shape, DType dtype, const Seed& seed) {
  return normal("randomStandardNormal", shape, 0, 1, dtype, seed);
}

Tensor truncatedNormal(const Shape& shape, double mean, double stdDev, DType dtype, const Seed& seed) {
  return normal("truncatedNormal", shape, mean, stdDev, dtype, seed, true);
}

Tensor randomGamma(const Shape& shape, double alpha, double beta, DType dtype, const Seed& seed) {
  constexpr std::string_view kOp = "randomGamma";
  checkFinite(kOp, "alpha", alpha);
  checkFinite(kOp, "beta", beta);
  if (alpha <= 0 || beta <= 0) fail(kOp, "alpha and beta must be positive, but are {} and {}", alpha, beta);
  const bool rounds = roundsDraws(kOp, dtype);
  GammaDraws draws(kOp, seed, alpha, rounds);
  return generate(kOp, shape, dtype, [&] { return roundIf(rounds, beta * draws.next()); });
}

Tensor rand(const Shape& shape, const std::function<double()>& draw, DType dtype) {
  if (!draw) fail("rand", "the function is empty");
  runtime::forbidReplay();
  return generate("rand", shape, dtype, draw);
}

Tensor multinomial(const Tensor& logits, int64_t numSamples, const Seed& seed, bool normalized) {
  constexpr std::string_view kOp = "multinomial";
  checkRank(kOp, "logits", logits, 1, 2);
  const int64_t outcomes = logits.shape().back();
  if (outcomes < 2) fail(kOp, "needs at least 2 outcomes, but got {}", outcomes);
  Shape shape = logits.shape();
  shape.back() = numSamples;
  const Tensor floats = toFloat(kOp, logits, "logits");
  if (checkedSize(kOp, shape) == 0) return zeros(shape, DType::Int32);
  const Tensor probabilities = normalized ? floats : softmax(floats);
  const std::span<const float> all = runtime::hostValues<float>(probabilities);

  Alea draws(kOp, seed);
  std::vector<double> cumulative(outcomes);
  return runtime::fromHost(kOp, DType::Int32, shape, [&](Word* words) {
    for (size_t begin = 0; begin < all.size(); begin += outcomes) {
      const std::span<const float> row = all.subspan(begin, outcomes);
      std::inclusive_scan(row.begin(), row.end(), cumulative.begin(), std::plus<>(), 0.0);
      // A draw past a total that rounding left short of one goes to the last outcome that can occur.
      const auto last = std::lower_bound(cumulative.begin(), cumulative.end() - 1, cumulative.back());
      for (int64_t sample = 0; sample < numSamples; ++sample) {
        *words++ =
            static_cast<Word>(std::upper_bound(cumulative.begin(), last, draws.next()) - cumulative.begin());
      }
    }
  });
}

Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noiseShape, const Seed& seed) {
  constexpr std::string_view kOp = "dropout";
  checkDType(kOp, "x", x, DType::Float32);
  if (!(rate >= 0 && rate < 1)) fail(kOp, "rate must be in [0, 1), but is {}", rate);
  if (rate == 0) return clone(x);
  const Shape& shape = noiseShape ? *noiseShape : x.shape();
  checkBroadcastsTo(kOp, "noiseShape", shape, x.shape());
  const auto keep = static_cast<float>(1 - rate);
  Alea draws(kOp, seed);
  const auto multiplier = [&] {
    return static_cast<float>(static_cast<float>(draws.next()) + keep >= 1) / keep;
  };
  return x * generate(kOp, shape, DType::Float32, multiplier);
}

}  // namespace pentad
