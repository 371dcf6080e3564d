// Winograd's method down the columns only, for filters too wide or too strided for it along the rows.
// Whole rows are transformed, and each point is then a direct convolution of one row.
#include <atomic>

#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/subkernels.h"
#include "cpu/contraction/winograd.h"

namespace pentad::cpu {
namespace {

ir::ConvShape oneRowOf(ir::ConvShape shape) {
  shape.batch = 1;
  shape.window[1] = {};
  return shape;
}

class RowWinogradConv {
 public:
  RowWinogradConv(const ir::ConvShape& shape, int variant, const std::optional<ir::Map>& epilogue)
      : shape_(shape),
        variant_(variant),
        axis_(kWinogradVariants[variant].y),
        inputWords_(shape.window[2].input * shape.inChannels),
        zeros_(inputWords_ + device::kSlackWords),
        epilogue_(epilogue, true),
        convolveRow_(prepareDirectConv(oneRowOf(shape), std::nullopt)) {}

  bool operator()(const Operands& operands) const {
    const std::shared_ptr<const Filters> filters = transformedFilters(operands);
    const int64_t bands = divideRoundingUp(shape_.window[1].output, axis_.outputs());
    std::atomic<bool> isFinite = true;
    parallelFor(shape_.batch * bands, [&](int64_t task) {
      if (!runBand(task / bands, task % bands * axis_.outputs(), operands, *filters)) isFinite = false;
    });
    return isFinite;
  }

 private:
  /// One for each point.
  using Filters = std::vector<device::BufferPtr>;

  std::shared_ptr<Filters> transformedFilters(const Operands& operands) const {
    const int64_t rowWords = shape_.window[2].taps * shape_.inChannels * shape_.outChannels;
    return derivedWeights<Filters>(operands, {"winograd rows", {variant_, rowWords}}, [&] {
      const device::Block transformed(axis_.points * rowWords);
      const FilterTransform transform(kWinogradVariants[variant_]);
      transform(operands.input(1), rowWords, transformed.data<float>());
      Filters filters;
      for (int point = 0; point < axis_.points; ++point) {
        filters.push_back(std::make_shared<device::Buffer>(rowWords));
        std::copy_n(transformed.data() + point * rowWords, rowWords, filters.back()->data());
      }
      return filters;
    });
  }

  bool runBand(int64_t image, int64_t top, const Operands& operands, const Filters& filters) const {
    const ir::WindowAxis& rows = shape_.window[1];
    const int64_t width = shape_.window[2].output;
    const int64_t channels = shape_.outChannels;
    const int64_t inputStride = pointStrideFor(inputWords_);
    const int64_t productStride = pointStrideFor(width * channels);
    const device::Scratch scratch(axis_.points * (inputStride + productStride));
    float* inputs = scratch.data<float>();
    float* products = inputs + axis_.points * inputStride;

    std::array<const float*, kMaxWinogradPoints> sources;
    for (int point = 0; point < axis_.points; ++point) {
      const int64_t y = inputPosition(rows, top, point);
      sources[point] = y >= 0 && y < rows.input ? operands.input(0) + (image * rows.input + y) * inputWords_
                                                : zeros_.data();
    }
    transformInputTile(variant_, sources.data(), inputWords_, inputs, inputStride);
    for (int point = 0; point < axis_.points; ++point) {
      runKernel(convolveRow_, {inputs + point * inputStride, filters[point]->data<float>()},
                products + point * productStride, filters[point].get());
    }

    const BoundStages stages(epilogue_, operands);
    const int64_t firstPixel = (image * rows.output + top) * width;
    OutputTile tile{.pointStride = productStride,
                    .columns = channels,
                    .height = std::min<int64_t>(axis_.outputs(), rows.output - top),
                    .width = 1,
                    .imageWidth = width,
                    .channels = channels,
                    .result = epilogue_.target(operands),
                    .bias = stages.initial(),
                    .stages = stages.stages()};
    bool isFinite = true;
    for (int64_t x = 0; x < width; ++x) {
      tile.products = products + x * channels;
      tile.firstPixel = firstPixel + x;
      isFinite &= transformOutputTile(variant_, tile);
    }
    epilogue_.finish(operands, firstPixel, firstPixel + tile.height * width, 0, channels);
    return isFinite;
  }

  ir::ConvShape shape_;
  int variant_;
  WinogradAxis axis_;
  int64_t inputWords_;  ///< Of a row.
  std::vector<float> zeros_;
  Epilogue epilogue_;
  Kernel convolveRow_;
};

}  // namespace

WinogradKernel prepareRowWinograd(const ir::ConvShape& shape, int variant,
                                  const std::optional<ir::Map>& epilogue) {
  return RowWinogradConv(shape, variant, epilogue);
}

}  // namespace pentad::cpu
