// Batch and local response normalisation.
#pragma once

#include "pentad/tensor.h"

namespace pentad {

struct BatchNormOptions {
  Tensor offset;
  Tensor scale;
  float varianceEpsilon = 0.001f;
};

/// (x - mean) / sqrt(variance + varianceEpsilon) * scale + offset, with the parameters broadcast to x.
Tensor batchNorm(const Tensor& x, const Tensor& mean, const Tensor& variance,
                 const BatchNormOptions& options = {});

/// batchNorm for an x of one rank, and parameters of that rank or of rank 1.
Tensor batchNorm2d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options = {});
Tensor batchNorm3d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options = {});
Tensor batchNorm4d(const Tensor& x, const Tensor& mean, const Tensor& variance,
                   const BatchNormOptions& options = {});

struct LocalResponseOptions {
  int64_t depthRadius = 5;
  float bias = 1;
  float alpha = 1;
  float beta = 0.5f;
};

/// x / (bias + alpha * s) ^ beta, where s sums the squares within depthRadius along the last axis.
Tensor localResponseNormalization(const Tensor& x, const LocalResponseOptions& options = {});

/// The gradient of x, given the result y and its gradient.
Tensor localResponseNormalizationBackprop(const Tensor& x, const Tensor& y, const Tensor& dy,
                                          const LocalResponseOptions& options = {});

}  // namespace pentad
