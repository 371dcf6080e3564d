// Folds views into their readers, and sinks transposes. Models converted from channels-first frameworks
// transpose around every convolution; moved past the Maps, Pads and Concats between them, each pair cancels.
#include <algorithm>
#include <utility>

#include "base/shape.h"
#include "plan/composition.h"
#include "plan/passes.h"

namespace pentad::plan {
namespace {

void foldInto(ir::Map& map, size_t input, ir::Operand& operand, const View& view) {
  const auto composition = compose(map.dims, map.inputs[input], operand.offset, view);
  if (!composition) return;
  for (ir::Strides& strides : map.inputs) strides = refine(strides, map.dims, composition->dims);
  map.dims = composition->dims;
  map.inputs[input] = composition->strides;
  operand = composition->source;
  ir::mergeAxes(map);
}

void foldInto(ir::MatMul& matMul, size_t input, ir::Operand& operand, const View& view) {
  const int64_t rows = input == 0 ? matMul.m : matMul.k;
  const int64_t columns = input == 0 ? matMul.k : matMul.n;
  ir::Strides& strides = input == 0 ? matMul.a : matMul.b;
  ir::Dims dims = matMul.batch;
  dims.insert(dims.end(), {rows, columns});
  const auto composition = compose(dims, strides, operand.offset, view);
  if (!composition || composition->dims != dims) return;
  const ir::Strides& composed = composition->strides;
  const bool hasUnitStride = composed.back() == 1 || composed[composed.size() - 2] == 1;
  if (!hasUnitStride || *std::min_element(composed.begin(), composed.end()) < 0) return;
  strides = composed;
  operand = composition->source;
}

/// The axis that is innermost in memory, if a transposing read has it further out.
std::optional<size_t> displacedAxis(const ir::Dims& dims, const ir::Strides& strides) {
  if (strides.back() <= 1) return std::nullopt;
  for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    if (strides[axis] == 1 && dims[axis] > 1) return axis;
  }
  return std::nullopt;
}

ir::Dims movedLast(ir::Dims list, size_t axis) {
  std::rotate(list.begin() + axis, list.begin() + axis + 1, list.end());
  return list;
}

class ViewFolder {
 public:
  explicit ViewFolder(ir::Program& program) : program_(program), values_(program.sizes.size()) {
    for (ir::ValueId input : program.inputs) values_[input].isInput = true;
  }

  void add(ir::Step step) {
    foldInputs(step);
    if (!sinkPastMap(step) && !sinkPastPad(step) && !sinkPastConcat(step)) append(std::move(step));
  }

 private:
  struct Value {
    bool isInput = false;
    std::optional<View> view;
    int64_t wordsWrittenBefore = 0;  ///< Its view was made.
    int64_t wordsViewed = 0;         ///< By all the views of it.
  };

  /// Null unless the value is a view that the next step may read through.
  const View* viewOf(ir::ValueId id) const {
    const Value& value = values_[id];
    if (!value.view) return nullptr;
    const ir::ValueId source = value.view->source.value;
    const int64_t heldWords = values_[source].isInput ? 0 : program_.sizes[source];
    const int64_t meanwhile = wordsWritten_ - value.wordsWrittenBefore;
    return mayPutOff(heldWords, values_[source].wordsViewed, meanwhile) ? &*value.view : nullptr;
  }

  void foldInputs(ir::Step& step) const {
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      ir::Operand& operand = step.inputs[input];
      const View* view = viewOf(operand.value);
      if (!view) continue;
      if (ir::isContiguous(view->dims, view->strides)) {
        operand = {view->source.value, view->source.offset + operand.offset};
      } else if (auto* matMul = std::get_if<ir::MatMul>(&step.primitive)) {
        foldInto(*matMul, input, operand, *view);
      } else if (auto* map = std::get_if<ir::Map>(&step.primitive)) {
        foldInto(*map, input, operand, *view);
      }
    }
  }

  void append(ir::Step step) {
    auto* map = std::get_if<ir::Map>(&step.primitive);
    if (map != nullptr) ir::mergeAxes(*map);
    if (map != nullptr && map->code.empty() && map->inputs.size() == 1) {
      Value& value = values_[step.outputs[0]];
      value.view = {map->dims, map->inputs[0], step.inputs[0]};
      value.wordsWrittenBefore = wordsWritten_;
      values_[step.inputs[0].value].wordsViewed += product(map->dims);
    } else {
      for (ir::ValueId output : step.outputs) wordsWritten_ += program_.sizes[output];
    }
    program_.steps.push_back(std::move(step));
  }

  /// Appends a step whose result is a new value.
  ir::Operand appendNew(ir::Step step, int64_t words) {
    const auto value = static_cast<ir::ValueId>(program_.sizes.size());
    program_.sizes.push_back(words);
    values_.emplace_back();
    step.outputs = {value};
    foldInputs(step);
    append(std::move(step));
    return {value};
  }

