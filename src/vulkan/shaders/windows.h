// The index arithmetic of sliding windows. A pixel is a position in [batch, depth, height, width].
#pragma once

#include "vulkan/shaders/fold.h"

namespace pentad::vulkan {

/// False where coordinates would overflow, or where a shader would spend nearly all its time on padding.
bool canWalkForward(const ir::Window& window);

/// Also false for an axis that is both strided and dilated.
bool canWalkBackward(const ir::Window& window);

/// One field of each axis.
Triple along(const ir::Window& window, int64_t ir::WindowAxis::* field);

/// Along each axis, the most taps that can read one input pixel.
Triple reachOf(const ir::Window& window);

/// Whether a fold over `taps` for `count` results repays a pipeline that knows the window's size.
bool isWorthUnrolling(int64_t count, int64_t taps);

/// Defines `int tappedPixel(int outputPixel, int tap)`, which is negative in the padding, and
/// `ivec2 tappingPixel(int inputPixel, int index)`: the index-th output pixel within reach, or a negative
/// number, and its tap. `knowsSize` makes the numbers of taps constants.
void defineWindow(Shader& shader, const ir::Window& window, bool knowsSize = false);

}  // namespace pentad::vulkan
