#include "vulkan/shaders/elementwise.h"

namespace pentad::vulkan {
namespace {

/// Joins each axis without padding to the one before it, where that leaves the meaning alone.
ir::Pad mergeAxes(const ir::Pad& pad) {
  ir::Pad merged{pad.mode, {1}, {0}, {0}};
  for (size_t axis = 0; axis < pad.dims.size(); ++axis) {
    const bool isPadded = pad.before[axis] + pad.after[axis] > 0;
    const bool lastIsMirrored =
        pad.mode != ir::Pad::Mode::Constant && merged.before.back() + merged.after.back() > 0;
    if (isPadded || lastIsMirrored) {
      merged.dims.push_back(pad.dims[axis]);
      merged.before.push_back(pad.before[axis]);
      merged.after.push_back(pad.after[axis]);
    } else {
      for (ir::Dims* lengths : {&merged.dims, &merged.before, &merged.after}) {
        lengths->back() *= pad.dims[axis];
      }
    }
  }
  return merged;
}

constexpr std::string_view kPad = R"(
// Takes a coordinate of the result to one of x.
int unpad(int at, int before, int count, inout bool isInside) {
  at -= before;
  if (MIRRORS) return at < 0 ? -at - repeatsEdge : at >= count ? count - 2 + repeatsEdge - (at - count) : at;
  isInside = isInside && uint(at) < uint(count);
  return at;
}
uvec4 valueAt(int position) {
  bool isInside = true;
  $0
  if (isInside) return load(x, $1, WIDTH);
  return $2;
})";

}  // namespace

void lower(Lowering& step, const ir::Iota& iota) {
  Shader shader;
  shader.add("uvec4 valueAt(int position) { return uvec4(position); }");
  computeEach(step, shader, step.outputs[0], iota.count, 1);
}

void lower(Lowering& step, const ir::Pad& unmerged) {
  const ir::Pad pad = mergeAxes(unmerged);
  const bool mirrors = pad.mode != ir::Pad::Mode::Constant;
  Shader shader;
  ir::Dims padded;
  std::string unpadding;
  for (size_t axis = 0; axis < pad.dims.size(); ++axis) {
    padded.push_back(pad.before[axis] + pad.dims[axis] + pad.after[axis]);
    if (padded[axis] == pad.dims[axis]) continue;
    shader.number(formatText("before{}", axis), pad.before[axis]);
    shader.number(formatText("count{}", axis), pad.dims[axis]);
    unpadding += formatText("c{0} = unpad(c{0}, before{0}, count{0}, isInside);\n", axis);
  }
  const bool mirrorsLastAxis = mirrors && padded.back() != pad.dims.back();
  const int width = mirrorsLastAxis
                        ? 1
                        : widthFor(product(padded), {pad.dims.back(), pad.before.back(), pad.after.back()},
                                   {step.inputs[0]});

  const bool hasFill = step.inputs.size() > 1;
  if (hasFill) shader.source("fill", step.inputs[1]);
  shader.source("x", step.inputs[0]);
  shader.constant("WIDTH", width);
  shader.flag("MIRRORS", mirrors);
  shader.number("repeatsEdge", pad.mode == ir::Pad::Mode::Symmetric);
  shader.add(kPad, {coordinateStatements(shader, padded) + unpadding,
                    offsetExpression(shader, contiguousStrides(pad.dims)),
                    hasFill ? "load(fill, 0, 1)" : "uvec4(0)"});
  computeEach(step, shader, step.outputs[0], product(padded), width);
}

void lower(Lowering& step, const ir::Concat& concat) {
  int64_t rowLength = 0;
  for (int64_t length : concat.widths) rowLength += length;
  Region target = step.outputs[0];
  for (size_t index = 0; index < concat.widths.size(); ++index) {
    const int64_t length = concat.widths[index];
    const int width = widthFor(concat.rows * length, {length, rowLength}, {step.inputs[index], target});
    Shader shader;
    shader.constant("WIDTH", width);
    shader.source("piece", step.inputs[index]);
    shader.target("whole", target, Access::WritePart);
    shader.divisor("pieceLength", length);
    shader.number("rowLength", rowLength);
    shader.add(R"(
void runAt(int position) {
  int row = position, column = peel(row, pieceLength);
  store(whole, row * rowLength + column, load(piece, position, WIDTH), WIDTH);
})");
    runEach(step, shader, concat.rows * length, width);
    target = target + length;
  }
}

}  // namespace pentad::vulkan
