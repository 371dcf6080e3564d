// Pooling. Padding never counts toward a window's maximum or average.
#pragma once

#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad {

/// The largest value in each window, ignoring NaN: `maxPool(x, 3, {.strides = 2, .pad = Padding::Same})`.
Tensor maxPool(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options = {});
Tensor maxPool3d(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options = {});

/// The mean of each window.
Tensor avgPool(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options = {});
Tensor avgPool3d(const Tensor& x, const PerAxis& filterSize, const WindowOptions& options = {});

enum class PoolingType : uint8_t { Avg, Max };

/// avgPool or maxPool.
Tensor pool(const Tensor& x, const PerAxis& windowShape, PoolingType poolingType,
            const WindowOptions& options = {});

struct MaxPoolWithArgmax {
  Tensor result;
  Tensor indexes;  ///< Flat positions in [height, width, channels], after the batch if that is included.
};

/// maxPool, with where each maximum first occurs.
MaxPoolWithArgmax maxPoolWithArgmax(const Tensor& x, const PerAxis& filterSize,
                                    const WindowOptions& options = {}, bool includeBatchInIndex = false);

/// The gradient of a pool's input x, given that of its result.
Tensor maxPoolGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                   const WindowOptions& options = {});
Tensor maxPool3dGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                     const WindowOptions& options = {});
Tensor avgPoolGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                   const WindowOptions& options = {});
Tensor avgPool3dGrad(const Tensor& dy, const Tensor& x, const PerAxis& filterSize,
                     const WindowOptions& options = {});

}  // namespace pentad
