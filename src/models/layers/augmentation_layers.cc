// Keras's random changes to images, which apply only while a model trains.
#include <algorithm>
#include <numbers>

#include "models/keywords.h"
#include "models/layers/call.h"
#include "models/layout.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/movement.h"
#include "pentad/random.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

struct Range {
  double low, high;
};

/// A setting is two bounds, or one that holds on both sides of zero.
Range rangeOf(const Config& setting) {
  if (!setting.isList()) return {-setting.number(), setting.number()};
  const std::vector<Config> bounds = setting.items();
  if (bounds.size() != 2) fail("augmentation", "a range needs two bounds, but has {}", bounds.size());
  return {bounds[0].number(), bounds[1].number()};
}

/// The position of a setting among `names`, of which the first is its default.
size_t choiceOf(const Call& c, std::string_view key, std::initializer_list<std::string_view> names) {
  return positionOf(key, c.config[key].text(*names.begin()), names);
}

/// One number for each image, in a shape that broadcasts over it.
Tensor drawForEach(const Tensor& images, Range range) {
  return randomUniform({images.shape()[0], 1, 1, 1}) * (range.high - range.low) + range.low;
}

Range pixelRange(const Call& c) {
  return c.config["value_range"].isNull() ? Range{0, 255} : rangeOf(c.config["value_range"]);
}

Tensor changeBrightness(const Call& c, const Tensor& images) {
  const auto [darkest, brightest] = pixelRange(c);
  const Tensor change = drawForEach(images, rangeOf(c.config["factor"])) * (brightest - darkest);
  return clipByValue(images + change, darkest, brightest);
}

Tensor changeContrast(const Call& c, const Tensor& images) {
  const auto [darkest, brightest] = pixelRange(c);
  const auto [loss, gain] = rangeOf(c.config["factor"]);
  const Tensor average = mean(images, {1, 2}, true);
  const Tensor contrast = drawForEach(images, {1 - std::abs(loss), 1 + gain});
  return clipByValue((images - average) * contrast + average, darkest, brightest);
}

Tensor flip(const Call& c, const Tensor& images) {
  enum Mode : uint8_t { Both, Horizontal, Vertical };
  const size_t mode = choiceOf(c, "mode", {"horizontal_and_vertical", "horizontal", "vertical"});
  const auto flipHalf = [](const Tensor& x, int axis) {
    return where(drawForEach(x, {0, 1}) < 0.5, reverse(x, axis), x);
  };
  const Tensor upright = mode == Vertical ? images : flipHalf(images, 2);
  return mode == Horizontal ? upright : flipHalf(upright, 1);
}

bool isNearest(const Call& c) {
  return choiceOf(c, "interpolation", {"bilinear", "nearest"}) == 1;
}

image::FillMode fillModeOf(const Call& c) {
  using enum image::FillMode;
  constexpr image::FillMode kModes[] = {Reflect, Constant, Wrap, Nearest};
  return kModes[choiceOf(c, "fill_mode", {"reflect", "constant", "wrap", "nearest"})];
}

/// Where an output pixel reads along one axis, counted from the centre: across * x + down * y + shift.
struct Reading {
  Tensor across, down, shift;
};

Tensor warp(const Call& c, const Tensor& images, const Reading& x, const Reading& y) {
  const double centreY = static_cast<double>(images.shape()[1] - 1) / 2;
  const double centreX = static_cast<double>(images.shape()[2] - 1) / 2;
  const auto offsetOf = [&](const Reading& axis, double centre) {
    return axis.shift + centre - axis.across * centreX - axis.down * centreY;
  };
  const Tensor zero = zerosLike(x.shift);
  const Tensor transforms =
      concat({x.across, x.down, offsetOf(x, centreX), y.across, y.down, offsetOf(y, centreY), zero, zero}, 1);
  return image::transform(
      images, reshape(transforms, {-1, 8}),
      {.interpolation = isNearest(c) ? image::Interpolation::Nearest : image::Interpolation::Bilinear,
       .fillMode = fillModeOf(c),
       .fillValue = static_cast<float>(c.config["fill_value"].number(0))});
}

Tensor rotate(const Call& c, const Tensor& images) {
  const Tensor angle = drawForEach(images, rangeOf(c.config["factor"])) * (2 * std::numbers::pi);
  const Tensor zero = zerosLike(angle);
  return warp(c, images, {cos(angle), -sin(angle), zero}, {sin(angle), cos(angle), zero});
}

Tensor translate(const Call& c, const Tensor& images) {
  const Tensor down = drawForEach(images, rangeOf(c.config["height_factor"])) * images.shape()[1];
  const Tensor across = drawForEach(images, rangeOf(c.config["width_factor"])) * images.shape()[2];
  const Tensor zero = zerosLike(down), one = onesLike(down);
  return warp(c, images, {one, zero, -across}, {zero, one, -down});
}

Tensor zoom(const Call& c, const Tensor& images) {
  const Config widthFactor = c.config["width_factor"];
  const Tensor height = drawForEach(images, rangeOf(c.config["height_factor"])) + 1;
  const Tensor width = widthFactor.isNull() ? height : drawForEach(images, rangeOf(widthFactor)) + 1;
  const Tensor zero = zerosLike(height);
  return warp(c, images, {width, zero, zero}, {zero, height, zero});
}

/// All the images get one new length.
template <int kAxis>
Tensor stretch(const Call& c, const Tensor& images) {
  const auto [low, high] = rangeOf(c.config["factor"]);
  const double factor = 1 + low + (high - low) * randomUniform({}).item<double>();
  image::Size size = {images.shape()[1], images.shape()[2]};
  const double length = factor * static_cast<double>(size[kAxis]);
  if (!(length >= 1 && length <= INT32_MAX))
    fail("augmentation", "cannot stretch an image to a length of {}", length);
  size[kAxis] = static_cast<int64_t>(length);
  const auto resample = isNearest(c) ? image::resizeNearestNeighbor : image::resizeBilinear;
  return resample(images, size, {.halfPixelCenters = true});
}

template <Tensor (*change)(const Call&, const Tensor& images)>
Tensor inTraining(const Call& c) {
  if (!c.training) return c[0];
  return fromChannelsLast(change(c, toChannelsLast(c.x(4), c.isChannelsFirst())), c.isChannelsFirst());
}

constexpr LayerClass kClasses[] = {
    {"RandomBrightness", inTraining<changeBrightness>},
    {"RandomContrast", inTraining<changeContrast>},
    {"RandomFlip", inTraining<flip>},
    {"RandomHeight", inTraining<stretch<0>>},
    {"RandomRotation", inTraining<rotate>},
    {"RandomTranslation", inTraining<translate>},
    {"RandomWidth", inTraining<stretch<1>>},
    {"RandomZoom", inTraining<zoom>},
};

}  // namespace

std::span<const LayerClass> augmentationClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
