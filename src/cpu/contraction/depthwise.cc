#include <numeric>

#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/depthwise_kernels.h"
#include "cpu/contraction/subkernels.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// Multiplications that repay giving work to another thread.
constexpr int64_t kMinTaskWork = 16 << 10;
/// Longer rows are divided, so that threads can share a signal of one row.
constexpr int64_t kMaxRunPixels = 512;
constexpr int64_t kMaxBlockRows = 8;
constexpr int64_t kMinPixelsToShare = 96;
/// With this many channels, a tile's input and weights stay in the L1 cache for the tile below.
constexpr int64_t kSliceChannels = 64;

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

/// Pixels that are a multiple of many words apart fall in the same few sets of the L1 cache, too few for a
/// tile.
bool thrashesTheCache(const ir::ConvShape& shape) {
  constexpr int64_t kWayWords = 1024;
  constexpr int64_t kWays = 8;
  const auto& [z, y, x] = shape.window;
  if (z != ir::WindowAxis{} || y.dilation != 1 || y.stride > y.taps || x.input > kMaxRunPixels) return false;
  const int64_t sets = kWayWords / std::gcd(kWayWords, shape.outChannels);
  const int64_t tileLines = y.taps * (std::min<int64_t>(x.input, 7 + x.taps) + x.taps);
  return shape.outChannels % (2 * kSliceChannels) == 0 && tileLines > kWays * sets;
}

/// Tall blocks reuse their input from the L1 cache, but read it in an order that prefetchers cannot follow.
int64_t chooseBlockRows(const ir::ConvShape& shape) {
  constexpr int64_t kWordsNearby = 256 << 10;
  const auto& [z, y, x] = shape.window;
  const bool isNearby = shape.batch * ir::inputPixels(shape.window) * shape.outChannels <= kWordsNearby;
  const int64_t uses = y.taps / y.stride;
  const bool isTall = uses > 3 || (uses > 1 && isNearby && shape.outChannels > kSliceChannels);
  return isTall || thrashesTheCache(shape) ? kMaxBlockRows : 1;
}

class DepthwiseConv {
 public:
  DepthwiseConv(const ir::ConvShape& shape, const std::optional<ir::Map>& fused)
      : shape_(shape),
        epilogue_(fused, true),
        blockRows_(chooseBlockRows(shape)),
        copiesInput_(thrashesTheCache(shape)) {}

  void operator()(const Operands& operands) const {
    const BoundStages stages(epilogue_, operands);
    const int64_t width = shape_.window[2].output;
    const int64_t rows = outputRowCount(shape_);
    const int64_t channels = shape_.outChannels;
    const int64_t taps = ir::tapCount(shape_.window);
    // Threads share the channels of a small image, as they do in the products before and after it.
    if (rows * width < kMinPixelsToShare && rows <= kMaxBlockRows && channels > kSliceChannels) {
      const int64_t slices = divideRoundingUp(channels, kSliceChannels);
      const int64_t parts = std::clamp<int64_t>(rows * width * taps * channels / kMinTaskWork, 1,
                                                std::min<int64_t>(slices, availableThreads()));
      const auto channelAt = [&](int64_t part) {
        return std::min(channels, slices * part / parts * kSliceChannels);
      };
      return parallelFor(parts, [&](int64_t part) {
        run({0, rows, 0, width}, channelAt(part), channelAt(part + 1), operands, stages);
      });
    }
    const int64_t runs = divideRoundingUp(width, kMaxRunPixels) * rows;
    const int64_t grain =
        std::max(divideRoundingUp(kMinTaskWork, std::min(width, kMaxRunPixels) * channels * taps),
                 std::min(blockRows_ - 1, runs / availableThreads()));
    parallelRanges(runs, grain, [&](int64_t firstRun, int64_t endRun) {
      forEachRectangle(firstRun, endRun, rows, 1, [&](const Rectangle& part) {
        const int64_t pixel = part.row * kMaxRunPixels;
        const int64_t blocks = divideRoundingUp(part.columns, kMaxBlockRows);
        const auto rowAt = [&](int64_t block) { return part.column + part.columns * block / blocks; };
        for (int64_t block = 0; block < blocks; ++block) {
          const Rectangle area{rowAt(block), rowAt(block + 1) - rowAt(block), pixel,
                               std::min(kMaxRunPixels, width - pixel)};
          run(area, 0, channels, operands, stages);
        }
      });
    });
  }

