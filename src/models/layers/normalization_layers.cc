#include <algorithm>

#include "models/layers/call.h"
#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"
#include "pentad/normalization.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

/// Keras's floor for what it divides by.
constexpr double kEpsilon = 1e-7;

/// The layer's epsilon, and its gamma and beta in this shape.
BatchNormOptions affineOf(const Call& c, const Shape& shape) {
  return {.offset = c.config["center"].flag(true) ? c.weight("beta", shape) : Tensor(),
          .scale = c.config["scale"].flag(true) ? c.weight("gamma", shape) : Tensor(),
          .varianceEpsilon = static_cast<float>(c.config["epsilon"].number(1e-3))};
}

void moveTowards(const Call& c, std::string_view name, const Tensor& measured) {
  const Variable& statistic = c.run.weights.at(c.layer.scope + std::string(name));
  const Tensor change = reshape(measured, statistic.shape()) - statistic;
  statistic.assign(statistic + change * (1 - c.config["momentum"].number(0.99)));
}

Tensor normalizeBatch(const Call& c) {
  const Tensor x = c.x();
  const Axes kept = axesOf(c.config["axis"], x.rank());
  const Shape shape = shapeAlong(x, kept);
  Moments statistics{c.weight("moving_mean", shape), c.weight("moving_variance", shape)};
  if (c.training && c.layer.trainable) {
    Axes others;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::find(kept.begin(), kept.end(), axis) == kept.end()) others.push_back(axis);
    }
    statistics = moments(x, others, true);
    moveTowards(c, "moving_mean", statistics.mean);
    moveTowards(c, "moving_variance", statistics.variance);
  }
  return batchNorm(x, statistics.mean, statistics.variance, affineOf(c, shape));
}

Tensor standardize(const Tensor& x, const Axes& axes, double epsilon) {
  const Moments statistics = moments(x, axes, true);
  return (x - statistics.mean) * rsqrt(statistics.variance + epsilon);
}

Tensor scaleAndShift(Tensor y, const BatchNormOptions& affine) {
  if (affine.scale.defined()) y *= affine.scale;
  return affine.offset.defined() ? y + affine.offset : y;
}

Tensor normalizeLayer(const Call& c) {
  const Tensor x = c.x();
  const Axes axes = axesOf(c.config["axis"], x.rank());
  if (c.config["rms_scaling"].flag()) {
    const Tensor variance = moments(x, axes, true).variance;
    return x * rsqrt(variance + c.config["epsilon"].number(1e-3)) * c.weight("gamma", shapeAlong(x, axes));
  }
  const BatchNormOptions affine = affineOf(c, shapeAlong(x, axes));
  return scaleAndShift(standardize(x, axes, affine.varianceEpsilon), affine);
}

Tensor normalizeGroups(const Call& c) {
  const int axis = c.config["axis"].integer(-1);
  const Tensor x = moveAxis(c.x(), axis, -1);
  const int64_t depth = x.shape().back();
  const int64_t groups = c.config["groups"].integer(32) == -1 ? depth : c.config["groups"].integer(32);
  if (groups < 1 || depth % groups != 0) {
    fail("GroupNormalization", "cannot make {} groups of {} channels", groups, depth);
  }
  const BatchNormOptions affine = affineOf(c, {depth});
  ops::checkRank("GroupNormalization", "input", x, 2, kMaxRank);
  const int64_t positions = product(std::span(x.shape()).subspan(1, x.rank() - 2));
  const Tensor grouped = reshape(x, {x.shape()[0], positions, groups, depth / groups});
  const Tensor y = reshape(standardize(grouped, {1, 3}, affine.varianceEpsilon), x.shape());
  return moveAxis(scaleAndShift(y, affine), -1, axis);
}

/// Its statistics are given in its settings, or were measured and saved as its weights.
Tensor normalizeFeatures(const Call& c) {
  const Tensor x = c.x();
  const bool isGlobal = c.config.has("axis") && c.config["axis"].isNull();
  const Shape shape = shapeAlong(x, isGlobal ? Axes() : axesOf(c.config["axis"], x.rank()));
  const auto statistic = [&](std::string_view name) {
    if (c.config[name].isNull()) return c.weight(name, shape);
    const Tensor given = c.config[name].tensor(DType::Float32);
    return given.size() == product(shape) ? reshape(given, shape) : given;
  };
  const Tensor deviation = maximum(sqrt(statistic("variance")), kEpsilon);
  return c.config["invert"].flag() ? x * deviation + statistic("mean") : (x - statistic("mean")) / deviation;
}

Tensor normalizeLength(const Call& c) {
  return l2Normalize(c.x(), axesOf(c.config["axis"], c[0].rank()), 1e-12);
}

constexpr LayerClass kClasses[] = {
    {"BatchNormalization", normalizeBatch, LayerClass::KeepsMask},
    {"GroupNormalization", normalizeGroups, LayerClass::KeepsMask},
    {"LayerNormalization", normalizeLayer, LayerClass::KeepsMask},
    {"Normalization", normalizeFeatures, LayerClass::KeepsMask},
    {"UnitNormalization", normalizeLength, LayerClass::KeepsMask},
};

}  // namespace

std::span<const LayerClass> normalizationClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
