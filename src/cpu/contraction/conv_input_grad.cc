// The input's gradient as ordinary convolutions of dy with the flipped filter: one for each class of input
// positions that the same taps reach, which with a stride of 1 is all of them.
#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/subkernels.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// Input positions first, first + stride, ... along one axis, and the taps that reach them.
struct AxisPhase {
  int64_t first;
  int64_t lastTap, tapStep;
  ir::WindowAxis window;  ///< From dy to those positions, with the taps in reverse.
};

std::vector<AxisPhase> phasesOf(const ir::WindowAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tapStep = axis.stride / common;
  std::vector<AxisPhase> phases;
  for (int64_t firstTap = 0; firstTap < std::min(tapStep, axis.taps); ++firstTap) {
    const int64_t first = (inputPosition(axis, 0, firstTap) % axis.stride + axis.stride) % axis.stride;
    if (first >= axis.input) continue;
    const int64_t taps = divideRoundingUp(axis.taps - firstTap, tapStep);
    const int64_t lastTap = firstTap + (taps - 1) * tapStep;
    const ir::WindowAxis window{.input = axis.output,
                                .output = divideRoundingUp(axis.input - first, axis.stride),
                                .taps = taps,
                                .dilation = axis.dilation / common,
                                .padBefore = (inputPosition(axis, 0, lastTap) - first) / axis.stride};
    phases.push_back({first, lastTap, tapStep, window});
  }
  return phases;
}

struct Phase {
  std::array<AxisPhase, 3> axes;
  ir::ConvShape shape;
  Kernel conv;
};

class InputGrad {
 public:
  explicit InputGrad(const ir::ConvShape& shape) : shape_(shape) {
    int64_t reached = 0;
    for (const AxisPhase& z : phasesOf(shape.window[0])) {
      for (const AxisPhase& y : phasesOf(shape.window[1])) {
        for (const AxisPhase& x : phasesOf(shape.window[2])) {
          const ir::ConvShape reverse{
              shape.batch, shape.outChannels, shape.inChannels, shape.groups, {z.window, y.window, x.window}};
          phases_.push_back({{z, y, x}, reverse, prepare(ir::Conv{reverse}, std::nullopt)});
          reached += ir::outputPixels(reverse.window);
        }
      }
    }
    reachesAll_ = reached == ir::inputPixels(shape.window);
  }

  void operator()(const Operands& operands) const {
    const auto filters = filtersFor(operands);
    if (!reachesAll_) {
      std::fill_n(operands.output(), shape_.batch * ir::inputPixels(shape_.window) * shape_.inChannels, 0.0f);
    }
    for (size_t index = 0; index < phases_.size(); ++index) {
      const Phase& phase = phases_[index];
      device::Buffer& filter = *(*filters)[index];
      const auto convolveInto = [&](float* target) {
        runKernel(phase.conv, {operands.input(0), filter.data<float>()}, target, &filter);
      };
      if (reachesAll_ && phases_.size() == 1) return convolveInto(operands.output());
      const device::Block part(shape_.batch * ir::outputPixels(phase.shape.window) * shape_.inChannels);
      convolveInto(part.data<float>());
      interleave(phase, part.data<float>(), operands.output());
    }
  }

 private:
  using Filters = std::vector<device::BufferPtr>;

  /// The phase's taps, reversed, with input and output channels exchanged in each group.
  device::BufferPtr flippedFilter(const Phase& phase, const float* filter) const {
    const int64_t groupInputs = shape_.inChannels / shape_.groups;
    const int64_t groupOutputs = shape_.outChannels / shape_.groups;
    ir::Dims dims = {0, 0, 0, groupOutputs, shape_.groups, groupInputs};
    ir::Strides strides = {0, 0, 0, 1, groupOutputs, shape_.outChannels};
    int64_t tapWords = groupInputs * shape_.outChannels;
    for (size_t axis = 3; axis-- > 0; tapWords *= shape_.window[axis].taps) {
      dims[axis] = phase.axes[axis].window.taps;
      strides[axis] = -phase.axes[axis].tapStep * tapWords;
      filter += phase.axes[axis].lastTap * tapWords;
    }
    auto flipped = std::make_shared<device::Buffer>(product(dims));
    copyStrided(filter, dims, strides, flipped->data<float>());
    return flipped;
  }

