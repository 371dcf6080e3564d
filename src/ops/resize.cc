#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/image.h"

namespace pentad::image {
namespace {

using namespace ops;

/// A resize and its gradient. Both are linear, and each is the gradient of the other.
struct Resizing {
  std::string_view op;
  ir::Resize resize;

  Tensor output(const Tensor& images, Shape shape) const {
    return withGradient(runtime::apply(op, resize, {images}, {images.dtype(), std::move(shape)}), {images},
                        [*this](const Backward& b) { return inputGrad(b.dy, b.x.shape()); });
  }

  Tensor inputGrad(const Tensor& dy, Shape shape) const {
    Tensor dx = dy.size() == 0
                    ? zeros(shape)
                    : runtime::apply(op, ir::ResizeGrad{resize}, {dy}, {DType::Float32, std::move(shape)});
    return withGradient(std::move(dx), {dy},
                        [*this](const Backward& b) { return output(b.dy, b.x.shape()); });
  }
};

Size sizeOf(const Tensor& images) {
  return {images.shape()[images.rank() - 3], images.shape()[images.rank() - 2]};
}

Shape resizedShape(const Tensor& images, Size size) {
  Shape shape = images.shape();
  shape[shape.size() - 3] = size[0];
  shape[shape.size() - 2] = size[1];
  return shape;
}

Resizing resizingOf(std::string_view op, bool bilinear, const Tensor& images, Size size,
                    ResizeOptions options) {
  checkReal(op, "images", images);
  checkRank(op, "images", images, 3, 4);
  checkCount(op, "the new height", size[0]);
  checkCount(op, "the new width", size[1]);
  if (options.alignCorners && options.halfPixelCenters) {
    fail(op, "if halfPixelCenters is true, alignCorners must be false");
  }
  if (images.size() == 0 && checkedSize(op, resizedShape(images, size)) > 0) {
    fail(op, "images of shape {} have no pixels to resize", toString(images.shape()));
  }
  const auto [height, width] = sizeOf(images);
  const int64_t batch = images.rank() == 4 ? images.shape().front() : 1;
  return {op,
          {bilinear, options.alignCorners, options.halfPixelCenters, batch, height, width, size[0], size[1],
           images.shape().back()}};
}

Tensor forward(std::string_view op, bool bilinear, const Tensor& images, Size size, ResizeOptions options) {
  const Resizing resizing = resizingOf(op, bilinear, images, size, options);
  const Tensor input = bilinear ? toFloat(op, images) : images;
  if (size == sizeOf(images)) return clone(input);
  return resizing.output(input, resizedShape(images, size));
}

Tensor backward(std::string_view op, bool bilinear, const Tensor& dy, const Tensor& images,
                ResizeOptions options) {
  checkDType(op, "dy", dy, DType::Float32);
  checkRank(op, "dy", dy, 3, 4);
  const Resizing resizing = resizingOf(op, bilinear, images, sizeOf(dy), options);
  if (dy.shape() != resizedShape(images, sizeOf(dy))) {
    fail(op, "dy has shape {}, which is no resize of {}", toString(dy.shape()), toString(images.shape()));
  }
  return resizing.inputGrad(dy, images.shape());
}

}  // namespace

Tensor resizeBilinear(const Tensor& images, Size size, ResizeOptions options) {
  return forward("resizeBilinear", true, images, size, options);
}

Tensor resizeNearestNeighbor(const Tensor& images, Size size, ResizeOptions options) {
  return forward("resizeNearestNeighbor", false, images, size, options);
}

Tensor resizeBilinearGrad(const Tensor& dy, const Tensor& images, ResizeOptions options) {
  return backward("resizeBilinearGrad", true, dy, images, options);
}

Tensor resizeNearestNeighborGrad(const Tensor& dy, const Tensor& images, ResizeOptions options) {
  return backward("resizeNearestNeighborGrad", false, dy, images, options);
}

}  // namespace pentad::image
