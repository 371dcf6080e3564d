// Random, sparse, ragged and string ops, which run on the host at the call.
#include <cmath>

#include "support/reference.h"

namespace pentad::test {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr DType kInt = DType::Int32;

Tensor ints(const Values& values) {
  return tensor(values, kInt);
}

// The expected numbers are what TF.js 4.22 gives.
TEST(RandomOps, SeedsGiveTheNumbersOfTfjs) {
  const std::tuple<Seed, double, double> uniforms[] = {
      {42, 0.68486351, 0.54632449},      {0, 0.59452641, 0.80658489},
      {-3.25, 0.80458915, 0.30529067},   {1e-6, 0.50692719, 0.34278208},
      {1.5e-7, 0.81722993, 0.52855742},  {1e20, 0.65076303, 0.10088621},
      {1e21, 0.12272517, 0.21616897},    {123456789012345680000.0, 0.068091199, 0.19771576},
      {"hello", 0.87506568, 0.33650842}, {"é😀", 0.2064774, 0.09060172}};
  for (const auto& [seed, first, second] : uniforms) {
    SCOPED_TRACE(*seed.text());
    expectClose(randomUniform({2}, 0, 1, kFloat, seed), tensor({first, second}), 1e-7);
  }
  expectEqual(randomUniformInt({6}, 0, 25, 7), ints({9, 0, 4, 12, 4, 2}));
  expectEqual(randomUniformInt({6}, -5, 20, 7), ints({4, -5, -1, 7, -1, -3}));
  expectClose(randomNormal({5}, 1, 2, kFloat, 7),
              tensor({-1.7421056, 1.0585735, -1.1843733, -1.3548397, 3.6013765}));
  expectEqual(randomNormal({5}, 0, 10, kInt, 7), ints({-14, 0, -11, -12, 13}));
  expectClose(randomStandardNormal({5}, kFloat, 7) * 2 + 1, randomNormal({5}, 1, 2, kFloat, 7));
  expectClose(slice(truncatedNormal({200}, 0, 1, kFloat, 7), 196),
              tensor({0.76439279, -1.2085078, -0.13220713, 0.18384257}));
  expectClose(randomGamma({4}, 2.5, 2, kFloat, 7), tensor({6.8032765, 0.9953962, 3.396749, 1.5477071}));
  expectClose(randomGamma({4}, 0.5, 1, kFloat, 7),
              tensor({0.074776858, 0.0033613606, 0.086122938, 0.17332347}));
  expectEqual(randomGamma({6}, 9, 3, kInt, 7), ints({36, 12, 26, 18, 26, 12}));
  expectEqual(multinomial(tensor({0, 1, 2, 0.5}), 10, 7), ints({2, 0, 1, 2, 1, 1, 2, 2, 2, 2}));
  expectEqual(dropout(ones({8}), 0.5, {}, 7), tensor({0, 0, 0, 2, 0, 0, 0, 0}));
}

TEST(RandomOps, UnseededDrawsDifferEvenWhenCompiled) {
  const TensorFunction noisy =
      compile([](const std::vector<Tensor>& xs) { return std::vector{xs[0] + randomNormal({64})}; });
  const std::vector<float> first = noisy({zeros({64})})[0].data();
  EXPECT_NE(noisy({zeros({64})})[0].data(), first);
}

TEST(RandomOps, RowsOfAMultinomialAreIndependent) {
  const Tensor probabilities = tile(tensor({{0.25, 0, 0.75, 0}}), {4000, 1});
  const Tensor shares = mean(oneHot(flatten(multinomial(probabilities, 1, 5, true)), 4), 0);
  expectClose(shares, tensor({0.25, 0, 0.75, 0}), 0.02);
  expectEqual(multinomial(tensor({0, 0.5, 0}), 50, 5, true), ones({50}, kInt));
}

TEST(RandomOps, DropoutSharesChoicesOverItsNoiseShape) {
  const Tensor dropped = dropout(ones({500, 3}), 0.2, Shape{500, 1}, 1);
  expectEqual(max(dropped, 1), min(dropped, 1));
  expectClose(max(dropped), scalar(1.25));
  expectClose(mean(dropped), scalar(1), 0.05);
}

TEST(RandomOps, RandCallsInOrder) {
  double next = 0;
  expectEqual(rand({2, 2}, [&] { return next += 1.5; }, kInt), ints({{1, 3}, {4, 6}}));
}

TEST(RandomOps, RefuseBadArguments) {
  expectError([] { randomUniform({-1}); }, "randomUniform");
  expectError([] { randomUniform({1}, 0, 1, DType::String); }, "cannot make string values");
  expectError([] { randomUniform({1}, 0, 1, kFloat, "\xff"); }, "UTF-8");
  expectError([] { randomNormal({1}, 0, 1, DType::Bool); }, "cannot make bool values");
  expectError([] { truncatedNormal({1}, std::nan("")); }, "mean must be finite");
  expectError([] { randomGamma({1}, -1); }, "must be positive");
  expectError([] { multinomial(ones({1}), 1); }, "at least 2 outcomes");
  expectError([] { multinomial(ones({2}), -1); }, "multinomial");
  expectError([] { dropout(ones({2}), 1); }, "rate must be in [0, 1)");
  expectError([] { dropout(ones({2}), 0.5, Shape{3}); }, "noiseShape");
}

TEST(Sparse, BecomesDense) {
  expectEqual(sparseToDense(ints({{0, 1}, {1, 0}, {0, 1}}), tensor({5, 6, 7}), {2, 2}, scalar(-1)),
              tensor({{-1, 7}, {6, -1}}));
  expectEqual(sparseToDense(ints({2, 0}), ints(4), {3}), ints({4, 0, 4}));
  expectEqual(sparseToDense(ints(1), scalar("b"), {2}, scalar("a")), tensor({"a", "b"}));
  expectError([] { sparseToDense(ints({{0, 2}}), scalar(1), {2, 2}); }, "sparseToDense: the index value 2");
  expectError([] { sparseToDense(ints({0}), scalar(1), {2, 2}); }, "cannot index");
}

TEST(Sparse, FillsEmptyRowsInOrder) {
  const auto result = sparse::sparseFillEmptyRows(ints({{2, 3}, {0, 1}, {2, 1}}), tensor({"a", "b", "c"}),
                                                  ints({4, 5}), scalar("-"));
  expectEqual(result.outputIndices, ints({{0, 1}, {1, 0}, {2, 3}, {2, 1}, {3, 0}}));
  expectEqual(result.outputValues, tensor({"b", "-", "a", "c", "-"}));
  expectEqual(result.emptyRowIndicator, tensor({false, true, false, true}));
  expectEqual(result.reverseIndexMap, ints({2, 0, 3}));
  expectEqual(sparse::sparseFillEmptyRows(zeros({0, 1}, kInt), zeros({0}), ints({2}), scalar(3)).outputValues,
              tensor({3, 3}));
  expectError([] { sparse::sparseFillEmptyRows(ints({{5}}), ones({1}), ints({5}), scalar(0)); }, "5 >= 5");
  expectError([] { sparse::sparseFillEmptyRows(ints({{0}}), ones({2}), ints({5}), scalar(0)); }, "2 values");
}

TEST(Sparse, ReshapesAsDenseTensorsDo) {
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Tensor mask = random.integers(random.shape(4, 1, 5), 0, 1).toTensor(DType::Bool);
    const Shape& from = mask.shape();
    const Shape to{from[3], -1, from[1]};
    const auto result = sparse::sparseReshape(where(mask), tensor(from), tensor(to));
    expectEqual(result.outputIndices, where(reshape(mask, to)));
    expectEqual(result.outputShape, tensor(reshape(mask, to).shape()));
  }
  const Tensor huge = ints({1 << 30, 1 << 30});
  expectEqual(sparse::sparseReshape(ints({{3, 5}}), huge, ints({1 << 29, -1, 1 << 30})).outputIndices,
              ints({{1, 1, 5}}));
  expectError([&] { sparse::sparseReshape(ints({{3, 5}}), huge, concat({huge, huge})); }, "2^63");
  expectError([&] { sparse::sparseReshape(ints({{3, 5}}), huge, ints({-1})); }, "the length for -1");
  expectError([] { sparse::sparseReshape(ints({{6}}), ints({6}), ints({2, 3})); }, "6 >= 6");
  expectError([] { sparse::sparseReshape(ints({{0}}), ints({6}), ints({-1, 4})); }, "multiple of 4");
}

