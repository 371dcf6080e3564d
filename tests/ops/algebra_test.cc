// Matrix products, factorisations, normalisations, recurrent cells, losses and Fourier transforms.
#include <cmath>
#include <complex>

#include <numbers>
#include <numeric>

#include "base/shape.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

Shape join(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct ProductCase {
  Shape aBatch, bBatch, batch;
  int64_t m, k, n;
};

Array multiply(const ProductCase& test, const Array& a, const Array& b) {
  const auto [m, k, n] = std::array{test.m, test.k, test.n};
  const Array aNumbers = ramp(test.aBatch), bNumbers = ramp(test.bBatch);
  Array result = filled(join(test.batch, {m, n}), 0);
  double* row = result.values.data();
  forEachIndex(test.batch, [&](const Index& index) {
    const double* left = a.values.data() + int64_t(aNumbers.broadcastAt(index) - 1) * m * k;
    const double* right = b.values.data() + int64_t(bNumbers.broadcastAt(index) - 1) * k * n;
    for (int64_t i = 0; i < m; ++i, row += n) {
      for (int64_t p = 0; p < k; ++p) {
        for (int64_t j = 0; j < n; ++j) row[j] += left[i * k + p] * right[p * n + j];
      }
    }
  });
  return result;
}

Tensor stored(const Array& matrices, bool transposed, DType dtype = DType::Float32) {
  Axes perm(matrices.shape.size());
  std::iota(perm.begin(), perm.end(), 0);
  if (transposed) std::swap(perm[perm.size() - 2], perm.back());
  // Reading it makes the product start from a finished buffer.
  return toArray(transpose(matrices.toTensor(dtype), perm)).toTensor(dtype);
}

void checkProduct(const ProductCase& test, Random& random) {
  const double scale = 1 / std::sqrt(test.k + 1);
  const Array a = random.reals(join(test.aBatch, {test.m, test.k}));
  const Array b = random.reals(join(test.bBatch, {test.k, test.n}), -scale, scale);
  const Array expected = multiply(test, a, b);
  const Array bias = random.reals({test.n}), residual = random.reals(expected.shape);
  Array biased = expected, finished = expected;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    biased.values[i] = std::max(expected.values[i] + bias.values[i % test.n], 0.0);
    finished.values[i] = std::tanh(expected.values[i] + residual.values[i]);
  }
  for (int layout = 0; layout < 4; ++layout) {
    const bool transposeA = layout & 1, transposeB = layout & 2;
    SCOPED_TRACE(toString(a.shape) + " by " + toString(b.shape) + ", layout " + std::to_string(layout));
    const Tensor left = stored(a, transposeA), right = stored(b, transposeB);
    expectClose(matMul(left, right, transposeA, transposeB), expected);
    const Tensor layer =
        fused::matMul(left, right, {bias.toTensor(), fused::Activation::Relu}, transposeA, transposeB);
    expectClose(layer, biased);
    const Tensor block = tanh(matMul(left, right, transposeA, transposeB) + residual.toTensor());
    expectClose(block, finished);
  }
}

ProductCase randomProduct(Random& random, int64_t longest) {
  ProductCase test{.batch = random.shape(random.integer(0, 4), 1, 3, 12)};
  for (int64_t length : test.batch) {
    const int64_t which = random.integer(0, 2);
    test.aBatch.push_back(which == 1 ? 1 : length);
    test.bBatch.push_back(which == 2 ? 1 : length);
  }
  Shape& shorter = random.flip() ? test.aBatch : test.bBatch;
  while (!shorter.empty() && shorter.front() == 1) shorter.erase(shorter.begin());
  for (int64_t* length : {&test.m, &test.k, &test.n}) {
    *length = random.integer(0, random.flip() ? 4 : longest);
  }
  return test;
}

TEST(MatMul, MatchesLoopsOverRandomShapes) {
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) checkProduct(randomProduct(random, 37), random);
}

TEST(MatMul, MatchesLoopsAtBlockedAndThreadedSizes) {
  const std::vector<ProductCase> cases = {{{}, {}, {}, 1, 700, 333},
                                          {{}, {}, {}, 1, 5000, 3},
                                          {{}, {}, {}, 3, 900, 130},
                                          {{}, {}, {}, 333, 500, 1},
                                          {{}, {}, {}, 200, 300, 3},
                                          {{}, {}, {}, 137, 401, 101},
                                          {{}, {}, {}, 50, 33, 1100},
                                          {{}, {}, {}, 300, 1, 150},
                                          {{}, {}, {}, 9, 4500, 10},
                                          {{5}, {}, {5}, 41, 64, 48},
                                          {{2, 6}, {2, 1}, {2, 6}, 33, 20, 35},
                                          {{}, {9}, {9}, 1, 64, 77}};
  Random random(2);
  for (const ProductCase& test : cases) checkProduct(test, random);
}

