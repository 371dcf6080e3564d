// Image decoding and encoding, at the call or on libuv's threads.
#include <functional>
#include <string>
#include <vector>

#include "addon.h"
#include "pentad/codecs.h"
#include "pentad/engine.h"

namespace pentad::node {
namespace {

using Decoder = std::function<Tensor(std::span<const std::byte>)>;

int integer(const Napi::Object& options, const char* name) {
  return options.Get(name).ToNumber().Int32Value();
}
bool flag(const Napi::Object& options, const char* name) {
  return options.Get(name).ToBoolean();
}
std::string text(const Napi::Object& options, const char* name) {
  return options.Get(name).ToString();
}

/// `request` is a DecodeRequest of node/src/images.ts.
Decoder decoderFor(const Napi::Object& request) {
  const std::string op = text(request, "op");
  const int channels = integer(request, "channels");
  if (op == "decodeJpeg") {
    const DecodeJpegOptions options{
        .channels = channels,
        .ratio = integer(request, "ratio"),
        .fancyUpscaling = flag(request, "fancyUpscaling"),
        .tryRecoverTruncated = flag(request, "tryRecoverTruncated"),
        .acceptableFraction = request.Get("acceptableFraction").ToNumber(),
        .dctMethod = flag(request, "isAccurate") ? DctMethod::Accurate : DctMethod::Fast,
    };
    return [options](auto file) { return decodeJpeg(file, options); };
  }
  if (op == "decodePng") return [channels](auto file) { return decodePng(file, channels); };
  if (op == "decodeBmp") return [channels](auto file) { return decodeBmp(file, channels); };
  if (op == "decodeWebp") return [channels](auto file) { return decodeWebp(file, channels); };
  if (op == "decodeGif") return decodeGif;
  const DecodeImageOptions options{channels, flag(request, "expandAnimations")};
  return [options](auto file) { return decodeImage(file, options); };
}

Napi::Value toJavaScript(Napi::Env env, const Tensor& image) {
  return Addon::of(env).reply(env, image);
}

Napi::Value toJavaScript(Napi::Env env, const std::vector<std::byte>& file) {
  return copyToJavaScript(env, file);
}

/// Runs `work` off the event loop, then calls `done(error, result)` on it.
template <typename Result>
class Job : public Napi::AsyncWorker {
 public:
  static void start(const Napi::Value& done, std::function<Result()> work) {
    // A queued AsyncWorker deletes itself.
    (new Job(done.As<Napi::Function>(), std::move(work)))->Queue();
  }

 private:
  Job(const Napi::Function& done, std::function<Result()> work)
      : AsyncWorker(done, "pentad.image"), work_(std::move(work)) {}

  void Execute() override {
    try {
      result_ = work_();
    } catch (const std::bad_alloc&) {
      SetError(kOutOfMemory);
    }
  }

  /// An exception from here would have no caller, and so would end the process.
  std::vector<napi_value> GetResult(Napi::Env env) override {
    try {
      const Napi::Value result = toJavaScript(env, result_);
      return {env.Null(), result.IsEmpty() ? env.Undefined() : result};
    } catch (const std::exception&) {
      return {Napi::Error::New(env, kOutOfMemory).Value()};
    }
  }

  std::function<Result()> work_;
  Result result_;
};

Napi::Value decode(const Napi::CallbackInfo& info) {
  const Decoder decoder = decoderFor(info[1].As<Napi::Object>());
  return toJavaScript(info.Env(), decoder(bytesOf(info[0])));
}

Napi::Value decodeLater(const Napi::CallbackInfo& info) {
  Decoder decoder = decoderFor(info[1].As<Napi::Object>());
  // The caller may reuse or detach its array as soon as this returns.
  const std::span<const std::byte> bytes = bytesOf(info[0]);
  Job<Tensor>::start(info[2], [decoder = std::move(decoder), file = std::vector(bytes.begin(), bytes.end())] {
    return decoder(file);
  });
  return {};
}

Tensor submittedImage(Napi::Env env) {
  Tensor image = Addon::of(env).message().tensor();
  submit(image);
  return image;
}

Napi::Value encodeJpegLater(const Napi::CallbackInfo& info) {
  const Tensor image = submittedImage(info.Env());
  const auto request = info[0].As<Napi::Object>();
  const EncodeJpegOptions options{
      .quality = integer(request, "quality"),
      .progressive = flag(request, "progressive"),
      .optimizeSize = flag(request, "optimizeSize"),
      .chromaDownsampling = flag(request, "chromaDownsampling"),
      .densityUnit = text(request, "densityUnit") == "cm" ? DensityUnit::Centimetre : DensityUnit::Inch,
      .xDensity = integer(request, "xDensity"),
      .yDensity = integer(request, "yDensity"),
      .xmpMetadata = text(request, "xmpMetadata"),
  };
  Job<std::vector<std::byte>>::start(info[1], [image, options] { return encodeJpeg(image, options); });
  return {};
}

Napi::Value encodePngLater(const Napi::CallbackInfo& info) {
  const Tensor image = submittedImage(info.Env());
  const int compression = info[0].ToNumber();
  Job<std::vector<std::byte>>::start(info[1], [image, compression] { return encodePng(image, compression); });
  return {};
}

Napi::Value pixelLimit(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<double>(maxImagePixels()));
}

Napi::Value setPixelLimit(const Napi::CallbackInfo& info) {
  setMaxImagePixels(info[0].ToNumber().Int64Value());
  return {};
}

}  // namespace

void exportImages(Napi::Object exports) {
  exportFunction<pixelLimit>(exports, "maxImagePixels");
  exportFunction<setPixelLimit>(exports, "setMaxImagePixels");
  exportFunction<decode>(exports, "decode");
  exportFunction<decodeLater>(exports, "decodeLater");
  exportFunction<encodeJpegLater>(exports, "encodeJpegLater");
  exportFunction<encodePngLater>(exports, "encodePngLater");
}

}  // namespace pentad::node
