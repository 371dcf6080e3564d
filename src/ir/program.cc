#include "ir/program.h"

#include <algorithm>
#include <iterator>

#include "base/shape.h"
#include "base/text.h"

namespace pentad::ir {
namespace {

const ConvShape* convShapeOf(const Primitive& primitive) {
  if (const auto* conv = std::get_if<Conv>(&primitive)) return &conv->shape;
  if (const auto* grad = std::get_if<ConvInputGrad>(&primitive)) return &grad->shape;
  if (const auto* grad = std::get_if<ConvFilterGrad>(&primitive)) return &grad->shape;
  return nullptr;
}

std::string describeCode(const Map& map) {
  std::string text;
  for (const Instruction& instruction : map.code) text += formatText(" {}", nameOf(instruction.opcode));
  return text.empty() ? " copy" : text;
}

std::string describeWindow(const Window& window) {
  const auto along = [&](int64_t WindowAxis::* field) {
    Shape values = {window[1].*field, window[2].*field};
    if (window[0] != WindowAxis{}) values.insert(values.begin(), window[0].*field);
    return toString(values);
  };
  return formatText("{} taps {} strides {}", along(&WindowAxis::input), along(&WindowAxis::taps),
                    along(&WindowAxis::stride));
}

std::string describeGeometry(const Primitive& primitive) {
  if (const auto* map = std::get_if<Map>(&primitive)) return toString(map->dims) + describeCode(*map);
  if (const auto* pad = std::get_if<Pad>(&primitive)) return toString(pad->dims);
  if (const auto* concat = std::get_if<Concat>(&primitive)) {
    return formatText("{} x {}", concat->rows, toString(concat->widths));
  }
  if (const auto* reduce = std::get_if<Reduce>(&primitive)) {
    return toString(Shape{reduce->axis.outer, reduce->axis.extent, reduce->axis.inner});
  }
  if (const auto* matMul = std::get_if<MatMul>(&primitive)) {
    return formatText("{} x [{},{}] by [{},{}]", product(matMul->batch), matMul->m, matMul->k, matMul->k,
                      matMul->n);
  }
  if (const ConvShape* conv = convShapeOf(primitive)) {
    return formatText("{} x {} channels {}->{} groups {}", conv->batch, describeWindow(conv->window),
                      conv->inChannels, conv->outChannels, conv->groups);
  }
  if (const auto* pool = std::get_if<Pool>(&primitive)) {
    return formatText("{} x {} channels {}", pool->batch, describeWindow(pool->window), pool->channels);
  }
  if (const auto* resize = std::get_if<Resize>(&primitive)) {
    return toString(Shape{resize->batch, resize->outHeight, resize->outWidth, resize->channels});
  }
  return "";
}

int64_t flopCount(const Map& map) {
  return product(map.dims) * static_cast<int64_t>(map.code.size());
}

int64_t flopCount(const Primitive& primitive) {
  if (const auto* map = std::get_if<Map>(&primitive)) return flopCount(*map);
  if (const auto* reduce = std::get_if<Reduce>(&primitive)) {
    return reduce->axis.outer * reduce->axis.extent * reduce->axis.inner;
  }
  if (const auto* matMul = std::get_if<MatMul>(&primitive)) {
    return 2 * product(matMul->batch) * matMul->m * matMul->k * matMul->n;
  }
  if (const ConvShape* conv = convShapeOf(primitive)) {
    const int64_t outputs = conv->batch * outputPixels(conv->window) * conv->outChannels;
    return 2 * outputs * tapCount(conv->window) * (conv->inChannels / conv->groups);
  }
  if (const auto* pool = std::get_if<Pool>(&primitive)) {
    const int64_t taps = std::min(tapCount(pool->window), inputPixels(pool->window));
    return pool->batch * outputPixels(pool->window) * pool->channels * taps;
  }
  return 0;
}

}  // namespace

std::string_view nameOf(const Primitive& primitive) {
  static constexpr std::string_view kNames[] = {
      "Map",    "Iota",         "Pad",           "Concat",         "Reduce", "ArgReduce", "Scan",   "Softmax",
      "MatMul", "Conv",         "ConvInputGrad", "ConvFilterGrad", "Pool",   "PoolGrad",  "Gather", "Scatter",
      "TopK",   "SearchSorted", "Resize",        "ResizeGrad",     "Warp",   "Fft"};
  static_assert(std::size(kNames) == std::variant_size_v<Primitive>);
  return kNames[primitive.index()];
}

std::string describe(const Step& step) {
  const std::string geometry = describeGeometry(step.primitive);
  return step.fused ? geometry + " with" + describeCode(*step.fused) : geometry;
}

int64_t flopCount(const Step& step) {
  return flopCount(step.primitive) + (step.fused ? flopCount(*step.fused) : 0);
}

int64_t wordsMoved(const Step& step, const Program& program) {
  int64_t words = 0;
  for (ValueId output : step.outputs) words += program.sizes[output];
  // A slice or a gather reads no more of its input than it writes.
  const bool isSelective =
      std::holds_alternative<Map>(step.primitive) || std::holds_alternative<Gather>(step.primitive);
  const int64_t mostRead = isSelective ? program.sizes[step.outputs[0]] : INT64_MAX;
  for (const Operand& input : step.inputs) words += std::min(program.sizes[input.value], mostRead);
  return words;
}

}  // namespace pentad::ir