TEST(MatMul, IsExactForIntegers) {
  Random random(3);
  for (int trial = 0; trial < 30; ++trial) {
    const ProductCase test = trial == 0 ? ProductCase{{}, {}, {}, 170, 160, 170} : randomProduct(random, 9);
    const Array a = random.integers(join(test.aBatch, {test.m, test.k}), 0, 4000);
    const Array b = random.integers(join(test.bBatch, {test.k, test.n}), 0, 4000);
    const bool transposeA = random.flip(), transposeB = random.flip();
    expectEqual(matMul(stored(a, transposeA, DType::Int32), stored(b, transposeB, DType::Int32), transposeA,
                       transposeB),
                multiply(test, a, b).toTensor(DType::Int32));
  }
}

TEST(MatMul, HasVectorForms) {
  const Tensor vector = tensor({1, 2}), matrix = tensor({{1, 2}, {3, 4}});
  expectEqual(dot(vector, vector), scalar(5));
  expectEqual(dot(matrix, vector), tensor({5, 11}));
  expectEqual(dot(vector, matrix), tensor({7, 10}));
  expectEqual(dot(matrix, matrix.toInt()), tensor({{7, 10}, {15, 22}}));
  expectEqual(outerProduct(vector, tensor({3, 4, 5})), tensor({{3, 4, 5}, {6, 8, 10}}));
}

TEST(Einsum, MatchesLoopsOverRandomEquations) {
  Random random(4);
  for (int trial = 0; trial < 200; ++trial) {
    const Shape lengths = random.shape(5, trial % 10 == 0 ? 0 : 1, 4);
    const auto pick = [](const Axes& labels, const Index& from) {
      Index picked;
      for (int label : labels) picked.push_back(from[label]);
      return picked;
    };
    std::string equation;
    std::vector<Axes> inputs(random.integer(1, 4));
    std::vector<Array> arrays;
    std::vector<Tensor> operands;
    Shape used(lengths.size(), 1);
    for (Axes& labels : inputs) {
      if (!arrays.empty()) equation += ',';
      for (int64_t rank = random.integer(0, 4); rank > 0; --rank) {
        labels.push_back(random.integer(0, 4));
        equation += char('a' + labels.back());
        used[labels.back()] = lengths[labels.back()];
      }
      arrays.push_back(random.reals(pick(labels, lengths)));
      operands.push_back(arrays.back().toTensor());
    }
    Axes output;
    const std::string letters = std::exchange(equation, equation + "->");
    for (int label : random.permutation(5)) {
      if (letters.find(char('a' + label)) == std::string::npos || random.flip()) continue;
      output.push_back(label);
      equation += char('a' + label);
    }
    Array expected = filled(pick(output, lengths), 0);
    forEachIndex(used, [&](const Index& index) {
      double term = 1;
      for (size_t i = 0; i < inputs.size(); ++i) term *= arrays[i](pick(inputs[i], index));
      expected(pick(output, index)) += term;
    });
    SCOPED_TRACE(equation + " over " + toString(lengths));
    expectClose(einsum(equation, operands), expected);
  }
}

TEST(Einsum, TakesEllipsesAndImplicitOutputs) {
  Random random(5);
  const Tensor a = random.reals({2, 1, 3, 4}).toTensor(), b = random.reals({5, 4, 2}).toTensor();
  expectClose(einsum("...ij, ...jk -> ...ik", a, b), matMul(a, b));
  expectClose(einsum("...ij,...jk", a, b), matMul(a, b));
  expectClose(einsum("i...->...", b), sum(b, 0));
  expectEqual(einsum("cBa", b), transpose(b, {1, 2, 0}));
  expectEqual(einsum("ii", tensor({{1, 2}, {3, 4}}, DType::Int32)), scalar(5, DType::Int32));
}

