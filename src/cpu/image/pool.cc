// Pool and its gradient.
#include <bit>

#include "base/parallel.h"
#include "cpu/image/pool_geometry.h"
#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "device/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/pool.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/monoids-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

using Kind = ir::Pool::Kind;

/// Windows of one shape: `count` of them, `stride` words apart, each over `words` consecutive values.
struct Windows {
  int64_t count, stride, words;
  std::span<const int64_t> taps;  ///< In words.
};

template <Kind kKind>
HWY_INLINE Floats accumulate(Floats total, const float* values) {
  return kKind == Kind::Max ? atLeast(total, load(values)) : total + load(values);
}

template <Kind kKind>
HWY_INLINE Floats finish(Floats total, Floats divisor) {
  return kKind == Kind::Max ? total : total / divisor;
}

/// -> [count, words], with each Average divided by `divisor`.
template <Kind kKind>
void combineWindows(const float* source, const Windows& windows, float divisor, float* target) {
  const auto [count, stride, words, taps] = windows;
  const Floats identity = splat(kKind == Kind::Max ? kLowest<float> : 0.0f);
  const Floats divisors = splat(divisor);
  // Four vectors at a time, from four windows or from one, hide the latency of each.
  const auto combineFour = [&](const float* values, int64_t step, float* results, int64_t resultStep,
                               int64_t room) HWY_ATTR {
    Floats a = identity, b = identity, c = identity, d = identity;
    for (const int64_t tap : windows.taps) {
      a = accumulate<kKind>(a, values + tap);
      b = accumulate<kKind>(b, values + tap + step);
      c = accumulate<kKind>(c, values + tap + 2 * step);
      d = accumulate<kKind>(d, values + tap + 3 * step);
    }
    storeFirst(finish<kKind>(a, divisors), results, room);
    storeFirst(finish<kKind>(b, divisors), results + resultStep, room);
    storeFirst(finish<kKind>(c, divisors), results + 2 * resultStep, room);
    storeFirst(finish<kKind>(d, divisors), results + 3 * resultStep, room);
  };
  int64_t window = 0;
  for (; words % (4 * kLanes) != 0 && window + 4 <= count;
       window += 4, source += 4 * stride, target += 4 * words) {
    for (int64_t i = 0; i < words; i += kLanes) combineFour(source + i, stride, target + i, words, words - i);
  }
  for (; window < count; ++window, source += stride, target += words) {
    int64_t i = 0;
    for (; i + 4 * kLanes <= words; i += 4 * kLanes)
      combineFour(source + i, kLanes, target + i, kLanes, kLanes);
    for (; i < words; i += kLanes) {
      Floats total = identity;
      for (const int64_t tap : taps) total = accumulate<kKind>(total, source + i + tap);
      storeFirst(finish<kKind>(total, divisors), target + i, words - i);
    }
  }
}

/// -> [count, words]: the first largest value's pixel, as `pixels[tap]` plus `pixelStride` for each window,
/// or -1.
void locateLargest(const float* source, const Windows& windows, const int32_t* pixels, int64_t pixelStride,
                   int32_t* target) {
  const auto [count, stride, words, taps] = windows;
  for (int64_t window = 0; window < count; ++window, source += stride, target += words) {
    const auto start = static_cast<int32_t>(window * pixelStride);
    for (int64_t i = 0; i < words; i += kLanes) {
      Floats largest = splat(kLowest<float>);
      Ints where = splat(-1 - start);
      // Backward, so that the first of equal values wins, and -infinity still counts as a value.
      for (size_t tap = taps.size(); tap-- > 0;) {
        const Floats values = load(source + i + taps[tap]);
        where = hn::IfThenElse(hn::RebindMask(kInts, values >= largest), splat(pixels[tap]), where);
        largest = atLeast(largest, values);
      }
      storeFirst(where + splat(start), target + i, words - i);
    }
  }
}

/// Works along one output row at a time, in runs of outputs whose windows have one shape.
class RowPooler {
 public:
  explicit RowPooler(const PoolGeometry& geometry)
      : geometry_(geometry), width_(geometry.width()), channels_(geometry.pool().channels) {}

  void moveTo(int64_t outputRow) { geometry_.findRows(outputRow, rows_); }
  const std::vector<int64_t>& inputRows() const { return rows_; }

