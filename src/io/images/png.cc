#include <png.h>

#include <cstring>
#include <new>

#include "base/text.h"
#include "io/images/decoders.h"

namespace pentad {
namespace {

constexpr int kBestDeflateRatio = 1032;

std::string_view opOf(png_structp png) {
  return *static_cast<std::string_view*>(png_get_error_ptr(png));
}

/// Owns libpng's state for one file, and turns its errors into exceptions.
class Session {
 public:
  enum class Direction { Read, Write };

  Session(std::string_view op, Direction direction) : op_(op), direction_(direction) {
    const auto create = direction == Direction::Read ? png_create_read_struct : png_create_write_struct;
    png_ = create(
        PNG_LIBPNG_VER_STRING, &op_,
        [](png_structp png, const char* message) { fail(opOf(png), "invalid PNG: {}", message); },
        [](png_structp, const char*) {});
    if (png_ == nullptr) throw std::bad_alloc();
    // Our own limit is on the pixel count, where libpng's is on each side.
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    info_ = png_create_info_struct(png_);
  }
  ~Session() {
    if (direction_ == Direction::Read) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  png_structp png() const { return png_; }
  png_infop info() const { return info_; }

 private:
  std::string_view op_;
  Direction direction_;
  png_structp png_;
  png_infop info_;
};

void takeBytes(png_structp png, png_bytep target, size_t count) {
  io::FileBytes& rest = *static_cast<io::FileBytes*>(png_get_io_ptr(png));
  if (count > rest.size()) fail(opOf(png), "the PNG is truncated");
  std::memcpy(target, rest.data(), count);
  rest = rest.subspan(count);
}

void appendBytes(png_structp png, png_bytep source, size_t count) {
  auto& file = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(png));
  const auto bytes = std::as_bytes(std::span(source, count));
  file.insert(file.end(), bytes.begin(), bytes.end());
}

/// Text and suggested palettes do not change the pixels, and text can inflate a thousandfold.
void skipCompressedMetadata(png_structp png) {
  constexpr png_byte kChunks[] = "zTXt\0iTXt\0tEXt\0sPLT";
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, kChunks, sizeof(kChunks) / 5);
}

/// Asks libpng for 8-bit rows with `channels`, or for 0 with what the file holds.
void requestChannels(png_structp png, png_infop info, int channels) {
  const int type = png_get_color_type(png, info);
  const bool hasTransparentColours = png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  if (channels == 0 && type == PNG_COLOR_TYPE_PALETTE) channels = hasTransparentColours ? 4 : 3;
  if (channels == 0) channels = png_get_channels(png, info);

  png_set_expand(png);
  png_set_strip_16(png);
  if (channels % 2 == 1) {
    png_set_strip_alpha(png);
  } else if ((type & PNG_COLOR_MASK_ALPHA) == 0 && !hasTransparentColours) {
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
  }
  const bool hasColour = (type & PNG_COLOR_MASK_COLOR) != 0;
  if (channels < 3 && hasColour) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  if (channels >= 3 && !hasColour) png_set_gray_to_rgb(png);
}

}  // namespace

io::Pixels io::readPng(std::string_view op, FileBytes file, int channels) {
  const Session session(op, Session::Direction::Read);
  png_structp png = session.png();
  png_infop info = session.info();
  png_set_read_fn(png, &file, takeBytes);
  skipCompressedMetadata(png);
  png_read_info(png, info);
  const int64_t height = png_get_image_height(png, info);
  const int64_t width = png_get_image_width(png, info);
  const int pixelBits = png_get_bit_depth(png, info) * png_get_channels(png, info);
  checkFileHolds(op, file, height, width, kBestDeflateRatio * 8 / pixelBits + 1);

  requestChannels(png, info, channels);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Pixels pixels(op, 1, height, width, png_get_channels(png, info));
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t y = 0; y < height; ++y) png_read_row(png, pixels.row(y), nullptr);
  }
  png_read_end(png, nullptr);
  return pixels;
}

std::vector<std::byte> encodePng(const Tensor& image, int compression) {
  constexpr std::string_view kOp = "encodePng";
  constexpr int kTypeOfChannels[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGB_ALPHA};
  if (compression < -1 || compression > 9) {
    fail(kOp, "compression is {}, but must be from -1 to 9", compression);
  }
  const io::Pixels pixels = io::toPixels(kOp, image);

  std::vector<std::byte> file;
  const Session session(kOp, Session::Direction::Write);
  png_structp png = session.png();
  png_set_write_fn(png, &file, appendBytes, [](png_structp) {});
  png_set_compression_level(png, compression);
  png_set_IHDR(png, session.info(), pixels.width(), pixels.height(), 8,
               kTypeOfChannels[pixels.channels() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, session.info());
  for (int64_t y = 0; y < pixels.height(); ++y) png_write_row(png, pixels.row(y));
  png_write_end(png, nullptr);
  return file;
}

}  // namespace pentad