TEST(Products, RefuseBadArguments) {
  const Tensor matrix = ones({2, 3});
  expectError([&] { matMul(matrix, matrix); }, "matMul: inner shapes (3) and (2)");
  expectError([&] { matMul(ones({3}), matrix); }, "matMul: a");
  expectError([&] { matMul(ones({2, 1, 1}), ones({3, 1, 1})); }, "broadcast");
  expectError([&] { matMul(ones({1 << 20, 0}), ones({0, 1 << 20})); }, "matMul");
  expectError([&] { dot(matrix, matrix); }, "dot: the inner dimensions");
  expectError([&] { outerProduct(matrix, matrix); }, "outerProduct");
  expectError([&] { einsum("ij,jk->ik", matrix); }, "Expected 2 input tensors, received 1");
  expectError([&] { einsum("ij,jk->ik", matrix, matrix); }, "dimension 3 at axis 0");
  expectError([&] { einsum("ijk->i", matrix); }, "do not fit");
  expectError([&] { einsum("ijk...->i", matrix); }, "do not fit");
  expectError([&] { einsum("ij->n", matrix); }, "label n");
  expectError([&] { einsum("ij->ii", matrix); }, "repeats");
  expectError([&] { einsum("i\xff->i", matrix); }, "only letters");
  expectError([&] { einsum("ij->i->i", matrix); }, "exactly one arrow");
}

TEST(Linalg, BandPartKeepsTheBand) {
  const Array x = ramp({2, 4, 5});
  for (int64_t lower = -1; lower <= 4; ++lower) {
    for (int64_t upper = -1; upper <= 5; ++upper) {
      const Array expected = generate(x.shape, [&](const Index& i) {
        return (lower < 0 || i[1] - i[2] <= lower) && (upper < 0 || i[2] - i[1] <= upper) ? x(i) : 0;
      });
      expectEqual(linalg::bandPart(x.toTensor(DType::Int32), lower, upper), expected.toTensor(DType::Int32));
    }
  }
  expectError([&] { linalg::bandPart(x.toTensor(), 5, 0); }, "number of rows (4)");
}

TEST(Linalg, FactorsAreOrthonormalAndTriangular) {
  Random random(6);
  for (int trial = 0; trial < 40; ++trial) {
    const Shape batch = random.shape(random.integer(0, 2), 1, 3);
    const int64_t m = random.integer(1, 12), n = random.integer(1, 12);
    const double scale = trial % 4 == 0 ? 1e25 : 1;
    // Zeroing columns makes some of the matrices rank-deficient.
    const Tensor x = random.reals(join(batch, {m, n})).toTensor() * random.integers({n}, 0, 4).toTensor();
    const bool full = random.flip();
    const auto [q, r] = linalg::qr(x * scale, full);
    expectClose(matMul(q, r / scale), x);
    expectClose(matMul(q, q, true, false), eye(full ? m : std::min(m, n), {}, batch));
    expectEqual(linalg::bandPart(r, 0, -1), r);
  }
  // The signs are TF.js's.
  expectClose(linalg::qr(tensor({{3, 1}, {4, 2}})).r, tensor({{-5, -2.2}, {0, -0.4}}));

  const Tensor rows = random.reals({5, 9}).toTensor();
  const Tensor basis = linalg::gramSchmidt(rows);
  const Tensor coordinates = matMul(rows, basis, false, true);
  expectClose(matMul(basis, basis, false, true), eye(5));
  expectClose(matMul(linalg::bandPart(coordinates, -1, 0), basis), rows);
  expectEqual(stack(linalg::gramSchmidt(unstack(rows))), basis);
  expectError([&] { linalg::gramSchmidt(transpose(rows)); }, "9 vectors of length 5");
}

TEST(Normalization, BatchNormMatchesItsFormula) {
  Random random(7);
  for (int trial = 0; trial < 40; ++trial) {
    const Shape shape = random.shape(trial % 7, 1, 20);
    Shape parameters(shape.begin() + random.integer(0, std::ssize(shape)), shape.end());
    for (int64_t& length : parameters) length = random.flip() ? length : 1;
    const Array x = random.reals(shape), mean = random.reals(parameters),
                variance = random.reals(parameters, 0.1, 2);
    const bool isAffine = random.flip();
    const Array offset = isAffine ? random.reals(parameters) : filled({}, 0);
    const Array scale = isAffine ? random.reals(parameters) : filled({}, 1);
    const BatchNormOptions options =
        isAffine ? BatchNormOptions{offset.toTensor(), scale.toTensor(), 0.25f} : BatchNormOptions{};
    const Array expected = generate(shape, [&](const Index& i) {
      const double deviation = std::sqrt(variance.broadcastAt(i) + (isAffine ? 0.25 : 0.001));
      return (x(i) - mean.broadcastAt(i)) / deviation * scale.broadcastAt(i) + offset.broadcastAt(i);
    });
    expectClose(batchNorm(x.toTensor(), mean.toTensor(), variance.toTensor(), options), expected);
  }
  const Tensor x = ones({2, 3, 4}), channels = ones({4});
  expectEqual(batchNorm3d(x, channels, channels), zerosLike(x));
  expectError([&] { batchNorm4d(x, channels, channels); }, "batchNorm4d: x");
  expectError([&] { batchNorm3d(x, ones({3, 4}), channels); }, "batchNorm3d: mean");
  expectError([&] { batchNorm(x, channels, ones({3})); }, "variance has shape [3]");
}

