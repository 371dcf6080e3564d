#include <algorithm>
#include <array>
#include <cstdio>  // jpeglib.h uses FILE without including this.
#include <cstring>
#include <new>

#include <jpeglib.h>
// This needs jpeglib.h first.
#include <jerror.h>

#include "base/text.h"
#include "io/images/decoders.h"

namespace pentad {
namespace {

/// Real files have about ten. Each is a pass over the whole image, and costs a hostile file only a few bytes.
constexpr int kMaxScans = 100;
/// A block of 64 pixels takes at least a bit.
constexpr int kMostPixelsPerByte = 64 * 8;

/// Owns libjpeg's state for one file, and turns its errors into exceptions.
template <typename State>
class Session {
 public:
  explicit Session(std::string_view op) : op_(op) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = &op_;
    errors_.output_message = [](j_common_ptr) {};
    errors_.error_exit = [](j_common_ptr state) {
      if (state->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      std::array<char, JMSG_LENGTH_MAX> message{};
      state->err->format_message(state, message.data());
      fail(*static_cast<std::string_view*>(state->client_data), "invalid JPEG: {}", message.data());
    };
  }
  ~Session() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state_)); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  State& state() { return state_; }

 private:
  std::string_view op_;
  jpeg_error_mgr errors_{};
  State state_{};
};

void refuseEndlessScans(j_common_ptr state) {
  if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number <= kMaxScans) return;
  fail(*static_cast<std::string_view*>(state->client_data), "the JPEG has more than {} scans", kMaxScans);
}

/// By default libjpeg pretends that a truncated file ends properly. This makes its calls return early.
void suspendAtEndOfInput(jpeg_source_mgr& source) {
  source.fill_input_buffer = [](j_decompress_ptr) -> boolean { return FALSE; };
  source.skip_input_data = [](j_decompress_ptr state, long count) {
    const size_t skipped = std::min<size_t>(std::max(count, 0L), state->src->bytes_in_buffer);
    state->src->next_input_byte += skipped;
    state->src->bytes_in_buffer -= skipped;
  };
}

J_COLOR_SPACE outputSpace(const jpeg_decompress_struct& state, int channels) {
  if (state.jpeg_color_space == JCS_CMYK || state.jpeg_color_space == JCS_YCCK) return JCS_CMYK;
  const bool grey = channels == 0 ? state.num_components == 1 : channels < 3;
  return grey ? JCS_GRAYSCALE : JCS_RGB;
}

/// Adobe's programs store the inks inverted.
void cmykToRgb(const uint8_t* cmyk, uint8_t* rgb, int64_t width, bool inverted) {
  const auto light = [&](uint8_t ink) { return inverted ? ink : 255 - ink; };
  for (int64_t x = 0; x < width; ++x, cmyk += 4, rgb += 3) {
    for (int c = 0; c < 3; ++c) rgb[c] = static_cast<uint8_t>(light(cmyk[c]) * light(cmyk[3]) / 255);
  }
}

/// Returns how many rows the file held.
int64_t readRows(jpeg_decompress_struct& state, io::Pixels& pixels) {
  const bool isCmyk = state.out_color_space == JCS_CMYK;
  std::vector<uint8_t> inks(isCmyk ? 4 * pixels.width() : 0);
  for (int64_t y = 0; y < pixels.height(); ++y) {
    JSAMPROW row = isCmyk ? inks.data() : pixels.row(y);
    if (jpeg_read_scanlines(&state, &row, 1) == 0) return y;
    if (isCmyk) cmykToRgb(row, pixels.row(y), pixels.width(), state.saw_Adobe_marker != 0);
  }
  return pixels.height();
}

/// Collects libjpeg's output in a vector.
struct Destination : jpeg_destination_mgr {
  static constexpr size_t kFirstSize = 1 << 16;
  std::vector<std::byte> bytes;

  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr state) { static_cast<Destination*>(state->dest)->grow(); };
    empty_output_buffer = [](j_compress_ptr state) -> boolean {
      static_cast<Destination*>(state->dest)->grow();
      return TRUE;
    };
    term_destination = [](j_compress_ptr state) {
      auto* self = static_cast<Destination*>(state->dest);
      self->bytes.resize(self->bytes.size() - self->free_in_buffer);
    };
  }

  void grow() {
    const size_t used = bytes.size();
    bytes.resize(std::max(2 * used, kFirstSize));
    next_output_byte = reinterpret_cast<JOCTET*>(&bytes[used]);
    free_in_buffer = bytes.size() - used;
  }
};

