// Constants, views and elementwise Maps.
#include "ops/lowering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "ops/string_tensors.h"
#include "pentad/creation.h"

namespace pentad::ops {
namespace {

/// Strings live on the host, so their views are walked here.
Tensor viewStrings(std::string_view op, const Tensor& x, const View& walk, Shape shape) {
  const std::vector<std::string>& source = x.strings();
  return copyStrings(op, std::move(shape), [&](int64_t index) -> std::string_view {
    int64_t position = walk.offset;
    for (size_t axis = walk.dims.size(); axis-- > 0;) {
      position += index % walk.dims[axis] * walk.strides[axis];
      index /= walk.dims[axis];
    }
    return source[position];
  });
}

}  // namespace

Word toWord(double value, DType dtype) {
  if (dtype == DType::Bool) return value != 0;
  if (dtype != DType::Int32) return std::bit_cast<Word>(static_cast<float>(value));
  if (std::isnan(value)) return 0;
  return static_cast<int32_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX));
}

Word checkedWord(std::string_view op, double value, DType dtype) {
  const bool fitsInt32 = value > INT32_MIN - 1.0 && value < INT32_MAX + 1.0;
  if (dtype == DType::Int32 && !fitsInt32) fail(op, "the value {} does not fit in int32", value);
  return toWord(value, dtype);
}

double fromWord(Word word, DType dtype) {
  if (typeOf(dtype) == ir::Type::Int) return std::bit_cast<int32_t>(word);
  return std::bit_cast<float>(word);
}

Tensor constant(double value, DType dtype) {
  return runtime::fromHost("scalar", dtype, {}, [&](Word* words) {
    words[0] = toWord(value, dtype);
    if (dtype == DType::Complex64) words[1] = 0;
  });
}

std::span<const int32_t> readIntegers(std::string_view op, std::string_view name, const Tensor& x, int rank) {
  checkDType(op, name, x, DType::Int32);
  checkRank(op, name, x, rank);
  return runtime::hostValues<int32_t>(x);
}

Shape readShape(std::string_view op, std::string_view name, const Tensor& lengths) {
  const std::span<const int32_t> values = readIntegers(op, name, lengths, 1);
  return {values.begin(), values.end()};
}

Tensor detach(const Tensor& x) {
  return runtime::alias(x, x.dtype(), x.shape());
}

Tensor reinterpret(const Tensor& x, DType dtype, Shape shape) {
  return withGradient(runtime::alias(x, dtype, std::move(shape)), {x},
                      [](const Backward& b) { return reinterpret(b.dy, b.x.dtype(), b.x.shape()); });
}

Tensor withShape(const Tensor& x, Shape shape) {
  return reinterpret(x, x.dtype(), std::move(shape));
}

Tensor untapedView(std::string_view op, const Tensor& x, View walk, Shape shape) {
  const DType dtype = x.dtype();
  if (checkedSize(op, shape) == x.size() && walk.offset == 0 && ir::isContiguous(walk.dims, walk.strides)) {
    return runtime::alias(x, dtype, std::move(shape));
  }
  if (dtype == DType::String) return viewStrings(op, x, walk, std::move(shape));
  if (dtype == DType::Complex64) {
    for (int64_t& stride : walk.strides) stride *= 2;
    walk.offset *= 2;
    walk.dims.push_back(2);
    walk.strides.push_back(1);
  }
  ir::Map map{.dims = std::move(walk.dims), .outputs = {0}};
  map.inputs.push_back(std::move(walk.strides));
  return runtime::apply(op, std::move(map), {{x, walk.offset}}, {dtype, std::move(shape)});
}

Tensor view(std::string_view op, const Tensor& x, View walk, Shape shape) {
  if (!isTaping()) return untapedView(op, x, std::move(walk), std::move(shape));
  return withGradient(untapedView(op, x, walk, std::move(shape)), {x}, [walk](const Backward& b) {
    return scatterBack(b.dy, untapedView("grad", iota("grad", b.x.shape()), walk, b.y.shape()), b.x);
  });
}

