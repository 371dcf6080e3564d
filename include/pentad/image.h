// Ops on [batch, height, width, channels] images and on detection boxes.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "pentad/tensor.h"

namespace pentad::image {

/// Height, then width.
using Size = std::array<int64_t, 2>;

enum class Interpolation : uint8_t { Nearest, Bilinear };

/// At most one may be set.
struct ResizeOptions {
  bool alignCorners = false;      ///< The corner pixels' centres coincide.
  bool halfPixelCenters = false;  ///< The images' outer edges coincide.
};

/// These also take one image without a batch axis. Bilinear gives float32; nearest keeps the dtype.
Tensor resizeBilinear(const Tensor& images, Size size, ResizeOptions options = {});
Tensor resizeNearestNeighbor(const Tensor& images, Size size, ResizeOptions options = {});

/// The gradient of a resize's images, given that of its result.
Tensor resizeBilinearGrad(const Tensor& dy, const Tensor& images, ResizeOptions options = {});
Tensor resizeNearestNeighborGrad(const Tensor& dy, const Tensor& images, ResizeOptions options = {});

struct CropOptions {
  Interpolation method = Interpolation::Bilinear;
  float extrapolationValue = 0;
};

/// Cuts box i, [y1, x1, y2, x2] in fractions of the image, from image boxInd[i], and resizes it.
Tensor cropAndResize(const Tensor& images, const Tensor& boxes, const Tensor& boxInd, Size cropSize,
                     CropOptions options = {});

/// What lies outside an image.
enum class FillMode : uint8_t { Constant, Reflect, Wrap, Nearest };

struct TransformOptions {
  Interpolation interpolation = Interpolation::Nearest;
  FillMode fillMode = FillMode::Constant;
  float fillValue = 0;
  std::optional<Size> outputShape;  ///< By default the input's.
};

/// Projective transforms, [batch or 1, 8]. With a row [a0, a1, a2, b0, b1, b2, c0, c1], output (x, y) reads
/// input ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k = c0 x + c1 y + 1.
Tensor transform(const Tensor& images, const Tensor& transforms, const TransformOptions& options = {});

struct RotateOptions {
  /// One value, one for each channel, or three for the colours of RGBA, which is then filled opaque.
  std::vector<float> fillValue = {0};
  std::array<double, 2> center = {0.5, 0.5};  ///< x and y, in fractions of the image.
};

/// Rotates counter-clockwise, taking the nearest pixel.
Tensor rotateWithOffset(const Tensor& images, double radians, const RotateOptions& options = {});

Tensor flipLeftRight(const Tensor& images);

/// These change a last axis of 1 to 3, and of 3 to 1, at any rank from 2.
Tensor grayscaleToRGB(const Tensor& images);
Tensor rgbToGrayscale(const Tensor& images);

enum class ThresholdMethod : uint8_t { Binary, Otsu };

struct ThresholdOptions {
  ThresholdMethod method = ThresholdMethod::Binary;
  bool inverted = false;
  float threshValue = 0.5f;  ///< A fraction of 255. Otsu's method finds its own.
};

/// A [height, width, 1 or 3] image of values up to 255 gives an int32 [height, width, 1] one of 0 and 255.
Tensor threshold(const Tensor& image, ThresholdOptions options = {});

struct SuppressionOptions {
  double iouThreshold = 0.5;
  double scoreThreshold = -std::numeric_limits<double>::infinity();
};

/// The indices of the best-scoring of [n, 4] boxes, leaving out each that overlaps a better one too much.
Tensor nonMaxSuppression(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                         SuppressionOptions options = {});

struct ScoredSelection {
  Tensor selectedIndices;
  Tensor selectedScores;
};

/// With a softNmsSigma above zero, a smaller overlap lowers a box's score too.
ScoredSelection nonMaxSuppressionWithScore(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                                           SuppressionOptions options = {}, double softNmsSigma = 0);

struct PaddedSelection {
  Tensor selectedIndices;
  Tensor validOutputs;  ///< How many of the indices are not padding.
};

PaddedSelection nonMaxSuppressionPadded(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                                        SuppressionOptions options = {}, bool padToMaxOutputSize = false);

}  // namespace pentad::image
