// Threads that share everything that the docs let them share. scripts/check-sanitizers runs these under
// ThreadSanitizer.
#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <mutex>
#include <utility>

#include "pentad/pentad.h"
#include "support/reference.h"

namespace pentad {
namespace {

constexpr int kThreads = 4;
constexpr int kRounds = 30;
/// Products of this side are long enough to be split between threads, and to run in the background.
constexpr int64_t kSide = 96;

/// Calls `body(thread, round)` on several threads that start together.
void onThreads(const std::function<void(int, int)>& body) {
  std::latch start(kThreads);
  std::vector<std::future<void>> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      for (int round = 0; round < kRounds; ++round) body(thread, round);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

/// Pending, with every element equal to `value`.
Tensor productOf(int value) {
  return matMul(fill({kSide, kSide}, value), eye(kSide));
}

/// The one value that all elements must have.
float uniformValue(const Tensor& x) {
  const std::vector<float> values = x.data<float>();
  EXPECT_EQ(std::count(values.begin(), values.end(), values[0]), x.size());
  return values[0];
}

class Concurrency : public testing::Test {
 protected:
  Concurrency() { setThreadCount(3); }
};

TEST_F(Concurrency, ThreadsBuildOnEachOthersPendingValues) {
  std::mutex mutex;
  Tensor total = productOf(0);
  onThreads([&](int, int round) {
    const Tensor step = productOf(1);
    std::unique_lock lock(mutex);
    const Tensor mine = total = total + step;
    lock.unlock();
    if (round % 3 == 0) submit(mine);
    if (round % 7 == 0) uniformValue(mine);
  });
  EXPECT_EQ(uniformValue(total), kThreads * kRounds);
}

TEST_F(Concurrency, AReaderSealsABatchThatIsBeingRecorded) {
  std::mutex mutex;
  Tensor latest = productOf(0);
  onThreads([&](int thread, int round) {
    Tensor x = productOf(round);
    for (int step = 0; step < 10; ++step) {
      std::unique_lock lock(mutex);
      const Tensor seen = std::exchange(latest, x = x + 1);
      lock.unlock();
      if (thread == 0) uniformValue(seen);
    }
    EXPECT_EQ(uniformValue(x), round + 10);
  });
}

TEST_F(Concurrency, SharedWeightsArePackedForManyShapesAtOnce) {
  const Tensor filter = ones({3, 3, 16, 16});
  onThreads([&](int thread, int round) {
    const int64_t side = 6 + 5 * ((thread + round) % 6);
    EXPECT_NEAR(mean(conv2d(ones({1, side, side, 16}), filter)).item<float>(), 144, 0.1);
  });
}

TEST_F(Concurrency, AVariableIsSeenWholeWhileItIsAssigned) {
  const Variable weights(productOf(0));
  const TensorFunction scale =
      compile([&](const std::vector<Tensor>& x) { return std::vector{matMul(x[0], weights)}; });
  onThreads([&](int thread, int round) {
    if (thread < 2) return weights.assign(productOf(round));
    uniformValue(thread == 2 ? weights.value() : scale({eye(kSide)})[0]);
  });
  EXPECT_EQ(uniformValue(scale({eye(kSide)})[0]), kRounds - 1);
}

TEST_F(Concurrency, ACompiledFunctionIsCapturedEvictedAndReplayedAtOnce) {
  const Tensor weights = productOf(1);
  const TensorFunction layer =
      compile([&](const std::vector<Tensor>& x) { return std::vector{relu(matMul(x[0], weights * 2))}; });
  onThreads([&](int thread, int round) {
    EXPECT_EQ(uniformValue(layer({fill({1 + round % 20, kSide}, thread)})[0]), 2 * kSide * thread);
  });
}

TEST_F(Concurrency, AModelPredictsWhileItsWeightsAreReplaced) {
  constexpr std::string_view kJson = R"({
    "modelTopology": {"class_name": "Sequential", "config": {"name": "model", "layers": [
      {"class_name": "Dense",
       "config": {"name": "dense", "units": 96, "use_bias": false, "batch_input_shape": [null, 96]}}]}},
    "weightsManifest": [
      {"paths": ["weights.bin"], "weights": [{"name": "dense/kernel", "shape": [96, 96], "dtype": "float32"}]}]})";
  const std::vector<float> weights(kSide * kSide);
  const ModelArtifacts artifacts{kJson, std::as_bytes(std::span(weights))};
  const Model model = loadModel(artifacts);
  onThreads([&](int thread, int round) {
    if (thread == 0) return model.weights()[0].assign(productOf(round));
    uniformValue((thread == 1 ? loadModel(artifacts) : model).predict(ones({1 + round % 5 * 30, kSide})));
  });
  EXPECT_EQ(uniformValue(model.predict(ones({1, kSide}))), kSide * (kRounds - 1));
}

TEST_F(Concurrency, ThreadsTrainTheirOwnVariablesOnSharedData) {
  const Tensor target = productOf(1);
  onThreads([&](int, int) {
    const Variable x(zeros({kSide, kSide}));
    Optimizer optimizer = train::sgd(0.25);
    for (int step = 0; step < 3; ++step) optimizer.minimize([&] { return sum(square(x - target)); });
    EXPECT_EQ(uniformValue(x), 0.875);
  });
}

TEST_F(Concurrency, EveryAsynchronousReadIsAnsweredEvenIfItsThreadEnds) {
  std::latch answered(kThreads * kRounds);
  std::vector<Tensor> results(kThreads * kRounds);
  onThreads([&](int thread, int round) {
    // A new shape has no measured time yet, and is guessed to be too long to run at the call.
    const Tensor x = fill({400 + thread * kRounds + round, kSide}, round);
    const Tensor& result = results[thread * kRounds + round] = matMul(x, ones({kSide, 4 * kSide}));
    if (whenReady(result, [&] { answered.count_down(); })) answered.count_down();
  });
  answered.wait();
  for (int index = 0; index < std::ssize(results); index += 7) {
    EXPECT_EQ(uniformValue(results[index]), index % kRounds * kSide);
  }
}

TEST_F(Concurrency, ALateErrorReachesEveryReader) {
  const Tensor failed = gather(productOf(1), cast(flatten(productOf(kSide)), DType::Int32));
  onThreads([&](int, int round) {
    test::expectError([&] { (failed + round).data<float>(); }, "gather");
    EXPECT_EQ(uniformValue(productOf(round)), round);
  });
}

TEST_F(Concurrency, SettingsChangeWhileWorkIsInFlight) {
  const EvalMode mode = evalMode();
  onThreads([&](int thread, int round) {
    if (thread == 0) setThreadCount(1 + round % 5);
    if (thread == 1) setEvalMode(std::array{EvalMode::Auto, EvalMode::Eager, EvalMode::Lazy}[round % 3]);
    if (thread == 2) setDevice("cpu");
    Tensor product;
    EXPECT_FALSE(profile([&] { product = productOf(round); }).empty());
    EXPECT_EQ(uniformValue(product), round);
    EXPECT_GT(memoryUsage().bytesInUse, 0);
  });
  setEvalMode(mode);
}

TEST_F(Concurrency, ImagesAndRandomNumbersAreMadeOnManyThreads) {
  const Tensor image = reshape(cast(productOf(7), DType::Int32), {kSide, kSide, 1});
  onThreads([&](int, int) {
    test::expectEqual(decodeImage(encodePng(image)), image);
    EXPECT_LT(max(randomUniform({500})).item<float>(), 1);
  });
}

}  // namespace
}  // namespace pentad
