#include "pentad/normalization.h"

#include <algorithm>

#include "ops/lowering.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad {
namespace {

using namespace ops;

constexpr int kAnyRank = -1;

Tensor normalize(std::string_view op, int rank, const Tensor& x, const Tensor& mean, const Tensor& variance,
                 const BatchNormOptions& options) {
  const Tensor input = toFloat(op, x);
  if (rank != kAnyRank) checkRank(op, "x", x, rank);
  const auto parameter = [&](std::string_view name, const Tensor& values) {
    Tensor floats = toFloat(op, values, name);
    if (rank != kAnyRank && values.rank() != 1) checkRank(op, name, values, rank);
    checkBroadcastsTo(op, name, values.shape(), x.shape());
    return floats;
  };
  // The parameters combine first, so that x meets one multiply and one add, which fuse into its producer.
  Tensor factor = rsqrt(parameter("variance", variance) + options.varianceEpsilon);
  if (options.scale.defined()) factor *= parameter("scale", options.scale);
  const Tensor scaledMean = parameter("mean", mean) * factor;
  const Tensor shift =
      options.offset.defined() ? parameter("offset", options.offset) - scaledMean : -scaledMean;
  return input * factor + shift;
}

/// The sum of the values within `radius` along the last axis.
Tensor sumNeighbours(std::string_view op, const Tensor& x, int64_t radius) {
  if (x.size() == 0) return x;
  const int64_t channels = x.shape().back();
  const int64_t rows = x.size() / channels;
  radius = std::min(radius, channels - 1);
  const Tensor padded = pad(withShape(x, {rows, channels}), {{0, 0}, {radius, radius}});
  const Shape shape{rows, 2 * radius + 1, channels};
  const Tensor neighbours = untapedView(op, padded, {shape, {channels + 2 * radius, 1, 1}}, shape);
  // Being a neighbour is mutual, so the sum is its own transpose.
  return withGradient(withShape(sum(neighbours, 1), x.shape()), {x},
                      [=](const Backward& b) { return sumNeighbours(op, b.dy, radius); });
}

Tensor localEnergy(std::string_view op, const Tensor& x, const LocalResponseOptions& options) {
  checkDType(op, "x", x, DType::Float32);
  checkRank(op, "x", x, 1, kMaxRank);
  checkCount(op, "depthRadius", options.depthRadius);
  return sumNeighbours(op, square(x), options.depthRadius) * options.alpha + options.bias;
}

Tensor inversePower(const Tensor& base, float exponent) {
  return exponent == 0.5f ? rsqrt(base) : pow(base, -exponent);
}

}  // namespace

Tensor batchNorm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                 const BatchNormOptions& options) {
  return normalize("batchNorm", kAnyRank, x, mean, variance, options);
}

Tensor batchNorm2d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options) {
  return normalize("batchNorm2d", 2, x, mean, variance, options);
}

Tensor batchNorm3d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options) {
  return normalize("batchNorm3d", 3, x, mean, variance, options);
}

Tensor batchNorm4d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options) {
  return normalize("batchNorm4d", 4, x, mean, variance, options);
}

Tensor localResponseNormalization(const Tensor& x, const LocalResponseOptions& options) {
  return x * inversePower(localEnergy("localResponseNormalization", x, options), options.beta);
}

Tensor localResponseNormalizationBackprop(const Tensor& x, const Tensor& y, const Tensor& dy,
                                          const LocalResponseOptions& options) {
  constexpr std::string_view kOp = "localResponseNormalizationBackprop";
  const Tensor energy = localEnergy(kOp, x, options);
  checkDType(kOp, "y", y, DType::Float32);
  checkDType(kOp, "dy", dy, DType::Float32);
  checkSameShape(kOp, x, y);
  checkSameShape(kOp, x, dy);
  const Tensor throughEnergy = x * sumNeighbours(kOp, dy * y / energy, options.depthRadius);
  return dy * inversePower(energy, options.beta) - throughEnergy * (2 * options.alpha * options.beta);
}

}  // namespace pentad
