// When and where pending work runs, and what it keeps alive.
#include <future>
#include <thread>

#include "base/parallel.h"
#include "runtime/batch.h"
#include "runtime/fixtures.h"
#include "runtime/storage.h"

namespace pentad {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

using SchedulingTest = TestInMode<EvalMode::Auto>;

constexpr int64_t kMebibyte = 1 << 20;

TEST_F(SchedulingTest, TinyReadyOpsRunAtOnceAndReadingThemFlushesNothing) {
  const Tensor pending = exp(noise({1000}));
  EXPECT_THAT((tensor({1, 2}) + 1).data<float>(), testing::ElementsAre(2, 3));
  EXPECT_THAT(slice(tensor(std::vector<float>(1000, 5)), 7, 2).data<float>(), testing::ElementsAre(5, 5));
  EXPECT_FALSE(runtime::isSettled(*pending.node().storage));
}

TEST_F(SchedulingTest, ABadPendingIndexFailsOnlyTheReadsThatDependOnIt) {
  const Tensor table = noise({1000});
  const Tensor bad = gather(table, cast(fill({1000}, 1000), DType::Int32));
  const Tensor downstream = bad + 1;
  const Tensor unrelated = table * 0;
  EXPECT_THAT(unrelated.data<float>(), Each(0));
  const Tensor later = sum(downstream);
  const Tensor laterUnrelated = unrelated + 1;
  for (const Tensor& failed : {bad, downstream, later}) {
    EXPECT_THAT([&] { failed.data<float>(); }, ThrowsMessage<Error>(HasSubstr("ather")));
  }
  EXPECT_THAT(laterUnrelated.data<float>(), Each(1));
}

TEST_F(SchedulingTest, ABadPendingIndexSparesWhatIsFusedWithItsReaders) {
  const auto badPicks = [] { return gather(ones({1000}), fill({30, 30}, 1000, DType::Int32)); };
  for (const auto& makeShared :
       {+[] { return ones({30, 30}) * 30; }, +[] { return matMul(ones({30, 30}), ones({30, 30})); }}) {
    const Tensor picks = badPicks();
    const Tensor shared = makeShared();
    const Tensor failed = shared + picks;
    EXPECT_THAT([&] { failed.data<float>(); }, ThrowsMessage<Error>(HasSubstr("ather")));
    EXPECT_THAT(shared.data<float>(), Each(30));
  }
}

TEST_F(SchedulingTest, AStepWithABadIndexThrowsAndLeavesTheVariable) {
  const Variable table = variable(ones({1000}));
  const TensorFunction lookUp =
      compile([](const std::vector<Tensor>& x) { return std::vector{gather(x[0], x[1])}; });
  const auto indices = [](int index) { return fill({1000}, index, DType::Int32); };
  for (int call = 0; call < 2; ++call) {
    const Tensor failing = lookUp({table, indices(1000)})[0];
    EXPECT_THAT([&] { table.assign(failing + 1); }, ThrowsMessage<Error>(HasSubstr("1000 is not in")));
  }
  Optimizer optimizer = train::momentum(0.5, 0.9);
  const auto trainOn = [&](int index) {
    optimizer.minimize([&] { return mean(gather(table, indices(index))); });
  };
  EXPECT_THAT([&] { trainOn(1000); }, ThrowsMessage<Error>(HasSubstr("1000 is not in")));
  EXPECT_THAT(table.value().data<float>(), Each(1));
  trainOn(0);
  EXPECT_NEAR(table.value().data<float>()[0], 0.5, 1e-4);
  EXPECT_EQ(optimizer.iterations(), 1);
}

TEST_F(SchedulingTest, AReplayedStepThatFailsKeepsTheOldValuesAndFailsItsOtherResults) {
  const Tensor table = ones({1000});
  const auto indices = [](int index) { return fill({1000}, index, DType::Int32); };
  const auto step = [](const std::vector<Tensor>& x) {
    return std::vector{sum(x[1]), x[1] + gather(x[1], x[0])};
  };
  const Captured captured = capture(step, {indices(0), table});
  constexpr int64_t kUpdated[] = {1};
  EXPECT_THAT(captured.replayStep({indices(5), table}, kUpdated)[1].data<float>(), Each(2));
  const std::vector<Tensor> results = captured.replayStep({indices(1000), table}, kUpdated);
  EXPECT_THAT(results[1].data<float>(), Each(1));
  EXPECT_THAT([&] { results[0].item(); }, ThrowsMessage<Error>(HasSubstr("1000 is not in")));
}

TEST_F(SchedulingTest, AnAssignmentThatCannotFailComputesNothing) {
  const Variable x = variable(ones({1000}));
  const Tensor value = gather(x, tensor(std::vector<int32_t>(1000, 7))) * 2;
  x.assign(value);
  EXPECT_TRUE(value.node().storage->batch->isOpen());
}

TEST_F(SchedulingTest, AChainOfBatchesThatNothingReadsKeepsFlatMemory) {
  const TensorFunction model = compile([](const std::vector<Tensor>& x) { return std::vector{sum(x[0])}; });
  const std::vector<float> frame(kMebibyte / sizeof(float), 1.0f);
  const int64_t before = memoryUsage().bytesInUse;
  Tensor state = tensor(frame);
  for (int step = 1; step < 400; ++step) {
    state = state + tensor(frame);
    model({state});
  }
  EXPECT_LT(memoryUsage().bytesInUse - before, 100 * kMebibyte);
  EXPECT_THAT(state.data<float>(), Each(400));
}

TEST_F(SchedulingTest, WhenReadyLeavesTheNextOpsToBeFusedAlike) {
  const Tensor small = sum(ones({1000}));
  ASSERT_TRUE(whenReady(small, [] { FAIL(); }));
  EXPECT_FALSE(runtime::isSettled(*small.node().storage));
}

TEST_F(SchedulingTest, ImagesOfAnySizeShareATransposedConvolutionsWeights) {
  const Tensor filter = noise({3, 3, 128, 128});
  const auto run = [&](int64_t side) {
    conv2dTranspose(ones({1, side, side, 128}), filter, {1, 2 * side, 2 * side, 128},
                    {.strides = 2, .pad = Padding::Same})
        .data<float>();
  };
  for (int repeat = 0; repeat < 2; ++repeat) run(20);
  const int64_t before = memoryUsage().bytesInUse;
  for (int64_t side = 19; side > 12; --side) run(side);
  EXPECT_LT(memoryUsage().bytesInUse - before, 5 * static_cast<int64_t>(filter.byteSize()));
}

TEST_F(SchedulingTest, ALongChainNeedsNoDeepStack) {
  Tensor x = zeros({300});
  for (int step = 0; step < 100000; ++step) x = x + 1;
  EXPECT_THAT(x.data<float>(), Each(100000));
}

/// Adds 1,500 frames of ones to a total that is not read meanwhile, and returns it.
float totalInFlatMemory(Tensor (*addFrame)(const Tensor& total, const Tensor& frame)) {
  const std::vector<float> values(kMebibyte / sizeof(float), 1.0f);
  const int64_t before = memoryUsage().bytesInUse;
  int64_t peak = 0;
  Tensor total = scalar(0);
  for (int step = 0; step < 1500; ++step) {
    total = addFrame(total, tensor(values));
    peak = std::max(peak, memoryUsage().bytesInUse - before);
  }
  EXPECT_LT(peak, 400 * kMebibyte);
  return total.item<float>();
}

TEST_F(SchedulingTest, ALoopThatNeverReadsKeepsFlatMemory) {
  const auto addMean = [](const Tensor& total, const Tensor& frame) { return total + mean(frame); };
  EXPECT_EQ(totalInFlatMemory(addMean), 1500);
}

TEST_F(SchedulingTest, ALoopThatUsesOnlySlicesKeepsFlatMemory) {
  const auto addSlices = [](const Tensor& total, const Tensor& frame) {
    return total + mean(slice(frame, 1000, 100'000)) + mean(slice(frame, 2000, 100'000));
  };
  EXPECT_EQ(totalInFlatMemory(addSlices), 3000);
}

TEST_F(SchedulingTest, DroppingEveryHandleFreesTheMemory) {
  synchronize();
  const int64_t before = memoryUsage().bytesInUse;
  square(tensor(std::vector<float>(16 * kMebibyte, 2.0f))).data<float>();
  EXPECT_LT(memoryUsage().bytesInUse - before, 4 * kMebibyte);
}

TEST_F(SchedulingTest, AbandonedWorkLetsGoOfItsInputs) {
  const int64_t before = memoryUsage().bytesInUse;
  square(tensor(std::vector<float>(4 * kMebibyte, 2.0f)));
  EXPECT_LT(memoryUsage().bytesInUse - before, kMebibyte);
}

TEST_F(SchedulingTest, WhenReadyComputesALongJobOnAnotherThread) {
  // A plan that has run before is judged by how long it took, so each repeat of this test needs a new one.
  static int64_t rows = 700;
  const Tensor product = matMul(ones({++rows, 700}), ones({700, 700}));
  std::promise<std::thread::id> called;
  ASSERT_FALSE(whenReady(product, [&] { called.set_value(std::this_thread::get_id()); }));
  EXPECT_NE(called.get_future().get(), std::this_thread::get_id());
  EXPECT_TRUE(whenReady(product, [] { FAIL(); }));
  EXPECT_THAT(product.data<float>(), Each(700));
}

TEST_F(SchedulingTest, ThreadsShareEachOthersPendingTensors) {
  Tensor fromEndedThread;
  std::thread([&] { fromEndedThread = ones({64, 64}) * 2; }).join();
  const Tensor fromThisThread = ones({64, 64}) * 3;
  std::vector<std::future<float>> sums(6);
  for (int thread = 0; thread < 6; ++thread) {
    sums[thread] = std::async(std::launch::async, [&, thread] {
      float total = 0;
      for (int round = 0; round < 20; ++round) {
        total += max(matMul(fromEndedThread, fromThisThread) + thread).item<float>();
      }
      return total;
    });
  }
  for (int thread = 0; thread < 6; ++thread) EXPECT_EQ(sums[thread].get(), 20 * (6 * 64 + thread));
}

TEST_F(SchedulingTest, ThePoolRunsEachTaskOnceAndPassesOnExceptions) {
  setThreadCount(5);
  for (int64_t count : {0, 1, 2, 7, 1000}) {
    std::vector<std::atomic<int>> runs(count);
    parallelFor(count, [&](int64_t outer) { parallelFor(2, [&](int64_t) { ++runs[outer]; }); });
    EXPECT_TRUE(std::all_of(runs.begin(), runs.end(), [](const auto& each) { return each == 2; }));
  }
  const auto failOnce = [](int64_t task) {
    if (task == 77) throw Error("task 77");
  };
  EXPECT_THAT([&] { parallelFor(100, failOnce); }, ThrowsMessage<Error>(HasSubstr("task 77")));
  EXPECT_THAT([] { setThreadCount(0); }, ThrowsMessage<Error>(HasSubstr("setThreadCount")));
}

}  // namespace
}  // namespace pentad
