// Checks of arguments. Each throws an Error led by `op`, and `name` is the argument's name.
#pragma once

#include <span>
#include <string_view>

#include "base/shape.h"
#include "base/text.h"
#include "ir/primitives.h"
#include "pentad/tensor.h"

namespace pentad::ops {

/// Throws for a handle to nothing. The other checks of a tensor include this one.
void checkDefined(std::string_view op, std::string_view name, const Tensor& x);
void checkRank(std::string_view op, std::string_view name, const Tensor& x, int rank);
void checkRank(std::string_view op, std::string_view name, const Tensor& x, int minRank, int maxRank);
void checkDType(std::string_view op, std::string_view name, const Tensor& x, DType dtype);
/// Accepts float32, int32 and bool.
void checkReal(std::string_view op, std::string_view name, const Tensor& x);
void checkSameShape(std::string_view op, const Tensor& a, const Tensor& b);

/// Accepts least <= value <= kMaxElements, so that a sum or product of two such values cannot overflow.
void checkCount(std::string_view op, std::string_view name, int64_t value, int64_t least = 0);

void checkFinite(std::string_view op, std::string_view name, double value);
/// Accepts 0 <= value <= 1.
void checkFraction(std::string_view op, std::string_view name, double value);

/// The axis, counted from the front.
int checkedAxis(std::string_view op, int axis, int rank);
/// The axes, counted from the front and in ascending order. None may repeat.
Axes checkedAxes(std::string_view op, const AxisList& axes, int rank);

/// The shape that two shapes broadcast to.
Shape broadcastShapes(std::string_view op, const Shape& a, const Shape& b);
/// Accepts a shape that broadcasts to `target` without making it larger.
void checkBroadcastsTo(std::string_view op, std::string_view name, const Shape& shape, const Shape& target);

/// The later of two dtypes in the order bool, int32, float32, complex64. Strings only go with strings.
DType upcastType(std::string_view op, DType a, DType b);

/// The shape around the axes from `first` up to but not including `last`.
ir::AxisSplit splitAround(const Shape& shape, int first, int last);

}  // namespace pentad::ops
