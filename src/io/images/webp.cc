#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <memory>
#include <new>

#include "base/text.h"
#include "io/images/decoders.h"

namespace pentad::io {
namespace {

void check(std::string_view op, VP8StatusCode status) {
  if (status == VP8_STATUS_OK) return;
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == VP8_STATUS_NOT_ENOUGH_DATA || status == VP8_STATUS_SUSPENDED) {
    fail(op, "the WebP is truncated");
  }
  fail(op, "invalid WebP: its data is damaged or uses an unknown feature");
}

Pixels readStill(std::string_view op, FileBytes file, WebPDecoderConfig& config, bool keepAlpha) {
  Pixels pixels(op, 1, config.input.height, config.input.width, keepAlpha ? 4 : 3);
  config.output.colorspace = keepAlpha ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {pixels.row(0), static_cast<int>(pixels.rowBytes()),
                          static_cast<size_t>(pixels.frameBytes())};
  check(op, WebPDecode(file.data(), file.size(), &config));
  return pixels;
}

Pixels readAnimation(std::string_view op, FileBytes file, bool allFrames) {
  const WebPData data{file.data(), file.size()};
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info;
  if (decoder == nullptr || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0) {
    fail(op, "the animated WebP is truncated or damaged");
  }
  Pixels pixels(op, allFrames ? info.frame_count : 1, info.canvas_height, info.canvas_width, 4);
  for (int64_t frame = 0; frame < pixels.frames(); ++frame) {
    uint8_t* canvas = nullptr;
    int timestamp = 0;
    if (WebPAnimDecoderGetNext(decoder.get(), &canvas, &timestamp) == 0) {
      fail(op, "invalid WebP: frame {} is damaged", frame);
    }
    std::memcpy(pixels.row(0, frame), canvas, pixels.frameBytes());
  }
  return pixels;
}

}  // namespace

Animation readWebp(std::string_view op, FileBytes file, const DecodeImageOptions& options) {
  WebPDecoderConfig config;
  if (WebPInitDecoderConfig(&config) == 0) fail(op, "libwebp is not the version that Pentad was built with");
  check(op, WebPGetFeatures(file.data(), file.size(), &config.input));
  checkImageSize(op, 1, config.input.height, config.input.width);

  const bool keepAlpha = options.channels == 0 ? config.input.has_alpha != 0 : options.channels % 2 == 0;
  if (config.input.has_animation == 0) return {readStill(op, file, config, keepAlpha), false};
  Pixels frames = readAnimation(op, file, options.expandAnimations);
  return {withChannels(op, std::move(frames), keepAlpha ? 4 : 3), options.expandAnimations};
}

}  // namespace pentad::io
