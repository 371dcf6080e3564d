// Times each case through the public API, and reports it as a share of the machine's limit:
//   %memcpy  the bytes of its kernels' inputs and outputs, against a memcpy of as many;
//   %fma     its textbook operations against the FMA peak, which Winograd convolution can exceed.
// Only the one that bounds the case is shown.
#include <benchmark/benchmark.h>
#include <pentad/pentad.h>

#include <algorithm>
#include <chrono>

#include "cases.h"
#include "machine.h"

namespace pentad::bench {
namespace {

/// Random values, repeated where there are so many that drawing them would take longer than the benchmark.
Tensor noise(const Shape& shape) {
  int64_t size = 1;
  for (const int64_t length : shape) size *= length;
  const int64_t drawn = std::min<int64_t>(size, 100003);
  return reshape(slice(tile(randomUniform({drawn}, -1, 1, DType::Float32, 1), {size / drawn + 1}), 0, size),
                 shape);
}

void measure(benchmark::State& state, const Case& test) {
  Inputs inputs;
  for (const Shape& shape : test.shapes) inputs.push_back(noise(shape));
  if (test.adapt) test.adapt(inputs);
  synchronize();

  const auto runOnce = [&] {
    const Tensor result = test.op(inputs);
    synchronize();
  };
  runOnce();
  int64_t flops = 0, bytes = 0;
  for (const KernelProfile& kernel : profile(runOnce)) {
    flops += kernel.flops;
    bytes += kernel.bytes;
  }

  const auto start = std::chrono::steady_clock::now();
  for ([[maybe_unused]] auto iteration : state) runOnce();
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / state.iterations();

  const double shareOfPeak = flops / seconds / peakFlopsPerSecond();
  const double shareOfMemcpy = bytes / seconds / memcpyBytesPerSecond(bytes);
  if (shareOfPeak > shareOfMemcpy) {
    state.counters = {{"%fma", 100 * shareOfPeak}, {"GFLOP/s", flops / seconds / 1e9}};
  } else {
    state.counters = {{"%memcpy", 100 * shareOfMemcpy}, {"GB/s", bytes / seconds / 1e9}};
  }
}

}  // namespace
}  // namespace pentad::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  for (const pentad::bench::Case& test : pentad::bench::allCases()) {
    std::string name = test.name;
    for (const pentad::Shape& shape : test.shapes) name += "/" + pentad::toString(shape);
    benchmark::RegisterBenchmark(name.c_str(), pentad::bench::measure, test)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
