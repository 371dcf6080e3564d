#include "gpu/compare.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "base/environment.h"
#include "pentad/gpu.h"
#include "runtime/apply.h"

namespace pentad::test {
namespace {

Tensor generate(const Shape& shape, DType dtype, uint32_t seed, FunctionRef<Word(uint32_t)> toWord) {
  return runtime::fromHost("generate", dtype, shape, [&](Word* words) {
    for (Word& word : std::span(words, product(shape))) {
      seed = seed * 1664525 + 1013904223;
      word = toWord(seed >> 8);
    }
  });
}

std::vector<Tensor> computeOn(const std::string& device, const Work& work) {
  const UseDevice use(device);
  std::vector<Tensor> results = work();
  synchronize();
  return results;
}

bool matches(float actual, float expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

void expectClose(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  ASSERT_EQ(actual.shape(), expected.shape());
  const std::span<const Word> got = runtime::hostWords(actual), wanted = runtime::hostWords(expected);
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (expected.dtype() != DType::Float32) {
      ASSERT_EQ(static_cast<int32_t>(got[index]), static_cast<int32_t>(wanted[index])) << "at " << index;
      continue;
    }
    const auto gpu = std::bit_cast<float>(got[index]), cpu = std::bit_cast<float>(wanted[index]);
    ASSERT_TRUE(matches(gpu, cpu, tolerance)) << "at " << index << ": " << testing::PrintToString(gpu)
                                              << " is off the CPU's " << cpu << " by " << gpu - cpu;
  }
}

}  // namespace

std::string gpuUnderTest() {
  const std::string_view chosen = environmentVariable("PENTAD_DEVICE");
  return std::string(chosen.starts_with("gpu") ? chosen : "gpu:llvmpipe");
}

UseDevice::UseDevice(const std::string& name) : previousDevice_(deviceName()), previousMode_(evalMode()) {
  setDevice(name);
  setEvalMode(EvalMode::Lazy);
}

UseDevice::~UseDevice() {
  setDevice(previousDevice_);
  setEvalMode(previousMode_);
}

Tensor noise(const Shape& shape, uint32_t seed) {
  return generate(shape, DType::Float32, seed, [](uint32_t bits) {
    return std::bit_cast<Word>(static_cast<float>(bits) / (1 << 23) - 1);
  });
}

Tensor integers(const Shape& shape, int32_t limit, uint32_t seed) {
  return generate(shape, DType::Int32, seed,
                  [&](uint32_t bits) { return Word(uint64_t{bits} * limit >> 24); });
}

void expectSameOnGpu(const Work& work, Tolerance tolerance, int64_t cpuFallbacks) {
  const std::vector<Tensor> expected = computeOn("cpu", work);
  const GpuUsage before = gpuUsage();
  const std::vector<Tensor> actual = computeOn(gpuUnderTest(), work);
  EXPECT_GT(gpuUsage().kernels, before.kernels);
  EXPECT_EQ(gpuUsage().cpuFallbacks - before.cpuFallbacks, cpuFallbacks);
  for (size_t index = 0; index < expected.size(); ++index) {
    SCOPED_TRACE("result " + std::to_string(index));
    expectClose(actual[index], expected[index], tolerance);
  }
}

}  // namespace pentad::test