TEST(Sparse, ReducesSegments) {
  const Tensor data = tensor({{1, -2}, {3, 4}, {6, -7}}), rows = ints({0, 2, 1}), ids = ints({0, 0, 2});
  expectEqual(sparse::sparseSegmentSum(data, rows, ids), tensor({{7, -9}, {0, 0}, {3, 4}}));
  expectEqual(sparse::sparseSegmentMean(data, rows, ids), tensor({{3.5, -4.5}, {0, 0}, {3, 4}}));
  expectEqual(sparse::sparseSegmentMean(data.toInt(), rows, ids), ints({{3, -4}, {0, 0}, {3, 4}}));
  expectEqual(sparse::sparseSegmentMean(data, zeros({0}, kInt), zeros({0}, kInt)), zeros({0, 2}));
  expectError([&] { sparse::sparseSegmentSum(data, rows, ints({1, 0, 2})); }, "not increasing");
  expectError([&] { sparse::sparseSegmentSum(data, ints({0, 3, 1}), ids); },
              "indices[1] == 3 out of range [0, 3)");
}

// [[[1, 2], []], [], [[3], [4, 5, 6], [7]]]
struct Nested {
  Tensor outer = ints({0, 2, 2, 5});
  Tensor inner = ints({0, 2, 2, 3, 6, 7});
  Tensor values = tensor({1, 2, 3, 4, 5, 6, 7});
};

