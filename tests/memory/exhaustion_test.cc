// What happens at the limits, and when memory runs out. Each test has a process of its own, with 2 GB of
// address space unless it says otherwise.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <new>

#include "models/file_contents.h"
#include "support/reference.h"

namespace {

/// While it is not negative, operator new counts it down, and fails once at zero.
std::atomic<int64_t> allocationsUntilFailure = -1;

/// Unless it is zero, the machine claims to have this many bytes of memory, and no swap.
uint64_t pretendedBytes = 0;

}  // namespace

int sysinfo(struct sysinfo* info) noexcept {
  if (pretendedBytes == 0) return static_cast<int>(syscall(SYS_sysinfo, info));
  *info = {.totalram = pretendedBytes, .mem_unit = 1};
  return 0;
}

void* operator new(size_t bytes) {
  bool mustFail = false;
  if (allocationsUntilFailure >= 0) mustFail = allocationsUntilFailure-- == 0;
  void* const memory = mustFail ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, size_t) noexcept {
  std::free(memory);
}

namespace pentad::test {
namespace {

constexpr rlim_t kCapBytes = 2'000'000'000;
/// Within the limit on elements, and past the cap.
constexpr int64_t kTooMany = 600'000'000;

void underMemoryCap(const std::function<void()>& test, rlim_t capBytes = kCapBytes) {
  std::fflush(stdout);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const rlimit cap{capBytes, capBytes};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
    setThreadCount(2);
    EXPECT_NO_THROW(test());
    std::fflush(stdout);
    _exit(testing::Test::HasFailure());
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

void awaitInBackground(const Tensor& x) {
  std::promise<void> done;
  if (!whenReady(x, [&] { done.set_value(); })) done.get_future().wait();
}

/// Enough work for the pooled memory, the workers and the background thread.
Tensor sumOfProduct() {
  return sum(relu(matMul(ones({256, 512}), fill({512, 256}, 0.5)) - 255));
}

void expectEngineWorks() {
  const Tensor result = sumOfProduct();
  awaitInBackground(result);
  EXPECT_EQ(result.item(), 256 * 256);
}

/// Takes all the address space that is left, for as long as it exists.
class Ballast {
 public:
  Ballast() {
    mappings_.reserve(1024);
    for (size_t bytes = size_t{1} << 30; bytes >= 4096;) {
      void* const start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (start == MAP_FAILED) {
        bytes /= 2;
      } else {
        mappings_.emplace_back(start, bytes);
      }
    }
  }
  ~Ballast() {
    for (const auto& [start, bytes] : mappings_) munmap(start, bytes);
  }
  Ballast(const Ballast&) = delete;
  Ballast& operator=(const Ballast&) = delete;

 private:
  std::vector<std::pair<void*, size_t>> mappings_;
};

TEST(Limits, AreCheckedBeforeAnythingIsAllocated) {
  underMemoryCap([] {
    const Tensor row = ones({1, 50'000}), words = fill({2}, std::string(1 << 20, 'a'));
    expectError([] { zeros(Shape(33, 1)); }, "zeros: rank 33 is past the limit of 32");
    expectError([] { randomNormal({1 << 16, 1 << 15}); }, "past the limit of 2147483647 elements");
    expectError([] { range(0, 3e9); }, "past the limit");
    expectError([] { buffer({1 << 16, 1 << 15}); }, "past the limit");
    expectError([&] { row + transpose(row); }, "add: shape [50000,50000] is past the limit");
    expectError([&] { matMul(row, row, true); }, "matMul: shape [50000,50000] is past the limit");
    expectError([] { unstack(zeros({(1 << 24) + 1, 0})); }, "unstack: 16777217 parts are past the limit");
    expectError([&] { tile(words, {2000}); }, "tile: the result's strings are past the limit");
    EXPECT_LT(memoryUsage().bytesInUse + memoryUsage().bytesPooled, 1 << 20);
    expectEngineWorks();
  });
}

TEST(Growth, ALoopThatKeepsALittleOfEachLargeResultNeedsRoomForFew) {
  const auto test = [] {
    constexpr int kPasses = 100;
    const Tensor image = ones({2000, 1000}), column = ones({1000, 1});
    const std::function<Tensor(const Tensor&)> takeLittle[] = {
        [](const Tensor& large) { return slice(large, {0, 0}, {1, 1000}); },
        [](const Tensor& large) { return slice(large, {0, 0}, {2000, 1}) * 2; },
        [&](const Tensor& large) { return matMul(large, column); }};
    for (const auto& take : takeLittle) {
      std::vector<Tensor> parts(kPasses);
      for (int pass = 0; pass < kPasses; ++pass) parts[pass] = take(softmax(image + pass));
      for (int pass = 0; pass < kPasses; pass += 2) parts[pass] = parts[pass] + 1;
      for (int pass = 1; pass < kPasses; pass += 4)
        parts[pass] = broadcastTo(sum(parts[pass]), parts[0].shape());
      const Tensor least = min(stack(std::exchange(parts, {})));
      EXPECT_GT(least.item(), 0);
      EXPECT_LT(memoryUsage().bytesInUse + memoryUsage().bytesPooled, 10 * image.byteSize());
    }
  };
  underMemoryCap(test);
}

TEST(Growth, TheTablesOfManyTransformsAreNotAllKept) {
  const auto test = [] {
    for (int64_t length = 100'001; length < 100'201; length += 2) {
      EXPECT_NEAR(max(real(spectral::rfft(ones({length})))).item(), length, 1);
    }
  };
  underMemoryCap(test, 600'000'000);
}

TEST(OutOfMemory, AtTheCall) {
  underMemoryCap([] {
    expectError([] { randomUniform({kTooMany}); }, "out of memory: cannot allocate");
    expectError([] { range(0, kTooMany); }, "out of memory");
    EXPECT_THROW(buffer({kTooMany}), std::bad_alloc);
    setEvalMode(EvalMode::Eager);
    expectError([] { ones({kTooMany}); }, "out of memory");
    expectEngineWorks();
  });
}

TEST(OutOfMemory, BeforeTheMachineIsFull) {
  underMemoryCap([] {
    pretendedBytes = 100'000'000;
    for (const size_t size : {1000, 100'000}) {
      const std::vector<float> values(size);
      std::vector<Tensor> kept;
      const auto fillMemory = [&] {
        while (kept.size() * size * sizeof(float) <= pretendedBytes) kept.push_back(tensor(values));
      };
      expectError(fillMemory, "out of memory");
    }
    expectEngineWorks();
  });
}

TEST(OutOfMemory, AtARead) {
  underMemoryCap([] {
    const Tensor before = sumOfProduct();
    const Tensor huge = ones({kTooMany});
    const Tensor dependent = slice(huge, 0, 1) + 1;
    expectError([&] { dependent.item(); }, "out of memory");
    expectError([&] { huge.data(); }, "out of memory");
    expectError([&] { (dependent * 2).item(); }, "out of memory");
    EXPECT_EQ(before.item(), 256 * 256);
    expectEngineWorks();
  });
}

TEST(OutOfMemory, SparesLaterResultsThatDoNotDependOnIt) {
  underMemoryCap([] {
    const Tensor total = sum(cumsum(ones({kTooMany})));
    const Tensor after = sumOfProduct();
    expectError([&] { total.item(); }, "out of memory");
    EXPECT_EQ(after.item(), 256 * 256);
  });
}

TEST(OutOfMemory, InTheBackground) {
  underMemoryCap([] {
    const Tensor total = sum(cumsum(ones({kTooMany})));
    awaitInBackground(total);
    expectError([&] { total.item(); }, "out of memory");
    expectEngineWorks();
  });
}

TEST(OutOfMemory, InATrainingStep) {
  underMemoryCap([] {
    const Variable weight = variable(scalar(3));
    Optimizer optimizer = train::sgd(0.25);
    const auto tooLarge = [&] { return sum(weight * randomUniform({kTooMany})); };
    expectError([&] { optimizer.minimize(tooLarge); }, "out of memory");
    const auto failingLater = [&] { return sum(cumsum(weight * ones({kTooMany}))); };
    for (int attempt = 0; attempt < 2; ++attempt) {
      expectError([&] { optimizer.minimize(failingLater); }, "out of memory");
    }
    optimizer.minimize([&] { return square(weight); });
    EXPECT_EQ(weight.item(), 1.5);
  });
}

TEST(OutOfMemory, WhileAModelIsParsed) {
  const auto test = [] {
    const std::string node = "{'name': 'y', 'op': 'Neg', 'input': ['x']}";
    // This takes about 1 GB once parsed.
    const std::string heavy =
        graphOf(node, ", 'more': [" + listOf(12, "[" + listOf(1'000'000, "{}") + "]") + "]");
    expectError([&] { load(heavy); }, "model.json: out of memory");
    EXPECT_EQ(load(graphOf(node)).predict(scalar(2)).item(), -2);
  };
  underMemoryCap(test, 800'000'000);
}

TEST(OutOfMemory, WithNoRoomForAThread) {
  underMemoryCap([] {
    const Tensor result = sumOfProduct();
    {
      const Ballast ballast;
      awaitInBackground(result);
    }
    expectError([&] { result.item(); }, "out of memory");
    expectEngineWorks();
    EXPECT_EQ(threadCount(), 2);
  });
}

TEST(OutOfMemory, AtEachSmallAllocation) {
  underMemoryCap([] {
    const Tensor x = randomUniform({128, 256}, 0, 1, DType::Float32, 1);
    const auto work = [&](int64_t allocations) {
      const Tensor earlier = x + 1;
      allocationsUntilFailure = allocations;
      try {
        const Tensor gradient = grad([](const Tensor& y) { return tanh(matMul(y, y, true)); })(earlier);
        submit(gradient);
        sum(gradient).item();
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is what should happen.
      }
      const bool hasFailed = allocationsUntilFailure.exchange(-1) < 0;
      EXPECT_EQ(sum(ones({1000}) * 2).item(), 2000) << "after allocation " << allocations;
      return hasFailed;
    };
    // The second round finds its plans cached, and so fails in other places.
    for (int round = 0; round < 2; ++round) {
      int64_t allocations = 0;
      while (work(allocations)) ++allocations;
      EXPECT_GT(allocations, 100);
    }
    expectEngineWorks();
  });
}

}  // namespace
}  // namespace pentad::test
