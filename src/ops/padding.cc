// Padding with a constant or a mirror image.
#include <algorithm>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

namespace {

/// The shape after padding.
Shape checkedPadding(std::string_view op, const Tensor& x, const Paddings& paddings) {
  checkDefined(op, "x", x);
  if (paddings.size() != x.rank()) {
    fail(op, "paddings has {} pairs, but x has rank {}", paddings.size(), x.rank());
  }
  Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    checkCount(op, "each padding", paddings[axis].first);
    checkCount(op, "each padding", paddings[axis].second);
    shape[axis] += paddings[axis].first + paddings[axis].second;
  }
  checkedSize(op, shape);
  return shape;
}

/// Pads any dtype, untaped.
Tensor applyPad(std::string_view op, ir::Pad::Mode mode, const Tensor& x, const Paddings& paddings,
                double value, const Shape& shape) {
  const DType dtype = x.dtype();
  if (shape == x.shape()) return runtime::alias(x, dtype, shape);
  if (dtype == DType::String) {
    if (value != 0) fail(op, "strings can only be padded with empty strings");
    return moveStrings(op, {&x, 1}, [&](const std::vector<Tensor>& numbers) {
      return applyPad(op, mode, numbers[0], paddings, 0, shape);
    });
  }
  if (dtype == DType::Complex64) {
    return complex(applyPad(op, mode, real(x), paddings, value, shape),
                   applyPad(op, mode, imag(x), paddings, 0, shape));
  }
  if (x.size() == 0) return broadcastTo(constant(value, dtype), shape);

  ir::Pad primitive{mode, x.shape(), ir::Dims(shape.size()), ir::Dims(shape.size())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    primitive.before[axis] = paddings[axis].first;
    primitive.after[axis] = paddings[axis].second;
  }
  if (toWord(value, dtype) == 0) return runtime::apply(op, std::move(primitive), {x}, {dtype, shape});
  return runtime::apply(op, std::move(primitive), {x, constant(value, dtype)}, {dtype, shape});
}

Tensor padAs(std::string_view op, const Tensor& x, const Paddings& paddings, double value) {
  Tensor result = applyPad(op, ir::Pad::Mode::Constant, x, paddings, value, checkedPadding(op, x, paddings));
  if (!isTaping()) return result;
  IndexList begin;
  for (const auto& sides : paddings) begin.push_back(sides.first);
  return withGradient(std::move(result), {x},
                      [begin](const Backward& b) { return slice(b.dy, begin, b.x.shape()); });
}

}  // namespace

Tensor pad(const Tensor& x, const Paddings& paddings, double constantValue) {
  return padAs("pad", x, paddings, constantValue);
}

Tensor detail::PadOfRank::operator()(const Tensor& x, const Paddings& paddings, double constantValue) const {
  const std::string op = formatText("pad{}d", rank);
  checkRank(op, "x", x, rank);
  return padAs(op, x, paddings, constantValue);
}

Tensor mirrorPad(const Tensor& x, const Paddings& paddings, MirrorMode mode) {
  const Shape shape = checkedPadding("mirrorPad", x, paddings);
  const bool reflects = mode == MirrorMode::Reflect;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t most = std::max<int64_t>(x.shape()[axis] - (reflects ? 1 : 0), 0);
    if (std::max(paddings[axis].first, paddings[axis].second) > most) {
      fail("mirrorPad", "axis {} of shape {} can be padded by at most {}", axis, toString(x.shape()), most);
    }
  }
  const ir::Pad::Mode kind = reflects ? ir::Pad::Mode::Reflect : ir::Pad::Mode::Symmetric;
  Tensor result = applyPad("mirrorPad", kind, x, paddings, 0, shape);
  if (!isTaping()) return result;
  return withGradient(std::move(result), {x}, [paddings, mode](const Backward& b) {
    return scatterBack(b.dy, mirrorPad(iota("grad", b.x.shape()), paddings, mode), b.x);
  });
}

}  // namespace pentad