TEST(Ragged, GathersRows) {
  const Nested nested;
  const auto picked = raggedGather({nested.outer, nested.inner}, nested.values, ints({{2}, {1}, {0}}));
  ASSERT_EQ(picked.outputNestedSplits.size(), 3);
  expectEqual(picked.outputNestedSplits[0], ints({0, 1, 2, 3}));
  expectEqual(picked.outputNestedSplits[1], ints({0, 3, 3, 5}));
  expectEqual(picked.outputNestedSplits[2], ints({0, 1, 4, 5, 7, 7}));
  expectEqual(picked.outputDenseValues, tensor({3, 4, 5, 6, 7, 1, 2}));
  const auto one = raggedGather({nested.outer, nested.inner}, nested.values, ints(0));
  ASSERT_EQ(one.outputNestedSplits.size(), 1);
  expectEqual(one.outputNestedSplits[0], ints({0, 2, 2}));
  expectError([&] { raggedGather({nested.inner}, nested.values, ints({5})); },
              "indices[0] = 5 is not in [0, 5)");
  expectError([&] { raggedGather({ints({0, 6}), nested.inner}, nested.values, ints(0)); }, "past values");
}

TEST(Ragged, BecomesDense) {
  using enum RowPartitionType;
  const Nested nested;
  const Tensor whole = tensor({{{1, 2, 0}, {0, 0, 0}, {0, 0, 0}},
                               {{0, 0, 0}, {0, 0, 0}, {0, 0, 0}},
                               {{3, 0, 0}, {4, 5, 6}, {7, 0, 0}}});
  const std::vector<Tensor> rowIds{ints(3), ints({0, 0, 2, 2, 2}), ints({0, 0, 2, 3, 3, 3, 4})};
  const auto fromSplits = [&](const Tensor& shape, const Tensor& values) {
    return raggedTensorToTensor(shape, values, scalar(0), {nested.outer, nested.inner},
                                {RowSplits, RowSplits});
  };
  expectEqual(fromSplits(ints(-1), nested.values), whole);
  expectEqual(fromSplits(ints({4, 2, 2}), nested.values),
              pad(slice(whole, 0, {3, 2, 2}), {{0, 1}, {0, 0}, {0, 0}}));
  expectEqual(raggedTensorToTensor(ints({2, -1, -1}), nested.values, scalar(0), rowIds,
                                   {FirstDimSize, ValueRowIds, ValueRowIds}),
              slice(whole, 0, 2));
  expectEqual(raggedTensorToTensor(ints({2, 1, -1}), tensor({{"a", "b"}}), tensor({"x", "y"}),
                                   {ints({0, 0, 1})}, {RowSplits}),
              tensor({{{"x", "y"}}, {{"a", "b"}}}));
  expectError([&] { fromSplits(ints({3, 3}), nested.values); }, "are incompatible");
  expectError([&] { fromSplits(ints(-1), ones({6})); }, "hold 7 values, but there are 6");
  expectError(
      [&] {
        raggedTensorToTensor(ints(-1), ones({1}), scalar(0), {ints(1), ints({1})},
                             {FirstDimSize, ValueRowIds});
      },
      "row ids must be in [0, 1)");
}

