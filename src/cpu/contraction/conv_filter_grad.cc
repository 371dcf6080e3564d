// The filter's gradient as a product whose rows are the filter's taps and input channels, and whose segments
// are rows of the image.
#include "cpu/contraction/conv.h"
#include "cpu/contraction/gemm.h"
#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

/// Zeros to put on either side of each input row, so that every tap has a value.
ir::Pad rowPadding(const ir::ConvShape& shape) {
  const ir::Window& window = shape.window;
  const ir::WindowAxis& axis = window[2];
  const int64_t after =
      std::max<int64_t>(0, inputPosition(axis, axis.output - 1, axis.taps - 1) + 1 - axis.input);
  return {ir::Pad::Mode::Constant,
          {shape.batch * window[0].input * window[1].input, axis.input * shape.inChannels},
          {0, axis.padBefore * shape.inChannels},
          {0, after * shape.inChannels}};
}

/// A small filter gives threads too little to share, so the rows of dy are summed in equal parts.
int64_t choosePartCount(const ir::ConvShape& shape) {
  constexpr int64_t kMaxParts = 16;
  constexpr int64_t kMinPartPixels = 512;
  constexpr int64_t kMaxPartialWords = 256 << 10;
  const int64_t rows = outputRowCount(shape);
  const int64_t filterWords =
      ir::tapCount(shape.window) * shape.inChannels / shape.groups * shape.outChannels;
  int64_t parts =
      std::min({kMaxParts, rows * shape.window[2].output / kMinPartPixels, kMaxPartialWords / filterWords});
  while (parts > 1 && rows % parts != 0) --parts;
  return std::max<int64_t>(parts, 1);
}

class FilterGrad {
 public:
  explicit FilterGrad(const ir::ConvShape& shape)
      : shape_(shape),
        padding_(rowPadding(shape)),
        rowWords_(padding_.before[1] + padding_.dims[1] + padding_.after[1]),
        parts_(choosePartCount(shape)),
        zeros_(rowWords_ + device::kSlackWords),
        gemm_(gemmShape(), std::nullopt) {}

  void operator()(const Operands& operands) const {
    const float* x = operands.input(0);
    device::Block padded;
    if (rowWords_ != padding_.dims[1]) {
      padded = device::Block(padding_.dims[0] * rowWords_);
      runKernel(prepare(padding_), {x}, padded.data<float>());
      x = padded.data<float>();
    }
    const int64_t filterWords = ir::tapCount(shape_.window) * groupChannels() * shape_.outChannels;
    const device::Block partials(parts_ > 1 ? parts_ * filterWords : 0);
    const auto multiply = [&](const Operands& product) {
      gemm_.run(product, [&](const TableRequest& request) { fill(x, request); });
    };
    runKernel(multiply, {x, operands.input(1)}, parts_ > 1 ? partials.data<float>() : operands.output());
    if (parts_ > 1) sumParts(partials.data<float>(), parts_, filterWords, operands.output());
  }

 private:
  int64_t groupChannels() const { return shape_.inChannels / shape_.groups; }
  int64_t rowsPerPart() const { return outputRowCount(shape_) / parts_; }

  GemmShape gemmShape() const {
    const int64_t pixels = rowsPerPart() * shape_.window[2].output;
    const int64_t groupOutputs = shape_.outChannels / shape_.groups;
    return {.rows = ir::tapCount(shape_.window) * groupChannels(),
            .segments = rowsPerPart(),
            .depth = shape_.window[2].output,
            .aStep = shape_.window[2].stride * shape_.inChannels,
            .b = {{parts_, shape_.groups},
                  pixels,
                  groupOutputs,
                  {pixels * shape_.outChannels, groupOutputs, shape_.outChannels, 1}},
            .groups = shape_.groups};
  }

  void fill(const float* x, const TableRequest& request) const {
    const ir::Window& window = shape_.window;
    const int64_t channels = groupChannels();
    const int64_t filterRowLength = window[2].taps * channels;
    const int64_t groupOffset = request.matrix % shape_.groups * channels;
    const int64_t firstOutputRow = request.matrix / shape_.groups * rowsPerPart() + request.firstSegment;
    const int64_t firstFilterRow = request.firstRow / filterRowLength;
    const int64_t firstTap = request.firstRow % filterRowLength / channels;
    for (int64_t segment = 0; segment < request.segments; ++segment) {
      const OutputRow row(window, firstOutputRow + segment);
      const float** pointer = request.table + segment * request.tableStride;
      const float** const end = pointer + request.rows;
      int64_t tap = firstTap;
      int64_t channel = request.firstRow % channels;
      for (int64_t filterRow = firstFilterRow; pointer < end; ++filterRow, tap = 0) {
        const int64_t inputRow = row.inputRow(window, filterRow / window[1].taps, filterRow % window[1].taps);
        const float* start = inputRow == OutputRow::kPadding ? zeros_.data() : x + inputRow * rowWords_;
        for (; tap < window[2].taps && pointer < end; ++tap, channel = 0) {
          const float* pixel = start + tap * window[2].dilation * shape_.inChannels + groupOffset;
          for (; channel < channels && pointer < end; ++channel) *pointer++ = pixel + channel;
        }
      }
    }
  }

  ir::ConvShape shape_;
  ir::Pad padding_;
  int64_t rowWords_;
  int64_t parts_;
  std::vector<float> zeros_;
  Gemm gemm_;
};

}  // namespace

Kernel prepare(const ir::ConvFilterGrad& grad) {
  const ir::ConvShape& shape = grad.shape;
  const bool isDepthwise =
      shape.groups > 1 && shape.groups == shape.inChannels && shape.groups == shape.outChannels;
  return isDepthwise ? prepareDepthwiseFilterGrad(shape) : orWinogradFilterGrad(shape, FilterGrad(shape));
}

}  // namespace pentad::cpu
