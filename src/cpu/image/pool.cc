// Pool and its gradient.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/image/pool_geometry.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/pool.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

using Kind = ir::Pool::Kind;
using Taps = std::span<const int64_t>;

/// Pools kCount vectors that are `step` apart. Several at a time hide the latency of each.
template <Kind kKind, int kCount>
HWY_INLINE void poolVectors(const float* x, Taps taps, int64_t step, float* y, int64_t targetStep,
                            int64_t room) {
  Floats totals[kCount];
#pragma GCC unroll 4
  for (Floats& total : totals) total = splat(kKind == Kind::Max ? kLowest<float> : 0.0f);
  for (const int64_t tap : taps) {
#pragma GCC unroll 4
    for (int i = 0; i < kCount; ++i) {
      const Floats values = load(x + tap + i * step);
      totals[i] = kKind == Kind::Max ? atLeast(totals[i], values) : totals[i] + values;
    }
  }
  const Floats divisor = splat(static_cast<float>(std::max<int64_t>(std::ssize(taps), 1)));
#pragma GCC unroll 4
  for (int i = 0; i < kCount; ++i) {
    storeFirst(kKind == Kind::Max ? totals[i] : totals[i] / divisor, y + i * targetStep, room);
  }
}

/// Pools `words` consecutive values.
template <Kind kKind>
void poolWords(const float* x, Taps taps, int64_t words, float* y) {
  int64_t i = 0;
  for (; i + 4 * kLanes <= words; i += 4 * kLanes) {
    poolVectors<kKind, 4>(x + i, taps, kLanes, y + i, kLanes, kLanes);
  }
  for (; i < words; i += kLanes) poolVectors<kKind, 1>(x + i, taps, 0, y + i, 0, words - i);
}

template <Kind kKind>
void poolWindows(const float* x, const Windows& windows, int64_t channels, float* y) {
  auto [column, count, stride, taps] = windows;
  if (stride == channels) return poolWords<kKind>(x, taps, count * channels, y);
  if (stride < kLanes && count >= kLanes) {
    // With so few channels it is faster to pool at every pixel, and keep some.
    alignas(64) float everyPixel[kWordsInCache + kMaxLanes];
    for (int64_t first = 0, kept = 0; first < count; first += kept) {
      kept = std::min(itemsInCache(stride), count - first);
      poolWords<kKind>(x + first * stride, taps, (kept - 1) * stride + channels, everyPixel);
      copyPlane(reinterpret_cast<const Word*>(everyPixel), {kept, channels, stride, 1, channels},
                reinterpret_cast<Word*>(y + first * channels));
    }
    return;
  }
  for (; channels % (4 * kLanes) != 0 && count >= 4; count -= 4, x += 4 * stride, y += 4 * channels) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      poolVectors<kKind, 4>(x + c, taps, stride, y + c, channels, channels - c);
    }
  }
  for (; count > 0; --count, x += stride, y += channels) poolWords<kKind>(x, taps, channels, y);
}

/// Which tap has the first largest value, or -1.
HWY_INLINE Ints largestTap(const float* x, Taps taps) {
  Floats largest = splat(kLowest<float>);
  Ints winners = splat(-1);
  Ints numbers = splat<int32_t>(taps.size());
  // Backward, so that the first of equal values wins, and -infinity still counts as a value.
  for (auto tap = taps.rbegin(); tap != taps.rend(); ++tap) {
    const Floats values = load(x + *tap);
    numbers = numbers - splat(1);
    winners = hn::IfThenElse(hn::RebindMask(kInts, values >= largest), numbers, winners);
    largest = atLeast(largest, values);
  }
  return winners;
}

