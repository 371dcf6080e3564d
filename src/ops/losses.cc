#include "pentad/losses.h"

#include "ops/lowering.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::losses {
namespace {

using namespace ops;

void checkPair(std::string_view op, const Tensor& labels, const Tensor& predictions) {
  checkReal(op, "labels", labels);
  checkReal(op, "predictions", predictions);
  checkSameShape(op, labels, predictions);
}

Tensor reduce(std::string_view op, const Tensor& losses, const Weighting& weighting) {
  checkReal(op, "losses", losses);
  const Tensor& weights = weighting.weights;
  Tensor weighted = losses;
  if (weights.defined()) {
    checkReal(op, "weights", weights);
    broadcastShapes(op, losses.shape(), weights.shape());
    weighted = losses * weights;
  }
  if (weighting.reduction == Reduction::None) return weighted;
  if (weighting.reduction == Reduction::Sum) return sum(weighted);
  if (!weights.defined()) return mean(weighted);
  const Tensor shares = weighting.reduction == Reduction::Mean ? weights : weights != 0;
  return sum(toFloat(op, weighted)) / sum(broadcastTo(toFloat(op, shares), weighted.shape()));
}

Tensor smooth(const Tensor& labels, float smoothing, int64_t classes) {
  return smoothing > 0 ? labels * (1 - smoothing) + smoothing / static_cast<float>(classes) : labels;
}

}  // namespace

Tensor computeWeightedLoss(const Tensor& losses, const Weighting& weighting) {
  return reduce("computeWeightedLoss", losses, weighting);
}

Tensor absoluteDifference(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  constexpr std::string_view kOp = "absoluteDifference";
  checkPair(kOp, labels, predictions);
  return reduce(kOp, abs(labels - predictions), weighting);
}

Tensor meanSquaredError(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  constexpr std::string_view kOp = "meanSquaredError";
  checkPair(kOp, labels, predictions);
  return reduce(kOp, squaredDifference(labels, predictions), weighting);
}

Tensor cosineDistance(const Tensor& labels, const Tensor& predictions, int axis, const Weighting& weighting) {
  constexpr std::string_view kOp = "cosineDistance";
  checkPair(kOp, labels, predictions);
  return reduce(kOp, 1 - sum(labels * predictions, checkedAxis(kOp, axis, labels.rank()), true), weighting);
}

Tensor hingeLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting) {
  constexpr std::string_view kOp = "hingeLoss";
  checkPair(kOp, labels, predictions);
  return reduce(kOp, relu(1 - (2 * labels - 1) * predictions), weighting);
}

Tensor huberLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting, float delta) {
  constexpr std::string_view kOp = "huberLoss";
  checkPair(kOp, labels, predictions);
  const Tensor error = abs(predictions - labels);
  const Tensor quadratic = minimum(error, delta);
  return reduce(kOp, 0.5f * square(quadratic) + delta * (error - quadratic), weighting);
}

Tensor logLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting, float epsilon) {
  constexpr std::string_view kOp = "logLoss";
  checkPair(kOp, labels, predictions);
  const Tensor likelihood =
      labels * log(predictions + epsilon) + (1 - labels) * log(1 - predictions + epsilon);
  return reduce(kOp, -likelihood, weighting);
}

Tensor sigmoidCrossEntropy(const Tensor& multiClassLabels, const Tensor& logits, const Weighting& weighting,
                           float labelSmoothing) {
  constexpr std::string_view kOp = "sigmoidCrossEntropy";
  checkPair(kOp, multiClassLabels, logits);
  const Tensor labels = smooth(multiClassLabels, labelSmoothing, 2);
  // softplus(logits) - logits * labels, arranged so that the small loss of a confident answer survives.
  return reduce(kOp, relu(logits) - logits * labels + log1p(exp(-abs(logits))), weighting);
}

Tensor softmaxCrossEntropy(const Tensor& onehotLabels, const Tensor& logits, const Weighting& weighting,
                           float labelSmoothing) {
  constexpr std::string_view kOp = "softmaxCrossEntropy";
  checkPair(kOp, onehotLabels, logits);
  checkRank(kOp, "logits", logits, 1, kMaxRank);
  const Tensor labels = smooth(onehotLabels, labelSmoothing, logits.shape().back());
  return reduce(kOp, -sum(labels * logSoftmax(toFloat(kOp, logits)), -1), weighting);
}

}  // namespace pentad::losses
