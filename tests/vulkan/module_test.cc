// The module's own parts, linked in directly so that Vulkan's functions can be replaced.
#include <gmock/gmock.h>

#include "base/parallel.h"
#include "plan/planner.h"
#include "vulkan/recording.h"

namespace pentad::vulkan {
namespace {

auto throwsWith(const char* text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

/// Replaces one of volk's function pointers while it exists.
template <typename Function>
class Replacement {
 public:
  Replacement(Function& pointer, std::type_identity_t<Function> replacement)
      : pointer_(pointer), original_(std::exchange(pointer, replacement)) {}
  ~Replacement() { pointer_ = original_; }

 private:
  Function& pointer_;
  Function original_;
};

/// Each test has a device of its own, which it may break.
class Module : public testing::Test {
 protected:
  Context context{findDevice("llvmpipe"), {parallelFor, parallelCopy}};
};

/// Three steps that count to four, sum the numbers, and negate the sum.
ir::Plan countSumAndNegate() {
  const ir::Map negate{{1}, {{0}}, {{ir::Opcode::Neg, ir::Type::Int, {}}}, {1}};
  const ir::Reduce sum{ir::Reduce::Kind::Sum, ir::Type::Int, {1, 4, 1}};
  return plan::layOutMemory({.sizes = {4, 1, 1},
                             .steps = {{ir::Iota{4}, {}, {0}}, {sum, {{0}}, {1}}, {negate, {{1}}, {2}}},
                             .outputs = {2}});
}

// The validation layer cannot follow buffer addresses, so hazards between shaders are checked here.
TEST(Barriers, StandOnlyBetweenDispatchesThatConflict) {
  using enum Access;
  const struct {
    int base;
    int64_t begin;
    Access access;
    size_t step;
    bool needsBarrier;
  } cases[] = {{0, 0, Write, 0, false},     {0, 8, Write, 1, false},    {1, 0, Read, 2, false},
               {0, 4, Read, 3, true},       {0, 4, Read, 4, false},     {0, 0, WritePart, 5, true},
               {0, 0, WritePart, 5, false}, {0, 0, WritePart, 6, true}, {0, 7, Write, 7, true}};
  std::vector<Dispatch> dispatches;
  for (const auto& each : cases) {
    const Region region{each.base, each.begin, each.begin + 8, each.begin};
    dispatches.push_back({.pointers = {{0, region, each.access}}, .step = each.step});
  }
  placeBarriers(dispatches);
  for (size_t index = 0; index < dispatches.size(); ++index) {
    EXPECT_EQ(dispatches[index].needsBarrier, cases[index].needsBarrier) << index;
  }
}

TEST_F(Module, RunsARecordingAgainWithOneSubmissionAndNoNewDispatch) {
  const ir::Plan plan = countSumAndNegate();
  Recording recording(context, makeSchedule(plan, {}, context.gpu.features), 0);
  static const PFN_vkQueueSubmit submit = vkQueueSubmit;
  static int submissions;
  const Replacement counting(vkQueueSubmit, [](auto... arguments) {
    ++submissions;
    return submit(arguments...);
  });
  const Replacement refusing(vkCmdDispatch, [](auto...) { ADD_FAILURE() << "recorded again"; });
  for (int run = 0; run < 2; ++run) {
    submissions = 0;
    const device::RemoteResult result = recording.run(plan.program, {});
    EXPECT_EQ(submissions, 1);
    Word word = 0;
    result.outputs[0]->download(&word, 1);
    EXPECT_EQ(static_cast<int32_t>(word), -6);
  }
}

TEST_F(Module, CarvesAllocationsFromOneChunkAndJoinsThemAgain) {
  constexpr int64_t kThird = 5 << 20;
  std::optional<Allocation> pieces[3];
  for (auto& piece : pieces) piece.emplace(context.allocator, kThird);
  const VkDeviceAddress start = pieces[0]->address();
  EXPECT_EQ(pieces[2]->address(), start + 2 * kThird * sizeof(Word));
  for (int index : {0, 2, 1}) pieces[index].reset();
  const Replacement refusing(vkAllocateMemory, [](auto...) { return VK_ERROR_OUT_OF_DEVICE_MEMORY; });
  EXPECT_EQ(Allocation(context.allocator, 3 * kThird).address(), start);
}

TEST_F(Module, ThrowsWhenMemoryRunsOutAndRecovers) {
  {
    const Replacement refusing(vkAllocateMemory, [](auto...) { return VK_ERROR_OUT_OF_DEVICE_MEMORY; });
    EXPECT_THAT([&] { return Value(context, 25 << 20).address(); },
                throwsWith("could not allocate 100 MiB: out of memory on the GPU"));
  }
  EXPECT_NE(Value(context, 25 << 20).address(), 0);
}

TEST_F(Module, ThrowsFromThenOnWhenTheDeviceIsLost) {
  const Value value(context, 1);
  const auto read = [&] {
    Word word = 0;
    value.download(&word, 1);
  };
  {
    const Replacement losing(vkWaitForFences, [](VkDevice device, auto...) {
      vkDeviceWaitIdle(device);
      return VK_ERROR_DEVICE_LOST;
    });
    EXPECT_THAT(read, throwsWith("the device was lost"));
  }
  EXPECT_THAT(read, throwsWith("the device was lost"));
}

TEST(Placement, LeavesFloatScatterSumsToTheCpuWithoutAtomics) {
  const ir::Step step{ir::Scatter{{"test", 1, 1, {4}, 2, 1}, true, ir::Type::Float}};
  EXPECT_TRUE(hasShaders(step, {.addsFloatsAtomically = true}));
  EXPECT_FALSE(hasShaders(step, {.addsFloatsAtomically = false}));
}

}  // namespace
}  // namespace pentad::vulkan
