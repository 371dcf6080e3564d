// Choosing a GPU, what stays on it, what leaves it, and how it fails.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <thread>

#include "base/environment.h"
#include "gpu/compare.h"
#include "pentad/pentad.h"
#include "runtime/apply.h"

namespace pentad::test {
namespace {

auto throwsWith(const char* text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

float valueAt(const Tensor& tensor, int64_t index) {
  return runtime::hostValues<float>(tensor)[index];
}

TEST(GpuSelection, RefusesWhatIsNotThereAndKeepsItsDevice) {
  const std::string before = deviceName();
  EXPECT_THAT([] { setDevice("gpu:no such card"); },
              throwsWith("no GPU found with 'no such card' in its name"));
  EXPECT_THAT([] { setDevice("gpus"); }, throwsWith("must be 'cpu', 'gpu' or 'gpu:NAME', but is 'gpus'"));
  EXPECT_EQ(deviceName(), before);
}

TEST(GpuSelection, TakesASoftwareDriverOnlyByName) {
  try {
    const UseDevice use("gpu");
    EXPECT_THAT(deviceName(), testing::Not(testing::HasSubstr("llvmpipe")));
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("a software driver ('llvmpipe"));
  }
}

// The Vulkan loader skips a layer that is missing, after which its silence would prove nothing.
TEST(GpuSelection, IsValidatedExactlyWhenThatIsAskedFor) {
  const UseDevice use(gpuUnderTest());
  const bool isLoaded = dlopen("libVkLayer_khronos_validation.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  EXPECT_EQ(isLoaded, environmentVariable("VK_INSTANCE_LAYERS") == "VK_LAYER_KHRONOS_validation");
}

TEST(GpuPlacement, LeavesRarePrimitivesToTheCpuAndCountsThem) {
  const Tensor x = noise({4, 50});
  const auto work = [&] {
    const Tensor squares = square(x);
    const auto [values, indices] = topk(squares, 3);
    return std::vector{add(sum(values, 1, true), squares), indices};
  };
  expectSameOnGpu(work, {1e-6}, 1);
}

TEST(GpuMemory, UploadsWeightsOnceAndKeepsResults) {
  const UseDevice use(gpuUnderTest());
  const Tensor weights = noise({32, 32});
  const int64_t before = gpuUsage().bytesUploaded;
  Tensor x = weights;
  for (int step = 0; step < 3; ++step) {
    x = matMul(x, weights);
    synchronize();
    EXPECT_FALSE(runtime::isReady(x));
  }
  EXPECT_EQ(gpuUsage().bytesUploaded - before, weights.byteSize());
}

TEST(GpuMemory, ReplaysAPlanOnNewInputsAtAnyOffset) {
  const auto work = [] {
    std::vector<Tensor> results;
    for (int begin : {0, 4, 1, 8, 3}) {
      results.push_back(neg(slice(noise({3000}, begin), begin, 2048)));
      synchronize();
    }
    return results;
  };
  expectSameOnGpu(work);
}

TEST(GpuMemory, HandlesTensorsPastOneBindingAndTheStagingBuffer) {
  // Lavapipe binds 128 MiB, and this also takes more groups than one row of a dispatch may have.
  const Tensor x = noise({(1 << 26) + 1});
  const UseDevice use(gpuUnderTest());
  const Tensor negated = neg(x);
  for (int64_t index = x.size() - 1; index >= 0; index -= 1 << 20) {
    EXPECT_EQ(valueAt(negated, index), -valueAt(x, index));
  }
}

TEST(GpuMemory, RefusesATensorPastItsLimitAndCarriesOn) {
  const UseDevice use(gpuUnderTest());
  EXPECT_THAT([] { valueAt(neg(tile(noise({1025}), {1 << 20})), 0); },
              throwsWith("past the GPU's limit of 1073741824"));
  EXPECT_EQ(valueAt(neg(scalar(2)), 0), -2);
}

TEST(GpuMemory, IndexesToTheEndOfAHugeTensorOrRefusesIt) {
  const UseDevice use(gpuUnderTest());
  const Tensor period = noise({1001});
  const Tensor huge = neg(tile(period, {1000000}));
  synchronize();
  try {
    EXPECT_EQ(valueAt(gather(huge, tensor1d({huge.size() - 1}, DType::Int32)), 0), -valueAt(period, 1000));
    EXPECT_EQ(valueAt(neg(slice(huge, huge.size() - 1001)), 7), valueAt(period, 7));
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::ContainsRegex("allows at most|out of memory on the GPU"));
  }
}

TEST(GpuErrors, ABadIndexFailsOnlyWhatDependsOnIt) {
  const UseDevice use(gpuUnderTest());
  const Tensor table = tensor1d({1, 2, 3});
  for (const int index : {3, 2, -1}) {
    const Tensor pending = neg(tensor1d({0, -index}, DType::Int32));
    const Tensor picks = gather(table, pending), unrelated = sum(pending);
    if (index == 2) {
      EXPECT_EQ(valueAt(picks, 1), 3);
    } else {
      EXPECT_THAT([&] { valueAt(picks, 0); }, throwsWith("is not in [0, 2]"));
    }
    EXPECT_EQ(runtime::hostValues<int32_t>(unrelated)[0], index);
  }
}

TEST(GpuThreads, ShareOneDeviceAndOnePlan) {
  const UseDevice use(gpuUnderTest());
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([thread] {
      for (int step = 0; step < 20; ++step) {
        EXPECT_EQ(valueAt(sum(fill({100}, thread * step)), 0), 100 * thread * step);
      }
    });
  }
}

TEST(GpuProfile, TimesEachKernel) {
  const UseDevice use(gpuUnderTest());
  Tensor result;
  const auto kernels = profile([&] { result = softmax(matMul(noise({64, 64}), noise({64, 64}))); });
  ASSERT_EQ(kernels.size(), 2);
  for (const KernelProfile& kernel : kernels) EXPECT_GT(kernel.milliseconds, 0) << kernel.name;
}

}  // namespace
}  // namespace pentad::test
