// First and second derivatives of products, windows, images, losses and signals, by finite differences.
#include "support/reference.h"

namespace pentad::test {
namespace {

using Xs = const std::vector<Tensor>&;

struct Case {
  std::string name;
  std::vector<Shape> shapes;
  NaryFunction function;
  GradientCheck check = {};
};

/// The inputs lie in (-1, 1), and those of one tensor are evenly spaced, so that maxima do not move.
void checkAll(const std::vector<Case>& cases) {
  Random random(1);
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    std::vector<Array> inputs;
    inputs.reserve(test.shapes.size());
    for (const Shape& shape : test.shapes) inputs.push_back(random.distinct(shape));
    expectGradients(test.function, inputs, test.check);
  }
}

Tensor ints(const Values& values) {
  return tensor(values, DType::Int32);
}

Tensor partsOf(const Tensor& z) {
  return stack({real(z), imag(z)});
}

const WindowOptions kStridedSame{.strides = 2, .pad = Padding::Same};
const WindowOptions kUneven{
    .strides = {2, 1}, .pad = {{1, 0}, {1, 2}}, .dataFormat = DataFormat::ChannelsFirst, .dilations = {1, 2}};

TEST(NetworkGradients, Products) {
  std::vector<Case> cases = {
      {"dot", {{3}, {3, 2}}, [](Xs x) { return dot(x[0], x[1]); }},
      {"outerProduct", {{3}, {2}}, [](Xs x) { return outerProduct(x[0], x[1]); }},
      {"attention", {{2, 2, 3}, {2, 4, 3}}, [](Xs x) { return einsum("bqd,bkd->kbq", x[0], x[1]); }},
      {"diagonal", {{3, 3}, {3, 2}, {2, 2}}, [](Xs x) { return einsum("ii,ij,jk->k", x[0], x[1], x[2]); }},
      {"ellipsis", {{2, 1, 3}, {2, 3}}, [](Xs x) { return einsum("...i,...i", x[0], x[1]); }},
      {"fused",
       {{2, 3}, {3, 2}, {2}},
       [](Xs x) { return fused::matMul(x[0], x[1], {x[2], fused::Activation::Sigmoid}); }},
      {"bandPart", {{3, 3}}, [](Xs x) { return linalg::bandPart(x[0], 1, 0); }},
      {"gramSchmidt", {{2, 3}}, [](Xs x) { return linalg::gramSchmidt(x[0] + 3 * eye(2, 3)); }},
      {"qr",
       {{3, 2}},
       [](Xs x) {
         const auto [q, r] = linalg::qr(x[0] + 3 * eye(3, 2));
         return concat({q, r});
       }},
  };
  const std::pair<Shape, Shape> batches[] = {{{}, {}}, {{2}, {}}, {{}, {2}}, {{2, 1}, {1, 2}}};
  for (auto [a, b] : batches) {
    a.insert(a.end(), {2, 2});
    b.insert(b.end(), {2, 2});
    for (int layout = 0; layout < 4; ++layout) {
      const bool transposeA = layout & 1, transposeB = layout & 2;
      a.end()[transposeA ? -1 : -2] = 3;
      a.end()[transposeA ? -2 : -1] = 2;
      cases.push_back(
          {"matMul of " + toString(a) + " and " + toString(b) + ", layout " + std::to_string(layout),
           {a, b},
           [=](Xs x) { return matMul(x[0], x[1], transposeA, transposeB); }});
    }
  }
  checkAll(cases);
}

TEST(NetworkGradients, Windows) {
  checkAll({
      {"conv1d", {{6, 2}, {2, 2, 2}}, [](Xs x) { return conv1d(x[0], x[1], {.dilations = 2}); }},
      {"conv2d", {{2, 3, 3, 2}, {2, 2, 2, 2}}, [](Xs x) { return conv2d(x[0], x[1], kStridedSame); }},
      {"grouped", {{1, 4, 3, 2}, {2, 2, 2, 2}}, [](Xs x) { return conv2d(x[0], x[1], kUneven); }},
      {"conv3d", {{3, 2, 3, 1}, {2, 2, 2, 1, 2}}, [](Xs x) { return conv3d(x[0], x[1], kStridedSame); }},
      {"depthwise", {{1, 2, 3, 3}, {2, 2, 2, 2}}, [](Xs x) { return depthwiseConv2d(x[0], x[1], kUneven); }},
      {"separable",
       {{3, 3, 2}, {2, 2, 2, 1}, {1, 1, 2, 2}},
       [](Xs x) { return separableConv2d(x[0], x[1], x[2]); }},
      {"transposed",
       {{2, 2, 2}, {3, 3, 1, 2}},
       [](Xs x) { return conv2dTranspose(x[0], x[1], {4, 3, 1}, kStridedSame); }},
      {"filter backprop",
       {{3, 3, 1}, {2, 2, 2}},
       [](Xs x) { return conv2DBackpropFilter(x[0], x[1], {2, 2, 1, 2}); }},
      {"maxPool", {{2, 2, 3, 3}}, [](Xs x) { return square(maxPool(x[0], 2, kUneven)); }},
      {"avgPool", {{2, 2, 3, 3}}, [](Xs x) { return square(avgPool(x[0], 2, kUneven)); }},
      {"maxPool3d", {{3, 2, 3, 2}}, [](Xs x) { return maxPool3d(x[0], 2, kStridedSame); }},
      {"avgPool3d", {{3, 2, 3, 2}}, [](Xs x) { return avgPool3d(x[0], 2, kStridedSame); }},
      {"maxPoolWithArgmax", {{1, 3, 3, 2}}, [](Xs x) { return maxPoolWithArgmax(x[0], 2).result; }},
      // A small filter cannot change which of the spaced inputs is largest.
      {"dilation2d",
       {{3, 3, 2}, {2, 2, 2}},
       [](Xs x) { return square(dilation2d(x[0], x[1] / 32, {.pad = Padding::Same})); }},
      {"empty result", {{2, 2, 1}, {3, 3, 1, 1}}, [](Xs x) { return sum(maxPool(conv2d(x[0], x[1]), 1)); }},
  });
}

TEST(NetworkGradients, Layers) {
  checkAll({
      {"batchNorm",
       {{2, 3}, {3}, {3}, {3}, {3}},
       [](Xs x) { return batchNorm(x[0], x[1], x[2] + 2, {x[3], x[4]}); }},
      {"local response",
       {{1, 2, 5}},
       [](Xs x) { return localResponseNormalization(x[0], {1, 1, 0.5f, 0.75f}); }},
      {"dropout", {{8}}, [](Xs x) { return dropout(x[0], 0.5, {}, 3); }},
      {"lstm",
       {{}, {3, 4}, {4}, {2, 2}, {2, 1}, {2, 1}},
       [](Xs x) { return basicLSTMCell(x[0], x[1], x[2], x[3], x[4], x[5]).h; }},
  });
}

TEST(NetworkGradients, Images) {
  using image::Interpolation;
  const Shape images{2, 3, 3, 2};
  // Small changes to these keep every sample between the same pixels.
  const Tensor boxes = tensor({{0.1, 0.2, 0.9, 1.3}, {0.7, 0.3, 0.2, 0.6}});
  const Tensor terms = tensor({{1, 0, 0.5, 0, 1, -0.5, 0, 0}});
  checkAll({
      {"bilinear",
       {images},
       [](Xs x) { return square(image::resizeBilinear(x[0], {4, 2}, {.halfPixelCenters = true})); }},
      {"nearest",
       {images},
       [](Xs x) { return square(image::resizeNearestNeighbor(x[0], {4, 2}, {.alignCorners = true})); }},
      {"cropAndResize",
       {images, {2, 4}},
       [&](Xs x) { return image::cropAndResize(x[0], boxes + x[1] / 16, ints({1, 1}), {2, 2}); }},
      {"transform",
       {images, {1, 8}},
       [&](Xs x) { return image::transform(x[0], terms + x[1] / 32, {Interpolation::Bilinear}); }},
      {"rotate", {images}, [](Xs x) { return image::rotateWithOffset(x[0], 0.7); }},
      {"flip", {images}, [](Xs x) { return image::flipLeftRight(x[0]); }},
      {"gray", {{2, 3}}, [](Xs x) { return image::grayscaleToRGB(image::rgbToGrayscale(x[0])); }},
  });
}

TEST(NetworkGradients, Losses) {
  const std::vector<Shape> pair{{2, 3}, {2, 3}};
  const Tensor weights = tensor({{2}, {0.5}});
  checkAll({
      {"weights",
       {{2, 3}, {3}},
       [](Xs x) { return losses::computeWeightedLoss(x[0], {x[1] + 2, Reduction::Mean}); }},
      {"absolute", pair, [&](Xs x) { return losses::absoluteDifference(x[0], x[1] + 0.1, {weights}); }},
      {"squared", pair, [&](Xs x) { return losses::meanSquaredError(x[0], x[1], {weights}); }},
      {"cosine", pair, [&](Xs x) { return losses::cosineDistance(x[0], x[1], 1, {weights}); }},
      {"hinge", pair, [&](Xs x) { return losses::hingeLoss(x[0], x[1], {weights}); }},
      {"huber", pair, [&](Xs x) { return losses::huberLoss(x[0], x[1] + 0.1, {weights}, 0.5f); }},
      {"log", pair, [&](Xs x) { return losses::logLoss(x[0], sigmoid(x[1]), {weights}); }},
      {"sigmoid", pair, [&](Xs x) { return losses::sigmoidCrossEntropy(x[0], x[1], {weights}, 0.1f); }},
      {"softmax", pair, [&](Xs x) { return losses::softmaxCrossEntropy(x[0], x[1], {weights}, 0.1f); }},
  });
  const auto loss = [](const Tensor& logits) { return losses::sigmoidCrossEntropy(tensor({0, 1}), logits); };
  expectClose(grad(loss)(zeros({2})), tensor({0.25, -0.25}));
}

TEST(NetworkGradients, Signals) {
  checkAll({
      {"fft", {{2, 3}, {2, 3}}, [](Xs x) { return partsOf(fft(complex(x[0], x[1]))); }},
      {"ifft", {{5}, {5}}, [](Xs x) { return partsOf(ifft(complex(x[0], x[1]))); }},
      {"rfft", {{2, 5}}, [](Xs x) { return partsOf(rfft(x[0], 6)); }},
      {"irfft", {{4}, {4}}, [](Xs x) { return irfft(complex(x[0], x[1])); }},
      {"frame", {{7}}, [](Xs x) { return signal::frame(x[0], 4, 2, true); }},
      {"stft", {{9}}, [](Xs x) { return partsOf(signal::stft(x[0], 4, 2)); }},
  });
}

TEST(NetworkGradients, SparseAndRagged) {
  checkAll({
      {"sparseToDense", {{2}, {}}, [](Xs x) { return sparseToDense(ints({3, 1}), x[0], {4}, x[1]); }},
      {"fill rows",
       {{2}, {}},
       [](Xs x) {
         return sparse::sparseFillEmptyRows(ints({{2}, {0}}), x[0], ints({4}), x[1]).outputValues;
       }},
      {"segment mean",
       {{3, 2}},
       [](Xs x) { return sparse::sparseSegmentMean(x[0], ints({0, 2, 0}), ints({0, 0, 2})); }},
      {"raggedGather",
       {{3}},
       [](Xs x) { return raggedGather({ints({0, 2, 3})}, x[0], ints({0, 1, 0})).outputDenseValues; }},
      {"ragged to dense",
       {{4}, {}},
       [](Xs x) {
         return raggedTensorToTensor(ints({2, 2}), x[0], x[1], {ints({0, 3, 4})},
                                     {RowPartitionType::RowSplits});
       }},
  });
}

}  // namespace
}  // namespace pentad::test
