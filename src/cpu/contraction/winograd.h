// What the forms of Winograd convolution share.
#pragma once

#include "cpu/contraction/winograd_tiling.h"
#include "cpu/work.h"

namespace pentad::cpu {

/// Returns false, with its outputs spoiled, if it met an infinity or a NaN.
using WinogradKernel = std::function<bool(const Operands&)>;

/// `variant` indexes kWinogradVariants. For tiles it covers the whole filter, and for rows only its height.
WinogradKernel prepareTileWinograd(const ir::ConvShape& shape, int variant,
                                   const std::optional<ir::Map>& epilogue);
WinogradKernel prepareRowWinograd(const ir::ConvShape& shape, int variant,
                                  const std::optional<ir::Map>& epilogue);

WinogradKernel prepareFilterGradWinograd(const ir::ConvShape& shape, int variant);

class FilterTransform {
 public:
  explicit FilterTransform(const WinogradVariant& variant);

  /// filter [the variant's taps, tapWords] -> target [its points, tapWords].
  void operator()(const float* filter, int64_t tapWords, float* target) const;
  /// The transposition of that: from the points to the taps.
  void backward(const float* points, int64_t tapWords, float* target) const;

 private:
  int points_, taps_;
  std::vector<float> coefficients_;  ///< [points, taps]
};

/// Room for `words` at each point. An odd number of cache lines spreads the points over the cache's sets.
inline int64_t pointStrideFor(int64_t words) {
  return (divideRoundingUp(words, kLineWords) | 1) * kLineWords;
}

}  // namespace pentad::cpu