void locateLargest(const float* x, const Windows& windows, const ir::Pool& pool, int32_t* y) {
  const int64_t channels = pool.channels;
  std::vector<int32_t> pixels(windows.taps.size() + 1);
  for (size_t tap = 0; tap < windows.taps.size(); ++tap) {
    pixels[tap + 1] = windows.taps[tap] / channels % ir::inputPixels(pool.window);
  }
  for (int64_t window = 0; window < windows.count; ++window, x += windows.stride, y += channels) {
    const Ints start = splat<int32_t>(window * pool.window[2].stride);
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Ints winners = largestTap(x + c, windows.taps);
      const Ints found = start + hn::GatherIndex(kInts, pixels.data() + 1, winners);
      storeFirst(hn::IfThenElse(winners < splat(0), winners, found), y + c, channels - c);
    }
  }
}

void poolRun(const ir::Pool& pool, const Windows& windows, const float* x, Word* y) {
  switch (pool.kind) {
    case Kind::Max:
      return poolWindows<Kind::Max>(x, windows, pool.channels, reinterpret_cast<float*>(y));
    case Kind::Average:
      return poolWindows<Kind::Average>(x, windows, pool.channels, reinterpret_cast<float*>(y));
    case Kind::ArgMax:
      return locateLargest(x, windows, pool, reinterpret_cast<int32_t*>(y));
  }
}

void spreadAverages(const Windows& windows, Taps owned, int64_t channels, const float* dy, float* dx) {
  const Floats share = splat(1.0f / static_cast<float>(windows.taps.size()));
  const bool isOneRun = windows.stride == channels;
  const int64_t runs = isOneRun ? 1 : windows.count;
  const int64_t words = isOneRun ? windows.count * channels : channels;
  for (const int64_t tap : owned) {
    const float* source = dy;
    float* target = dx + tap;
    for (int64_t run = 0; run < runs; ++run, source += channels, target += windows.stride) {
      for (int64_t i = 0; i < words; i += kLanes) {
        storeFirst(hn::MulAdd(load(source + i), share, load(target + i)), target + i, words - i);
      }
    }
  }
}

void routeToLargest(const Windows& windows, Taps owned, int64_t channels, const float* x, const float* dy,
                    float* dx) {
  const auto [column, count, stride, taps] = windows;
  const auto firstOwned = static_cast<int32_t>(owned.data() - taps.data());
  // A vector visits every tap, while a lane goes straight to its own.
  const bool hasFewTaps = std::ssize(owned) <= kLanes + 1;
  for (int64_t window = 0; window < count; ++window, x += stride, dx += stride, dy += channels) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      Ints winners = largestTap(x + c, taps) - splat(firstOwned);
      if (hasFewTaps && c + kLanes <= channels) {
        const Floats gradients = load(dy + c);
        for (const int64_t tap : owned) {
          const Floats share = hn::IfThenElseZero(hn::RebindMask(kFloats, winners == splat(0)), gradients);
          store(load(dx + tap + c) + share, dx + tap + c);
          winners = winners - splat(1);
        }
        continue;
      }
      uint32_t lanes[kLanes];
      store(hn::BitCast(kWords, winners), lanes);
      for (int64_t lane = 0; lane < std::min(kLanes, channels - c); ++lane) {
        if (lanes[lane] < owned.size()) dx[owned[lanes[lane]] + c + lane] += dy[c + lane];
      }
    }
  }
}

