#include "cpu/contraction/winograd.h"

#include <cmath>

#include "cpu/contraction/conv.h"
#include "cpu/contraction/panel_kernels.h"
#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

/// The weight of a tap at a point: the point's power over its Lagrange denominator.
double filterCoefficient(WinogradAxis axis, int point, int tap) {
  if (point == axis.points - 1) return tap == axis.taps - 1 ? 1 : 0;
  const auto valueOf = [&](int index) {
    return index == 0 ? 0 : axis.magnitude((index - 1) / 2) * (index % 2 == 1 ? 1 : -1);
  };
  double coefficient = std::pow(valueOf(point), tap);
  for (int other = 0; other < axis.points - 1; ++other) {
    if (other != point) coefficient /= valueOf(point) - valueOf(other);
  }
  return coefficient;
}

/// Rounding error grows with both the points and the channels. This keeps it near 1e-5 of the largest output.
constexpr int64_t kMaxChannelsForMostPoints = 128;

constexpr int kMaxFilterGradPoints = 36;

struct Choice {
  int variant;
  bool isByRows;
};

/// Costs, counted in multiplications.
class CostModel {
 public:
  explicit CostModel(const ir::ConvShape& shape)
      : shape_(shape),
        inputs_(static_cast<double>(roundUp(shape.inChannels, tileShapes().lanes))),
        outputs_(static_cast<double>(roundUp(shape.outChannels, tileShapes().lanes))) {}

  double direct() const {
    return products(ir::tapCount(shape_.window), shape_.batch * ir::outputPixels(shape_.window));
  }

  double byTiles(const WinogradVariant& variant) const {
    const int64_t tiles = tileCount(shape_, variant);
    const int axes = (variant.y.points > 1) + (variant.x.points > 1);
    return products(variant.points(), tiles) +
           kTransformCost * static_cast<double>(axes * tiles * variant.points()) * (inputs_ + outputs_);
  }

  double byRows(const WinogradVariant& variant) const {
    const ir::WindowAxis& columns = shape_.window[2];
    const int64_t bands = tileCount(shape_, variant) / columns.output;
    const double transforms = static_cast<double>(columns.input * shape_.inChannels) +
                              4 * static_cast<double>(columns.output) * outputs_;
    return static_cast<double>(bands * variant.points()) *
           (products(columns.taps, columns.output) + kTransformCost * transforms + kCallCost);
  }

 private:
  /// For one value along one axis.
  static constexpr double kTransformCost = 5;
  static constexpr double kCallCost = 20e3;
  /// Fetching a weight from memory takes as long as using it this often.
  static constexpr int64_t kRowsOfFetchTime = 20;
  /// The part of that which prefetching does not hide.
  static constexpr int64_t kRowsOfStallTime = 8;

  double products(int64_t matrices, int64_t rows) const {
    return static_cast<double>(matrices * shape_.inChannels) * outputs_ *
           static_cast<double>(std::max(kRowsOfFetchTime, roundUp(rows, 4) + kRowsOfStallTime));
  }

  const ir::ConvShape& shape_;
  double inputs_, outputs_;  ///< Channels, in whole vectors.
};

bool fits(WinogradAxis variant, const ir::WindowAxis& axis) {
  return variant.taps == axis.taps && axis.stride == 1 && (axis.dilation == 1 || axis.taps == 1);
}

/// What should be fastest, if anything beats direct convolution.
std::optional<Choice> choose(const ir::ConvShape& shape, bool isForFilterGrad = false) {
  // Direct convolution has a kernel of its own for few outputs, and is exact on small examples.
  const bool isLargeEnough = shape.outChannels >= 8 && shape.batch * ir::outputPixels(shape.window) >= 36;
  if (shape.groups != 1 || shape.window[0] != ir::WindowAxis{} || !isLargeEnough) return std::nullopt;

  const CostModel costs(shape);
  std::optional<Choice> best;
  double lowestCost = (isForFilterGrad ? 0.7 : 0.9) * costs.direct();
  for (int index = 0; index < std::ssize(kWinogradVariants); ++index) {
    const WinogradVariant& variant = kWinogradVariants[index];
    const bool isByRows = !fits(variant.x, shape.window[2]);
    if (!fits(variant.y, shape.window[1]) || (isByRows ? variant.x.points > 1 : shape.inChannels < 8)) {
      continue;
    }
    if (variant.points() == kMaxWinogradPoints && shape.inChannels > kMaxChannelsForMostPoints) continue;
    // That gradient sums the rounding errors of all the tiles.
    if (isForFilterGrad && (isByRows || variant.points() > kMaxFilterGradPoints)) continue;
    const double cost = isByRows ? costs.byRows(variant) : costs.byTiles(variant);
    if (cost >= lowestCost) continue;
    lowestCost = cost;
    best = {index, isByRows};
  }
  return best;
}

/// The transforms spread an infinity or a NaN over its whole tile, to results that do not depend on it.
Kernel withFallback(WinogradKernel winograd, Kernel direct) {
  return [winograd = std::move(winograd), direct = std::move(direct)](const Operands& operands) {
    if (!winograd(operands)) direct(operands);
  };
}

}  // namespace

FilterTransform::FilterTransform(const WinogradVariant& variant)
    : points_(variant.points()),
      taps_(variant.y.taps * variant.x.taps),
      coefficients_(points_ * taps_ + device::kSlackWords) {
  for (int index = 0; index < points_ * taps_; ++index) {
    const auto [point, tap] = std::div(index, taps_);
    coefficients_[index] =
        static_cast<float>(filterCoefficient(variant.y, point / variant.x.points, tap / variant.x.taps) *
                           filterCoefficient(variant.x, point % variant.x.points, tap % variant.x.taps));
  }
}

void FilterTransform::operator()(const float* filter, int64_t tapWords, float* target) const {
  const ir::MatMul transform{{}, points_, taps_, tapWords, {taps_, 1}, {tapWords, 1}};
  runKernel(prepare(transform, std::nullopt), {coefficients_.data(), filter}, target);
}

void FilterTransform::backward(const float* points, int64_t tapWords, float* target) const {
  const ir::MatMul transform{{}, taps_, points_, tapWords, {1, taps_}, {tapWords, 1}};
  runKernel(prepare(transform, std::nullopt), {coefficients_.data(), points}, target);
}

bool favoursWinograd(const ir::ConvShape& shape) {
  return choose(shape).has_value();
}

Kernel prepareWinogradConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue) {
  const auto [variant, isByRows] = choose(shape).value();
  return withFallback((isByRows ? prepareRowWinograd : prepareTileWinograd)(shape, variant, epilogue),
                      prepareDirectConv(shape, epilogue));
}

Kernel orWinogradFilterGrad(const ir::ConvShape& shape, Kernel direct) {
  const std::optional<Choice> choice = choose(shape, true);
  if (!choice) return direct;
  return withFallback(prepareFilterGradWinograd(shape, choice->variant), std::move(direct));
}

}  // namespace pentad::cpu