  /// Pools the columns [begin, end) of the current row. `target` is column `begin`.
  void pool(Kind kind, const float* x, int64_t begin, int64_t end, Word* target) {
    for (int64_t column = begin, count = 0; column < end; column += count, target += count * channels_) {
      count = std::min(end, geometry_.endOfRun(column)) - column;
      listTaps(geometry_.columnsOf(column), kind == Kind::ArgMax);
      const Windows windows{count, width_.stride * channels_, channels_, taps_};
      if (kind == Kind::ArgMax) {
        locateLargest(x, windows, pixels_.data(), width_.stride, reinterpret_cast<int32_t*>(target));
      } else if (kind == Kind::Max) {
        combine<Kind::Max>(x, windows, target);
      } else {
        combine<Kind::Average>(x, windows, target);
      }
    }
  }

 private:
  void listTaps(TapRun columns, bool listsPixels) {
    taps_.resize(rows_.size() * columns.count);
    pixels_.resize(listsPixels ? taps_.size() : 0);
    const int64_t imageRow =
        listsPixels && !rows_.empty() ? rows_[0] - rows_[0] % geometry_.inputRowsPerImage() : 0;
    size_t tap = 0;
    for (const int64_t row : rows_) {
      for (int64_t i = 0; i < columns.count; ++i, ++tap) {
        const int64_t pixel = row * width_.input + columns.first + i * width_.dilation;
        taps_[tap] = pixel * channels_;
        if (listsPixels) pixels_[tap] = static_cast<int32_t>(pixel - imageRow * width_.input);
      }
    }
  }

  template <Kind kKind>
  void combine(const float* x, const Windows& windows, Word* target) const {
    const auto divisor = static_cast<float>(std::max<size_t>(taps_.size(), 1));
    if (width_.stride == 1) {
      return combineWindows<kKind>(x, {1, 0, windows.count * channels_, taps_}, divisor,
                                   reinterpret_cast<float*>(target));
    }
    if (windows.stride >= kLanes || windows.count < kLanes) {
      return combineWindows<kKind>(x, windows, divisor, reinterpret_cast<float*>(target));
    }
    // With so few channels it is faster to pool at every pixel, and keep some.
    alignas(64) float everyPixel[kWordsInCache + kMaxLanes];
    const int64_t atOnce = itemsInCache(windows.stride);
    for (int64_t first = 0; first < windows.count; first += atOnce) {
      const int64_t count = std::min(atOnce, windows.count - first);
      combineWindows<kKind>(x + first * windows.stride,
                            {1, 0, (count - 1) * windows.stride + channels_, taps_}, divisor, everyPixel);
      copyPlane(reinterpret_cast<const Word*>(everyPixel), {count, channels_, windows.stride, 1, channels_},
                target + first * channels_);
    }
  }

  const PoolGeometry& geometry_;
  const ir::WindowAxis& width_;
  int64_t channels_;
  std::vector<int64_t> rows_, taps_;
  std::vector<int32_t> pixels_;
};

void poolPixels(const PoolGeometry& geometry, const Operands& operands, int64_t begin, int64_t end) {
  const int64_t width = geometry.width().output;
  RowPooler pooler(geometry);
  forEachRectangle(begin, end, width, 1, [&](const Rectangle& part) {
    pooler.moveTo(part.row);
    Word* target = operands.outputs[0] + (part.row * width + part.column) * geometry.pool().channels;
    pooler.pool(geometry.pool().kind, operands.input(0), part.column, part.column + part.columns, target);
  });
}

HWY_INLINE void addScaled(const float* values, Floats scale, int64_t count, float* target) {
  for (int64_t i = 0; i < count; i += kLanes)
    storeFirst(hn::MulAdd(load(values + i), scale, load(target + i)), target + i, count - i);
}

/// Shares one row of dy out along an input row, as one of `rows` such rows.
void spreadAverages(const PoolGeometry& geometry, const float* dy, int64_t rows, float* spread) {
  const int64_t channels = geometry.pool().channels;
  const ir::WindowAxis& width = geometry.width();
  fillWords(0, width.input * channels, reinterpret_cast<Word*>(spread));
  for (int64_t x = 0, count = 0; x < width.output; x += count) {
    count = geometry.endOfRun(x) - x;
    const TapRun columns = geometry.columnsOf(x);
    const Floats share = splat(1.0f / static_cast<float>(rows * columns.count));
    for (int64_t tap = 0; tap < columns.count; ++tap) {
      float* target = spread + (columns.first + tap * width.dilation) * channels;
      if (width.stride == 1) {
        addScaled(dy + x * channels, share, count * channels, target);
        continue;
      }
      for (int64_t i = 0; i < count; ++i)
        addScaled(dy + (x + i) * channels, share, channels, target + i * width.stride * channels);
    }
  }
}