/// Adds what some windows send to those of their taps that the task owns. `dy` is at the first window.
void addGradients(const ir::Pool& pool, const Windows& windows, Taps owned, const float* dy,
                  const Operands& operands) {
  if (pool.kind == Kind::Average) return spreadAverages(windows, owned, pool.channels, dy, operands.output());
  routeToLargest(windows, owned, pool.channels, operands.input(1), dy, operands.output());
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {
namespace {

HWY_EXPORT(poolRun);
HWY_EXPORT(addGradients);

bool coversEverything(const ir::WindowAxis& axis) {
  return axis.output == 1 && axis.dilation == 1 && axis.taps - axis.padBefore >= axis.input;
}

void poolPixels(const ir::Pool& pool, const Operands& operands, int64_t begin, int64_t end) {
  const int64_t width = pool.window[2].output;
  WindowWalker walker(pool);
  forEachRectangle(begin, end, width, 1, [&](const Rectangle& part) {
    walker.moveTo(part.row);
    walker.forEachRun(part.column, part.column + part.columns, [&](const Windows& windows) {
      Word* y = operands.outputs[0] + (part.row * width + windows.column) * pool.channels;
      HWY_DYNAMIC_DISPATCH(poolRun)(pool, windows, operands.input(0), y);
    });
  });
}

/// Computes the rows [begin, end) of dx. Each gets its terms in the same order, however the rows are split.
void gradientRows(const ir::Pool& pool, const Operands& operands, int64_t begin, int64_t end) {
  const auto& [depth, height, width] = pool.window;
  const int64_t rowWords = width.input * pool.channels;
  const int64_t inputRows = depth.input * height.input;
  const int64_t outputRows = depth.output * height.output;

  // Rows are zeroed just before their first use, so that they are still in the cache.
  int64_t zeroed = begin;
  const auto zeroUpTo = [&](int64_t row) {
    if (row > zeroed) fillWords(0, (row - zeroed) * rowWords, operands.outputs[0] + zeroed * rowWords);
    zeroed = std::max(zeroed, row);
  };
  WindowWalker walker(pool);
  const int64_t endRow = divideRoundingUp(end, inputRows) * outputRows;
  for (int64_t row = begin / inputRows * outputRows; row < endRow; ++row) {
    const std::span<const int64_t> covered = walker.moveTo(row);
    const int64_t firstOwned = std::lower_bound(covered.begin(), covered.end(), begin) - covered.begin();
    const int64_t endOwned = std::lower_bound(covered.begin(), covered.end(), end) - covered.begin();
    if (firstOwned == endOwned) continue;
    zeroUpTo(covered[endOwned - 1] + 1);
    const float* dy = operands.input(0) + row * width.output * pool.channels;
    walker.forEachRun(0, width.output, [&](const Windows& windows) {
      const int64_t tapsPerRow = windows.taps.size() / covered.size();
      const auto owned = windows.taps.subspan(firstOwned * tapsPerRow, (endOwned - firstOwned) * tapsPerRow);
      HWY_DYNAMIC_DISPATCH(addGradients)(pool, windows, owned, dy + windows.column * pool.channels, operands);
    });
  }
  zeroUpTo(end);
}

}  // namespace

Kernel prepare(const ir::Pool& pool) {
  if (pool.kind == ir::Pool::Kind::Average &&
      std::all_of(pool.window.begin(), pool.window.end(), coversEverything)) {
    const ir::Reduce mean{
        ir::Reduce::Kind::Mean, ir::Type::Float, {pool.batch, ir::inputPixels(pool.window), pool.channels}};
    return [mean](const Operands& operands) { prepare(mean, std::nullopt)(operands); };
  }
  return [&pool](const Operands& operands) {
    parallelRanges(pool.batch * ir::outputPixels(pool.window), grainFor(costPerPixel(pool)),
                   [&](int64_t begin, int64_t end) { poolPixels(pool, operands, begin, end); });
  };
}

Kernel prepare(const ir::PoolGrad& grad) {
  return [&pool = grad.pool](const Operands& operands) {
    const auto& [depth, height, width] = pool.window;
    // Windows that straddle two tasks are searched by both, so a task takes a few windows' worth of rows.
    const int64_t windowRows = std::min(depth.taps, depth.input) * std::min(height.taps, height.input);
    const int64_t grain = std::max(grainFor(2 * width.input * pool.channels), 2 * windowRows);
    parallelRanges(pool.batch * depth.input * height.input, grain,
                   [&](int64_t begin, int64_t end) { gradientRows(pool, operands, begin, end); });
  };
}

}  // namespace pentad::cpu
#endif
