// Image files to tensors and back. Pixels are those that TensorFlow's decoders give.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

/// The default and the highest value of maxImagePixels.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;

/// How many pixels an image, or all the frames of an animation together, may have when decoded or encoded.
int64_t maxImagePixels();
/// Overrides PENTAD_MAX_IMAGE_PIXELS for the whole process. A decoded pixel takes up to 20 bytes, and a
/// file of 30 bytes can hold millions, so a server that takes uploads should lower it.
void setMaxImagePixels(int64_t count);

struct DecodeImageOptions {
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA, or 0 for what the file holds.
  /// A GIF always gives RGB.
  int channels = 0;
  /// Whether a GIF or an animated WebP gives all its frames, on a leading axis, or only the first.
  bool expandAnimations = true;
  /// For an image that will be scaled down: lets a JPEG shrink as it is decoded, as with `ratio`, while both
  /// its sides stay at least this long.
  int64_t sufficientSide = 0;
};

/// Decodes a JPEG, PNG, GIF, BMP or WebP file to int32 values from 0 to 255, shaped [height, width,
/// channels]. As in TensorFlow, pixels come as they are stored: EXIF orientation is ignored.
///
///     Tensor photo = decodeImage(fileBytes, {.channels = 3});
Tensor decodeImage(std::span<const std::byte> file, const DecodeImageOptions& options = {});

enum class DctMethod { Fast, Accurate };

struct DecodeJpegOptions {
  int channels = 0;
  /// Shrinks each side by 1, 2, 4 or 8, which is much faster than resizing afterwards.
  int ratio = 1;
  /// Interpolates subsampled colour, where otherwise it is repeated.
  bool fancyUpscaling = true;
  /// Decodes a truncated file as if it ended there properly.
  bool tryRecoverTruncated = false;
  /// The share of its rows that a truncated file must hold. The rest are black.
  float acceptableFraction = 1;
  DctMethod dctMethod = DctMethod::Fast;
};

/// Files are often misnamed, so as in TensorFlow these three each accept any of JPEG, PNG and GIF.
/// The first two give [height, width, channels], and decodeGif gives [frames, height, width, 3].
Tensor decodeJpeg(std::span<const std::byte> file, const DecodeJpegOptions& options = {});
Tensor decodePng(std::span<const std::byte> file, int channels = 0);
Tensor decodeGif(std::span<const std::byte> file);

Tensor decodeBmp(std::span<const std::byte> file, int channels = 0);
/// Gives the first frame of an animation; decodeImage gives them all.
Tensor decodeWebp(std::span<const std::byte> file, int channels = 0);

enum class DensityUnit { Inch, Centimetre };

struct EncodeJpegOptions {
  int quality = 95;  ///< From 0 to 100.
  bool progressive = false;
  bool optimizeSize = false;  ///< Spends time on a smaller file with the same pixels.
  bool chromaDownsampling = true;
  DensityUnit densityUnit = DensityUnit::Inch;
  int xDensity = 300;
  int yDensity = 300;
  std::string xmpMetadata;
};

/// Encodes [height, width, 1 or 3] values from 0 to 255. Fractions are dropped and other values clamped.
std::vector<std::byte> encodeJpeg(const Tensor& image, const EncodeJpegOptions& options = {});

/// Like encodeJpeg, for 1 to 4 channels. `compression` is zlib's level: 0 to 9, or -1 for its default.
std::vector<std::byte> encodePng(const Tensor& image, int compression = 1);

}  // namespace pentad
