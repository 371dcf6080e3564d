#include "io/images/pixels.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "runtime/apply.h"

namespace pentad::io {
namespace {

constexpr int64_t kBytesPerTask = 1 << 17;
constexpr uint8_t kOpaque = 255;
/// Up to this size a damaged file costs little, and its library decides what to make of it.
constexpr int64_t kHarmlessPixels = 1 << 22;

uint8_t luma(const uint8_t* rgb) {
  return static_cast<uint8_t>(0.2989F * rgb[0] + 0.5870F * rgb[1] + 0.1140F * rgb[2]);
}

void widen(const uint8_t* __restrict source, Word* __restrict target, int64_t count) {
  // At -O2 the compiler vectorises only loops of a known length.
  constexpr int kBlock = 16;
  int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    for (int i = 0; i < kBlock; ++i) target[done + i] = source[done + i];
  }
  std::copy(source + done, source + count, target + done);
}

template <typename T>
void narrow(std::span<const T> values, uint8_t* target) {
  // Written so that NaN gives 0.
  const auto toByte = [](T value) { return static_cast<uint8_t>(value > 0 ? std::min<T>(value, 255) : 0); };
  std::transform(values.begin(), values.end(), target, toByte);
}

}  // namespace

void checkImageSize(std::string_view op, int64_t frames, int64_t height, int64_t width) {
  if (frames < 1) fail(op, "the image has no frames");
  if (height < 1 || width < 1) fail(op, "the image is {}x{}, which holds no pixels", width, height);
  const int64_t limit = maxImagePixels();
  if (width <= limit / height / frames) return;
  const std::string frameCount = frames > 1 ? formatText("{} frames of ", frames) : "";
  fail(op, "the image is too large: {}{}x{} pixels, and the limit is {}", frameCount, width, height,
       limit == kMaxImagePixels ? "2^28" : std::to_string(limit));
}

void checkFileHolds(std::string_view op, FileBytes file, int64_t height, int64_t width,
                    int64_t pixelsPerByte) {
  checkImageSize(op, 1, height, width);
  if (height * width <= std::max<int64_t>(kHarmlessPixels, std::ssize(file) * pixelsPerByte)) return;
  fail(op, "the file is truncated: {} bytes cannot hold {}x{} pixels", file.size(), width, height);
}

Pixels::Pixels(std::string_view op, int64_t frames, int64_t height, int64_t width, int channels)
    : frames_(frames), height_(height), width_(width), channels_(channels) {
  checkImageSize(op, frames, height, width);
  bytes_ = device::Block(divideRoundingUp(frames * frameBytes(), sizeof(Word)));
}

Pixels withChannels(std::string_view op, Pixels pixels, int channels) {
  const int sourceChannels = pixels.channels();
  if (channels == 0 || channels == sourceChannels) return pixels;

  Pixels result(op, pixels.frames(), pixels.height(), pixels.width(), channels);
  const bool hasColour = sourceChannels >= 3;
  const bool hasAlpha = sourceChannels % 2 == 0;
  const uint8_t* source = pixels.row(0);
  uint8_t* target = result.row(0);
  for (int64_t left = pixels.frames() * pixels.height() * pixels.width(); left > 0; --left) {
    if (channels < 3) {
      target[0] = hasColour ? luma(source) : source[0];
    } else {
      for (int c = 0; c < 3; ++c) target[c] = source[hasColour ? c : 0];
    }
    if (channels % 2 == 0) target[channels - 1] = hasAlpha ? source[sourceChannels - 1] : kOpaque;
    source += sourceChannels;
    target += channels;
  }
  return result;
}

Tensor toTensor(std::string_view op, const Pixels& pixels, bool frameAxis) {
  Shape shape{pixels.height(), pixels.width(), pixels.channels()};
  if (frameAxis) shape.insert(shape.begin(), pixels.frames());
  const int64_t count = product(shape);
  return runtime::fromHost(op, DType::Int32, std::move(shape), [&](Word* words) {
    parallelRanges(count, kBytesPerTask, [&](int64_t begin, int64_t end) {
      widen(pixels.row(0) + begin, words + begin, end - begin);
    });
  });
}

Pixels toPixels(std::string_view op, const Tensor& image) {
  const Shape& shape = image.shape();
  if (shape.size() != 3 || shape[2] < 1 || shape[2] > 4) {
    fail(op, "image has shape {}, but must be [height,width,channels] with 1 to 4 channels", toString(shape));
  }
  if (image.dtype() == DType::String || image.dtype() == DType::Complex64) {
    fail(op, "image has dtype {}, but must hold real numbers", toString(image.dtype()));
  }
  Pixels pixels(op, 1, shape[0], shape[1], static_cast<int>(shape[2]));
  if (image.dtype() == DType::Float32) {
    narrow(runtime::hostValues<float>(image), pixels.row(0));
  } else {
    narrow(runtime::hostValues<int32_t>(image), pixels.row(0));
  }
  return pixels;
}

}  // namespace pentad::io
