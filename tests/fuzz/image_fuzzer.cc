// The input is a byte of options, and then an image file.
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "checks.h"
#include "inputs.h"
#include "pentad/codecs.h"
#include "pentad/engine.h"

using namespace pentad;

namespace {

/// libpng checks each chunk's checksum, which a mutation would never get right.
void mendPngChecksums(std::span<uint8_t> file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFieldBytes = 4;
  if (file.size() < kSignatureBytes || std::memcmp(file.data(), "\x89PNG", 4) != 0) return;
  std::span<uint8_t> rest = file.subspan(kSignatureBytes);
  while (rest.size() >= 3 * kFieldBytes) {
    uint32_t length = 0;
    std::memcpy(&length, rest.data(), kFieldBytes);
    length = __builtin_bswap32(length);
    if (length > rest.size() - 3 * kFieldBytes) return;
    const uint32_t checksum = __builtin_bswap32(crc32(0, &rest[kFieldBytes], kFieldBytes + length));
    std::memcpy(&rest[2 * kFieldBytes + length], &checksum, kFieldBytes);
    rest = rest.subspan(3 * kFieldBytes + length);
  }
}

void checkPixels(const Tensor& image) {
  constexpr int64_t kLargestChecked = 1 << 12;
  if (image.size() > kLargestChecked) return;
  const std::vector<int32_t> values = image.data<int32_t>();
  const auto [darkest, brightest] = std::minmax_element(values.begin(), values.end());
  fuzz::require(*darkest >= 0 && *brightest <= 255, "A pixel is out of range");
  if (image.rank() != 3) return;
  fuzz::require(decodePng(encodePng(image)).data<int32_t>() == values, "Writing a PNG changes the pixels");
}

void decode(std::span<const std::byte> file, int options) {
  const int channels = options % 5;
  const bool flag = (options & 8) != 0;
  if (options < 128) {
    fuzz::succeedsOrNames("decodeImage", fuzz::MayBeLarge::Yes, [&] {
      checkPixels(decodeImage(file, {.channels = channels, .expandAnimations = flag}));
    });
  } else if (options < 224) {
    fuzz::succeedsOrNames("decodeJpeg", fuzz::MayBeLarge::Yes, [&] {
      checkPixels(decodeJpeg(file, {.channels = channels,
                                    .ratio = 1 << options % 4,
                                    .fancyUpscaling = (options & 4) != 0,
                                    .tryRecoverTruncated = flag,
                                    .acceptableFraction = (options & 16) != 0 ? 0.25F : 1}));
    });
  } else {
    fuzz::succeedsOrNames("image", fuzz::MayBeLarge::Yes, [&] {
      const std::string_view contents(reinterpret_cast<const char*>(file.data()), file.size());
      const TensorInfo input{"x", DType::Float32, flag ? Shape{1, 5, 4, channels} : Shape{1, channels, 5, 4}};
      cli::computeAll({{"x", cli::decodeInput("image", contents, input, {.resize = true})}});
    });
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  setThreadCount(1);
  std::vector<uint8_t> file(data + 1, data + size);
  mendPngChecksums(file);
  decode(std::as_bytes(std::span(file)), data[0]);
  return 0;
}
