#include "cpu/image/pool_geometry.h"

namespace pentad::cpu {

PoolGeometry::PoolGeometry(const ir::Pool& pool) : pool_(pool) {
  const ir::WindowAxis& axis = width();
  const int64_t lastStart = axis.input - 1 + axis.padBefore - (axis.taps - 1) * axis.dilation;
  interiorBegin_ = divideRoundingUp(axis.padBefore, axis.stride);
  interiorEnd_ = lastStart < 0 ? 0 : std::min(axis.output, lastStart / axis.stride + 1);
}

int64_t PoolGeometry::costPerPixel() const {
  int64_t words = std::max(pool_.channels, kMaxLanes / 2);
  for (const ir::WindowAxis& axis : pool_.window) words *= std::min(axis.taps, axis.input);
  return words / 2;
}

TapRun PoolGeometry::clip(const ir::WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.padBefore;
  const int64_t firstTap = start < 0 ? divideRoundingUp(-start, axis.dilation) : 0;
  const int64_t endTap =
      start < axis.input ? std::min(axis.taps, divideRoundingUp(axis.input - start, axis.dilation)) : 0;
  return endTap > firstTap ? TapRun{start + firstTap * axis.dilation, endTap - firstTap} : TapRun{0, 0};
}

void PoolGeometry::findRows(int64_t outputRow, std::vector<int64_t>& inputRows) const {
  const ir::WindowAxis& depth = pool_.window[0];
  const ir::WindowAxis& height = pool_.window[1];
  const int64_t image = outputRow / outputRowsPerImage();
  const TapRun planes = clip(depth, outputRow / height.output % depth.output);
  const TapRun rows = clip(height, outputRow % height.output);
  inputRows.clear();
  for (int64_t z = 0; z < planes.count; ++z) {
    const int64_t plane = image * depth.input + planes.first + z * depth.dilation;
    for (int64_t y = 0; y < rows.count; ++y)
      inputRows.push_back(plane * height.input + rows.first + y * height.dilation);
  }
}

}  // namespace pentad::cpu
