#include <array>
#include <cmath>
#include <complex>
#include <list>
#include <sstream>

#include "support/reference.h"

namespace pentad::test {
namespace {

using testing::ElementsAre;

template <typename T>
using List = std::vector<T>;

TEST(Creation, NestedAndFlatValuesGiveTheSameTensor) {
  const Tensor nested = tensor5d({{{{{1}, {2}}, {{3}, {4}}}, {{{5}, {6}}, {{7}, {8}}}}});
  EXPECT_EQ(nested.dtype(), DType::Float32);
  expectEqual(nested, ramp({1, 2, 2, 2, 1}));
  expectEqual(tensor5d({1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 2, 2, 1}), nested);
  expectEqual(tensor5d({{{{{1}, {2}}, {{3}, {4}}}, {{{5}, {6}}, {{7}, {8}}}}}, {1, 2, 2, 2, 1}), nested);
  const List<List<List<List<List<float>>>>> lists{{{{{1}, {2}}, {{3}, {4}}}, {{{5}, {6}}, {{7}, {8}}}}};
  expectEqual(tensor5d(lists), nested);
  expectEqual(tensor5d(lists, DType::Int32), nested.toInt());
  expectEqual(tensor5d(ramp({8}).values, Shape{1, 2, 2, 2, 1}), nested);
}

TEST(Creation, EveryRankTakesBraces) {
  expectEqual(scalar(1), ramp({}));
  expectEqual(tensor({1}, {}), ramp({}));
  expectEqual(tensor1d({1}), ramp({1}));
  expectEqual(tensor1d({1, 2}, {2}), ramp({2}));
  expectEqual(tensor2d({{1}}), ramp({1, 1}));
  expectEqual(tensor2d({{1}, {2}}), ramp({2, 1}));
  expectEqual(tensor3d({{{1, 2}}}), ramp({1, 1, 2}));
  expectEqual(tensor4d({1, 2}, {1, 2, 1, 1}), ramp({1, 2, 1, 1}));
  expectEqual(tensor6d({{{{{{1}}}}}, {{{{{2}}}}}}), ramp({2, 1, 1, 1, 1, 1}));
  expectEqual(tensor({{1, 2}, {3, 4}}, {2, 1, 2}), ramp({2, 1, 2}));
  expectEqual(tensor1d({}), ramp({0}));
  expectEqual(tensor2d({{}, {}}), ramp({2, 0}));
  expectEqual(tensor3d(List<List<List<float>>>(2)), ramp({2, 0, 0}));
  expectEqual(tensor({1}, Shape(kMaxRank, 1)), ramp(Shape(kMaxRank, 1)));
}

TEST(Creation, TakesAnyContainer) {
  const float plain[2][2] = {{1, 2}, {3, 4}};
  expectEqual(tensor2d(plain), ramp({2, 2}));
  expectEqual(tensor2d(std::list<std::array<double, 2>>{{1, 2}, {3, 4}}), ramp({2, 2}));
  expectEqual(tensor({List<float>{1, 2}, List<float>{3, 4}}), ramp({2, 2}));
  expectEqual(tensor2d(List<uint8_t>{1, 2}, std::array{2, 1}), ramp({2, 1}));
}

TEST(Creation, InfersAndConvertsDTypes) {
  EXPECT_EQ(tensor({1, 2}).dtype(), DType::Float32);
  EXPECT_EQ(tensor(List<int>{1, 2}).dtype(), DType::Int32);
  EXPECT_EQ(tensor({true, false}).dtype(), DType::Bool);
  EXPECT_EQ(tensor(List<bool>{true}).dtype(), DType::Bool);
  EXPECT_EQ(tensor({true, 2}).dtype(), DType::Float32);
  EXPECT_THAT(tensor({"a", "bc"}).data<std::string>(), ElementsAre("a", "bc"));
  EXPECT_THAT(tensor({std::complex<float>(1, 2), 3}).data(), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(tensor({16777217, -1.9}, DType::Int32).data<int32_t>(), ElementsAre(16777217, -1));
  EXPECT_THAT(tensor(List<float>{0, -2}, DType::Bool).data<bool>(), ElementsAre(false, true));
  EXPECT_THAT(tensor({-5, 7.5, 300, NAN}).data<uint8_t>(), ElementsAre(0, 7, 255, 0));
  EXPECT_EQ(tensor({{2.5}}).item<double>(), 2.5);
}

TEST(Creation, RefusesEachMistakeInItsOwnWords) {
  expectError([] { tensor5d({1, 2}, Shape{1, 2, 1, 1}); }, "tensor5d: the shape must have 5 numbers");
  expectError([] { tensor5d({{1}, {2}}); }, "tensor5d: the values must be nested 5 deep or flat");
  expectError([] { tensor5d({1, 2}); }, "tensor5d: flat values need a shape");
  expectError([] { tensor5d({{{{{1}, {2, 3}}}}}); }, "tensor5d: the nesting is ragged");
  expectError([] { tensor5d({1, 2, 3}, {1, 2, 1, 1, 1}); }, "tensor5d: shape [1,2,1,1,1] needs 2 values");
  expectError([] { tensor2d({{1, 2}}, {2, 1}); }, "tensor2d: the values are nested as [1,2]");
  expectError([] { tensor2d(List<List<int>>{{1}, {}}); }, "tensor2d: the nesting is ragged");
  expectError([] { tensor({1, {2}}); }, "tensor: the nesting is ragged");
  expectError([] { tensor({1, "a"}); }, "tensor: the values mix strings and numbers");
  expectError([] { tensor({"a"}, DType::Int32); }, "tensor: cannot make int32 from string");
  expectError([] { tensor(List<int64_t>{int64_t{1} << 40}); }, "does not fit in int32");
  expectError([] { scalar({1, 2}); }, "scalar: needs one value");
  expectError([] { zeros({2, -1}); }, "zeros: shape [2,-1] has a negative length");
  expectError([] { ones({1 << 20, 1 << 20}); }, "ones: shape [1048576,1048576] is past the limit");
  expectError([] { zeros(Shape(kMaxRank + 1, 1)); }, "zeros: rank 33");
  expectError([] { range(0, 1, 0); }, "range: cannot have a step of zero");
  expectError([] { range(0, 1e30); }, "range: 1e+30 values");
  expectError([] { range(0, NAN); }, "must be finite");
  expectError([] { linspace(0, 1, 0); }, "linspace: num must be at least 1");
  expectError([] { ones({2}).item(); }, "item: needs one element");
  expectError([] { scalar("a").data(); }, "data: a string tensor");
  expectError([] { relu(Tensor()); }, "relu: x is an undefined tensor");
}

TEST(Creation, Patterns) {
  expectEqual(fill({2, 3}, 7), filled({2, 3}, 7));
  expectEqual(fill({2}, "a"), tensor({"a", "a"}));
  expectEqual(zerosLike(tensor({"a"})), tensor({""}));
  expectEqual(onesLike(tensor({false})), tensor({true}));
  EXPECT_THAT(ones({2}, DType::Complex64).data(), ElementsAre(1, 0, 1, 0));
  expectEqual(range(1, 8, 3), tensor({1, 4, 7}));
  expectEqual(range(3, 0), tensor({3, 2, 1}));
  expectEqual(range(3, 0, 2), ramp({0}));
  expectEqual(range(16777216, 16777218, 1, DType::Int32), tensor({16777216, 16777217}, DType::Int32));
  expectEqual(linspace(1, 0, 3), tensor({1, 0.5, 0}));
  expectEqual(linspace(2, 5, 1), tensor({2}));
  expectEqual(eye(2, 3, {1, 2, 1, 1}),
              generate({1, 2, 1, 1, 2, 3}, [](const Index& i) { return i[4] == i[5]; }));
  expectEqual(diag(tensor({1, NAN})), tensor({{1, 0}, {0, NAN}}));
  expectEqual(oneHot(tensor({2, -1}, DType::Int32), 3, 5, 1), tensor({{1, 1, 5}, {1, 1, 1}}, DType::Int32));

  const std::vector<Tensor> grids = meshgrid(tensor({1, 2, 3}), tensor({4, 5}));
  expectEqual(grids[0], tensor({{1, 2, 3}, {1, 2, 3}}));
  expectEqual(grids[1], tensor({{4, 4, 4}, {5, 5, 5}}));
  expectEqual(meshgrid(tensor({1, 2, 3}), tensor({4, 5}), GridIndexing::IJ)[0], transpose(grids[0]));
}

TEST(Creation, Buffer) {
  TensorBuffer values = buffer({2, 2}, DType::Int32);
  values.set(3, 0, 1);
  values.set(5, {1, 0});
  const Tensor before = values.toTensor();
  values.set(9, 0, 1);
  EXPECT_EQ(values.get(0, 1), 9);
  expectEqual(before, tensor({{0, 3}, {5, 0}}, DType::Int32));
  EXPECT_EQ(buffer({2}, DType::String, {"a", "b"}).getString({1}), "b");
  expectError([&] { values.get(0, 2); }, "buffer: location [0,2] is not in shape [2,2]");
  expectError([&] { values.set("a", 0, 0); }, "buffer: holds int32");
}

// The expected texts are what TF.js 4.22 prints.
TEST(Printing, MatchesTensorFlowJs) {
  const std::pair<Tensor, std::string> cases[] = {
      {scalar(0.1), "Tensor\n    0.10000000149011612"},
      {scalar("hi"), "Tensor\n    hi"},
      {ramp({1, 2, 2, 2, 1}).toTensor(),
       "Tensor\n    [[[[[1],\n        [2]],\n\n       [[3],\n        [4]]],\n\n\n      [[[5],\n        "
       "[6]],\n\n       [[7],\n        [8]]]]]"},
      {ramp({1, 2}).toTensor(), "Tensor\n     [[1, 2],]"},
      {ramp({25}).toTensor(), "Tensor\n    [1, 2, 3, ..., 23, 24, 25]"},
      {ramp({21, 21}).toTensor(),
       "Tensor\n    [[1  , 2  , 3  , ..., 19 , 20 , 21 ],\n     [22 , 23 , 24 , ..., 40 , 41 , 42 ],\n     "
       "[43 , 44 , 45 , ..., 61 , 62 , 63 ],\n     ...,\n     [379, 380, 381, ..., 397, 398, 399],\n     "
       "[400, 401, 402, ..., 418, 419, 420],\n     [421, 422, 423, ..., 439, 440, 441]]"},
      {ramp({21, 1, 1}).toTensor(),
       "Tensor\n    [ [[1 ],],\n\n      [[2 ],],\n\n      [[3 ],],\n\n     ...\n      [[19],],\n\n      "
       "[[20],],\n\n      [[21],]]"},
      {ramp({2, 0}).toTensor(), "Tensor\n    [[],\n     []]"},
      {ramp({0, 2}).toTensor(), "Tensor\n     []"},
      {ramp({2, 0, 2}).toTensor(), "Tensor\n    [ [],\n\n      []]"},
      {tensor({0.1, -0.00390625, 1e-7, 1e-8, 2e-6, 1e20, 1e22, NAN, -INFINITY}),
       "Tensor\n    [0.1, -0.0039063, 1e-7, 0, 0.000002, 100000002004087730000, 9.999999778196308e+21, NaN, "
       "-Infinity]"},
      {tensor({{"é", "abc"}, {"xy", ""}}), "Tensor\n    [['é' , 'abc'],\n     ['xy', ''   ]]"},
      {tensor({{true}, {false}}), "Tensor\n    [[true ],\n     [false]]"},
      {complex(tensor({1, 2.5}), tensor({-3, 4})), "Tensor\n    [1 + -3j, 2.5 + 4j]"},
  };
  for (const auto& [x, text] : cases) EXPECT_EQ(x.toString(), text);

  EXPECT_EQ(tensor({true}).toString(true),
            "Tensor\n  dtype: bool\n  rank: 1\n  shape: [1]\n  values:\n    [true]");
  testing::internal::CaptureStdout();
  scalar(2).print();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "Tensor\n    2\n");
  std::ostringstream stream;
  stream << scalar(2);
  EXPECT_EQ(stream.str(), "Tensor\n    2");
}

TEST(Random, IntegersAreUniformAcrossZero) {
  for (const Tensor& draws :
       {randomUniformInt({4000}, -2, 2, 1), randomUniform({4000}, -2, 2, DType::Int32, 1)}) {
    const std::vector<int> values = draws.data<int>();
    for (int value = -2; value < 2; ++value)
      EXPECT_NEAR(std::count(values.begin(), values.end(), value), 1000, 100);
  }
}

}  // namespace
}  // namespace pentad::test
