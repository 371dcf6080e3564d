// The filter's gradient by Winograd's method, transposed: x and dy are taken to the points tile by tile, one
// product for each point sums over the tiles, and the filter's transform is applied backward.
#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/subkernels.h"
#include "cpu/contraction/winograd.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// The transformed tiles of one batch stay in the last-level cache.
constexpr int64_t kBatchWords = 1 << 20;
constexpr int64_t kMinBatchTiles = 128;

class WinogradFilterGrad {
 public:
  WinogradFilterGrad(const ir::ConvShape& shape, int variant)
      : tiling_(shape, variant),
        inputWords_(roundUp(shape.inChannels, kMaxLanes)),
        outputWords_(roundUp(shape.outChannels, kMaxLanes)) {}

  bool operator()(const Operands& operands) const {
    const ir::ConvShape& shape = tiling_.shape();
    const int64_t points = tiling_.variant().points();
    const int64_t tapWords = shape.inChannels * shape.outChannels;
    const int64_t batches = divideRoundingUp(
        tiling_.count(), std::max(kMinBatchTiles, kBatchWords / (points * (inputWords_ + outputWords_))));
    const device::Block sums(points * tapWords);
    for (int64_t batch = 0; batch < batches; ++batch) {
      addProducts(tiling_.count() * batch / batches, tiling_.count() * (batch + 1) / batches, operands,
                  sums.data<float>());
    }
    float* result = operands.output();
    FilterTransform(tiling_.variant()).backward(sums.data<float>(), tapWords, result);
    return std::all_of(result, result + ir::tapCount(shape.window) * tapWords,
                       [](float value) { return std::isfinite(value); });
  }

 private:
  /// The first batch sets `sums`, and the others add to it.
  void addProducts(int64_t begin, int64_t end, const Operands& operands, float* sums) const {
    const ir::ConvShape& shape = tiling_.shape();
    const int64_t points = tiling_.variant().points();
    const int64_t tiles = end - begin;
    const int64_t inputStride = pointStrideFor(tiles * inputWords_);
    const int64_t outputStride = pointStrideFor(tiles * outputWords_);
    const device::Block transformed(points * (inputStride + outputStride));
    float* inputs = transformed.data<float>();
    float* outputs = inputs + points * inputStride;
    parallelRanges(tiles, grainFor(points * (inputWords_ + outputWords_)), [&](int64_t first, int64_t last) {
      tiling_.forEach(begin + first, begin + last, [&](int64_t tile, const WinogradTiling::Corner& corner) {
        tiling_.transformInput(corner, operands.input(0), inputs + (first + tile) * inputWords_, inputStride);
        tiling_.transformGradient(corner, operands.input(1), outputs + (first + tile) * outputWords_,
                                  outputStride);
      });
    });

    const ir::MatMul products{{points},
                              shape.inChannels,
                              tiles,
                              shape.outChannels,
                              {inputStride, 1, inputWords_},
                              {outputStride, outputWords_, 1}};
    if (begin == 0) return runKernel(prepare(products, std::nullopt), {inputs, outputs}, sums);
    // A product that takes several passes keeps its own partial sums in its target.
    const int64_t words = points * shape.inChannels * shape.outChannels;
    const device::Block more(words);
    runKernel(prepare(products, std::nullopt), {inputs, outputs}, more.data<float>());
    const ir::Map add{{words}, {{1}, {1}}, {{ir::Opcode::Add, ir::Type::Float, {0, 1}}}, {2}};
    runKernel(prepare(add), {sums, more.data<float>()}, sums);
  }

  WinogradTiling tiling_;
  int64_t inputWords_, outputWords_;  ///< The channels, in whole vectors.
};

}  // namespace

WinogradKernel prepareFilterGradWinograd(const ir::ConvShape& shape, int variant) {
  return WinogradFilterGrad(shape, variant);
}

}  // namespace pentad::cpu