  /// Appends `step`, which now computes its `dims` with `axis` last, and a transpose back to its output.
  void appendTransposed(ir::Step step, const ir::Dims& dims, size_t axis) {
    const ir::ValueId output = step.outputs[0];
    ir::Strides strides = contiguousStrides(movedLast(dims, axis));
    std::rotate(strides.begin() + axis, strides.end() - 1, strides.end());
    const ir::Operand result = appendNew(std::move(step), product(dims));
    append({ir::Map{dims, {strides}, {}, {0}}, {result}, {output}});
  }

  /// How the source of a view is read, when an operand is seen as `dims`.
  std::optional<Composition> readOf(const ir::Operand& operand, const ir::Dims& dims) const {
    const View* view = viewOf(operand.value);
    if (!view) return std::nullopt;
    auto read = compose(dims, contiguousStrides(dims), operand.offset, *view);
    return read && read->dims == dims ? read : std::nullopt;
  }

  ir::Operand copyWithAxisLast(const Composition& read, size_t axis) {
    const ir::Map copy{movedLast(read.dims, axis), {movedLast(read.strides, axis)}, {}, {0}};
    return appendNew({copy, {read.source}}, product(read.dims));
  }

  bool sinkPastMap(ir::Step& step) {
    auto* map = std::get_if<ir::Map>(&step.primitive);
    if (map == nullptr || map->code.empty() || step.outputs.size() != 1) return false;
    std::optional<size_t> axis;
    for (size_t input = 0; input < map->inputs.size(); ++input) {
      const ir::Strides& strides = map->inputs[input];
      if (std::find(strides.begin(), strides.end(), 0) != strides.end()) continue;
      // With no kernel before it to join, the Map does the transpose best itself.
      const std::optional<size_t> own = displacedAxis(map->dims, strides);
      if (!own || (axis && own != axis) || values_[step.inputs[input].value].isInput) return false;
      axis = own;
    }
    if (!axis) return false;
    const ir::Dims dims = std::exchange(map->dims, movedLast(map->dims, *axis));
    for (ir::Strides& strides : map->inputs) strides = movedLast(strides, *axis);
    appendTransposed(std::move(step), dims, *axis);
    return true;
  }

  bool sinkPastPad(ir::Step& step) {
    auto* pad = std::get_if<ir::Pad>(&step.primitive);
    const auto read = pad == nullptr ? std::nullopt : readOf(step.inputs[0], pad->dims);
    const auto axis = read ? displacedAxis(read->dims, read->strides) : std::nullopt;
    if (!axis) return false;
    ir::Dims padded = pad->dims;
    for (size_t each = 0; each < padded.size(); ++each) padded[each] += pad->before[each] + pad->after[each];
    for (ir::Dims* list : {&pad->dims, &pad->before, &pad->after}) *list = movedLast(*list, *axis);
    step.inputs[0] = copyWithAxisLast(*read, *axis);
    appendTransposed(std::move(step), padded, *axis);
    return true;
  }

  /// Joining transposed [rows, channels, pixels] along their channels.
  bool sinkPastConcat(ir::Step& step) {
    constexpr size_t kChannelAxis = 1;
    auto* concat = std::get_if<ir::Concat>(&step.primitive);
    if (concat == nullptr || !viewOf(step.inputs[0].value)) return false;
    const int64_t pixels = viewOf(step.inputs[0].value)->dims.back();
    std::vector<Composition> reads;
    for (size_t input = 0; input < step.inputs.size(); ++input) {
      if (concat->widths[input] % pixels != 0) return false;
      const auto read = readOf(step.inputs[input], {concat->rows, concat->widths[input] / pixels, pixels});
      if (!read || displacedAxis(read->dims, read->strides) != kChannelAxis) return false;
      reads.push_back(*read);
    }
    const ir::Dims joined = {concat->rows, program_.sizes[step.outputs[0]] / concat->rows / pixels, pixels};
    concat->rows *= pixels;
    for (size_t input = 0; input < reads.size(); ++input) {
      concat->widths[input] /= pixels;
      step.inputs[input] = copyWithAxisLast(reads[input], kChannelAxis);
    }
    appendTransposed(std::move(step), joined, kChannelAxis);
    return true;
  }

  ir::Program& program_;
  std::vector<Value> values_;
  int64_t wordsWritten_ = 0;  ///< By the steps so far, apart from views.
};

}  // namespace

void foldViews(ir::Program& program) {
  ViewFolder folder(program);
  for (ir::Step& step : std::exchange(program.steps, {})) folder.add(std::move(step));
}

}  // namespace pentad::plan