void checkRange(std::string_view op, std::string_view name, int value, int low, int high) {
  if (value < low || value > high) fail(op, "{} is {}, but must be from {} to {}", name, value, low, high);
}

void writeXmp(std::string_view op, jpeg_compress_struct& state, const std::string& xmp) {
  constexpr size_t kMaxMarkerBytes = 65533;
  const std::string marker = std::string("http://ns.adobe.com/xap/1.0/") + '\0' + xmp;
  if (marker.size() > kMaxMarkerBytes) {
    fail(op, "xmpMetadata has {} bytes, more than a JPEG holds", xmp.size());
  }
  jpeg_write_marker(&state, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(marker.data()), marker.size());
}

}  // namespace

io::Pixels io::readJpeg(std::string_view op, FileBytes file, const DecodeJpegOptions& options,
                        int64_t sufficientSide) {
  const int ratio = options.ratio;
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) {
    fail(op, "ratio is {}, but must be 1, 2, 4 or 8", ratio);
  }

  Session<jpeg_decompress_struct> session(op);
  jpeg_decompress_struct& state = session.state();
  jpeg_create_decompress(&state);
  jpeg_progress_mgr progress{.progress_monitor = refuseEndlessScans};
  state.progress = &progress;
  jpeg_mem_src(&state, file.data(), file.size());
  if (!options.tryRecoverTruncated) suspendAtEndOfInput(*state.src);

  if (jpeg_read_header(&state, TRUE) == JPEG_SUSPENDED) fail(op, "the JPEG is truncated in its header");
  checkFileHolds(op, file, state.image_height, state.image_width, kMostPixelsPerByte);
  state.out_color_space = outputSpace(state, options.channels);
  state.scale_num = 1;
  state.scale_denom = ratio;
  const int64_t shorterSide = std::min(state.image_height, state.image_width);
  while (sufficientSide > 0 && state.scale_denom < 8 &&
         shorterSide / (2 * state.scale_denom) >= sufficientSide) {
    state.scale_denom *= 2;
  }
  state.do_fancy_upsampling = options.fancyUpscaling ? TRUE : FALSE;
  state.dct_method = options.dctMethod == DctMethod::Fast ? JDCT_IFAST : JDCT_ISLOW;
  if (jpeg_start_decompress(&state) == FALSE) fail(op, "the JPEG is truncated before its last scan");

  Pixels pixels(op, 1, state.output_height, state.output_width, std::min(state.output_components, 3));
  const int64_t rows = readRows(state, pixels);
  if (rows < pixels.height()) {
    const bool isEnough =
        static_cast<float>(rows) / static_cast<float>(pixels.height()) >= options.acceptableFraction;
    if (!isEnough) fail(op, "the JPEG is truncated after {} of its {} rows", rows, pixels.height());
    std::memset(pixels.row(rows), 0, (pixels.height() - rows) * pixels.rowBytes());
  }
  return pixels;
}

std::vector<std::byte> encodeJpeg(const Tensor& image, const EncodeJpegOptions& options) {
  constexpr std::string_view kOp = "encodeJpeg";
  checkRange(kOp, "quality", options.quality, 0, 100);
  checkRange(kOp, "xDensity", options.xDensity, 0, UINT16_MAX);
  checkRange(kOp, "yDensity", options.yDensity, 0, UINT16_MAX);
  io::Pixels pixels = io::toPixels(kOp, image);
  if (pixels.channels() % 2 == 0) fail(kOp, "image has {} channels, but must have 1 or 3", pixels.channels());

  Destination destination;
  Session<jpeg_compress_struct> session(kOp);
  jpeg_compress_struct& state = session.state();
  jpeg_create_compress(&state);
  state.dest = &destination;
  state.image_width = pixels.width();
  state.image_height = pixels.height();
  state.input_components = pixels.channels();
  state.in_color_space = pixels.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, options.quality, TRUE);
  state.optimize_coding = options.optimizeSize ? TRUE : FALSE;
  state.density_unit = options.densityUnit == DensityUnit::Inch ? 1 : 2;
  state.X_density = options.xDensity;
  state.Y_density = options.yDensity;
  if (options.progressive) jpeg_simple_progression(&state);
  if (!options.chromaDownsampling) state.comp_info[0].h_samp_factor = state.comp_info[0].v_samp_factor = 1;

  jpeg_start_compress(&state, TRUE);
  if (!options.xmpMetadata.empty()) writeXmp(kOp, state, options.xmpMetadata);
  for (int64_t y = 0; y < pixels.height(); ++y) {
    JSAMPROW row = pixels.row(y);
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  return std::move(destination.bytes);
}

}  // namespace pentad
