// Convolution as a product of the input's patches, read where they lie, with the filter.
#include "cpu/contraction/conv.h"
#include "cpu/contraction/gemm.h"

namespace pentad::cpu {
namespace {

/// Finds the segments of patches. A segment is a whole row of the filter where that is contiguous in the
/// input, and one tap otherwise.
class Patches {
 public:
  explicit Patches(const ir::ConvShape& shape)
      : shape_(shape),
        groupChannels_(shape.inChannels / shape.groups),
        segmentTaps_(shape.groups == 1 && shape.window[2].dilation == 1 ? shape.window[2].taps : 1),
        zeros_(segmentTaps_ * groupChannels_ + device::kSlackWords) {}

  GemmShape gemmShape() const {
    const int64_t taps = ir::tapCount(shape_.window);
    const int64_t groupOutputs = shape_.outChannels / shape_.groups;
    return {
        .rows = shape_.batch * ir::outputPixels(shape_.window),
        .segments = taps / segmentTaps_,
        .depth = segmentTaps_ * groupChannels_,
        .aStep = 1,
        .b = {{shape_.groups}, taps * groupChannels_, groupOutputs, {groupOutputs, shape_.outChannels, 1}},
        .groups = shape_.groups,
        .copiesSegments = segmentTaps_ > 1,
        .aStride = isOneUnpaddedRow() ? shape_.window[2].stride * shape_.inChannels : 0};
  }

  void fill(const float* input, const TableRequest& request) const {
    const ir::Window& window = shape_.window;
    const int64_t rowWords = window[2].input * shape_.inChannels;
    input += request.matrix * groupChannels_;
    float* spare = request.spare;
    const int64_t tapsBefore = request.firstSegment * segmentTaps_;
    const Tap firstTap{tapsBefore / window[2].taps / window[1].taps,
                       tapsBefore / window[2].taps % window[1].taps, tapsBefore % window[2].taps};
    int64_t rowIndex = request.firstRow / window[2].output;
    int64_t begin = request.firstRow % window[2].output;
    for (int64_t done = 0; done < request.rows; ++rowIndex, begin = 0) {
      const int64_t end = std::min(window[2].output, begin + request.rows - done);
      const OutputRow row(window, rowIndex);
      Tap tap = firstTap;
      for (int64_t segment = 0; segment < request.segments; ++segment, tap = following(tap)) {
        const int64_t inputRow = row.inputRow(window, tap.z, tap.y);
        const std::span pointers(request.table + segment * request.tableStride + done, end - begin);
        if (inputRow == OutputRow::kPadding) {
          std::fill(pointers.begin(), pointers.end(), zeros_.data());
        } else {
          fillRun(input + inputRow * rowWords, inputPosition(window[2], begin, tap.x), pointers, spare);
        }
      }
      done += end - begin;
    }
  }

 private:
  struct Tap {
    int64_t z, y, x;
  };

  /// The first tap of the next segment.
  Tap following(Tap tap) const {
    if (tap.x + segmentTaps_ < shape_.window[2].taps) return {tap.z, tap.y, tap.x + segmentTaps_};
    return tap.y + 1 < shape_.window[1].taps ? Tap{tap.z, tap.y + 1, 0} : Tap{tap.z + 1, 0, 0};
  }

  bool isOneUnpaddedRow() const {
    const auto& [z, y, x] = shape_.window;
    return shape_.batch == 1 && z == ir::WindowAxis{} && y == ir::WindowAxis{} && x.padBefore <= 0 &&
           inputPosition(x, x.output - 1, x.taps - 1) < x.input;
  }

  /// Segments along one input row, the first of which starts at pixel `x`.
  void fillRun(const float* row, int64_t x, std::span<const float*> pointers, float*& spare) const {
    const int64_t channels = shape_.inChannels;
    const int64_t stride = shape_.window[2].stride;
    const int64_t lastInside = shape_.window[2].input - segmentTaps_;
    size_t begin = 0;
    size_t end = pointers.size();
    for (; begin < end && x < 0; ++begin, x += stride) pointers[begin] = copyWithPadding(row, x, spare);
    for (int64_t last = x + (end - begin - 1) * stride; begin < end && last > lastInside; last -= stride) {
      pointers[--end] = copyWithPadding(row, last, spare);
    }
    const float* pointer = row + x * channels;
    const int64_t step = stride * channels;
    // A fixed length lets the compiler vectorise the loop.
    constexpr int64_t kBlock = 8;
    for (; begin + kBlock <= end; begin += kBlock, pointer += kBlock * step) {
#pragma GCC unroll 8
      for (int64_t index = 0; index < kBlock; ++index) pointers[begin + index] = pointer + index * step;
    }
    for (; begin < end; ++begin, pointer += step) pointers[begin] = pointer;
  }

  const float* copyWithPadding(const float* row, int64_t x, float*& spare) const {
    const int64_t channels = shape_.inChannels;
    const int64_t begin = std::max<int64_t>(x, 0);
    const int64_t end = std::min(x + segmentTaps_, shape_.window[2].input);
    if (begin >= end) return zeros_.data();
    float* segment = spare;
    spare = std::fill_n(spare, (begin - x) * channels, 0.0f);
    spare = std::copy(row + begin * channels, row + end * channels, spare);
    spare = std::fill_n(spare, (x + segmentTaps_ - end) * channels, 0.0f);
    return segment;
  }

  ir::ConvShape shape_;
  int64_t groupChannels_;
  int64_t segmentTaps_;
  std::vector<float> zeros_;
};

}  // namespace

Kernel prepareDirectConv(const ir::ConvShape& shape, const std::optional<ir::Map>& epilogue) {
  Patches patches(shape);
  Gemm gemm(patches.gemmShape(), epilogue);
  return [patches = std::move(patches), gemm = std::move(gemm)](const Operands& operands) {
    gemm.run(operands, [&](const TableRequest& request) { patches.fill(operands.input(0), request); });
  };
}

}  // namespace pentad::cpu
