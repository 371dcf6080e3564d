// The building blocks of ops. Those that return a Tensor tape themselves unless their comment says otherwise.
#pragma once

#include <span>
#include <string_view>

#include "ops/checks.h"
#include "ops/tape.h"
#include "runtime/apply.h"

namespace pentad::ops {

/// Int for int32 and bool, and otherwise Float.
inline ir::Type typeOf(DType dtype) {
  return dtype == DType::Int32 || dtype == DType::Bool ? ir::Type::Int : ir::Type::Float;
}

inline int64_t wordsPerElement(DType dtype) {
  return dtype == DType::Complex64 ? 2 : 1;
}

/// The word of a float32, int32 or bool, converted as `cast` would.
Word toWord(double value, DType dtype);
/// toWord for a value that a caller gave, which must fit in an int32 that is to hold it.
Word checkedWord(std::string_view op, double value, DType dtype);
double fromWord(Word word, DType dtype);

/// A scalar of any dtype but string, converted as `cast` would. It is cheaper than `scalar`.
Tensor constant(double value, DType dtype = DType::Float32);

/// An int32 scalar. A plain number in an expression would make it float32.
inline Tensor integer(int64_t value) {
  return constant(static_cast<double>(value), DType::Int32);
}

/// The values of an int32 tensor that must have this rank. They live as long as it does.
std::span<const int32_t> readIntegers(std::string_view op, std::string_view name, const Tensor& x, int rank);
/// The values of an int32 vector, unchecked as lengths.
Shape readShape(std::string_view op, std::string_view name, const Tensor& lengths);

/// x as `dtype`, and x itself if it is that already.
Tensor castTo(std::string_view op, const Tensor& x, DType dtype);
/// castTo float32, refusing complex64 and strings.
Tensor toFloat(std::string_view op, const Tensor& x, std::string_view name = "x");

/// x's values as a tensor that no tape has seen.
Tensor detach(const Tensor& x);
/// runtime::alias with a gradient.
Tensor reinterpret(const Tensor& x, DType dtype, Shape shape);
/// reshape, for a shape that is known to have x's size.
Tensor withShape(const Tensor& x, Shape shape);

/// A walk over a tensor's elements. Strides and offset count elements, whatever the dtype.
struct View {
  ir::Dims dims;
  ir::Strides strides;
  int64_t offset = 0;
};

/// The elements that the walk visits, as a tensor of `shape`, for any dtype. The walk must stay inside x, and
/// may have more than kMaxRank axes. Its gradient is a scatter, which is right for any walk but not fast.
Tensor view(std::string_view op, const Tensor& x, View walk, Shape shape);
/// view, untaped, for ops that have a faster rule.
Tensor untapedView(std::string_view op, const Tensor& x, View walk, Shape shape);

/// Reads x as `dims` and permutes those axes, giving a tensor of `shape`. There may be more than kMaxRank.
Tensor permuteAs(std::string_view op, const Tensor& x, const ir::Dims& dims, const Axes& perm, Shape shape);

/// The strides that repeat a tensor of shape `from` over the shape `to`.
ir::Strides broadcastStrides(const Shape& from, const Shape& to);

/// Sums over the axes along which `shape` was broadcast to x's shape: the gradient of broadcasting.
Tensor sumToShape(const Tensor& x, const Shape& shape);

/// The gradient of x, for a result whose elements came from these row-major positions in x.
Tensor scatterBack(const Tensor& dy, const Tensor& positions, const Tensor& x);

/// Reads x as `from`, and repeats its axes of length one to make `to`, giving a tensor of `shape`.
Tensor broadcastAs(std::string_view op, const Tensor& x, ir::Dims from, ir::Dims to, Shape shape);
/// Reads x as `from`, and reduces the axes that have length one in `to`, giving a tensor of `shape`.
Tensor reduceAs(std::string_view op, ir::Reduce::Kind kind, const Tensor& x, const ir::Dims& from,
                const ir::Dims& to, Shape shape);

/// int32 counting from zero in row-major order.
Tensor iota(std::string_view op, Shape shape);

/// One opcode over broadcast operands that already have a dtype that it takes. The last operand's dtype says
/// how words are read.
Tensor elementwise(std::string_view op, ir::Opcode opcode, Inputs operands, DType result);

/// The gradient for one operand of an opcode, before it is summed back to that operand's shape.
Tensor opcodeGradient(ir::Opcode opcode, const Backward& backward);

/// The picks from a table of any dtype, as a tensor of `shape`. Checks indices that are ready.
Tensor gatherFrom(const Tensor& table, const Tensor& indices, const ir::Indexing& indexing, Shape shape);
/// The table, in its own shape, with the picks added or written. Checks indices that are ready.
Tensor scatterInto(const Tensor& table, const Tensor& indices, const Tensor& picks,
                   const ir::Indexing& indexing, bool adds);

}  // namespace pentad::ops
