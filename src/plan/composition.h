// Reading through a view.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace pentad::plan {

/// A strided copy: a Map with no code.
struct View {
  ir::Dims dims;
  ir::Strides strides;
  ir::Operand source;
};

/// A strided read of a view, restated as a read of the view's source. That may need finer axes.
struct Composition {
  ir::Dims dims;
  ir::Strides strides;
  ir::Operand source;
};

/// Empty if the read steps across the view's rows unevenly, so that no strides can express it.
std::optional<Composition> compose(const ir::Dims& dims, const ir::Strides& strides, int64_t offset,
                                   const View& view);

/// Restates strides over `dims` for `finer` dims, which split the same space.
ir::Strides refine(const ir::Strides& strides, const ir::Dims& dims, const ir::Dims& finer);

}  // namespace pentad::plan
