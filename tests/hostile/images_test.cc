// Images whose headers claim far more than their files hold.
#include <zlib.h>

#include "models/file_contents.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

using namespace std::string_literals;

std::string textOf(const std::vector<std::byte>& file) {
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

std::string bigEndian(uint32_t value) {
  return packed<uint32_t>({__builtin_bswap32(value)});
}

std::string pngClaiming(uint32_t width, uint32_t height) {
  std::string file = textOf(encodePng(zeros({1, 1, 4})));
  file.replace(16, 8, bigEndian(width) + bigEndian(height));
  return file.replace(29, 4, bigEndian(crc32(0, reinterpret_cast<const Bytef*>(&file[12]), 17)));
}

std::string jpegClaiming(uint16_t width, uint16_t height) {
  std::string file = textOf(encodeJpeg(zeros({8, 8, 3}), {.progressive = true}));
  return file.replace(file.find("\xff\xc2") + 5, 4, bigEndian(height << 16 | width));
}

/// Its first frame is one good pixel, and its second has this size and no data.
std::string gifClaiming(uint16_t width, uint16_t height) {
  return "GIF89a\1\0\1\0\x80\0\0\0\0\0\1\1\1,\0\0\0\0\1\0\1\0\0\2\2\x44\1\0,\0\0\0\0"s +
         packed<uint16_t>({width, height}) + "\0\2\0;"s;
}

Tensor firstFrameOf(const std::string& file) {
  return decodeImage(bytesOf(file), {.expandAnimations = false});
}

TEST(HostileImages, AFewBytesCannotFillGigabytes) {
  for (const std::string& file :
       {pngClaiming(1 << 28, 1), jpegClaiming(16'384, 16'384), gifClaiming(16'384, 16'384)}) {
    expectError([&] { firstFrameOf(file); }, "bytes cannot hold");
  }
  EXPECT_EQ(firstFrameOf(gifClaiming(3, 2)).shape(), (Shape{2, 3, 3}));
}

TEST(HostileImages, OneRowPastTheLimitIsRefused) {
  for (const std::string& file :
       {pngClaiming(16'384, 16'385), jpegClaiming(16'384, 16'385), gifClaiming(16'384, 16'385)}) {
    expectError([&] { firstFrameOf(file); }, "the limit is 2^28");
  }
}

TEST(HostileImages, TheBestCompressedRealImagesStillDecode) {
  const Shape shape{2'100, 2'100, 1};
  const Tensor blank = Tensor::fromBytes(std::vector<std::byte>(2'100 * 2'100 * 4), shape, DType::Int32);
  EXPECT_EQ(decodeImage(encodePng(blank, 9)).shape(), shape);
  EXPECT_EQ(decodeImage(encodeJpeg(blank, {.progressive = true, .optimizeSize = true})).shape(), shape);
}

TEST(HostileImages, AJpegHasFewScans) {
  std::string file = jpegClaiming(8, 8);
  const size_t lastScan = file.rfind("\xff\xda");
  const std::string scan = file.substr(lastScan, file.size() - 2 - lastScan);
  for (int copy = 0; copy < 100; ++copy) file.insert(lastScan, scan);
  expectError([&] { firstFrameOf(file); }, "more than 100 scans");
}

}  // namespace
}  // namespace pentad::test
