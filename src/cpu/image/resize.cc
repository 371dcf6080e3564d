// Resize and its gradient, one axis after the other.
#include "cpu/image/resize.h"

#include <utility>

#include "base/parallel.h"

#include "cpu/kernel.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"
#include "device/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/image/resize.cc"
#include <hwy/foreach_target.h>

#include "cpu/image/interpolate-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats gatherAscending(const float* source, const int32_t* indices) {
  const int32_t first = indices[0];
  if (indices[kLanes - 1] - first >= kLanes) return hn::GatherIndex(kFloats, source, load(indices));
  return hn::TableLookupLanes(load(source + first),
                              hn::IndicesFromVec(kFloats, load(indices) - splat(first)));
}

/// May store up to a vector past the end of the target.
void stretchRow(const float* source, const ResizeAxis& axis, int64_t channels, float* target) {
  const int64_t outputs = std::ssize(axis.lower);
  const int32_t* lower = axis.lower.data();
  const int32_t* upper = axis.upper.data();
  const float* fraction = axis.fraction.data();
  int64_t x = 0;
  for (; channels == 1 && x + kLanes <= outputs; x += kLanes, target += kLanes) {
    const Floats left = gatherAscending(source, lower + x);
    const Floats right = gatherAscending(source, upper + x);
    store(interpolate(left, right, load(fraction + x)), target);
  }
  for (; x < outputs; ++x, target += channels) {
    const float* left = source + lower[x] * channels;
    const float* right = source + upper[x] * channels;
    const Floats weight = splat(fraction[x]);
    int64_t c = 0;
    do {
      store(interpolate(load(left + c), load(right + c), weight), target + c);
    } while ((c += kLanes) < channels);
  }
}

void bilinearRows(const ir::Resize& resize, const ResizeAxis& vertical, const ResizeAxis& horizontal,
                  const Word* input, int64_t firstInput, RowRange rows, Word* output) {
  const int64_t inputWords = resize.inWidth * resize.channels;
  const int64_t words = resize.outWidth * resize.channels;
  const int64_t pitch = roundUp(words + kLanes, kMaxLanes);
  const device::Scratch scratch(2 * pitch);
  // The last even and the last odd input row to be stretched. Enlarging uses each several times.
  int64_t held[2] = {-1, -1};
  const auto stretched = [&](int64_t row) {
    float* buffer = scratch.data<float>() + row % 2 * pitch;
    if (std::exchange(held[row % 2], row) != row) {
      stretchRow(reinterpret_cast<const float*>(input) + (row - firstInput) * inputWords, horizontal,
                 resize.channels, buffer);
    }
    return buffer;
  };
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t y = row % resize.outHeight;
    const int64_t image = row / resize.outHeight * resize.inHeight;
    const float* top = stretched(image + vertical.lower[y]);
    const float* bottom = stretched(image + vertical.upper[y]);
    const Floats weight = splat(vertical.fraction[y]);
    float* target = reinterpret_cast<float*>(output) + (row - rows.begin) * words;
    for (int64_t i = 0; i < words; i += kLanes) {
      storeFirst(interpolate(load(top + i), load(bottom + i), weight), target + i, words - i);
    }
  }
}

/// Sums what the outputs that see one input hold, where each is a run of `words` values.
HWY_INLINE void gatherGradient(const float* outputs, const ResizeGradAxis& axis, int64_t input, int64_t words,
                               float* target) {
  const float* first = outputs + axis.firstOutput[input] * words;
  const float* weights = axis.weights.data() + axis.weightStart[input];
  const int64_t count = axis.weightStart[input + 1] - axis.weightStart[input];
  for (int64_t i = 0; i < words; i += kLanes) {
    Floats sum = splat(0.0f);
    for (int64_t output = 0; output < count; ++output) {
      sum = hn::MulAdd(load(first + output * words + i), splat(weights[output]), sum);
    }
    storeFirst(sum, target + i, words - i);
  }
}

void gradientRows(const ir::Resize& resize, const ResizeGradAxis& vertical, const ResizeGradAxis& horizontal,
                  const Operands& operands, int64_t begin, int64_t end) {
  const int64_t words = resize.outWidth * resize.channels;
  const device::Scratch scratch(words);
  auto* blended = scratch.data<float>();
  float* target = operands.output() + begin * resize.inWidth * resize.channels;
  for (int64_t row = begin; row < end; ++row) {
    const float* image = operands.input(0) + row / resize.inHeight * resize.outHeight * words;
    gatherGradient(image, vertical, row % resize.inHeight, words, blended);
    for (int64_t x = 0; x < resize.inWidth; ++x, target += resize.channels) {
      gatherGradient(blended, horizontal, x, resize.channels, target);
    }
  }
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {
namespace {

HWY_EXPORT(bilinearRows);
HWY_EXPORT(gradientRows);

void nearestRows(const ir::Resize& resize, const ResizeAxis& vertical, const ResizeAxis& horizontal,
                 const Word* input, int64_t firstInput, RowRange rows, Word* target) {
  const int64_t words = resize.outWidth * resize.channels;
  for (int64_t row = rows.begin, previous = -1; row < rows.end; ++row, target += words) {
    const int64_t source = row / resize.outHeight * resize.inHeight + vertical.lower[row % resize.outHeight];

    if (std::exchange(previous, source) == source) {
      copyWords(target - words, words, target);
    } else {
      copyPickedRows(input + (source - firstInput) * resize.inWidth * resize.channels, resize.channels,
                     horizontal.lower, target);
    }
  }
}

}  // namespace

Resizer::Resizer(const ir::Resize& resize)
    : resize_(resize),
      vertical_(resize, resize.inHeight, resize.outHeight),
      horizontal_(resize, resize.inWidth, resize.outWidth) {}

void Resizer::run(const Word* input, int64_t firstInput, RowRange rows, Word* output) const {
  const auto resizeRows = resize_.bilinear ? HWY_DYNAMIC_DISPATCH(bilinearRows) : nearestRows;
  resizeRows(resize_, vertical_, horizontal_, input, firstInput, rows, output);
}

Kernel prepare(const ir::Resize& resize) {
  return [resize, resizer = Resizer(resize)](const Operands& operands) {
    const int64_t grain = grainFor(resize.outWidth * std::max(resize.channels, kMaxLanes));
    parallelRanges(resize.batch * resize.outHeight, grain, [&](int64_t begin, int64_t end) {
      resizer.run(operands.inputs[0], 0, {begin, end},
                  operands.outputs[0] + begin * resize.outWidth * resize.channels);
    });
  };
}

Kernel prepare(const ir::ResizeGrad& grad) {
  const ir::Resize& resize = grad.resize;
  return [resize, vertical = ResizeGradAxis(resize, resize.inHeight, resize.outHeight),
          horizontal = ResizeGradAxis(resize, resize.inWidth, resize.outWidth)](const Operands& operands) {
    const int64_t pixelsPerRow =
        resize.inWidth + resize.outWidth * divideRoundingUp(resize.outHeight, resize.inHeight);
    const int64_t grain = grainFor(pixelsPerRow * std::max(resize.channels, kMaxLanes));
    parallelRanges(resize.batch * resize.inHeight, grain, [&](int64_t begin, int64_t end) {
      HWY_DYNAMIC_DISPATCH(gradientRows)(resize, vertical, horizontal, operands, begin, end);
    });
  };
}

}  // namespace pentad::cpu
#endif
