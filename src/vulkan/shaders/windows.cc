#include "vulkan/shaders/windows.h"

#include <algorithm>

namespace pentad::vulkan {
namespace {

constexpr std::string_view kWindow = R"(
ivec3 lengthsOf(Grid grid) { return ivec3(VOLUMETRIC ? grid.depth.value : 1, grid.height.value, grid.width.value); }
ivec3 quotient(ivec3 at, Grid grid) {
  return ivec3(VOLUMETRIC ? quotient(at.x, grid.depth) : 0, quotient(at.y, grid.height), quotient(at.z, grid.width));
}
ivec3 peel(inout int rest, Grid grid) {
  int column = peel(rest, grid.width), row = peel(rest, grid.height);
  return ivec3(VOLUMETRIC ? peel(rest, grid.depth) : 0, row, column);
}
// Undoes peel. Negative outside the grid.
int pixelAt(int image, ivec3 at, Grid grid) {
  ivec3 lengths = lengthsOf(grid);
  if (!VOLUMETRIC) at.x = 0;
  bool isInside = all(lessThan(uvec3(at), uvec3(lengths)));
  return isInside ? ((image * lengths.x + at.x) * lengths.y + at.y) * lengths.z + at.z : -1;
}

int tappedPixel(int outputPixel, int tap) {
  ivec3 corner = peel(outputPixel, outputGrid) * lengthsOf(strides) - padBefore;
  return pixelAt(outputPixel, corner + peel(tap, tapGrid) * lengthsOf(dilations), inputGrid);
}

// The input at cell * stride + phase - padBefore is read only by the taps phase, phase + stride and so on, of
// the outputs cell, cell - dilation and so on.
ivec2 tappingPixel(int image, ivec3 cell, ivec3 phase, int index) {
  ivec3 back = peel(index, reachGrid);
  int tap = pixelAt(0, phase + back * lengthsOf(strides), tapGrid);
  return ivec2(tap < 0 ? -1 : pixelAt(image, cell - back * lengthsOf(dilations), outputGrid), tap);
}
ivec2 tappingPixel(int inputPixel, int index) {
  ivec3 padded = peel(inputPixel, inputGrid) + padBefore, cell = quotient(padded, strides);
  return tappingPixel(inputPixel, cell, padded - cell * lengthsOf(strides), index);
})";

/// A window or stride beyond this is nearly all padding.
int64_t usefulSpan(const ir::WindowAxis& axis) {
  return 2 * axis.input + 16;
}

}  // namespace

bool canWalkForward(const ir::Window& window) {
  const auto fits = [](const ir::WindowAxis& axis) {
    const double reach = 1.0 * axis.output * axis.stride + 1.0 * axis.taps * axis.dilation;
    return reach + axis.padBefore + axis.input < INT32_MAX && axis.taps <= usefulSpan(axis);
  };
  return std::all_of(window.begin(), window.end(), fits) && ir::tapCount(window) <= kMaxValueWords;
}

bool canWalkBackward(const ir::Window& window) {
  const auto fits = [](const ir::WindowAxis& axis) {
    return (axis.stride == 1 || axis.dilation == 1) && axis.stride <= usefulSpan(axis);
  };
  return canWalkForward(window) && std::all_of(window.begin(), window.end(), fits);
}

Triple along(const ir::Window& window, int64_t ir::WindowAxis::* field) {
  return {window[0].*field, window[1].*field, window[2].*field};
}

Triple reachOf(const ir::Window& window) {
  Triple reach;
  std::transform(window.begin(), window.end(), reach.begin(),
                 [](const ir::WindowAxis& axis) { return divideRoundingUp(axis.taps, axis.stride); });
  return reach;
}

bool isWorthUnrolling(int64_t count, int64_t taps) {
  constexpr int64_t kMaxUnrolledTaps = 27;
  return count >= kSmallJob && taps <= kMaxUnrolledTaps;
}

void defineWindow(Shader& shader, const ir::Window& window, bool knowsSize) {
  using Axis = ir::WindowAxis;
  shader.flag("VOLUMETRIC", window[0] != Axis{});
  shader.grid("inputGrid", along(window, &Axis::input));
  shader.grid("outputGrid", along(window, &Axis::output));
  shader.grid("strides", along(window, &Axis::stride));
  shader.grid("dilations", along(window, &Axis::dilation));
  shader.triple("padBefore", along(window, &Axis::padBefore));
  const auto declareSize = knowsSize ? &Shader::constantGrid : &Shader::grid;
  (shader.*declareSize)("tapGrid", along(window, &Axis::taps));
  (shader.*declareSize)("reachGrid", reachOf(window));
  shader.add(kWindow);
}

}  // namespace pentad::vulkan