  std::shared_ptr<Filters> filtersFor(const Operands& operands) const {
    // The image's size is not in the key, so that all sizes share the filters.
    const auto& [z, y, x] = shape_.window;
    device::Buffer::Key key{"flipped filters",
                            {shape_.inChannels, shape_.outChannels, shape_.groups, z.taps, y.taps, x.taps}};
    for (const Phase& phase : phases_) {
      for (const AxisPhase& axis : phase.axes) {
        key.furtherParameters.insert(key.furtherParameters.end(), {axis.lastTap, axis.tapStep});
      }
    }
    return derivedWeights<Filters>(operands, std::move(key), [&] {
      Filters filters;
      for (const Phase& phase : phases_) filters.push_back(flippedFilter(phase, operands.input(1)));
      return filters;
    });
  }

  void interleave(const Phase& phase, const float* part, float* dx) const {
    const ir::Window& window = shape_.window;
    const int64_t channels = shape_.inChannels;
    const int64_t pixels = phase.shape.window[2].output;
    parallelRanges(outputRowCount(phase.shape), grainFor(2 * pixels * channels),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t index = begin; index < end; ++index) {
                       const OutputRow row(phase.shape.window, index);
                       const int64_t z = phase.axes[0].first + row.z * window[0].stride;
                       const int64_t y = phase.axes[1].first + row.y * window[1].stride;
                       const int64_t first =
                           ((row.image * window[0].input + z) * window[1].input + y) * window[2].input +
                           phase.axes[2].first;
                       const float* source = part + index * pixels * channels;
                       for (int64_t pixel = 0; pixel < pixels; ++pixel, source += channels) {
                         float* target = dx + (first + pixel * window[2].stride) * channels;
                         if (channels == 1) {
                           *target = *source;
                         } else {
                           std::copy_n(source, channels, target);
                         }
                       }
                     }
                   });
  }

  ir::ConvShape shape_;
  std::vector<Phase> phases_;
  bool reachesAll_;
};

bool tilesTheInput(const ir::WindowAxis& axis) {
  return axis.taps == axis.stride && axis.dilation == 1 && axis.padBefore == 0 &&
         axis.input == axis.output * axis.stride;
}

/// Where windows lie side by side, one product gives each its block of dx, and a copy puts them in place.
Kernel prepareTiledInputGrad(const ir::ConvShape& shape) {
  const auto& [z, y, x] = shape.window;
  const int64_t windows = shape.batch * ir::outputPixels(shape.window);
  const int64_t run = x.taps * shape.inChannels;
  const int64_t blockWords = z.taps * y.taps * run;
  const ir::MatMul blocks{
      {}, windows, shape.outChannels, blockWords, {shape.outChannels, 1}, {1, shape.outChannels}};
  const int64_t rowWords = x.output * blockWords;
  const ir::Dims dims = {shape.batch * z.output, z.taps, y.output, y.taps, x.output, run};
  const ir::Strides strides = {y.output * rowWords, y.taps * run, rowWords, run, blockWords, 1};
  return [=, multiply = prepare(blocks, std::nullopt)](const Operands& operands) {
    const device::Block products(windows * blockWords);
    runKernel(multiply, {operands.input(0), operands.input(1)}, products.data<float>(), operands.buffers[1]);
    copyStrided(products.data<float>(), dims, strides, operands.output());
  };
}

}  // namespace

Kernel prepare(const ir::ConvInputGrad& grad) {
  const ir::ConvShape& shape = grad.shape;
  const bool isTiled = shape.groups == 1 && ir::tapCount(shape.window) > 1 &&
                       std::all_of(shape.window.begin(), shape.window.end(), tilesTheInput);
  return isTiled ? prepareTiledInputGrad(shape) : InputGrad(shape);
}

}  // namespace pentad::cpu
