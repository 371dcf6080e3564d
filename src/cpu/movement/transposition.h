#pragma once

#include <span>

#include "cpu/movement/strided_view.h"

namespace pentad::cpu {

/// Copies a view that has a stride of 1 along some axis other than its last, with threads and in tiles that
/// use whole cache lines on both sides.
void copyTransposed(std::span<const Axis> axes, const Word* source, Word* target);

}  // namespace pentad::cpu