/// Computes some rows of one image's dx. Each gets its terms in the order of dy, however the rows are split.
void gradientRows(const PoolGeometry& geometry, const Operands& operands, const Rectangle& part) {
  const ir::WindowAxis& width = geometry.width();
  const int64_t channels = geometry.pool().channels;
  const int64_t inputWords = width.input * channels;
  const int64_t outputWords = width.output * channels;
  const int64_t imageRow = part.row * geometry.inputRowsPerImage();
  const int64_t begin = imageRow + part.column;
  const int64_t end = begin + part.columns;
  const device::Scratch scratch(std::max(inputWords, outputWords));
  RowPooler pooler(geometry);

  // Rows are zeroed just before their first use, so that they are still in the cache.
  int64_t zeroed = begin;
  const auto zeroUpTo = [&](int64_t row) {
    if (row > zeroed) fillWords(0, (row - zeroed) * inputWords, operands.outputs[0] + zeroed * inputWords);
    zeroed = std::max(zeroed, row);
  };
  for (int64_t i = 0; i < geometry.outputRowsPerImage(); ++i) {
    const int64_t outputRow = part.row * geometry.outputRowsPerImage() + i;
    pooler.moveTo(outputRow);
    const std::vector<int64_t>& rows = pooler.inputRows();
    if (rows.empty() || rows.back() < begin || rows.front() >= end) continue;
    zeroUpTo(std::min(rows.back() + 1, end));
    const float* dy = operands.input(0) + outputRow * outputWords;

    if (geometry.pool().kind == Kind::Average) {
      spreadAverages(geometry, dy, std::ssize(rows), scratch.data<float>());
      for (const int64_t row : rows) {
        if (row >= begin && row < end)
          addScaled(scratch.data<float>(), splat(1.0f), inputWords, operands.output() + row * inputWords);
      }
      continue;
    }
    pooler.pool(Kind::ArgMax, operands.input(1), 0, width.output, scratch.data());
    const int32_t* pixels = scratch.data<int32_t>();
    const int64_t firstPixel = part.column * width.input;
    const auto pixelCount = static_cast<uint64_t>(part.columns * width.input);
    float* dx = operands.output() + begin * inputWords;
    for (int64_t at = 0; at < outputWords; at += channels) {
      for (int64_t c = 0; c < channels; ++c) {
        const auto pixel = static_cast<uint64_t>(pixels[at + c] - firstPixel);
        if (pixel < pixelCount) dx[pixel * channels + c] += dy[at + c];
      }
    }
  }
  zeroUpTo(end);
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {
namespace {

HWY_EXPORT(poolPixels);
HWY_EXPORT(gradientRows);

bool coversEverything(const ir::WindowAxis& axis) {
  return axis.output == 1 && axis.dilation == 1 && axis.taps - axis.padBefore >= axis.input;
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
    const PoolGeometry geometry(pool);
    parallelRanges(pool.batch * ir::outputPixels(pool.window), grainFor(geometry.costPerPixel()),
                   [&](int64_t begin, int64_t end) {
                     HWY_DYNAMIC_DISPATCH(poolPixels)(geometry, operands, begin, end);
                   });
  };
}

Kernel prepare(const ir::PoolGrad& grad) {
  return [&pool = grad.pool](const Operands& operands) {
    const PoolGeometry geometry(pool);
    // Windows that straddle two tasks are searched by both, so a task takes a few windows' worth of rows.
    const int64_t windowRows = std::min(pool.window[0].taps, pool.window[0].input) *
                               std::min(pool.window[1].taps, pool.window[1].input);
    const int64_t grain = std::max(grainFor(geometry.width().input * pool.channels * 2), 2 * windowRows);
    parallelRanges(geometry.inputRows(), grain, [&](int64_t begin, int64_t end) {
      forEachRectangle(begin, end, geometry.inputRowsPerImage(), 1, [&](const Rectangle& part) {
        HWY_DYNAMIC_DISPATCH(gradientRows)(geometry, operands, part);
      });
    });
  };
}

}  // namespace pentad::cpu
#endif
