// The Node tests compare pixels with tfjs-node's, and loaded models with Keras. These cover the C++ surface.
#include <gmock/gmock.h>

#include "pentad/codecs.h"
#include "pentad/keras.h"

namespace pentad {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Tensor imageOf(const std::vector<int32_t>& values, Shape shape) {
  return Tensor::fromBytes(std::as_bytes(std::span(values)), std::move(shape), DType::Int32);
}

std::vector<int32_t> valuesOf(const Tensor& image) {
  std::vector<int32_t> values(image.size());
  image.copyTo(std::as_writable_bytes(std::span(values)));
  return values;
}

TEST(Images, PngKeepsPixelsAndConvertsChannels) {
  const std::vector<std::byte> file = encodePng(imageOf({-5, 10, 200, 999}, {1, 2, 2}));
  EXPECT_EQ(valuesOf(decodeImage(file)), (std::vector{0, 10, 200, 255}));
  EXPECT_EQ(valuesOf(decodePng(file, 1)), (std::vector{0, 200}));
  EXPECT_EQ(valuesOf(decodeImage(file, {.channels = 4})), (std::vector{0, 0, 0, 10, 200, 200, 200, 255}));
  EXPECT_EQ(decodeGif(file).shape(), (Shape{1, 1, 2, 3}));
}

TEST(Images, JpegLargerThanItsFirstBufferShrinksOnRequest) {
  std::vector<int32_t> noise(300 * 400 * 3);
  uint32_t state = 1;
  for (int32_t& value : noise) value = static_cast<int32_t>((state = state * 1664525 + 1013904223) >> 24);
  const std::vector<std::byte> file = encodeJpeg(imageOf(noise, {300, 400, 3}), {.quality = 100});
  EXPECT_GT(file.size(), 1 << 17);
  EXPECT_EQ(decodeJpeg(file, {.channels = 1, .ratio = 8}).shape(), (Shape{38, 50, 1}));

  const auto half = std::span(file).first(file.size() / 2);
  EXPECT_THAT([&] { decodeJpeg(half); },
              ThrowsMessage<Error>(HasSubstr("decodeJpeg: the JPEG is truncated")));
  EXPECT_EQ(valuesOf(decodeJpeg(half, {.acceptableFraction = 0.25})).back(), 0);
}

TEST(Images, TheLimitOnPixelsCanBeLowered) {
  const std::vector<std::byte> file = encodePng(imageOf({1, 2, 3, 4, 5, 6}, {2, 3, 1}));
  EXPECT_EQ(maxImagePixels(), kMaxImagePixels);
  setMaxImagePixels(5);
  EXPECT_THAT([&] { decodeImage(file); }, ThrowsMessage<Error>(HasSubstr("3x2 pixels, and the limit is 5")));
  setMaxImagePixels(6);
  EXPECT_EQ(decodeImage(file).size(), 6);
  for (const int64_t count : {int64_t{0}, kMaxImagePixels + 1}) {
    EXPECT_THAT([&] { setMaxImagePixels(count); }, ThrowsMessage<Error>(HasSubstr("must be from 1 to")));
  }
  setMaxImagePixels(kMaxImagePixels);
}

TEST(Keras, TwoWeightsNeverGetOneName) {
  const std::string normalized = normalizeLayersModel(R"({
    "modelTopology": {"class_name": "Sequential", "config": [{"class_name": "TimeDistributed",
      "config": {"name": "each", "layer": {"class_name": "Block", "config": {"name": "block"}}}}]},
    "weightsManifest": [{"weights": [{"name": "each/a/kernel"}, {"name": "each/b/kernel"}]}]})");
  EXPECT_THAT(normalized, HasSubstr(R"([{"name":"each/a/kernel"},{"name":"each/b/kernel"}])"));
}

TEST(Keras, NamesTakeTheirCurrentForms) {
  const std::string normalized = normalizeLayersModel(R"({
    "modelTopology": {"keras_version": "3.5.0", "model_config": {"class_name": "Sequential", "config": [
      {"class_name": "InputLayer", "config": {"name": "x", "batch_shape": [null, 2], "dtype": "int64"}},
      {"class_name": "DepthwiseConv2D", "config": {"name": "dw", "activation": "silu"}}]}},
    "weightsManifest": [{"weights": [{"name": "net/dw/kernel"}]}]})");
  for (const char* part : {R"("batch_input_shape":[null,2])", R"("dtype":"int32")", R"("activation":"swish")",
                           R"("name":"dw/depthwise_kernel")"}) {
    EXPECT_THAT(normalized, HasSubstr(part));
  }
  EXPECT_EQ(normalizeLayersModel(normalized), normalized);
}

TEST(Keras, MalformedModelsAreRefused) {
  const std::pair<std::string, const char*> cases[] = {
      {"{", "invalid JSON"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "nested more than"},
      {"[]", "malformed"},
      {R"({"modelTopology": {"class_name": "Model", "config": {}}})", "no list of layers"},
      {R"({"modelTopology": {"class_name": "Sequential", "config": [7]}})", "class_name and a config"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { normalizeLayersModel(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace pentad
