#include <algorithm>
#include <map>

#include "base/shape.h"
#include "plan/passes.h"
#include "plan/planner.h"

namespace pentad::plan {
namespace {

/// First fit at the lowest address, which keeps reusing the memory that is already in the cache.
class Arena {
 public:
  int64_t allocate(int64_t words) {
    const auto gap = std::find_if(gaps_.begin(), gaps_.end(),
                                  [&](auto each) { return each.second - each.first >= words; });
    const auto [begin, end] = *gap;
    gaps_.erase(gap);
    if (begin + words < end) gaps_[begin + words] = end;
    peak_ = std::max(peak_, begin + words);
    return begin;
  }

  void release(int64_t begin, int64_t words) {
    int64_t end = begin + words;
    if (auto following = gaps_.extract(end)) end = following.mapped();
    const auto next = gaps_.lower_bound(begin);
    if (next != gaps_.begin() && std::prev(next)->second == begin) begin = std::prev(next)->first;
    gaps_[begin] = end;
  }

  int64_t peak() const { return peak_; }

 private:
  std::map<int64_t, int64_t> gaps_ = {{0, INT64_MAX}};  ///< From begin to end.
  int64_t peak_ = 0;
};

}  // namespace

ir::Plan layOutMemory(ir::Program program) {
  Usage usage(program);
  Arena arena;
  std::vector<int64_t> offsets(program.sizes.size(), ir::Plan::kOutsideArena);
  const auto footprint = [&](ir::ValueId value) {
    return roundUp(program.sizes[value], ir::Plan::kAlignmentWords);
  };
  const auto releaseIfDead = [&](ir::ValueId value) {
    if (usage.readers[value] == 0 && offsets[value] != ir::Plan::kOutsideArena) {
      arena.release(offsets[value], footprint(value));
    }
  };
  for (const ir::Step& step : program.steps) {
    for (ir::ValueId output : step.outputs) {
      if (!usage.isOutput[output]) offsets[output] = arena.allocate(footprint(output));
    }
    for (const ir::Operand& input : step.inputs) {
      --usage.readers[input.value];
      releaseIfDead(input.value);
    }
    for (ir::ValueId output : step.outputs) releaseIfDead(output);
  }
  return {std::move(program), std::move(offsets), arena.peak()};
}

}  // namespace pentad::plan
