// How the fuzzer calls each public op. A call takes x, which is fresh or the result of the call before it,
// and draws its other arguments from `a`.
#pragma once

#include "op_arguments.h"

namespace pentad::fuzz {

using Call = Tensor (*)(Arguments& a, const Tensor& x);
using A = Arguments&;
using X = const Tensor&;

inline constexpr int kAnyRank = -1;

struct OpCall {
  int rank;  ///< Of a fresh x.
  Call call;
  std::optional<DType> dtype;  ///< Of a fresh x. By default any, and most often float32.
};

/// The length of an axis, or 1 if x has no such axis.
inline int64_t lengthOf(X x, int axis) {
  return axis >= -x.rank() && axis < x.rank() ? x.shape()[axis < 0 ? axis + x.rank() : axis] : 1;
}

inline Tensor onePart(A a, const std::vector<Tensor>& parts) {
  return parts.empty() ? scalar(0) : parts[a.below(std::ssize(parts))];
}

inline Tensor either(A a, const auto& pair) {
  const auto& [first, second] = pair;
  return a.flag() ? second : first;
}

inline Tensor filterFor(A a, X x, int axes, const WindowOptions& options) {
  Shape shape = a.numbers(axes, 1, 5);
  const int64_t channels = lengthOf(x, options.dataFormat == DataFormat::ChannelsLast ? -1 : -1 - axes);
  shape.insert(shape.end(), {channels / a.oneOf({1, 1, 1, 2}), a.length()});
  return a.tensor(shape);
}

template <int kAxes, auto convolve>
Tensor convolution(A a, X x) {
  const WindowOptions options = a.window(kAxes);
  return convolve(x, filterFor(a, x, kAxes, options), options);
}

/// x gives the shapes, which then fit unless `a` changes one.
template <int kAxes, auto convolve, auto inputGrad, auto filterGrad>
Tensor convolutionGrad(A a, X x) {
  const WindowOptions options = a.window(kAxes);
  const Tensor filter = filterFor(a, x, kAxes, options);
  const Tensor dy = a.like(convolve(x, filter, options));
  return a.flag() ? filterGrad(x, dy, a.near(filter.shape()), options)
                  : inputGrad(a.near(x.shape()), dy, filter, options);
}

template <int kAxes, auto pool, auto poolGrad>
Tensor pooling(A a, X x) {
  const PerAxis size = a.perAxis(kAxes, 1, 4);
  const WindowOptions options = a.window(kAxes);
  const Tensor y = pool(x, size, options);
  return a.flag() ? poolGrad(a.like(y), x, size, options) : y;
}

inline Tensor dilation(A a, X x) {
  const WindowOptions options = a.window(2);
  const int64_t channels = lengthOf(x, options.dataFormat == DataFormat::ChannelsLast ? -1 : -3);
  return dilation2d(x, a.tensor({a.number(1, 4), a.number(1, 4), channels}, x.dtype()), options);
}

inline Tensor einsumOf(A a, X x) {
  std::string equation =
      a.oneOf({"ab,bc->ac", "...a,...a", "aa,b->b", "ab,cd,db->ac", "a...,ab,b->...", "ab,cb,ca"});
  if (a.isHostile()) equation[a.below(std::ssize(equation))] = static_cast<char>(a.below(256));
  std::vector<Tensor> operands{x};
  for (char letter : equation) {
    if (letter == ',') operands.push_back(a.flag() ? a.beside(x) : a.tensor({lengthOf(x, -1), a.length()}));
  }
  return einsum(equation, operands);
}

inline Tensor gatherOf(A a, X x) {
  const int axis = a.axis(x);
  const auto batchDims = static_cast<int>(a.number(0, 1));
  return gather(x, a.indices({lengthOf(x, 0), a.length()}, lengthOf(x, axis)), axis, batchDims);
}

inline Tensor scatterOf(A a, X x) {
  const Tensor indices = a.indices({a.length(), a.below(x.rank() + 1)}, 2);
  const Tensor updates = a.like(gatherND(x, indices));
  return a.flag() ? scatterND(indices, updates, a.near(x.shape())) : tensorScatterUpdate(x, indices, updates);
}

inline Tensor stridedSliceOf(A a, X x) {
  const auto mask = [&] { return a.flag() ? uint32_t{1} << a.below(32) : 0; };
  const int entries = a.below(x.rank() + 2);
  return stridedSlice(x, a.numbers(entries, -4, 4), a.numbers(entries, -4, 9), a.numbers(entries, -3, 3),
                      {mask(), mask(), mask(), mask(), mask()});
}

inline Tensor suppression(A a, X x) {
  const Tensor boxes = a.tensor({x.size(), 4});
  const image::SuppressionOptions options{a.real() / 2, a.real() - 1};
  if (a.flag()) return either(a, image::nonMaxSuppressionPadded(boxes, x, a.number(), options, a.flag()));
  return either(a, image::nonMaxSuppressionWithScore(boxes, x, a.number(), options, a.real() / 2));
}

inline Tensor lossOf(A a, X x) {
  using namespace losses;
  const Weighting weighting{a.flag() ? a.beside(x) : Tensor(), a.upTo(Reduction::SumByNonzeroWeights)};
  if (a.flag()) return a.oneOf({absoluteDifference, meanSquaredError, hingeLoss})(a.like(x), x, weighting);
  if (a.flag()) return cosineDistance(a.like(x), x, a.axis(x), weighting);
  const auto loss = a.oneOf({huberLoss, logLoss, sigmoidCrossEntropy, softmaxCrossEntropy});
  return loss(a.like(x), x, weighting, a.single());
}

inline Tensor raggedToDense(A a, X x) {
  using enum RowPartitionType;
  const int64_t rows = a.below(4) + 1;
  std::vector<Tensor> partitions{a.splits(rows, lengthOf(x, 0))};
  std::vector types{RowSplits};
  if (a.flag()) {
    partitions = {a.list({rows}), a.indices({lengthOf(x, 0)}, 1)};
    types = {FirstDimSize, a.upTo(RowSplits)};
  }
  const Tensor shape = a.flag() ? scalar(-1, DType::Int32) : a.list(a.numbers(x.rank() + 1, -1, 3));
  return raggedTensorToTensor(shape, x, a.tensor({}, x.dtype()), partitions, types);
}

inline Tensor lstmOf(A a, X x) {
  const int64_t units = a.below(4);
  const Tensor state = a.tensor({lengthOf(x, 0), units});
  const Tensor kernel = a.tensor({lengthOf(x, 1) + units, 4 * units});
  return either(a, basicLSTMCell(a.tensor({}), kernel, a.tensor({4 * units}), x, state, a.like(state)));
}

inline Tensor throughBuffer(A a, X x) {
  TensorBuffer values = a.flag() ? TensorBuffer(x) : buffer(a.near(x.shape()), a.dtype(x.dtype()));
  values.set(a.real(), a.numbers(x.rank(), 0, 1));
  return values.toTensor();
}

using Unary = Tensor (*)(X);
using Binary = Tensor (*)(const TensorLike&, const TensorLike&);
constexpr DType kFloat = DType::Float32, kInt = DType::Int32, kBool = DType::Bool, kString = DType::String;

inline const std::vector<OpCall> kElementwiseCalls = {
    {kAnyRank,
     [](A a, X x) {
       return a.oneOf<Unary>({abs, neg, sign, square, ceil, floor, round, relu, relu6, isNaN, isInf, isFinite,
                              logicalNot, real, imag, clone, zerosLike, onesLike, flatten})(x);
     }},
    {kAnyRank,
     [](A a, X x) {
       return a.oneOf<Unary>({reciprocal, sqrt, rsqrt,   exp,        expm1,    log,  log1p, sin,   cos,
                              tan,        asin, acos,    atan,       sinh,     cosh, tanh,  asinh, acosh,
                              atanh,      erf,  sigmoid, logSigmoid, softplus, elu,  selu})(x);
     }},
    {kAnyRank, [](A a, X x) { return a.oneOf<Binary>({add, sub, mul, maximum, minimum})(x, a.beside(x)); }},
    {kAnyRank,
     [](A a, X x) {
       return a.oneOf<Binary>({sub, div, divNoNan, floorDiv, mod, pow, squaredDifference, atan2, equal,
                               notEqual, less, lessEqual, greater, greaterEqual, logicalAnd, logicalOr,
                               logicalXor})(a.beside(x), x);
     }},
    {kAnyRank, [](A a, X x) { return prelu(x, a.beside(x)); }},
    {kAnyRank,
     [](A a, X x) { return a.oneOf<Tensor (*)(X, X)>({bitwiseAnd, eluGrad, complex})(x, a.like(x)); }},
    {kAnyRank, [](A a, X x) { return a.oneOf({step, leakyRelu})(x, a.real()); }},
    {kAnyRank, [](A a, X x) { return clipByValue(x, -a.real(), a.real()); }},
    {kAnyRank, [](A a, X x) { return cast(x, a.anyDType()); }},
    {kAnyRank, [](A a, X x) { return addN({x, a.like(x), x}); }},
    {kAnyRank, [](A a, X x) { return where(a.tensor(x.shape(), kBool, 2), x, a.beside(x)); }},
    {kAnyRank, [](A a, X x) { return movingAverage(x, a.like(x), a.real(), a.tensor({}), a.flag()); }},
};

inline const std::vector<OpCall> kCreationCalls = {
    {kAnyRank, [](A a, X x) { return a.oneOf({zeros, ones})(a.near(x.shape()), a.anyDType()); }},
    {kAnyRank, [](A a, X x) { return fill(a.near(x.shape()), a.real(), a.anyDType()); }},
    {kAnyRank, [](A a, X x) { return tensor(x.data(), a.near(x.shape()), a.anyDType()); }},
    {0, [](A a, X) { return range(a.real(), a.real() * 4, a.real(), a.dtype(a.oneOf({kFloat, kInt}))); }},
    {0, [](A a, X) { return linspace(a.real(), a.real(), a.length()); }},
    {0, [](A a, X) { return eye(a.length(), a.length(), a.shape(1), a.anyDType()); }},
    {kAnyRank, [](A, X x) { return diag(x); }},
    {kAnyRank, [](A a, X x) { return oneHot(x, a.length(), a.real(), a.real(), a.anyDType()); }, kInt},
    {1, [](A a, X x) { return onePart(a, meshgrid(x, a.beside(x), a.upTo(GridIndexing::IJ))); }},
    {kAnyRank, throughBuffer},
    {kAnyRank, [](A a, X x) { return scalar(x.toString(a.flag()).empty()); }},
};

inline const std::vector<OpCall> kRandomCalls = {
    {kAnyRank,
     [](A a, X x) {
       const auto draw = a.oneOf({randomUniform, randomNormal, truncatedNormal, randomGamma});
       return draw(a.near(x.shape()), a.real(), a.real(), a.anyDType(),
                   a.flag() ? Seed(a.real()) : Seed(a.text()));
     }},
    {2, [](A a, X x) { return multinomial(x, a.length(), 1, a.flag()); }},
    {kAnyRank, [](A a, X x) { return dropout(x, a.real() / 2, a.near(x.shape()), 1); }},
};

/// Shapes, slices and joins.
inline const std::vector<OpCall> kShapeCalls = {
    {kAnyRank, [](A a, X x) { return reshape(x, a.near({a.number(1, 4), -1, a.number(1, 4)})); }},
    {kAnyRank, [](A a, X x) { return expandDims(x, a.axis(x)); }},
    {kAnyRank, [](A a, X x) { return a.oneOf({squeeze, reverse})(x, a.axes(x)); }},
    {kAnyRank, [](A a, X x) { return ensureShape(x, a.near(x.shape())); }},
    {kAnyRank, [](A a, X x) { return transpose(x, a.permutation(x), a.flag()); }},
    {kAnyRank, [](A a, X x) { return broadcastTo(a.beside(x), a.near(x.shape())); }},
    {1, [](A a, X x) { return broadcastArgs(x, a.like(x)); }, kInt},
    {kAnyRank, [](A a, X x) { return tile(x, a.numbers(x.rank(), 1, 2)); }},
    {kAnyRank,
     [](A a, X x) { return slice(x, a.numbers(x.rank(), 0, 1), a.numbers(a.below(x.rank() + 1), -1, 2)); }},
    {kAnyRank, stridedSliceOf},
    {kAnyRank,
     [](A a, X x) {
       return a.oneOf({concat, stack})({x, a.flag() ? a.beside(x) : a.like(x), x}, a.axis(x));
     }},
    {kAnyRank, [](A a, X x) { return onePart(a, split(x, a.number(1, 4), a.axis(x))); }},
    {kAnyRank, [](A a, X x) { return onePart(a, split(x, a.near({a.number(), -1}), a.axis(x))); }},
    {kAnyRank, [](A a, X x) { return onePart(a, unstack(x, a.axis(x))); }},
    {kAnyRank, [](A a, X x) { return pad(x, a.paddings(x.rank()), a.real()); }},
    {4,
     [](A a, X x) { return pad(x, {{0, 0}, {a.number(), a.number()}, {a.number(), a.number()}, {0, 0}}); }},
    {kAnyRank, [](A a, X x) { return mirrorPad(x, a.paddings(x.rank()), a.upTo(MirrorMode::Symmetric)); }},
    {4, [](A a,
           X x) { return a.oneOf({spaceToBatchND, batchToSpaceND})(x, a.numbers(2, 1, 2), a.paddings(2)); }},
    {4,
     [](A a, X x) {
       return a.oneOf({depthToSpace, spaceToDepth})(x, a.number(2, 3), a.upTo(DataFormat::ChannelsFirst));
     }},
};

/// Reductions and scans.
inline const std::vector<OpCall> kReductionCalls = {
    {kAnyRank,
     [](A a, X x) {
       return a.oneOf({sum, prod, mean, max, min, all, any, logSumExp, euclideanNorm})(x, a.axes(x),
                                                                                       a.flag());
     }},
    {kAnyRank, [](A a, X x) { return either(a, moments(x, a.axes(x), a.flag())); }},
    {kAnyRank,
     [](A a, X x) {
       return norm(x, a.flag() ? NormOrder(a.real()) : NormOrder::Frobenius, a.axes(x), a.flag());
     }},
    {kAnyRank, [](A a, X x) { return a.oneOf({argMax, argMin, softmax, logSoftmax})(x, a.axis(x)); }},
    {kAnyRank, [](A a, X x) { return a.oneOf({cumsum, cumprod})(x, a.axis(x), a.flag(), a.flag()); }},
};

/// Indexing, counting and sorting.
inline const std::vector<OpCall> kIndexingCalls = {
    {kAnyRank, gatherOf},
    {kAnyRank, [](A a, X x) { return gatherND(x, a.indices({a.length(), a.below(x.rank() + 1)}, 2)); }},
    {kAnyRank, scatterOf},
    {kAnyRank, [](A a, X x) { return unsortedSegmentSum(x, a.indices({lengthOf(x, 0)}, 5), a.number()); }},
    {kAnyRank, [](A a, X x) { return bincount(a.indices(x.shape(), 5), x, a.number()); }},
    {2, [](A a, X x) { return denseBincount(x, a.flag() ? a.like(x) : Tensor(), a.number(), a.flag()); },
     kInt},
    {1, [](A a, X x) { return confusionMatrix(x, a.like(x), a.number()); }, kInt},
    {kAnyRank, [](A a, X x) { return either(a, topk(x, a.length())); }},
    {2, [](A a, X x) { return inTopK(x, a.indices({lengthOf(x, 0)}, 4), a.number()); }},
    {2,
     [](A a, X x) { return searchSorted(x, a.tensor({lengthOf(x, 0), a.length()}), a.upTo(Side::Right)); }},
    {kAnyRank, [](A a, X x) { return either(a, unique(x, a.axis(x))); }},
    {kAnyRank, [](A, X x) { return where(x); }, kBool},
    {kAnyRank, [](A a, X x) { return booleanMask(x, a.tensor({lengthOf(x, 0)}, kBool, 2), a.axis(x)); }},
    {1, [](A a, X x) { return either(a, setdiff1d(x, a.beside(x))); }},
};

/// Products and linear algebra.
inline const std::vector<OpCall> kAlgebraCalls = {
    {2, [](A a, X x) { return matMul(x, a.tensor({lengthOf(x, -1), a.length()}, x.dtype())); }},
    {3, [](A a, X x) { return matMul(a.beside(x), x, a.flag(), a.flag()); }},
    {1, [](A a, X x) { return a.oneOf({dot, outerProduct})(x, a.beside(x)); }},
    {2, einsumOf},
    {3, [](A a, X x) { return linalg::bandPart(x, a.number(-1, 2), a.number(-1, 2)); }},
    {2, [](A, X x) { return linalg::gramSchmidt(x); }},
    {3, [](A a, X x) { return either(a, linalg::qr(x, a.flag())); }},
};

/// Convolution, pooling and layers.
inline const std::vector<OpCall> kLayerCalls = {
    {3, convolution<1, conv1d>, kFloat},
    {4, convolution<2, conv2d>, kFloat},
    {5, convolution<3, conv3d>, kFloat},
    {4, convolution<2, depthwiseConv2d>, kFloat},
    {4, convolutionGrad<2, conv2d, conv2DBackpropInput, conv2DBackpropFilter>, kFloat},
    {5, convolutionGrad<3, conv3d, conv3DBackpropInput, conv3DBackpropFilter>, kFloat},
    {4,
     convolutionGrad<2, depthwiseConv2d, depthwiseConv2dNativeBackpropInput,
                     depthwiseConv2dNativeBackpropFilter>,
     kFloat},
    {3,
     [](A a, X x) {
       return conv1dTranspose(x, a.tensor({a.length(), 2, lengthOf(x, -1)}),
                              a.near({lengthOf(x, 0), a.length(), 2}), a.window(1));
     },
     kFloat},
    {4,
     [](A a, X x) {
       return separableConv2d(x, filterFor(a, x, 2, {}), a.tensor({1, 1, lengthOf(x, -1), 3}), a.window(2));
     },
     kFloat},
    {4,
     [](A a, X x) {
       const fused::Epilogue epilogue{a.tensor({1}), a.upTo(fused::Activation::Sigmoid), a.tensor({}),
                                      a.single()};
       return a.oneOf({fused::conv2d, fused::depthwiseConv2d})(x, filterFor(a, x, 2, {}), a.window(2),
                                                               epilogue);
     },
     kFloat},
    {4, dilation},
    {4, pooling<2, maxPool, maxPoolGrad>},
    {5, pooling<3, maxPool3d, maxPool3dGrad>},
    {4, pooling<2, avgPool, avgPoolGrad>, kFloat},
    {5, pooling<3, avgPool3d, avgPool3dGrad>, kFloat},
    {4, [](A a, X x) { return either(a, maxPoolWithArgmax(x, a.perAxis(2, 1, 4), a.window(2), a.flag())); }},
    {kAnyRank,
     [](A a, X x) { return batchNorm(x, a.beside(x), a.beside(x), {a.beside(x), a.beside(x), a.single()}); }},
    {4, [](A a,
           X x) { return localResponseNormalization(x, {a.number(), a.single(), a.single(), a.single()}); }},
    {4, [](A a, X x) { return localResponseNormalizationBackprop(x, a.like(x), a.like(x), {a.number()}); }},
    {2, lstmOf},
    {kAnyRank, lossOf},
};

inline const std::vector<OpCall> kImageCalls = {
    {4,
     [](A a, X x) {
       return a.oneOf({image::resizeBilinear, image::resizeNearestNeighbor})(x, a.size(),
                                                                             {a.flag(), a.flag()});
     }},
    {4,
     [](A a, X x) {
       const Tensor images = a.tensor({lengthOf(x, 0), a.length(), a.length(), lengthOf(x, -1)});
       return a.oneOf({image::resizeBilinearGrad, image::resizeNearestNeighborGrad})(x, images,
                                                                                     {a.flag(), a.flag()});
     }},
    {4,
     [](A a, X x) {
       const int64_t boxes = a.number();
       return image::cropAndResize(x, a.tensor({boxes, 4}), a.indices({boxes}, lengthOf(x, 0)), a.size(),
                                   {a.upTo(image::Interpolation::Bilinear), a.single()});
     }},
    {4,
     [](A a, X x) {
       return image::transform(
           x, a.tensor({1, 8}),
           {a.upTo(image::Interpolation::Bilinear), a.upTo(image::FillMode::Nearest), a.single(), a.size()});
     }},
    {4,
     [](A a, X x) {
       return image::rotateWithOffset(x, a.real(), {std::vector(a.below(5), 1.0f), {a.real(), a.real()}});
     }},
    {4, [](A a,
           X x) { return a.oneOf({image::flipLeftRight, image::grayscaleToRGB, image::rgbToGrayscale})(x); }},
    {3,
     [](A a, X x) {
       return image::threshold(x, {a.upTo(image::ThresholdMethod::Otsu), a.flag(), a.single()});
     }},
    {1, suppression},
};

/// Spectra and signals.
inline const std::vector<OpCall> kSignalCalls = {
    {kAnyRank, [](A a, X x) { return a.oneOf({fft, ifft, irfft})(x); }, DType::Complex64},
    {kAnyRank, [](A a, X x) { return rfft(x, a.length()); }},
    {kAnyRank, [](A a, X x) { return signal::frame(x, a.length(), a.number(1, 4), a.flag(), a.single()); }},
    {1, [](A a, X x) { return signal::stft(x, a.length(), a.number(1, 4), a.length()); }},
    {0, [](A a, X) { return cosineWindow(enclosingPowerOfTwo(a.number()), a.real(), a.real()); }},
};

/// Sparse, ragged and string.
inline const std::vector<OpCall> kSparseCalls = {
    {1,
     [](A a, X x) {
       return sparseToDense(a.indices({x.size(), 2}, 2), x, a.shape(2), a.tensor({}, x.dtype()));
     }},
    {1,
     [](A a, X x) {
       const auto [indices, values, isEmpty, places] = sparse::sparseFillEmptyRows(
           a.indices({x.size(), 2}, 3), x, a.list(a.shape(2)), a.tensor({}, x.dtype()));
       return a.oneOf({indices, values, isEmpty, places});
     }},
    {2,
     [](A a, X x) {
       return either(a, sparse::sparseReshape(x, a.list(a.numbers(2, 4, 6)), a.list({-1, a.number()})));
     },
     kInt},
    {kAnyRank,
     [](A a, X x) {
       const auto reduce = a.oneOf({sparse::sparseSegmentSum, sparse::sparseSegmentMean});
       return reduce(x, a.indices({3}, lengthOf(x, 0)), a.list(a.numbers(3)));
     }},
    {kAnyRank,
     [](A a, X x) {
       const RaggedGathered rows =
           raggedGather({a.splits(2, 3), a.splits(3, lengthOf(x, 0))}, x, a.indices(a.shape(a.below(3)), 2));
       return a.flag() ? onePart(a, rows.outputNestedSplits) : rows.outputDenseValues;
     }},
    {1, [](A a, X x) { return either(a, raggedRange(x, a.beside(x), a.beside(x))); }},
    {kAnyRank, raggedToDense},
    {1,
     [](A a, X x) {
       const string::NGramOptions options{a.text(), a.numbers(2, 1, 3), a.text(),
                                          a.text(), a.number(-1, 2),    a.flag()};
       return either(a, string::stringNGrams(x, a.splits(2, x.size()), options));
     },
     kString},
    {1,
     [](A a, X x) {
       const auto [indices, values, shape] = string::stringSplit(x, a.text(), a.flag());
       return a.oneOf({indices, values, shape});
     },
     kString},
    {kAnyRank, [](A a, X x) { return string::stringToHashBucketFast(x, a.number()); }, kString},
    {kAnyRank, [](A a, X x) { return string::staticRegexReplace(x, a.text(), a.text(), a.flag()); }, kString},
};

inline const std::vector<OpCall> kOpCalls = [] {
  std::vector<OpCall> all;
  for (const auto& family :
       {kElementwiseCalls, kCreationCalls, kRandomCalls, kShapeCalls, kReductionCalls, kIndexingCalls,
        kAlgebraCalls, kLayerCalls, kImageCalls, kSignalCalls, kSparseCalls}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}();

}  // namespace pentad::fuzz
