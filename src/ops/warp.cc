// Ops that compute where each output pixel comes from, and then sample the image there.
#include <cmath>
#include <limits>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::image {
namespace {

using namespace ops;

/// A coordinate that samples the fill value.
constexpr float kOutside = std::numeric_limits<float>::quiet_NaN();

/// Samples images at [batch, height, width] coordinates.
struct Sampler {
  ir::Warp warp;
  Tensor imageNumbers;  ///< int32 [batch].
  Tensor fillValues;    ///< [channels].

  Tensor sample(const Tensor& images, const Tensor& y, const Tensor& x) const {
    Shape shape = y.shape();
    shape.push_back(warp.channels);
    return withGradient(runtime::apply(warp.op, warp, {images, imageNumbers, y, x, fillValues},
                                       {DType::Float32, std::move(shape)}),
                        {images, y, x}, [*this](const Backward& b) {
                          return b.index == 0 ? imageGrad(b) : coordinateGrad(b);
                        });
  }

  Tensor imageGrad(const Backward& b) const {
    const Tensor top = floor(b.inputs[1]);
    const Tensor left = floor(b.inputs[2]);
    if (!warp.bilinear) return withShape(addToPixels(b.dy, top, left), b.x.shape());
    const Tensor down = where(isFinite(top), b.inputs[1] - top, 0);
    const Tensor across = where(isFinite(left), b.inputs[2] - left, 0);
    std::vector<Tensor> corners;
    for (int row : {0, 1}) {
      for (int column : {0, 1}) {
        const Tensor weight = (row == 0 ? 1 - down : down) * (column == 0 ? 1 - across : across);
        corners.push_back(addToPixels(b.dy * expandDims(weight, -1), top + row, left + column));
      }
    }
    return withShape(addN(corners), b.x.shape());
  }

  Tensor addToPixels(const Tensor& values, const Tensor& row, const Tensor& column) const {
    const Tensor inside = row >= 0 && row < warp.height && column >= 0 && column < warp.width;
    const Tensor firstRow = withShape(imageNumbers, {warp.batch, 1, 1}) * integer(warp.height);
    const Tensor pixel =
        (firstRow + cast(row, DType::Int32)) * integer(warp.width) + cast(column, DType::Int32);
    return unsortedSegmentSum(withShape(values, {row.size(), warp.channels}),
                              flatten(where(inside, pixel, integer(-1))),
                              warp.images * warp.height * warp.width);
  }