Tensor scatterBack(const Tensor& dy, const Tensor& positions, const Tensor& x) {
  const ir::Indexing flat{
      .op = "grad", .batch = 1, .outer = 1, .extents = {x.size()}, .count = dy.size(), .inner = 1};
  return scatterInto(zeros(x.shape(), x.dtype()), positions, dy, flat, /*adds=*/true);
}

Tensor permuteAs(std::string_view op, const Tensor& x, const ir::Dims& dims, const Axes& perm, Shape shape) {
  const ir::Strides strides = contiguousStrides(dims);
  View walk{ir::Dims(perm.size()), ir::Strides(perm.size())};
  for (size_t axis = 0; axis < perm.size(); ++axis) {
    walk.dims[axis] = dims[perm[axis]];
    walk.strides[axis] = strides[perm[axis]];
  }
  if (!isTaping()) return untapedView(op, x, std::move(walk), std::move(shape));

  Axes inverse(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) inverse[perm[axis]] = axis;
  return withGradient(untapedView(op, x, walk, std::move(shape)), {x},
                      [permuted = walk.dims, inverse](const Backward& b) {
                        return permuteAs("grad", b.dy, permuted, inverse, b.x.shape());
                      });
}

ir::Strides broadcastStrides(const Shape& from, const Shape& to) {
  ir::Strides strides(to.size());
  const size_t skipped = to.size() - from.size();
  int64_t stride = 1;
  for (size_t axis = from.size(); axis-- > 0;) {
    if (from[axis] != 1) strides[skipped + axis] = stride;
    stride *= from[axis];
  }
  return strides;
}

Tensor broadcastAs(std::string_view op, const Tensor& x, ir::Dims from, ir::Dims to, Shape shape) {
  Tensor result = untapedView(op, x, {to, broadcastStrides(from, to)}, std::move(shape));
  return withGradient(std::move(result), {x},
                      [from = std::move(from), to = std::move(to)](const Backward& b) {
                        return reduceAs("grad", ir::Reduce::Kind::Sum, b.dy, to, from, b.x.shape());
                      });
}

Tensor sumToShape(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return reduceAs("sum", ir::Reduce::Kind::Sum, x, x.shape(), shape, shape);
}

Tensor iota(std::string_view op, Shape shape) {
  const ir::Iota counting{checkedSize(op, shape)};
  return runtime::apply(op, counting, std::span<const runtime::Argument>(), {DType::Int32, std::move(shape)});
}

Tensor elementwise(std::string_view op, ir::Opcode opcode, Inputs operands, DType result) {
  const int count = ir::arity(opcode);
  const Tensor& first = *operands.begin();
  Shape shape = first.shape();
  for (const Tensor& operand : operands) {
    if (operand.shape() != shape && operand.rank() > 0) shape = broadcastShapes(op, shape, operand.shape());
  }

  ir::Map map{.dims = shape, .outputs = {static_cast<ir::Register>(count)}};
  map.inputs.reserve(count);
  ir::Instruction instruction{opcode, typeOf(operands.end()[-1].get().dtype()), {}};
  std::array<runtime::Argument, 3> arguments{first, first, first};
  for (int index = 0; index < count; ++index) {
    const Tensor& operand = operands.begin()[index];
    arguments[index] = operand;
    instruction.operands[index] = index;
    map.inputs.push_back(broadcastStrides(operand.shape(), shape));
  }
  map.code.push_back(instruction);

  Tensor y =
      runtime::apply(op, std::move(map), std::span(arguments).first(count), {result, std::move(shape)});
  return withGradient(std::move(y), operands, [opcode](const Backward& b) {
    const Tensor gradient = opcodeGradient(opcode, b);
    return gradient.defined() ? sumToShape(gradient, b.x.shape()) : gradient;
  });
}

}  // namespace pentad::ops
