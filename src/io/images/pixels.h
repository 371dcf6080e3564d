// What the codecs share: images as bytes, and the way to and from tensors.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "device/memory.h"
#include "pentad/codecs.h"

namespace pentad::io {

using FileBytes = std::span<const uint8_t>;

/// Throws past maxImagePixels, and for an image without pixels.
void checkImageSize(std::string_view op, int64_t frames, int64_t height, int64_t width);

/// checkImageSize, which also refuses a large image whose file is too short to hold it at its format's best
/// compression. The libraries would first fill gigabytes on the word of a header.
void checkFileHolds(std::string_view op, FileBytes file, int64_t height, int64_t width,
                    int64_t pixelsPerByte);

/// Frames of rows of interleaved 8-bit channels, without padding.
class Pixels {
 public:
  /// Checks the size before it allocates. The bytes are not cleared, so a header that promises more than
  /// its file holds costs no memory.
  Pixels(std::string_view op, int64_t frames, int64_t height, int64_t width, int channels);

  int64_t frames() const { return frames_; }
  int64_t height() const { return height_; }
  int64_t width() const { return width_; }
  int channels() const { return channels_; }
  int64_t rowBytes() const { return width_ * channels_; }
  int64_t frameBytes() const { return height_ * rowBytes(); }

  uint8_t* row(int64_t y, int64_t frame = 0) {
    return bytes_.data<uint8_t>() + frame * frameBytes() + y * rowBytes();
  }
  const uint8_t* row(int64_t y) const { return bytes_.data<uint8_t>() + y * rowBytes(); }

 private:
  int64_t frames_;
  int64_t height_;
  int64_t width_;
  int channels_;
  device::Block bytes_;
};

/// Converts between grey and colour, and drops alpha or adds an opaque one. 0 keeps what there is.
Pixels withChannels(std::string_view op, Pixels pixels, int channels);

/// [frames, height, width, channels], or without `frameAxis` the only frame.
Tensor toTensor(std::string_view op, const Pixels& pixels, bool frameAxis);

Pixels toPixels(std::string_view op, const Tensor& image);

}  // namespace pentad::io
