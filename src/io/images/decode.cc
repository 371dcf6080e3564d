// Tells formats apart by their first bytes, and hands the file to its reader.
#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "io/errors.h"
#include "io/images/decoders.h"

namespace pentad {
namespace {

using namespace std::string_view_literals;

enum class Format { Jpeg, Png, Gif, Bmp, Webp };

struct Signature {
  Format format;
  std::string_view name;
  size_t offset;
  std::string_view magic;
};

constexpr Signature kSignatures[] = {
    {Format::Jpeg, "JPEG", 0, "\xFF\xD8\xFF"sv}, {Format::Png, "PNG", 0, "\x89PNG\r\n\x1A\n"sv},
    {Format::Gif, "GIF", 0, "GIF8"sv},           {Format::Bmp, "BMP", 0, "BM"sv},
    {Format::Webp, "WebP", 8, "WEBP"sv},
};

const Signature& identify(std::string_view op, std::span<const std::byte> file) {
  if (file.empty()) fail(op, "the file is empty");
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  for (const Signature& signature : kSignatures) {
    if (text.substr(std::min(signature.offset, text.size())).starts_with(signature.magic)) return signature;
  }
  fail(op, "Expected image (BMP, JPEG, PNG, GIF or WebP), but got unsupported image type");
}

struct Request {
  std::string_view op;
  std::initializer_list<Format> accepts;
  DecodeJpegOptions options;  ///< `channels` applies to every format.
  bool allFrames = false;
  bool needsFrameAxis = false;
  int64_t sufficientSide = 0;
};

io::Animation read(const Request& request, std::span<const std::byte> bytes) {
  const std::string_view op = request.op;
  const int channels = request.options.channels;
  if (channels < 0 || channels > 4) fail(op, "channels is {}, but must be from 0 to 4", channels);
  const Signature& signature = identify(op, bytes);
  if (std::find(request.accepts.begin(), request.accepts.end(), signature.format) == request.accepts.end()) {
    fail(op, "the file is a {}; decodeImage reads every format", signature.name);
  }

  const io::FileBytes file(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  const auto still = [&](io::Pixels pixels) {
    return io::Animation{io::withChannels(op, std::move(pixels), channels), false};
  };
  switch (signature.format) {
    case Format::Jpeg:
      return still(io::readJpeg(op, file, request.options, request.sufficientSide));
    case Format::Png:
      return still(io::readPng(op, file, channels));
    case Format::Bmp:
      return still(io::readBmp(op, file));
    case Format::Gif:
      return {io::readGif(op, file, request.allFrames), request.allFrames};
    case Format::Webp:
      break;
  }
  io::Animation webp = io::readWebp(op, file, {channels, request.allFrames});
  return {io::withChannels(op, std::move(webp.pixels), channels), webp.isAnimated};
}

Tensor decode(const Request& request, std::span<const std::byte> file) {
  return io::attributeErrors(request.op, [&] {
    const io::Animation image = read(request, file);
    return io::toTensor(request.op, image.pixels, image.isAnimated || request.needsFrameAxis);
  });
}

}  // namespace

Tensor decodeImage(std::span<const std::byte> file, const DecodeImageOptions& options) {
  return decode({.op = "decodeImage",
                 .accepts = {Format::Jpeg, Format::Png, Format::Gif, Format::Bmp, Format::Webp},
                 .options = {.channels = options.channels},
                 .allFrames = options.expandAnimations,
                 .sufficientSide = options.sufficientSide},
                file);
}

Tensor decodeJpeg(std::span<const std::byte> file, const DecodeJpegOptions& options) {
  return decode({"decodeJpeg", {Format::Jpeg, Format::Png, Format::Gif}, options}, file);
}

Tensor decodePng(std::span<const std::byte> file, int channels) {
  return decode({"decodePng", {Format::Jpeg, Format::Png, Format::Gif}, {.channels = channels}}, file);
}

Tensor decodeGif(std::span<const std::byte> file) {
  return decode({.op = "decodeGif",
                 .accepts = {Format::Jpeg, Format::Png, Format::Gif},
                 .options = {.channels = 3},
                 .allFrames = true,
                 .needsFrameAxis = true},
                file);
}

Tensor decodeBmp(std::span<const std::byte> file, int channels) {
  return decode({"decodeBmp", {Format::Bmp}, {.channels = channels}}, file);
}

Tensor decodeWebp(std::span<const std::byte> file, int channels) {
  return decode({"decodeWebp", {Format::Webp}, {.channels = channels}}, file);
}

}  // namespace pentad
