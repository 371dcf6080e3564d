#include "cpu/image/pool_geometry.h"

#include <algorithm>

#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// The taps of one output that fall inside the input: `count` of them, a dilation apart.
struct TapRun {
  int64_t first, count;
};

TapRun tapsInside(const ir::WindowAxis& axis, int64_t output) {
  const int64_t start = inputPosition(axis, output, 0);
  if (start >= 0 && start + (axis.taps - 1) * axis.dilation < axis.input) return {start, axis.taps};
  const int64_t firstTap = start < 0 ? divideRoundingUp(-start, axis.dilation) : 0;
  const int64_t endTap =
      start < axis.input ? std::min(axis.taps, divideRoundingUp(axis.input - start, axis.dilation)) : 0;
  return {start + firstTap * axis.dilation, std::max<int64_t>(endTap - firstTap, 0)};
}

}  // namespace

int64_t costPerPixel(const ir::Pool& pool) {
  int64_t words = std::max(pool.channels, kMaxLanes / 2);
  for (const ir::WindowAxis& axis : pool.window) words *= std::min(axis.taps, axis.input);
  return words / 2;
}

WindowWalker::WindowWalker(const ir::Pool& pool) : pool_(pool) {
  const ir::WindowAxis& width = pool.window[2];
  const int64_t lastStart = width.input - 1 + width.padBefore - (width.taps - 1) * width.dilation;
  interiorBegin_ = divideRoundingUp(width.padBefore, width.stride);
  interiorEnd_ = lastStart < 0 ? 0 : lastStart / width.stride + 1;
}

std::span<const int64_t> WindowWalker::moveTo(int64_t outputRow) {
  const auto& [depth, height, width] = pool_.window;
  const int64_t outputPlane = outputRow / height.output;
  const TapRun planes = tapsInside(depth, outputPlane % depth.output);
  const TapRun rows = tapsInside(height, outputRow % height.output);
  const int64_t firstPlane = outputPlane / depth.output * depth.input + planes.first;
  rows_.clear();
  for (int64_t z = 0; z < planes.count; ++z) {
    for (int64_t y = 0; y < rows.count; ++y) {
      rows_.push_back((firstPlane + z * depth.dilation) * height.input + rows.first + y * height.dilation);
    }
  }
  return rows_;
}

void WindowWalker::forEachRun(int64_t begin, int64_t end, FunctionRef<void(const Windows&)> visit) {
  const ir::WindowAxis& width = pool_.window[2];
  for (int64_t column = begin, count = 0; column < end; column += count) {
    count = column >= interiorBegin_ && column < interiorEnd_ ? std::min(end, interiorEnd_) - column : 1;
    const TapRun columns = tapsInside(width, column);
    taps_.clear();
    for (const int64_t row : rows_) {
      for (int64_t x = 0; x < columns.count; ++x) {
        taps_.push_back((row * width.input + columns.first + x * width.dilation) * pool_.channels);
      }
    }
    visit({column, count, width.stride * pool_.channels, taps_});
  }
}

}  // namespace pentad::cpu
