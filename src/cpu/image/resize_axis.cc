#include "cpu/image/resize_axis.h"

#include <algorithm>

namespace pentad::cpu {

// Coordinates are exact fractions, so rounding cannot move a pixel that lies on a boundary.
ResizeAxis::ResizeAxis(const ir::Resize& resize, int64_t inputs, int64_t outputs)
    : lower(outputs), upper(outputs), fraction(outputs) {
  const int64_t corners = resize.alignCorners && outputs > 1 ? 1 : 0;
  const int64_t halfStep = inputs - corners;
  const int64_t halfPixel = outputs - corners;
  const int64_t pixel = 2 * halfPixel;
  int64_t start = resize.halfPixelCenters ? halfStep : 0;
  if (resize.bilinear && resize.halfPixelCenters) start -= halfPixel;
  if (!resize.bilinear && resize.alignCorners) start += halfPixel;

  for (int64_t i = 0; i < outputs; ++i) {
    const int64_t coordinate = std::clamp<int64_t>(start + 2 * halfStep * i, 0, (inputs - 1) * pixel);
    const int64_t remainder = resize.bilinear ? coordinate % pixel : 0;
    lower[i] = static_cast<int32_t>(coordinate / pixel);
    upper[i] = lower[i] + (remainder > 0 ? 1 : 0);
    fraction[i] = static_cast<float>(remainder) / static_cast<float>(pixel);
  }
}

ResizeGradAxis::ResizeGradAxis(const ir::Resize& resize, int64_t inputs, int64_t outputs) {
  const ResizeAxis axis(resize, inputs, outputs);
  int64_t first = 0;
  for (int64_t input = 0; input < inputs; ++input) {
    while (first < outputs && axis.upper[first] < input) ++first;
    firstOutput.push_back(first);
    weightStart.push_back(std::ssize(weights));
    for (int64_t output = first; output < outputs && axis.lower[output] <= input; ++output) {
      weights.push_back(axis.lower[output] == input ? 1 - axis.fraction[output] : axis.fraction[output]);
    }
  }
  weightStart.push_back(std::ssize(weights));
}

}  // namespace pentad::cpu
