// Random tensors. A seed gives the same numbers as it does in TF.js, except for negative uniform integers.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>

#include "pentad/tensor.h"

namespace pentad {

/// A number or a text. The default draws fresh numbers on every call.
class Seed {
 public:
  Seed() = default;
  Seed(double number);
  template <std::convertible_to<std::string> Text>
  Seed(const Text& text) : text_(text) {}

  /// What the generator is keyed by: a number is written as JavaScript writes it.
  const std::optional<std::string>& text() const { return text_; }

 private:
  std::optional<std::string> text_;
};

/// Uniform in [minval, maxval).
Tensor randomUniform(const Shape& shape, double minval = 0, double maxval = 1, DType dtype = DType::Float32,
                     const Seed& seed = {});
Tensor randomUniformInt(const Shape& shape, int32_t minval, int32_t maxval, const Seed& seed = {});

Tensor randomNormal(const Shape& shape, double mean = 0, double stdDev = 1, DType dtype = DType::Float32,
                    const Seed& seed = {});
Tensor randomStandardNormal(const Shape& shape, DType dtype = DType::Float32, const Seed& seed = {});

/// Normal, drawing again for any value more than two standard deviations from the mean.
Tensor truncatedNormal(const Shape& shape, double mean = 0, double stdDev = 1, DType dtype = DType::Float32,
                       const Seed& seed = {});

/// Gamma with shape `alpha` and, as TF.js computes it, scale `beta`.
Tensor randomGamma(const Shape& shape, double alpha, double beta = 1, DType dtype = DType::Float32,
                   const Seed& seed = {});

/// Calls `draw` for each value, in row-major order.
Tensor rand(const Shape& shape, const std::function<double()>& draw, DType dtype = DType::Float32);

/// Draws int32 outcomes from [outcomes] or [batch, outcomes] logits, or from probabilities if `normalized`.
Tensor multinomial(const Tensor& logits, int64_t numSamples, const Seed& seed = {}, bool normalized = false);

/// Zeroes each value with probability `rate` and scales the rest by 1 / (1 - rate).
/// A `noiseShape` that broadcasts to x's makes one choice for several values.
Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noiseShape = {},
               const Seed& seed = {});

}  // namespace pentad
