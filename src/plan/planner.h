#pragma once

#include "ir/program.h"

namespace pentad::plan {

/// Drops dead steps, folds views and padding into their readers, fuses Maps, and lays out memory.
/// The plan has the program's inputs and outputs, in the same order.
ir::Plan makePlan(ir::Program program);

}  // namespace pentad::plan