TEST(Ragged, CountsRanges) {
  const auto ranges = raggedRange(ints({0, 5, 8, 16777217}), ints({3, 5, 2, 16777219}), ints({2, 1, -3, 1}));
  expectEqual(ranges.rtNestedSplits, ints({0, 2, 2, 4, 6}));
  expectEqual(ranges.rtDenseValues, ints({0, 2, 8, 5, 16777217, 16777218}));
  expectEqual(raggedRange(scalar(1), tensor({2, 0}), scalar(0.5)).rtDenseValues, tensor({1, 1.5}));
  expectError([] { raggedRange(scalar(0), scalar(1), scalar(0)); }, "delta != 0");
  expectError([] { raggedRange(scalar(0), scalar(std::nan("")), scalar(1)); }, "Requires");
  expectError([] { raggedRange(scalar(0), tensor({2e9, 2e9}), scalar(1)); }, "Requires");
  expectError([] { raggedRange(ones({2}), ones({3}), scalar(1)); }, "the same shape");
}

TEST(Strings, MakeNGrams) {
  const Tensor words = tensor({"a", "b", "c", "d"}), splits = ints({0, 3, 4});
  const auto padded = string::stringNGrams(words, splits, {"|", {2, 1}, "<", ">", -1});
  expectEqual(padded.nGrams, tensor({"<|a", "a|b", "b|c", "c|>", "a", "b", "c", "<|d", "d|>", "d"}));
  expectEqual(padded.nGramsSplits, ints({0, 7, 10}));
  expectEqual(string::stringNGrams(words, splits, {.nGramWidths = {3}}).nGrams, tensor({"a b c"}));
  expectEqual(string::stringNGrams(words, splits, {" ", {5}, "<", ">", 1, true}).nGrams,
              tensor({"< a b c >", "< d >"}));
  expectError([&] { string::stringNGrams(words, ints({0, 5}), {}); }, "must be in [0, 4]");
  expectError([&] { string::stringNGrams(words, splits, {.nGramWidths = {1 << 30}, .padWidth = -1}); },
              "stringNGrams: the result's strings are past the limit");
}

TEST(Strings, Split) {
  const Tensor text = tensor({"a, b", "", ",c"});
  const string::Tokens tokens = string::stringSplit(text, ", ");
  expectEqual(tokens.values, tensor({"a", "b", "c"}));
  expectEqual(tokens.indices, ints({{0, 0}, {0, 1}, {2, 0}}));
  expectEqual(tokens.shape, ints({3, 2}));
  expectEqual(string::stringSplit(text, ",", false).values, tensor({"a", " b", "", "c"}));
  expectEqual(string::stringSplit(tensor({"ab"}), "").values, tensor({"a", "b"}));
  expectError([] { string::stringSplit(scalar(std::string(1 << 26, 'a')).reshape({1}), ""); },
              "stringSplit: the result's strings are past the limit");
}

TEST(Strings, GatherAsNumbersDo) {
  const Tensor numbers = reshape(range(0, 24, 1, DType::Int32), {2, 2, 3, 2});
  const auto spelled = [](const Tensor& x) {
    std::vector<std::string> strings;
    for (const int value : x.data<int>()) strings.push_back(std::to_string(value));
    return Tensor::fromStrings(std::move(strings), x.shape());
  };
  const Tensor indices = ints({{1, 0}, {0, 1}, {1, 1}});
  expectEqual(gatherND(spelled(numbers), indices), spelled(gatherND(numbers, indices)));
  const Tensor rows = ints({{2, 0}, {1, 2}});
  expectEqual(gather(spelled(numbers), rows, 2, 1), spelled(gather(numbers, rows, 2, 1)));
  expectError([&] { gather(spelled(numbers), rows); }, "the index value 2 is not in [0, 1]");
}

TEST(Strings, HashAsTfjsDoes) {
  const Tensor text =
      tensor({"", "a", "TensorFlow", std::string(20, 'x'), std::string(40, 'y'), std::string(100, 'z')});
  expectEqual(string::stringToHashBucketFast(text, INT32_MAX),
              ints({1699943623, 493484721, 514838136, 1937435140, 565115979, 1003572947}));
  expectError([&] { string::stringToHashBucketFast(text, 0); }, "at least 1");
}

TEST(Strings, ReplaceMatches) {
  const Tensor text = tensor({"ab ab", "é"});
  expectEqual(string::staticRegexReplace(text, "(a)(b)", "$2$1"), tensor({"ba ba", "é"}));
  expectEqual(string::staticRegexReplace(text, ".", "[$&$$\\1$3]", false),
              tensor({"[a$\\1$3]b ab", "[é$\\1$3]"}));
  expectError([&] { string::staticRegexReplace(text, "(", ""); }, "staticRegexReplace: the pattern");
}

}  // namespace
}  // namespace pentad::test