 private:
  /// `area` is in output rows and pixels.
  void run(const Rectangle& area, int64_t firstChannel, int64_t endChannel, const Operands& operands,
           const BoundStages& stages) const {
    const ir::Window& window = shape_.window;
    const ir::WindowAxis& axis = window[2];
    const int64_t channels = shape_.outChannels;
    const int64_t taps = ir::tapCount(window);
    const RowRange copied = copiesInput_ ? inputRowsOf(area) : RowRange();
    const int64_t copiedPixels = copied.count() * axis.input;
    const int64_t copyWords = copiesInput_ ? (copiedPixels + taps) * kSliceChannels : 0;
    const device::Scratch scratch(copyWords + area.rows * taps / axis.taps * (sizeof(TapRow) / sizeof(Word)));
    float* inputCopy = scratch.data<float>();
    float* weightCopy = inputCopy + copiedPixels * kSliceChannels;

    const int64_t stride = copiesInput_ ? kSliceChannels : channels;
    const float* input = copiesInput_ ? inputCopy : operands.input(0);
    const float* weights = copiesInput_ ? weightCopy : operands.input(1);
    std::array<std::span<const TapRow>, kMaxBlockRows> rows;
    auto* tapRow = reinterpret_cast<TapRow*>(inputCopy + copyWords);
    for (int64_t row = 0; row < area.rows; ++row) {
      const TapRow* first = tapRow;
      forEachTapRow(window, area.row + row, [&](int64_t filterRow, int64_t inputRow) {
        *tapRow++ = {input + (inputRow - copied.begin) * axis.input * stride,
                     weights + filterRow * axis.taps * stride};
      });
      rows[row] = {first, tapRow};
    }

    for (int64_t channel = firstChannel, slice = 0; channel < endChannel; channel += slice) {
      const int64_t left = endChannel - channel;
      slice = blockRows_ == 1 || left < kSliceChannels * 3 / 2 ? left : kSliceChannels;
      if (copiesInput_) {
        copyPixels(operands.input(0) + copied.begin * axis.input * channels + channel, channels, copiedPixels,
                   slice, inputCopy, stride);
        copyPixels(operands.input(1) + channel, channels, taps, slice, weightCopy, stride);
      }
      for (int64_t row = 0; row < area.rows; row += blockRows_) {
        const int64_t firstPixel = (area.row + row) * axis.output;
        convolveDepthwise({std::span(rows).subspan(row, std::min(blockRows_, area.rows - row)), axis, stride,
                           copiesInput_ ? 0 : channel, slice, area.column, area.column + area.columns,
                           epilogue_.target(operands) + firstPixel * channels + channel, channels, firstPixel,
                           channel, stages});
      }
    }
    for (int64_t row = area.row; row < area.row + area.rows; ++row) {
      const int64_t first = row * axis.output + area.column;
      epilogue_.finish(operands, first, first + area.columns, firstChannel, endChannel);
    }
  }

  RowRange inputRowsOf(const Rectangle& area) const {
    RowRange read{INT64_MAX, 0};
    for (int64_t row = area.row; row < area.row + area.rows; ++row) {
      forEachTapRow(shape_.window, row, [&](int64_t, int64_t inputRow) {
        read = {std::min(read.begin, inputRow), std::max(read.end, inputRow + 1)};
      });
    }
    return read.count() > 0 ? read : RowRange();
  }

  ir::ConvShape shape_;
  Epilogue epilogue_;
  int64_t blockRows_;
  bool copiesInput_;  ///< A slice at a time, so that its pixels are close together.
};

}  // namespace

Kernel prepareDepthwiseConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue) {
  return DepthwiseConv(shape, epilogue);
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
