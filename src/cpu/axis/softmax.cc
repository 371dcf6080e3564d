#include "base/parallel.h"
#include "cpu/elementwise/block_functions.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/axis/softmax.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/math-inl.h"
#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

/// Rows this short are transposed, so that each lane has a row to itself.
constexpr int64_t kMaxTransposedExtent = 48;

/// Sums of more values than this are carried in a double.
constexpr int64_t kSumBlock = 64 * kLanes;

// A NaN may be missed here, since it reaches the sum, and so every result, anyway.
float largestInRow(const float* values, int64_t extent) {
  const int64_t whole = (extent - 1) / kLanes * kLanes;
  Floats largest = loadFirst(values + whole, extent - whole, kLowest<float>);
  for (int64_t i = 0; i < whole; i += kLanes) largest = hn::Max(largest, load(values + i));
  return hn::GetLane(combineLanes<Maximum<float>>(largest));
}

void softmaxOfRow(const float* values, int64_t extent, float* results) {
  const Floats largest = splat(largestInRow(values, extent));
  const int64_t whole = (extent - 1) / kLanes * kLanes;
  const Floats last =
      math::expOfNegative(loadFirst(values + whole, extent - whole, kLowest<float>) - largest);
  Floats sums = last;
  double total = 0;
  for (int64_t i = 0; i <= whole; sums = splat(0.0f)) {
    const int64_t blockEnd = i + kSumBlock;
    for (; i < std::min(blockEnd, whole); i += kLanes) {
      const Floats powers = math::expOfNegative(load(values + i) - largest);
      store(powers, results + i);
      sums = sums + powers;
    }
    total += hn::GetLane(combineLanes<Sum<float>>(sums));
    i = blockEnd;
  }
  const Floats scale = splat(1.0f / static_cast<float>(total));
  for (int64_t i = 0; i < whole; i += kLanes) store(load(results + i) * scale, results + i);
  storeFirst(last * scale, results + whole, extent - whole);
}

/// In place, for a width that is whole vectors.
void softmaxOfColumns(float* values, int64_t extent, int64_t width) {
  const int64_t size = extent * width;
  for (float* column = values; column < values + width; column += kLanes) {
    Floats largest = load(column);
    for (int64_t i = width; i < size; i += width) largest = hn::Max(largest, load(column + i));
    Floats sums = splat(0.0f);
    for (int64_t i = 0; i < size; i += width) {
      const Floats powers = math::expOfNegative(load(column + i) - largest);
      store(powers, column + i);
      sums = sums + powers;
    }
    const Floats scale = splat(1.0f) / sums;
    for (int64_t i = 0; i < size; i += width) store(load(column + i) * scale, column + i);
  }
}

void softmaxOfRows(const ir::Softmax& softmax, const Operands& operands, int64_t begin, int64_t end) {
  const int64_t extent = softmax.extent;
  if (extent > kMaxTransposedExtent || softmax.rows < kLanes) {
    for (int64_t row = begin; row < end; ++row) {
      softmaxOfRow(operands.input(0) + row * extent, extent, operands.output() + row * extent);
    }
    return;
  }
  alignas(64) float columns[kWordsInCache + kMaxLanes];
  auto* words = reinterpret_cast<Word*>(columns);
  const int64_t atOnce = kMaxLanes * itemsInCache(kMaxLanes * extent);
  for (int64_t row = begin; row < end; row += atOnce) {
    const int64_t rows = std::min(atOnce, end - row);
    const int64_t width = roundUp(rows, kLanes);
    copyPlane(operands.inputs[0] + row * extent, {extent, rows, 1, extent, width}, words);
    softmaxOfColumns(columns, extent, width);
    copyPlane(words, {rows, extent, 1, width, extent}, operands.outputs[0] + row * extent);
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(softmaxOfRows);

Kernel prepare(const ir::Softmax& softmax) {
  return [&softmax](const Operands& operands) {
    parallelRanges(softmax.rows, grainFor(softmax.extent * costOf(ir::Opcode::Exp) / 2),
                   [&](int64_t begin, int64_t end) {
                     HWY_DYNAMIC_DISPATCH(softmaxOfRows)(softmax, operands, begin, end);
                   });
  };
}

}  // namespace pentad::cpu
#endif