  Tensor coordinateGrad(const Backward& b) const {
    if (!warp.bilinear) return {};
    const auto sampleAt = [&](const Tensor& moved) {
      return b.index == 1 ? sample(b.inputs[0], moved, b.inputs[2]) : sample(b.inputs[0], b.inputs[1], moved);
    };
    const Tensor before = floor(b.x);
    return sum(b.dy * (sampleAt(before + 1) - sampleAt(before)), -1);
  }
};

void checkImages(std::string_view op, const Tensor& images) {
  checkReal(op, "images", images);
  checkRank(op, "images", images, 4);
}

/// The shape of the result, checked before any coordinates are made for it.
Shape resultShape(std::string_view op, const Tensor& images, int64_t batch, Size size) {
  Shape shape{batch, size[0], size[1], images.shape()[3]};
  if (checkedSize(op, shape) > 0 && images.size() == 0) {
    fail(op, "images of shape {} have no pixels to sample", toString(images.shape()));
  }
  return shape;
}

/// y and x broadcast to the result's first three axes, and `fillValues` to its last.
Tensor sampleImages(std::string_view op, const Tensor& images, const Tensor& imageNumbers, const Tensor& y,
                    const Tensor& x, const Tensor& fillValues, Interpolation interpolation,
                    const Shape& result) {
  const Shape& from = images.shape();
  const bool bilinear = interpolation == Interpolation::Bilinear;
  const Sampler sampler{{op, bilinear, from[0], from[1], from[2], from[3], result[0], result[1] * result[2]},
                        imageNumbers,
                        broadcastTo(fillValues, {from[3]})};
  const auto coordinates = [&](const Tensor& exact) {
    return broadcastTo(bilinear ? exact : exact + 0.5f, {result[0], result[1], result[2]});
  };
  return sampler.sample(toFloat(op, images), coordinates(y), coordinates(x));
}

/// Where `count` evenly spaced samples from `begin` to `end`, both [boxes, 1], fall along an axis.
Tensor cropCoordinates(const Tensor& begin, const Tensor& end, int64_t count, int64_t length) {
  const int64_t intervals = std::max<int64_t>(count - 1, 1);
  const Tensor index = count == 1 ? constant(0.5) : range(0, static_cast<double>(count));
  // Dividing last keeps a box that ends on the image's edge from being rounded out of it.
  const Tensor scaled = begin * (intervals - index) + end * index;
  const Tensor inside = (scaled >= 0 && scaled <= intervals) || length == 1;
  return where(inside, minimum(scaled * (length - 1) / intervals, length - 1), kOutside);
}

Tensor foldIntoImage(const Tensor& coordinate, int64_t length, FillMode mode) {
  if (mode == FillMode::Constant) return coordinate;
  const double last = static_cast<double>(length - 1);
  Tensor folded = coordinate;
  if (mode == FillMode::Reflect) {
    const Tensor phase = mod(coordinate, 2 * length);
    folded = where(phase < length, phase, 2 * length - 1 - phase);
  } else if (mode == FillMode::Wrap && length > 1) {
    // As in TensorFlow, the turns are counted in units of length - 1.
    const Tensor turns = floor(abs(coordinate) / last);
    const Tensor fromAbove = where(coordinate > last, coordinate - turns * length, coordinate);
    folded = where(coordinate < 0, coordinate + (turns + 1) * length, fromAbove);
  }
  return clipByValue(folded, 0, last);
}

struct SplitNumbers {
  Tensor whole, fraction;
};

/// start + i * step for each i, in two floats that together keep the precision that rounding needs.
SplitNumbers progression(double start, double step, const Shape& shape) {
  std::vector<float> whole(product(shape)), fraction(whole.size());
  for (size_t i = 0; i < whole.size(); ++i) {
    const double value = start + static_cast<double>(i) * step;
    whole[i] = static_cast<float>(std::floor(value));
    fraction[i] = static_cast<float>(value - std::floor(value));
  }
  return {tensor(whole, shape), tensor(fraction, shape)};
}

/// origin + perColumn * x + perRow * y for each pixel, rounded to the nearest whole number.
Tensor nearestOnPlane(double origin, double perColumn, double perRow, Size size) {
  const SplitNumbers rows = progression(origin + 0.5, perRow, {size[0], 1});
  const SplitNumbers columns = progression(0, perColumn, {size[1]});
  return rows.whole + columns.whole + floor(rows.fraction + columns.fraction);
}

}  // namespace

Tensor cropAndResize(const Tensor& images, const Tensor& boxes, const Tensor& boxInd, Size cropSize,
                     CropOptions options) {
  constexpr std::string_view kOp = "cropAndResize";
  checkImages(kOp, images);
  checkDType(kOp, "boxes", boxes, DType::Float32);
  checkDType(kOp, "boxInd", boxInd, DType::Int32);
  checkRank(kOp, "boxInd", boxInd, 1);
  const int64_t count = boxInd.size();
  if (boxes.shape() != Shape{count, 4}) {
    fail(kOp, "boxes must have shape [{},4] to go with boxInd, but has {}", count, toString(boxes.shape()));
  }
  checkCount(kOp, "the crop height", cropSize[0], 1);
  checkCount(kOp, "the crop width", cropSize[1], 1);
  const Shape result = resultShape(kOp, images, count, cropSize);
  if (product(result) == 0) return withZeroGradient(zeros(result), {images, boxes});
  if (runtime::isReady(boxInd)) {
    for (int32_t number : runtime::hostValues<int32_t>(boxInd)) {
      if (number < 0 || number >= images.shape()[0]) {
        fail(kOp, "boxInd holds {}, which is not in [0, {})", number, images.shape()[0]);
      }
    }
  }

  const std::vector<Tensor> edges = split(boxes, 4, 1);
  const Tensor y = cropCoordinates(edges[0], edges[2], cropSize[0], images.shape()[1]);
  const Tensor x = cropCoordinates(edges[1], edges[3], cropSize[1], images.shape()[2]);
  return sampleImages(kOp, images, boxInd, expandDims(y, 2), expandDims(x, 1),
                      constant(options.extrapolationValue), options.method, result);
}

