// How primitives become dispatches.
#pragma once

#include <bit>

#include "vulkan/shaders/schedule.h"
#include "vulkan/shaders/shader.h"

namespace pentad::vulkan {

/// About how many threads the largest cards keep in flight. Smaller jobs are cut finer to approach it.
inline constexpr int64_t kBusyThreads = 1 << 18;

/// Below this many words, speed does not matter, and jobs share the most general pipelines.
inline constexpr int64_t kSmallJob = 1024;

/// Mesa's software driver silently leaves a thread's loops after 65,535 steps in all, so longer work is
/// split.
inline constexpr int64_t kMaxLoopSteps = 16384;

/// One step on its way into a schedule.
class Lowering {
 public:
  Lowering(Schedule& schedule, size_t step, int64_t arenaWords, const Features& features)
      : features(features), schedule_(schedule), step_(step), scratchEnd_(arenaWords) {}

  /// Aligned words that last until the end of the step.
  Region scratch(int64_t words);

  /// Defines `bool isInRange(int index, int count)`. If that is ever false, the step fails in `op`'s name.
  void defineIndexCheck(Shader& shader, std::string_view op, std::string_view noun);

  void dispatch(Shader& shader, int64_t groups);

  const Features& features;
  std::vector<Region> inputs;
  /// Aligned, and with room to fill their last quad.
  std::vector<Region> outputs;
  const ir::Map* fused = nullptr;

 private:
  Schedule& schedule_;
  size_t step_;
  int64_t scratchEnd_;
};

/// How many of a job's `count` words a thread takes at once: kQuad if all lengths and regions allow, or 1.
int widthFor(int64_t count, std::initializer_list<int64_t> lengths, std::initializer_list<Region> regions);

inline int64_t ceilPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(count));
}

/// The Map that gives `count` consecutive words as they are.
inline ir::Map plainCopy(int64_t count) {
  return {.dims = {count}, .inputs = {{1}}, .outputs = {0}};
}

void lower(Lowering& step, const ir::Map& map);
void lower(Lowering& step, const ir::Iota& iota);
void lower(Lowering& step, const ir::Pad& pad);
void lower(Lowering& step, const ir::Concat& concat);
void lower(Lowering& step, const ir::Reduce& reduce);
void lower(Lowering& step, const ir::ArgReduce& reduce);
void lower(Lowering& step, const ir::Scan& scan);
void lower(Lowering& step, const ir::Softmax& softmax);
void lower(Lowering& step, const ir::MatMul& matMul);
void lower(Lowering& step, const ir::Conv& conv);
void lower(Lowering& step, const ir::ConvInputGrad& grad);
void lower(Lowering& step, const ir::ConvFilterGrad& grad);
void lower(Lowering& step, const ir::Pool& pool);
void lower(Lowering& step, const ir::PoolGrad& grad);
void lower(Lowering& step, const ir::Gather& gather);
void lower(Lowering& step, const ir::Scatter& scatter);
void lower(Lowering& step, const ir::SearchSorted& search);
void lower(Lowering& step, const ir::Resize& resize);
void lower(Lowering& step, const ir::ResizeGrad& grad);
void lower(Lowering& step, const ir::Warp& warp);

/// A primitive without an overload above runs on the CPU.
template <typename Primitive>
concept Lowerable = requires(Lowering& step, const Primitive& primitive) { lower(step, primitive); };

}  // namespace pentad::vulkan
