// One reader for each format. `op` leads their errors.
//
// libjpeg and libpng report errors through a callback that must not return. Ours throws: the exception
// unwinds through the libraries' frames, which own nothing, and destructors then free their state.
#pragma once

#include "io/images/pixels.h"

namespace pentad::io {

struct Animation {
  Pixels pixels;
  bool isAnimated;  ///< Whether it has a frame axis, even if there is one frame.
};

/// These two use `channels` where the library converts better than withChannels, which callers still apply.
Pixels readJpeg(std::string_view op, FileBytes file, const DecodeJpegOptions& options,
                int64_t sufficientSide);
Pixels readPng(std::string_view op, FileBytes file, int channels);

Pixels readBmp(std::string_view op, FileBytes file);
Pixels readGif(std::string_view op, FileBytes file, bool allFrames);
Animation readWebp(std::string_view op, FileBytes file, const DecodeImageOptions& options);

}  // namespace pentad::io
