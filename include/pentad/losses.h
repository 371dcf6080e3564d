// Loss functions.
#pragma once

#include "pentad/tensor.h"

namespace pentad {

enum class Reduction : uint8_t {
  None,
  Mean,  ///< The weighted sum over the sum of the weights.
  Sum,
  SumByNonzeroWeights,  ///< The weighted sum over the number of losses whose weight is not zero.
};

namespace losses {

struct Weighting {
  Tensor weights;  ///< Broadcast to the losses. By default 1.
  Reduction reduction = Reduction::SumByNonzeroWeights;
};

Tensor computeWeightedLoss(const Tensor& losses, const Weighting& weighting = {});

Tensor absoluteDifference(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});
Tensor meanSquaredError(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});

/// One minus the dot product along `axis`, for vectors of unit length.
Tensor cosineDistance(const Tensor& labels, const Tensor& predictions, int axis,
                      const Weighting& weighting = {});

/// For labels of 0 and 1.
Tensor hingeLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {});

/// Quadratic in errors up to `delta`, and linear beyond.
Tensor huberLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {},
                 float delta = 1);

/// Binary cross entropy of probabilities. `epsilon` keeps the logarithms finite.
Tensor logLoss(const Tensor& labels, const Tensor& predictions, const Weighting& weighting = {},
               float epsilon = 1e-7f);

/// Cross entropy of independent classes. Smoothing moves the labels toward one half.
Tensor sigmoidCrossEntropy(const Tensor& multiClassLabels, const Tensor& logits,
                           const Weighting& weighting = {}, float labelSmoothing = 0);

/// Cross entropy over the last axis. Smoothing moves the labels toward 1 / classes.
Tensor softmaxCrossEntropy(const Tensor& onehotLabels, const Tensor& logits, const Weighting& weighting = {},
                           float labelSmoothing = 0);

}  // namespace losses
}  // namespace pentad
