#include "cpu/bands/row_step.h"

#include <algorithm>

#include "cpu/contraction/conv.h"

namespace pentad::cpu {

std::optional<RowStep> RowStep::of(const ir::Step& step, const ir::Program& program,
                                   std::optional<ImageRows> wanted) {
  if (step.outputs.size() != 1) return std::nullopt;
  RowStep result;
  result.step_ = &step;
  const auto takeWantedRows = [&](int64_t length) {
    if (!wanted || length % (wanted->images * wanted->rows) != 0) return false;
    result.images_ = wanted->images;
    result.window_ = {.input = wanted->rows, .output = wanted->rows};
    return true;
  };

  if (const auto* conv = std::get_if<ir::Conv>(&step.primitive)) {
    // Winograd's rounding depends on where its tiles start, and it is not short of bandwidth anyway.
    const ir::ConvShape& shape = conv->shape;
    if (favoursWinograd(shape) || !result.setWindow(shape.batch, shape.window, shape.inChannels)) {
      return std::nullopt;
    }
    result.inputs_.push_back({0, false});
    if (step.fused) result.addMapInputs(*step.fused, 1);
  } else if (const auto* pool = std::get_if<ir::Pool>(&step.primitive)) {
    if (pool->kind != ir::Pool::Kind::Max || !result.setWindow(pool->batch, pool->window, pool->channels)) {
      return std::nullopt;
    }
  } else if (const auto* resize = std::get_if<ir::Resize>(&step.primitive)) {
    result.images_ = resize->batch;
    result.window_ = {.input = resize->inHeight, .output = resize->outHeight};
    result.inputs_.push_back({resize->inWidth * resize->channels, true});
    result.resizer_ = std::make_shared<const Resizer>(*resize);
  } else if (const auto* pad = std::get_if<ir::Pad>(&step.primitive)) {
    if (!result.setPadding(*pad)) return std::nullopt;
  } else if (const auto* map = std::get_if<ir::Map>(&step.primitive); map && takeWantedRows(map->dims[0])) {
    result.addMapInputs(*map, 0);
  } else if (const auto* concat = std::get_if<ir::Concat>(&step.primitive);
             concat && takeWantedRows(concat->rows)) {
    for (int64_t width : concat->widths) {
      result.inputs_.push_back({concat->rows / (wanted->images * wanted->rows) * width, true});
    }
  } else {
    return std::nullopt;
  }
  if (wanted && result.outputRows() != *wanted) return std::nullopt;
  result.outputRowWords_ = program.sizes[step.outputs[0]] / (result.images_ * result.window_.output);
  return result;
}

bool RowStep::setWindow(int64_t images, const ir::Window& window, int64_t channels) {
  // A slice of fewer pixels could be given to a kernel that sums in another order.
  constexpr int64_t kMinWidth = 7;
  images_ = images;
  window_ = window[1];
  inputs_.push_back({window[2].input * channels, true});
  const bool hasRowOfPadding =
      rowsRead(0, {0, 1}).count() <= 0 || rowsRead(0, {window_.output - 1, window_.output}).count() <= 0;
  return window[0] == ir::WindowAxis{} && window[2].output >= kMinWidth && !hasRowOfPadding;
}

bool RowStep::setPadding(const ir::Pad& pad) {
  if (pad.mode != ir::Pad::Mode::Constant || pad.dims.size() != 4 || pad.before[0] + pad.after[0] > 0) {
    return false;
  }
  images_ = pad.dims[0];
  window_ = {
      .input = pad.dims[1], .output = pad.before[1] + pad.dims[1] + pad.after[1], .padBefore = pad.before[1]};
  inputs_ = {{pad.dims[2] * pad.dims[3], true}, {0, false}};
  return true;
}

void RowStep::addMapInputs(const ir::Map& map, size_t first) {
  const int64_t lengthPerRow = map.dims[0] / (images_ * window_.output);
  for (size_t input = first; input < map.inputs.size(); ++input) {
    inputs_.push_back({lengthPerRow * map.inputs[input][0], ir::isContiguous(map.dims, map.inputs[input])});
  }
}

RowRange RowStep::rowsRead(size_t input, RowRange output) const {
  if (input != 0) return output;
  if (resizer_) return resizer_->rowsRead(output);
  return {
      std::clamp<int64_t>(inputPosition(window_, output.begin, 0), 0, window_.input),
      std::clamp<int64_t>(inputPosition(window_, output.end - 1, window_.taps - 1) + 1, 0, window_.input)};
}

ir::Step RowStep::slice(RowRange output) const {
  const RowRange input = rowsRead(0, output);
  ir::WindowAxis rows = window_;
  rows.input = input.count();
  rows.output = output.count();
  rows.padBefore = input.begin - inputPosition(window_, output.begin, 0);
  const auto shorten = [&](int64_t& length) {
    length = length / (images_ * window_.output) * output.count();
  };

  ir::Step part{.primitive = step_->primitive, .fused = step_->fused};
  if (auto* conv = std::get_if<ir::Conv>(&part.primitive)) {
    conv->shape.batch = 1;
    conv->shape.window[1] = rows;
    if (part.fused) shorten(part.fused->dims[0]);
  } else if (auto* pool = std::get_if<ir::Pool>(&part.primitive)) {
    pool->batch = 1;
    pool->window[1] = rows;
  } else if (auto* pad = std::get_if<ir::Pad>(&part.primitive)) {
    pad->dims[0] = 1;
    pad->dims[1] = rows.input;
    pad->before[1] = std::clamp<int64_t>(rows.padBefore, 0, rows.output);
    pad->after[1] = rows.output - rows.input - pad->before[1];
  } else if (auto* map = std::get_if<ir::Map>(&part.primitive)) {
    shorten(map->dims[0]);
    ir::mergeAxes(*map);
  } else {
    shorten(std::get<ir::Concat>(part.primitive).rows);
  }
  return part;
}

}  // namespace pentad::cpu
