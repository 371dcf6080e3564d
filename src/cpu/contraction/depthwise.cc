#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/depthwise_kernels.h"
#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

/// Multiplications that repay giving work to another thread.
constexpr int64_t kMinTaskWork = 16 << 10;
/// Longer rows are divided, so that threads can share a signal of one row.
constexpr int64_t kMaxRunPixels = 512;

/// Calls visit(filter row, input row) for the rows of the filter that lie on the image.
template <typename Visit>
void forEachTapRow(const ir::Window& window, int64_t outputRow, Visit visit) {
  const OutputRow row(window, outputRow);
  for (int64_t zTap = 0; zTap < window[0].taps; ++zTap) {
    for (int64_t yTap = 0; yTap < window[1].taps; ++yTap) {
      const int64_t inputRow = row.inputRow(window, zTap, yTap);
      if (inputRow != OutputRow::kPadding) visit(zTap * window[1].taps + yTap, inputRow);
    }
  }
}

}  // namespace

Kernel prepareDepthwiseConv(const ir::ConvShape& shape, const std::optional<ir::Map>& fused) {
  return [shape, epilogue = Epilogue(fused, true)](const Operands& operands) {
    const BoundStages stages(epilogue, operands);
    const ir::WindowAxis& axis = shape.window[2];
    const int64_t channels = shape.outChannels;
    const int64_t runsPerRow = divideRoundingUp(axis.output, kMaxRunPixels);
    const int64_t runWork = std::min(axis.output, kMaxRunPixels) * channels * ir::tapCount(shape.window);
    parallelRanges(outputRowCount(shape) * runsPerRow, divideRoundingUp(kMinTaskWork, runWork),
                   [&](int64_t first, int64_t last) {
                     const device::Scratch scratch(shape.window[0].taps * shape.window[1].taps *
                                                   (sizeof(TapRow) / sizeof(Word)));
                     auto* tapRows = scratch.data<TapRow>();
                     for (int64_t run = first; run < last; ++run) {
                       const int64_t row = run / runsPerRow;
                       size_t count = 0;
                       forEachTapRow(shape.window, row, [&](int64_t filterRow, int64_t inputRow) {
                         tapRows[count++] = {operands.input(0) + inputRow * axis.input * channels,
                                             operands.input(1) + filterRow * axis.taps * channels};
                       });
                       const int64_t begin = run % runsPerRow * kMaxRunPixels;
                       const int64_t end = std::min(axis.output, begin + kMaxRunPixels);
                       const int64_t firstPixel = row * axis.output;
                       convolveDepthwiseRow({{tapRows, count},
                                             axis,
                                             channels,
                                             begin,
                                             end,
                                             epilogue.target(operands) + firstPixel * channels,
                                             firstPixel,
                                             stages});
                       epilogue.finish(operands, firstPixel + begin, firstPixel + end, 0, channels);
                     }
                   });
  };
}

Kernel prepareDepthwiseFilterGrad(const ir::ConvShape& shape) {
  return [shape](const Operands& operands) {
    constexpr int64_t kMaxParts = 32;
    const ir::WindowAxis& axis = shape.window[2];
    const int64_t channels = shape.outChannels;
    const int64_t rows = outputRowCount(shape);
    const int64_t filterWords = ir::tapCount(shape.window) * channels;
    const int64_t parts =
        std::clamp<int64_t>(rows * axis.output * filterWords / kMinTaskWork, 1, std::min(rows, kMaxParts));
    const device::Block partials(parts * filterWords);
    parallelFor(parts, [&](int64_t part) {
      float* sums = partials.data<float>() + part * filterWords;
      std::fill_n(sums, filterWords, 0.0f);
      for (int64_t row = rows * part / parts; row < rows * (part + 1) / parts; ++row) {
        forEachTapRow(shape.window, row, [&](int64_t filterRow, int64_t inputRow) {
          for (int64_t tap = 0; tap < axis.taps; ++tap) {
            const int64_t begin = firstOutputFrom(axis, tap, 0);
            const int64_t end = std::min(axis.output, firstOutputFrom(axis, tap, axis.input));
            if (begin >= end) continue;
            addPixelProducts(
                operands.input(0) + (inputRow * axis.input + inputPosition(axis, begin, tap)) * channels,
                axis.stride * channels, operands.input(1) + (row * axis.output + begin) * channels,
                end - begin, channels, sums + (filterRow * axis.taps + tap) * channels);
          }
        });
      }
    });
    sumParts(partials.data<float>(), parts, filterWords, operands.output());
  };
}

}  // namespace pentad::cpu