TEST(Normalization, LocalResponseMatchesLoops) {
  Random random(8);
  for (int64_t radius : {0, 1, 2, 5, 1'000'000'000}) {
    const LocalResponseOptions options{radius, 2, 0.75f, radius % 2 == 0 ? 0.5f : 0.75f};
    const Array x = random.reals({2, 9, 7, 21});
    const Array expected = generate(x.shape, [&](Index i) {
      const double value = x(i);
      const int64_t channel = i[3];
      double energy = 0;
      for (i[3] = 0; i[3] < x.shape[3]; ++i[3]) {
        energy += std::abs(i[3] - channel) <= radius ? x(i) * x(i) : 0;
      }
      return value / std::pow(2 + 0.75 * energy, options.beta);
    });
    const Tensor dy = random.reals(x.shape).toTensor();
    const auto [y, dx] = valueAndGrad(
        [&](const Tensor& in) { return localResponseNormalization(in, options); })(x.toTensor(), dy);
    expectClose(y, expected);
    expectClose(localResponseNormalizationBackprop(x.toTensor(), y, dy, options), dx);
  }
  expectError([] { localResponseNormalization(ones({1, 1, 1}), {.depthRadius = -1}); }, "depthRadius");
}

TEST(Lstm, StacksCells) {
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double fromData[] = {0.5, -1, 2, 0.25}, fromState[] = {1, 0.5, -0.5, 2},
               bias[] = {0.1, 0.2, 0.3, 0.4};
  const LSTMCell cell = [&](const Tensor& data, const Tensor& c, const Tensor& h) {
    return basicLSTMCell(scalar(1), stack({tensor(fromData), tensor(fromState)}), tensor(bias), data, c, h);
  };
  const double c = 0.75, h = -0.5;
  double data = 2;
  const LSTMState state{fill({1, 1}, c), fill({1, 1}, h)};
  const std::vector<LSTMState> states = multiRNNCell({cell, cell}, fill({1, 1}, data), {state, state});
  ASSERT_EQ(states.size(), 2);
  for (const LSTMState& next : states) {
    const auto gate = [&](int i) { return data * fromData[i] + h * fromState[i] + bias[i]; };
    const double nextC = logistic(gate(0)) * std::tanh(gate(1)) + logistic(gate(2) + 1) * c;
    data = std::tanh(nextC) * logistic(gate(3));
    expectClose(next.c, filled({1, 1}, nextC));
    expectClose(next.h, filled({1, 1}, data));
  }
  expectError([&] { cell(ones({1, 2}), state.c, state.h); }, "call for [3,4]");
  expectError([&] { multiRNNCell({cell}, state.c, {}); }, "1 cells but 0 states");
}

TEST(Losses, MatchTheirFormulas) {
  Random random(9);
  const Array labels = random.integers({3, 4}, 0, 1), guesses = random.reals({3, 4}, 0.05, 0.95);
  const Tensor y = labels.toTensor(), p = guesses.toTensor();
  const losses::Weighting each{.reduction = Reduction::None};
  const auto expectEach = [&](const Tensor& actual, const std::function<double(double, double)>& loss) {
    expectClose(actual, generate(labels.shape, [&](const Index& i) { return loss(labels(i), guesses(i)); }));
  };
  const auto entropy = [](double t, double q) { return -t * std::log(q) - (1 - t) * std::log(1 - q); };
  expectEach(losses::absoluteDifference(y, p, each), [](double t, double q) { return std::abs(t - q); });
  expectEach(losses::meanSquaredError(y, p, each), [](double t, double q) { return (t - q) * (t - q); });
  expectEach(losses::hingeLoss(y, p * 3, each),
             [](double t, double q) { return std::max(1 - (t > 0 ? 3 : -3) * q, 0.0); });
  expectEach(losses::huberLoss(y, p, each, 0.5f), [](double t, double q) {
    return std::abs(t - q) <= 0.5 ? (t - q) * (t - q) / 2 : std::abs(t - q) / 2 - 0.125;
  });
  expectEach(losses::logLoss(y, p, each), entropy);
  expectEach(losses::sigmoidCrossEntropy(y, p * 8 - 4, each, 0.2f),
             [&](double t, double q) { return entropy(0.8 * t + 0.1, 1 / (1 + std::exp(4 - 8 * q))); });
  expectClose(losses::cosineDistance(tensor({{0.6, 0.8}}), tensor({{1, 0}}), 1, each), tensor({{0.4}}));
  expectClose(losses::softmaxCrossEntropy(tensor({{{0, 1}}}), log(tensor({{{1, 3}}})), each, 0.2f),
              filled({1, 1}, entropy(0.9, 0.75)));
  expectError([&] { losses::logLoss(y, transpose(p)); }, "logLoss");
  expectError([&] { losses::hingeLoss(y, p, {ones({3})}); }, "hingeLoss");
}

TEST(Losses, WeighAndReduce) {
  const Tensor each = tensor({{1, 2, 3}, {4, 5, 6}}), weights = tensor({2, 0, 3});
  expectClose(losses::computeWeightedLoss(each), scalar(3.5));
  expectClose(losses::computeWeightedLoss(each, {weights}), scalar(37.0 / 4));
  expectClose(losses::computeWeightedLoss(each, {weights, Reduction::Mean}), scalar(3.7));
  expectClose(losses::computeWeightedLoss(each, {weights, Reduction::Sum}), scalar(37));
  expectClose(losses::computeWeightedLoss(each, {weights, Reduction::None}), each * weights);
}

/// The first `bins` bins of the transform of each row, by its definition.
Tensor slowFourier(const Array& re, const Array& im, int64_t length, int64_t bins) {
  Shape shape = re.shape;
  shape.back() = bins;
  Array imaginary{shape};
  const Array realPart = generate(shape, [&](Index i) {
    const int64_t bin = i.back();
    std::complex<double> total;
    for (i.back() = 0; i.back() < std::min(length, re.shape.back()); ++i.back()) {
      total += std::complex(re(i), im(i)) * std::polar(1.0, -2 * std::numbers::pi * bin * i.back() / length);
    }
    imaginary.values.push_back(total.imag());
    return total.real();
  });
  return stack({realPart.toTensor(), imaginary.toTensor()});
}

Tensor partsOf(const Tensor& z) {
  return stack({real(z), imag(z)});
}

TEST(Spectral, MatchesTheDefinitionAtAnyLength) {
  Random random(10);
  for (int64_t length : {1, 2, 3, 4, 6, 7, 16, 30, 97, 128, 202}) {
    SCOPED_TRACE(length);
    const Shape shape = join(random.shape(length % 4, 1, 2), {length});
    const Array re = random.reals(shape), im = random.reals(shape), none = filled(shape, 0);
    const Tensor z = complex(re.toTensor(), im.toTensor());
    expectClose(partsOf(fft(z)), slowFourier(re, im, length, length), 1e-4);
    expectClose(partsOf(ifft(fft(z))), partsOf(z));
    for (int64_t fitted : {length, length + 3, (length + 1) / 2}) {
      expectClose(partsOf(rfft(re.toTensor(), fitted)), slowFourier(re, none, fitted, fitted / 2 + 1), 1e-4);
    }
    if (length % 2 == 0) expectClose(irfft(rfft(re.toTensor())), re);
  }
  EXPECT_EQ(rfft(zeros({0, 6})).shape(), (Shape{0, 4}));
  expectError([] { fft(ones({4})); }, "complex64");
  expectError([] { rfft(ones({4}), 0); }, "rfft: the transform's length");
}

TEST(Signal, FramesAndWindows) {
  const Tensor samples = tensor({1, 2, 3, 4, 5});
  expectEqual(signal::frame(samples, 3, 2), tensor({{1, 2, 3}, {3, 4, 5}}));
  expectEqual(signal::frame(samples, 3, 2, true, 9), tensor({{1, 2, 3}, {3, 4, 5}, {5, 9, 9}}));
  expectEqual(signal::frame(stack({samples, -samples}), 2, 3),
              tensor({{{1, 2}, {4, 5}}, {{-1, -2}, {-4, -5}}}));
  expectEqual(signal::frame(samples, 6, 1), zeros({0, 6}));
  expectClose(signal::hannWindow(4), tensor({0, 0.5, 1, 0.5}));
  expectClose(signal::hammingWindow(3), tensor({0.08, 1, 0.08}));
  expectEqual(signal::hannWindow(1), ones({1}));
  const Array windowed{{2, 3}, {0, 2, 0, 0, 4, 0}};
  expectClose(partsOf(signal::stft(samples, 3, 2)), slowFourier(windowed, filled({2, 3}, 0), 4, 3));
  expectError([&] { signal::frame(samples, 2, 0); }, "frameStep");
}

}  // namespace
}  // namespace pentad::test
