// The Map and Iota kernels.
#include <array>
#include <numeric>

#include "base/parallel.h"
#include "cpu/elementwise/map_evaluator.h"
#include "cpu/elementwise/staged_map.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/movement/strided_view.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

void copyViews(const ir::Map& map, const Operands& operands) {
  for (size_t output = 0; output < map.outputs.size(); ++output) {
    const ir::Register input = map.outputs[output];
    const Word* source = operands.inputs[input];
    Word* target = operands.outputs[output];
    if (map.dims.size() == 1 && map.dims[0] <= kWordsPerTask) {
      copyPlane(source, {1, map.dims[0], 0, map.inputs[input][0], 0}, target);
    } else {
      StridedView(map.dims, map.inputs[input]).copyAll(source, target);
    }
  }
}

void evaluate(const ir::Map& map, std::span<const Word* const> inputs, std::span<Word* const> outputs) {
  const MapEvaluator evaluator(map);
  const int64_t size = product(map.dims);
  // A copy costs two, for its input and its output.
  if (size * evaluator.cost() <= 2 * kWordsPerTask) return evaluator.run(inputs, outputs, 0, size);
  const int64_t grain = std::max(2 * kWordsPerTask / evaluator.cost(), MapSchedule::kMaxBlockWords);
  parallelRanges(size, grain, [&](int64_t begin, int64_t end) {
    std::array<Word*, MapSchedule::kMaxOutputs> targets;
    for (size_t output = 0; output < outputs.size(); ++output) targets[output] = outputs[output] + begin;
    evaluator.run(inputs, std::span(targets.data(), outputs.size()), begin, end);
  });
}

}  // namespace

// Scheduling at the call costs no more than the allocation that keeping a schedule would.
Kernel prepare(const ir::Map& map) {
  return [&map](const Operands& operands) {
    if (map.code.empty()) return copyViews(map, operands);
    if (!StagedMap::isWorthwhile(map)) return evaluate(map, operands.inputs, operands.outputs);
    const StagedMap staged(map, operands.inputs);
    evaluate(staged.map(), staged.inputs(), operands.outputs);
  };
}

Kernel prepare(const ir::Iota& iota) {
  return [count = iota.count](const Operands& operands) {
    parallelRanges(count, kWordsPerTask, [target = operands.outputs[0]](int64_t begin, int64_t end) {
      // A fixed length lets the compiler vectorise the loop.
      for (; begin + kMaxLanes <= end; begin += kMaxLanes) {
        for (Word lane = 0; lane < kMaxLanes; ++lane) target[begin + lane] = static_cast<Word>(begin) + lane;
      }
      std::iota(target + begin, target + end, begin);
    });
  };
}

}  // namespace pentad::cpu