Tensor transform(const Tensor& images, const Tensor& transforms, const TransformOptions& options) {
  constexpr std::string_view kOp = "transform";
  checkImages(kOp, images);
  checkDType(kOp, "transforms", transforms, DType::Float32);
  const Shape& from = images.shape();
  if (transforms.shape() != Shape{from[0], 8} && transforms.shape() != Shape{1, 8}) {
    fail(kOp, "transforms must have shape [{},8] or [1,8], but has {}", from[0],
         toString(transforms.shape()));
  }
  const Size size = options.outputShape.value_or(Size{from[1], from[2]});
  const Shape result = resultShape(kOp, images, from[0], size);
  if (product(result) == 0) return withZeroGradient(zeros(result), {images, transforms});

  const std::vector<Tensor> terms = split(expandDims(transforms, 1), 8, 2);
  const Tensor row = expandDims(range(0, static_cast<double>(size[0])), 1);
  const Tensor column = range(0, static_cast<double>(size[1]));
  const Tensor depth = terms[6] * column + (terms[7] * row + 1);
  const auto coordinate = [&](int firstTerm, int64_t length) {
    const Tensor plane = terms[firstTerm] * column + (terms[firstTerm + 1] * row + terms[firstTerm + 2]);
    return where(depth == 0, kOutside, foldIntoImage(divNoNan(plane, depth), length, options.fillMode));
  };
  return sampleImages(kOp, images, iota(kOp, {from[0]}), coordinate(3, from[1]), coordinate(0, from[2]),
                      constant(options.fillValue), options.interpolation, result);
}

Tensor rotateWithOffset(const Tensor& images, double radians, const RotateOptions& options) {
  constexpr std::string_view kOp = "rotateWithOffset";
  constexpr float kOpaque = 255;
  checkImages(kOp, images);
  const Shape& shape = images.shape();
  std::vector<float> fillValues = options.fillValue;
  if (fillValues.size() == 3 && shape[3] == 4) fillValues.push_back(kOpaque);
  if (fillValues.size() == 3 && shape[3] < 3) fillValues.resize(shape[3]);
  if (fillValues.size() != 1 && fillValues.size() != shape[3]) {
    fail(kOp, "fillValue has {} numbers, but the images have {} channels", fillValues.size(), shape[3]);
  }
  if (images.size() == 0) return clone(toFloat(kOp, images));

  const Size size{shape[1], shape[2]};
  const double centerX = static_cast<double>(size[1]) * options.center[0];
  const double centerY = static_cast<double>(size[0]) * options.center[1];
  const double cosine = std::cos(radians);
  const double sine = std::sin(radians);
  const Tensor x = nearestOnPlane(centerX - centerX * cosine + centerY * sine, cosine, -sine, size);
  const Tensor y = nearestOnPlane(centerY - centerX * sine - centerY * cosine, sine, cosine, size);
  return sampleImages(kOp, images, iota(kOp, {shape[0]}), y, x, tensor(fillValues), Interpolation::Nearest,
                      shape);
}

Tensor flipLeftRight(const Tensor& images) {
  checkRank("flipLeftRight", "images", images, 4);
  return reverse(images, 2);
}

}  // namespace pentad::image
