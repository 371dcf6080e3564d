#pragma once

#include "ir/program.h"

namespace pentad::plan {

/// Drops dead steps, folds views and padding into their readers, and fuses Maps.
/// The result has the program's inputs and outputs, in the same order.
ir::Program optimise(ir::Program program);

/// Gives each intermediate value a place in the arena, reusing that of values which are dead by then.
ir::Plan layOutMemory(ir::Program program);

}  // namespace pentad::plan
