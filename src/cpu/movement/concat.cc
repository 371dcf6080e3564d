#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// Each input gives one column of a part that fits in the L1 cache.
void stackColumns(std::span<const Word* const> inputs, const Rectangle& part, Word* target) {
  if (inputs.size() <= kMaxInterleaved) {
    const Word* sources[kMaxInterleaved];
    for (size_t input = 0; input < inputs.size(); ++input) sources[input] = inputs[input] + part.row;
    return interleave(std::span(sources, inputs.size()), part.rows, target);
  }
  alignas(64) Word columns[kWordsInCache + kMaxLanes];
  for (size_t input = 0; input < inputs.size(); ++input)
    copyWords(inputs[input] + part.row, part.rows, columns + input * part.rows);
  transposeWords(columns, part.columns, part.rows, target);
}

void concatRectangle(const ir::Dims& widths, int64_t totalWidth, const Operands& operands,
                     const Rectangle& part) {
  Word* target = operands.outputs[0] + part.row * totalWidth;
  const bool isOneWordEach = totalWidth == widths.size();
  if (isOneWordEach && totalWidth > 1 && part.columns == totalWidth &&
      part.rows * totalWidth <= kWordsInCache) {
    return stackColumns(operands.inputs, part, target);
  }
  const int64_t partEnd = part.column + part.columns;
  for (int64_t input = 0, start = 0; start < partEnd; start += widths[input++]) {
    const int64_t width = widths[input];
    const int64_t begin = std::max(start, part.column);
    const int64_t end = std::min(start + width, partEnd);
    if (begin >= end) continue;
    copyPlane(operands.inputs[input] + part.row * width + (begin - start),
              {part.rows, end - begin, width, 1, totalWidth}, target + begin);
  }
}

}  // namespace

Kernel prepare(const ir::Concat& concat) {
  const int64_t totalWidth = std::accumulate(concat.widths.begin(), concat.widths.end(), int64_t{0});
  return [&concat, totalWidth](const Operands& operands) {
    // Enough rows to repay a call for each input, however many there are.
    const int64_t rowsAtOnce =
        std::max<int64_t>(itemsInCache(totalWidth), kMaxLanes * concat.widths.size() / totalWidth);
    parallelRanges(concat.rows * totalWidth, kWordsPerTask, [&](int64_t begin, int64_t end) {
      forEachRectangle(begin, end, totalWidth, rowsAtOnce, [&](const Rectangle& part) {
        concatRectangle(concat.widths, totalWidth, operands, part);
      });
    });
  };
}

}  // namespace pentad::cpu
