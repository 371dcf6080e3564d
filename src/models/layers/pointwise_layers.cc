// Activations, noise and arithmetic: layers that treat each element alone.
#include <cmath>
#include <numbers>

#include "models/layers/call.h"
#include "pentad/elementwise.h"
#include "pentad/random.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

constexpr double kMaskedLogit = -1e9;

Tensor hardSigmoidOfKeras3(const Tensor& x) {
  return relu6(x + 3) * (1.0 / 6);
}

Tensor approximateGelu(const Tensor& x) {
  return 0.5 * x * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * square(x))));
}

struct NamedActivation {
  std::string_view name;
  Activation apply;
};

constexpr NamedActivation kActivations[] = {
    {"linear", [](const Tensor& x) { return x; }},
    {"relu", relu},
    {"relu6", relu6},
    {"celu", elu},
    {"elu", elu},
    {"exponential", exp},
    {"gelu", [](const Tensor& x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }},
    {"gelu_new", approximateGelu},
    {"hard_sigmoid", [](const Tensor& x) { return clipByValue(0.2 * x + 0.5, 0, 1); }},
    {"hard_sigmoid_v3", hardSigmoidOfKeras3},
    {"hard_swish", [](const Tensor& x) { return x * hardSigmoidOfKeras3(x); }},
    {"hard_tanh", [](const Tensor& x) { return clipByValue(x, -1, 1); }},
    {"leaky_relu", [](const Tensor& x) { return leakyRelu(x, 0.2); }},
    {"log_sigmoid", logSigmoid},
    {"log_softmax", [](const Tensor& x) { return logSoftmax(x); }},
    {"mish", [](const Tensor& x) { return x * tanh(softplus(x)); }},
    {"selu", selu},
    {"sigmoid", sigmoid},
    {"softmax", [](const Tensor& x) { return softmax(x); }},
    {"softplus", softplus},
    {"softsign", [](const Tensor& x) { return x / (abs(x) + 1); }},
    {"swish", [](const Tensor& x) { return x * sigmoid(x); }},
    {"tanh", tanh},
};

Tensor rectify(const Call& c) {
  const Tensor x = c.x();
  const double ceiling = c.config["max_value"].number(INFINITY);
  const double slope = c.config["negative_slope"].number(0);
  const double threshold = c.config["threshold"].number(0);
  if (slope != 0 || threshold != 0) return where(x > threshold, minimum(x, ceiling), (x - threshold) * slope);
  if (std::isinf(ceiling)) return relu(x);
  return ceiling == 6 ? relu6(x) : clipByValue(x, 0, ceiling);
}

Tensor learnedRectify(const Call& c) {
  Shape shape = c.x().shape();
  shape[0] = 1;
  if (!c.config["shared_axes"].isNull()) {
    for (int axis : axesOf(c.config["shared_axes"], c[0].rank())) shape[axis] = 1;
  }
  return prelu(c.x(), c.weight("alpha", shape));
}

Tensor exponentialUnit(const Call& c) {
  const double alpha = c.config["alpha"].number(1);
  return alpha == 1 ? elu(c.x()) : where(c.x() > 0, c.x(), alpha * elu(c.x()));
}

Tensor softmaxOverAxes(const Call& c) {
  Tensor x = c.x();
  if (c.mask().defined() && c.mask().shape() == x.shape()) x = where(c.mask(), x, x + kMaskedLogit);
  const Axes axes = axesOf(c.config["axis"], x.rank());
  return axes.size() == 1 ? softmax(x, axes[0]) : exp(x - logSumExp(x, axes, true));
}

Tensor rescale(const Call& c) {
  const Tensor scaled = c.x() * c.config["scale"].tensor(DType::Float32);
  return c.config["offset"].isNull() ? scaled : scaled + c.config["offset"].tensor(DType::Float32);
}

/// A noise layer does nothing unless the model is training.
template <Tensor (*disturb)(const Call&, const Tensor& x, double rate)>
Tensor noise(const Call& c) {
  const double rate = c.config["rate"].number(c.config["stddev"].number(0));
  return c.training && rate > 0 ? disturb(c, c.x(), rate) : c[0];
}

Tensor dropValues(const Call& c, const Tensor& x, double rate) {
  Shape shape = c.config["noise_shape"].integers();
  if (std::ssize(shape) != x.rank()) return dropout(x, rate);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] < 0) shape[axis] = x.shape()[axis];
  }
  return dropout(x, rate, shape);
}

Tensor dropChannels(const Call& c, const Tensor& x, double rate) {
  Shape shape = c.x(c.spatialRank() + 2).shape();
  std::fill_n(shape.begin() + (c.isChannelsFirst() ? 2 : 1), c.spatialRank(), 1);
  return dropout(x, rate, shape);
}

Tensor addNoise(const Call& /*c*/, const Tensor& x, double deviation) {
  return x + randomNormal(x.shape(), 0, deviation);
}

Tensor scaleByNoise(const Call& /*c*/, const Tensor& x, double rate) {
  return x * randomNormal(x.shape(), 1, std::sqrt(rate / (1 - rate)));
}

/// Drops values to the floor of selu, and restores the mean and variance.
Tensor dropToSeluFloor(const Call& /*c*/, const Tensor& x, double rate) {
  constexpr double kFloor = -1.7580993408473766;
  const double scale = 1 / std::sqrt((1 - rate) * (1 + rate * kFloor * kFloor));
  return (where(randomUniform(x.shape()) >= rate, x, kFloor) - kFloor * rate) * scale;
}

constexpr LayerClass::Mask kKeeps = LayerClass::KeepsMask;

constexpr LayerClass kClasses[] = {
    {"Activation", [](const Call& c) { return c.activate(c[0]); }, kKeeps},
    {"ELU", exponentialUnit, kKeeps},
    {"LeakyReLU", [](const Call& c) { return leakyRelu(c.x(), c.config["alpha"].number(0.3)); }, kKeeps},
    {"PReLU", learnedRectify, kKeeps},
    {"ReLU", rectify, kKeeps},
    {"Rescaling", rescale, kKeeps},
    {"Softmax", softmaxOverAxes, kKeeps},
    {"ThresholdedReLU", [](const Call& c) { return where(c.x() > c.config["theta"].number(1), c.x(), 0); },
     kKeeps},

    {"AlphaDropout", noise<dropToSeluFloor>, kKeeps},
    {"Dropout", noise<dropValues>, kKeeps},
    {"GaussianDropout", noise<scaleByNoise>, kKeeps},
    {"GaussianNoise", noise<addNoise>, kKeeps},
    {"SpatialDropout1D", noise<dropChannels>, kKeeps},
    {"SpatialDropout2D", noise<dropChannels>, kKeeps},
    {"SpatialDropout3D", noise<dropChannels>, kKeeps},
};

}  // namespace

std::span<const LayerClass> pointwiseClasses() {
  return kClasses;
}

Activation findActivation(std::string_view name) {
  for (const NamedActivation& activation : kActivations) {
    if (activation.name == name) return activation.apply;
  }
  return nullptr;
}

}  // namespace pentad::models::layers
