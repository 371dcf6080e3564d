// As in TensorFlow, each frame is drawn over the one before, and the canvas is as large as the largest frame.
#include <gif_lib.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "io/images/decoders.h"

namespace pentad::io {
namespace {

/// A code of 12 bits stands for at most 4096 pixels.
constexpr int kMostPixelsPerByte = 4096 * 8 / 12 + 1;

/// Steps through a file's frames. Each must be drawn or skipped before the next.
class FrameReader {
 public:
  FrameReader(std::string_view op, FileBytes file) : op_(op), rest_(file) {
    int error = 0;
    gif_ = DGifOpen(this, takeBytes, &error);
    if (gif_ == nullptr) report(error);
  }
  ~FrameReader() { DGifCloseFile(gif_, nullptr); }
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;

  const GifFileType& gif() const { return *gif_; }

  bool nextFrame() {
    transparent_ = NO_TRANSPARENT_COLOR;
    for (;;) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_, &record));
      if (record == TERMINATE_RECORD_TYPE) return false;
      if (record == IMAGE_DESC_RECORD_TYPE) break;
      readExtension();
    }
    check(DGifGetImageHeader(gif_));
    if (gif_->Image.Width < 1 || gif_->Image.Height < 1) fail(op_, "invalid GIF: a frame has no pixels");
    return true;
  }

  void skipFrame() {
    GifByteType* block = nullptr;
    do {
      check(DGifGetCodeNext(gif_, &block));
    } while (block != nullptr);
  }

  void drawFrame(Pixels& canvas, int64_t frame) {
    struct Pass {
      int first;
      int step;
    };
    static constexpr Pass kInterlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    static constexpr Pass kInOrder[] = {{0, 1}};

    const GifImageDesc& image = gif_->Image;
    const int64_t visibleWidth = std::min<int64_t>(image.Width, canvas.width() - image.Left);
    std::vector<GifPixelType> indices(image.Width);
    for (const Pass& pass : image.Interlace ? std::span<const Pass>(kInterlaced) : kInOrder) {
      for (int y = pass.first; y < image.Height; y += pass.step) {
        check(DGifGetLine(gif_, indices.data(), image.Width));
        if (image.Top + y >= canvas.height() || visibleWidth < 1) continue;
        paint(std::span(indices).first(visibleWidth), canvas.row(image.Top + y, frame) + 3L * image.Left);
      }
    }
  }

 private:
  static int takeBytes(GifFileType* gif, GifByteType* target, int count) {
    FrameReader& self = *static_cast<FrameReader*>(gif->UserData);
    if (count > self.rest_.size()) {
      self.isTruncated_ = true;
      return 0;
    }
    std::memcpy(target, self.rest_.data(), count);
    self.rest_ = self.rest_.subspan(count);
    return count;
  }

  [[noreturn]] void report(int error) const {
    if (isTruncated_) fail(op_, "the GIF is truncated");
    const char* message = GifErrorString(error);
    fail(op_, "invalid GIF: {}", message != nullptr ? message : "Image is defective");
  }

  void check(int status) const {
    if (status == GIF_ERROR) report(gif_->Error);
  }

  void readExtension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_, &code, &block));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
  }

  void paint(std::span<const GifPixelType> indices, uint8_t* rgb) const {
    const ColorMapObject* palette = gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (palette == nullptr) fail(op_, "invalid GIF: a frame has no palette");
    const std::span<const GifColorType> colours(palette->Colors, palette->ColorCount);
    const int transparent = transparent_;
    for (const GifPixelType index : indices) {
      if (index != transparent) {
        if (index >= colours.size()) fail(op_, "invalid GIF: colour {} is not in the palette", index);
        std::memcpy(rgb, &colours[index], 3);
      }
      rgb += 3;
    }
  }

  std::string_view op_;
  FileBytes rest_;
  bool isTruncated_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  GifFileType* gif_;
};

/// Learns the size without decompressing anything.
Pixels allocateCanvas(std::string_view op, FileBytes file, bool allFrames) {
  FrameReader reader(op, file);
  const GifFileType& gif = reader.gif();
  checkImageSize(op, 1, std::max(gif.SHeight, 1), std::max(gif.SWidth, 1));
  int64_t frames = 0;
  int height = 0;
  int width = 0;
  while (reader.nextFrame()) {
    if (allFrames || frames == 0) ++frames;
    height = std::max(height, gif.Image.Height);
    width = std::max(width, gif.Image.Width);
    checkImageSize(op, frames, height, width);
    reader.skipFrame();
  }
  if (frames > 0) checkFileHolds(op, file, height, width, kMostPixelsPerByte);
  return {op, frames, height, width, 3};
}

}  // namespace

Pixels readGif(std::string_view op, FileBytes file, bool allFrames) {
  Pixels canvas = allocateCanvas(op, file, allFrames);
  FrameReader reader(op, file);
  std::memset(canvas.row(0), 0, canvas.frameBytes());
  for (int64_t frame = 0; frame < canvas.frames(); ++frame) {
    if (frame > 0) std::memcpy(canvas.row(0, frame), canvas.row(0, frame - 1), canvas.frameBytes());
    // The first pass saw this frame, unless another thread has written to the caller's bytes since.
    if (!reader.nextFrame()) fail(op, "the GIF is truncated");
    reader.drawFrame(canvas, frame);
  }
  return canvas;
}

}  // namespace pentad::io
