#include "pentad/pool.h"

#include <limits>

#include "ops/lowering.h"
#include "ops/window_maximum.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"

namespace pentad {
namespace {

using namespace ops;
using Kind = ir::Pool::Kind;

/// A pool and its gradient, with channels last.
struct Pooling {
  WindowGeometry geometry;
  Kind kind;

  Tensor output(const Tensor& x) const {
    Shape shape = geometry.outputShape(geometry.channels);
    if (x.dtype() != DType::Float32) {
      return castTo(geometry.op, withShape(integerMaximum(x).values(), std::move(shape)), x.dtype());
    }
    const float ofPadding = kind == Kind::Max ? -std::numeric_limits<float>::infinity() : 0;
    Tensor y = x.size() == 0
                   ? fill(shape, ofPadding)
                   : runtime::apply(geometry.op, primitive(kind), {x}, {DType::Float32, std::move(shape)});
    return withGradient(std::move(y), {x}, [*this](const Backward& b) { return inputGrad(b.dy, b.x); });
  }

  Tensor inputGrad(const Tensor& dy, const Tensor& x) const {
    const runtime::Argument arguments[] = {dy, x};
    Tensor dx = dy.size() == 0 ? zeros(x.shape())
                               : runtime::apply(geometry.op, ir::PoolGrad{primitive(kind)},
                                                std::span(arguments, kind == Kind::Max ? 2 : 1),
                                                {DType::Float32, x.shape()});
    return withGradient(std::move(dx), {dy, x}, [*this](const Backward& b) {
      if (b.index == 1) return Tensor();
      if (kind == Kind::Average) return output(b.dy);
      const ir::Indexing winners{geometry.op, 1, 1, {b.dy.size()}, b.x.size(), 1, true};
      return gatherFrom(b.dy, argMax(b.inputs[1], true), winners, b.x.shape());
    });
  }

  /// The flat position of each window's maximum, as [batch, outputs, channels].
  Tensor argMax(const Tensor& x, bool includeBatch) const {
    if (x.dtype() != DType::Float32) {
      return geometry.elementPositions(integerMaximum(x).winners().pixels, includeBatch);
    }
    const Shape shape{geometry.batch, ir::outputPixels(geometry.window), geometry.channels};
    if (x.size() == 0) return fill(shape, -1, DType::Int32);
    const Tensor pixels = runtime::apply(geometry.op, primitive(Kind::ArgMax), {x}, {DType::Int32, shape});
    return geometry.elementPositions(pixels, includeBatch);
  }

  WindowMaximum integerMaximum(const Tensor& x) const {
    return {geometry, castTo(geometry.op, x, DType::Int32)};
  }

  ir::Pool primitive(Kind wanted) const {
    return {wanted, geometry.batch, geometry.channels, geometry.window};
  }
};

struct Form {
  std::string_view op;
  int axes;
  Kind kind;
};

Pooling poolingOf(const Form& form, const Tensor& x, const PerAxis& filterSize,
                  const WindowOptions& options) {
  checkReal(form.op, "x", x);
  if (form.kind == Kind::Average) checkDType(form.op, "x", x, DType::Float32);
  return {WindowGeometry(form.op, form.axes, x.shape(), filterSize, options), form.kind};
}

Tensor forward(const Form& form, const Tensor& x, const PerAxis& filterSize, const WindowOptions& options) {
  const Pooling pooling = poolingOf(form, x, filterSize, options);
  return pooling.geometry.toCallersFormat(pooling.output(pooling.geometry.toChannelsLast(x)));
}

Tensor backward(const Form& form, const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                const WindowOptions& options) {
  checkDType(form.op, "x", x, DType::Float32);
  const Pooling pooling = poolingOf(form, x, filterSize, options);
  const WindowGeometry& geometry = pooling.geometry;
  const Tensor gradient = geometry.checkedOutput("dy", dy, geometry.channels);
  return geometry.toCallersFormat(pooling.inputGrad(gradient, geometry.toChannelsLast(x)));
}

}  // namespace

Tensor maxPool(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options) {
  return forward({"maxPool", 2, Kind::Max}, x, filterSize, options);
}

Tensor maxPool3d(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options) {
  return forward({"maxPool3d", 3, Kind::Max}, x, filterSize, options);
}

Tensor avgPool(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options) {
  return forward({"avgPool", 2, Kind::Average}, x, filterSize, options);
}

Tensor avgPool3d(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options) {
  return forward({"avgPool3d", 3, Kind::Average}, x, filterSize, options);
}

Tensor pool(const Tensor& x, const PerAxis& windowShape, PoolingType poolingType,
            const WindowOptions& options) {
  return forward({"pool", 2, poolingType == PoolingType::Max ? Kind::Max : Kind::Average}, x, windowShape,
                 options);
}

MaxPoolWithArgmax maxPoolWithArgmax(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options,
                                    bool includeBatchInIndex) {
  const Pooling pooling = poolingOf({"maxPoolWithArgmax", 2, Kind::Max}, x, filterSize, options);
  const WindowGeometry& geometry = pooling.geometry;
  const Tensor input = geometry.toChannelsLast(x);
  const Tensor result = pooling.output(input);
  const Tensor indexes = withShape(pooling.argMax(input, includeBatchInIndex), result.shape());
  return {geometry.toCallersFormat(result), geometry.toCallersFormat(indexes)};
}

Tensor maxPoolGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                   const WindowOptions& options) {
  return backward({"maxPoolGrad", 2, Kind::Max}, dy, x, filterSize, options);
}

Tensor maxPool3dGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                     const WindowOptions& options) {
  return backward({"maxPool3dGrad", 3, Kind::Max}, dy, x, filterSize, options);
}

Tensor avgPoolGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                   const WindowOptions& options) {
  return backward({"avgPoolGrad", 2, Kind::Average}, dy, x, filterSize, options);
}

Tensor avgPool3dGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                     const WindowOptions& options) {
  return backward({"avgPool3dGrad", 3, Kind::Average}, dy, x, filterSize, options);
}

}  // namespace pentad
