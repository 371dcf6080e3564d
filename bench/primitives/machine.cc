#include "machine.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <vector>

#include "base/parallel.h"
#include "device/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pentad::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns how many operations it did.
double multiplyAndAdd(float factor) {
  // Enough independent chains to fill two pipes with a latency of six cycles.
  constexpr int kChains = 12;
  constexpr int kSteps = 200000;
  const hn::ScalableTag<float> tag;
  const auto factors = hn::Set(tag, factor);
  hn::Vec<decltype(tag)> chains[kChains];
#pragma GCC unroll 12
  for (int chain = 0; chain < kChains; ++chain) chains[chain] = hn::Iota(tag, chain);
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, factors, factors);
  }
  auto total = hn::Zero(tag);
#pragma GCC unroll 12
  for (const auto& chain : chains) total = total + chain;
  benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(tag, total)));
  return 2.0 * kChains * kSteps * hn::Lanes(tag);
}

}  // namespace
}  // namespace pentad::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::bench {
namespace {

HWY_EXPORT(multiplyAndAdd);

/// The median of several timings, each long enough for the clock.
double secondsFor(FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> timings(9);
  for (double& timing : timings) {
    const Clock::time_point start = Clock::now();
    int calls = 0;
    for (int batch = 1; timing < 2e-3; calls += batch, batch *= 2) {
      for (int call = 0; call < batch; ++call) work();
      timing = std::chrono::duration<double>(Clock::now() - start).count();
    }
    timing /= calls;
  }
  std::sort(timings.begin(), timings.end());
  return timings[timings.size() / 2];
}

double measurePeak() {
  const auto onOneThread = [] { return HWY_DYNAMIC_DISPATCH(multiplyAndAdd)(0.5f); };
  const double flops = onOneThread() * poolSize();
  return flops / secondsFor([&] { parallelFor(poolSize(), [&](int64_t) { onOneThread(); }); });
}

double measureMemcpy(int64_t bytes) {
  const int64_t half = bytes / 2;
  const device::Block source(divideRoundingUp(half, sizeof(Word))),
      target(divideRoundingUp(half, sizeof(Word)));
  std::memset(source.data(), 1, half);
  return bytes / secondsFor([&] { parallelCopy(target.data(), source.data(), half); });
}

}  // namespace

double peakFlopsPerSecond() {
  static const double peak = measurePeak();
  return peak;
}

double memcpyBytesPerSecond(int64_t bytes) {
  static std::map<int64_t, double> rates;
  if (!rates.contains(bytes)) rates[bytes] = measureMemcpy(bytes);
  return rates[bytes];
}

}  // namespace pentad::bench
#endif
