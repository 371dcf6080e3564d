// Uncompressed Windows bitmaps: 1, 4 or 8 bits through a palette, and 16, 24 or 32 bits directly.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "base/shape.h"
#include "base/text.h"
#include "io/images/decoders.h"

namespace pentad::io {
namespace {

constexpr int64_t kInfoOffset = 14;
constexpr int64_t kMinInfoBytes = 40;
constexpr uint32_t kUncompressed = 0;
constexpr uint32_t kBitFields = 3;

using Colour = std::array<uint8_t, 3>;

uint32_t littleEndian(const uint8_t* bytes, int count) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value |= uint32_t{bytes[i]} << (8 * i);
  return value;
}

class Bitmap {
 public:
  Bitmap(std::string_view op, FileBytes file) : op_(op), file_(file) {
    infoBytes_ = field(kInfoOffset);
    if (infoBytes_ < kMinInfoBytes) {
      fail(op, "invalid BMP: a header of {} bytes is not supported", infoBytes_);
    }
    width_ = static_cast<int32_t>(field(18));
    const int64_t signedHeight = static_cast<int32_t>(field(22));
    height_ = std::abs(signedHeight);
    isTopDown_ = signedHeight < 0;
    checkImageSize(op, 1, height_, width_);

    bits_ = static_cast<int>(field(28, 2));
    if (bits_ != 1 && bits_ != 4 && bits_ != 8 && bits_ != 16 && bits_ != 24 && bits_ != 32) {
      fail(op, "invalid BMP: {} bits a pixel is not supported", bits_);
    }
    compression_ = field(30);
    if (compression_ != kUncompressed && compression_ != kBitFields) {
      fail(op, "the BMP is compressed (method {}), and only uncompressed ones are supported", compression_);
    }
    stride_ = roundUp(width_ * bits_, 32) / 8;
    // Some writers leave out the last row's padding.
    rows_ = slice(field(10), (height_ - 1) * stride_ + divideRoundingUp(width_ * bits_, 8));
  }

  Pixels read() const {
    if (bits_ <= 8) return readIndexed();
    if (bits_ == 16 || (bits_ == 32 && compression_ == kBitFields)) return readMasked();
    return readBytes();
  }

 private:
  FileBytes slice(int64_t offset, int64_t count) const {
    if (offset + count > file_.size()) {
      fail(op_, "the BMP is truncated: it has {} bytes, but needs {}", file_.size(), offset + count);
    }
    return file_.subspan(offset, count);
  }

  uint32_t field(int64_t offset, int bytes = 4) const {
    return littleEndian(slice(offset, bytes).data(), bytes);
  }

  const uint8_t* row(int64_t y) const { return &rows_[(isTopDown_ ? y : height_ - 1 - y) * stride_]; }

  /// Entries that the file does not give are grey levels.
  std::vector<Colour> palette() const {
    std::vector<Colour> colours(size_t{1} << bits_);
    const int64_t start = kInfoOffset + infoBytes_;
    const int64_t stored = (rows_.data() - file_.data() - start) / 4;
    for (int64_t i = 0; i < std::ssize(colours); ++i) {
      if (i < stored) {
        const FileBytes bgr = slice(start + 4 * i, 3);
        colours[i] = {bgr[2], bgr[1], bgr[0]};
      } else {
        colours[i].fill(static_cast<uint8_t>(i * 255 / (std::ssize(colours) - 1)));
      }
    }
    return colours;
  }

  Pixels readIndexed() const {
    const std::vector<Colour> colours = palette();
    const auto isGrey = [](const Colour& colour) { return colour[0] == colour[1] && colour[1] == colour[2]; };
    const int channels = std::all_of(colours.begin(), colours.end(), isGrey) ? 1 : 3;
    Pixels pixels(op_, 1, height_, width_, channels);
    for (int64_t y = 0; y < height_; ++y) {
      const uint8_t* source = row(y);
      uint8_t* target = pixels.row(y);
      for (int64_t bit = 0; bit < width_ * bits_; bit += bits_) {
        const Colour& colour = colours[(source[bit / 8] >> (8 - bits_ - bit % 8)) & (colours.size() - 1)];
        for (int c = 0; c < channels; ++c) *target++ = colour[c];
      }
    }
    return pixels;
  }

  Pixels readBytes() const {
    const int channels = bits_ / 8;
    Pixels pixels(op_, 1, height_, width_, channels);
    for (int64_t y = 0; y < height_; ++y) {
      uint8_t* target = pixels.row(y);
      const uint8_t* end = std::copy_n(row(y), pixels.rowBytes(), target);
      for (; target != end; target += channels) std::swap(target[0], target[2]);
    }
    return pixels;
  }

  Pixels readMasked() const {
    std::array<uint32_t, 4> masks{0x7C00, 0x03E0, 0x001F};
    if (compression_ == kBitFields) masks = {field(54), field(58), field(62)};
    masks[3] = ~(masks[0] | masks[1] | masks[2]);

    const int channels = bits_ == 32 ? 4 : 3;
    const int bytes = bits_ / 8;
    Pixels pixels(op_, 1, height_, width_, channels);
    for (int c = 0; c < channels; ++c) {
      const uint32_t mask = masks[c];
      const int shift = std::countr_zero(mask) % 32;
      const uint64_t brightest = std::max(mask >> shift, 1U);
      for (int64_t y = 0; y < height_; ++y) {
        const uint8_t* source = row(y);
        uint8_t* target = pixels.row(y) + c;
        for (int64_t x = 0; x < width_; ++x) {
          const uint64_t level = (littleEndian(source + x * bytes, bytes) & mask) >> shift;
          target[x * channels] = static_cast<uint8_t>(brightest == 255 ? level : level * 255 / brightest);
        }
      }
    }
    return pixels;
  }

  std::string_view op_;
  FileBytes file_;
  FileBytes rows_;
  int64_t infoBytes_;
  int64_t width_;
  int64_t height_;
  int64_t stride_;
  int bits_;
  uint32_t compression_;
  bool isTopDown_;
};

}  // namespace

Pixels readBmp(std::string_view op, FileBytes file) {
  return Bitmap(op, file).read();
}

}  // namespace pentad::io
