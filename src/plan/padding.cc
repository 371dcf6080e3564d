#include <optional>

#include "plan/passes.h"

namespace pentad::plan {
namespace {

/// The convolution of the Pad's input that equals `shape` on its output, if only spatial axes are padded.
std::optional<ir::ConvShape> absorb(const ir::Pad& pad, ir::ConvShape shape) {
  // A reshape may lie between the two, so axes of length one are skipped on both sides.
  std::vector<size_t> padAxes;
  const auto paddedLength = [&](size_t axis) { return pad.before[axis] + pad.dims[axis] + pad.after[axis]; };
  for (size_t axis = pad.dims.size(); axis-- > 0;) {
    if (paddedLength(axis) != 1) padAxes.push_back(axis);
  }
  const auto matchNext = [&](int64_t length, ir::WindowAxis* spatial) {
    if (length == 1) return true;
    if (padAxes.empty() || paddedLength(padAxes.back()) != length) return false;
    const size_t axis = padAxes.back();
    padAxes.pop_back();
    if (spatial == nullptr) return pad.dims[axis] == length;
    spatial->input = pad.dims[axis];
    spatial->padBefore += pad.before[axis];
    return true;
  };

  if (!matchNext(shape.batch, nullptr)) return std::nullopt;
  for (ir::WindowAxis& axis : shape.window) {
    if (!matchNext(axis.input, &axis)) return std::nullopt;
  }
  if (!matchNext(shape.inChannels, nullptr) || !padAxes.empty()) return std::nullopt;
  return shape;
}

}  // namespace

void foldPadding(ir::Program& program) {
  const Usage usage(program);
  for (ir::Step& step : program.steps) {
    auto* conv = std::get_if<ir::Conv>(&step.primitive);
    if (conv == nullptr || step.inputs[0].offset != 0) continue;
    const int writerIndex = usage.writer[step.inputs[0].value];
    if (writerIndex == Usage::kNoStep) continue;
    const ir::Step& writer = program.steps[writerIndex];
    const auto* pad = std::get_if<ir::Pad>(&writer.primitive);
    if (pad == nullptr || pad->mode != ir::Pad::Mode::Constant || writer.inputs.size() != 1) continue;
    if (const auto shape = absorb(*pad, conv->shape)) {
      conv->shape = *shape;
      step.inputs[0] = writer.inputs[0];
    }
  }
}

}  // namespace pentad::plan
