// Each shader template against the CPU, at sizes on both sides of its choices: single words or quads, one
// group or a split, and each tile.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "gpu/compare.h"
#include "runtime/apply.h"

namespace pentad::test {
namespace {

using ir::Opcode;
using ir::Type;
using Results = std::vector<Tensor>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Tensor run(const ir::Primitive& primitive, std::initializer_list<runtime::Argument> inputs, int64_t words,
           DType dtype = DType::Float32) {
  return runtime::apply("test", primitive, inputs, {dtype, {words}});
}

DType dtypeOf(Type type) {
  return type == Type::Float ? DType::Float32 : DType::Int32;
}

template <typename T>
Tensor tensorOf(const std::vector<T>& values) {
  const DType dtype = std::is_same_v<T, float> ? DType::Float32 : DType::Int32;
  return Tensor::fromBytes(std::as_bytes(std::span(values)), {std::ssize(values)}, dtype);
}

/// Few distinct values, so that there are ties, with NaN and infinities among them.
Tensor tiesAndSpecials(int64_t count) {
  const float choices[] = {kNan, -kInfinity, -1, 0, 1, 2, 3, -kInfinity, kNan, kInfinity};
  const Tensor picks = integers({count}, std::size(choices));
  std::vector<float> values;
  for (int32_t pick : runtime::hostValues<int32_t>(picks)) values.push_back(choices[pick]);
  return tensorOf(values);
}

/// For a sum of this many products of noise.
Tolerance sumOf(int64_t terms) {
  return {2e-5, 2e-6 * std::sqrt(terms)};
}

// ---- opcodes ----

/// Applies the opcode to every combination of `values`.
Tensor applyToAll(Opcode opcode, Type type, const Tensor& values) {
  const int arity = ir::arity(opcode);
  ir::Map map{ir::Dims(arity, values.size()), {}, {{opcode, type, {}}}, {ir::Register(arity)}};
  for (int operand = 0; operand < arity; ++operand) {
    map.inputs.emplace_back(arity, 0)[operand] = 1;
    map.code[0].operands[operand] = operand;
  }
  const bool givesInt = opcode == Opcode::ToInt || (opcode >= Opcode::Equal && opcode <= Opcode::LessEqual);
  const DType dtype = givesInt ? DType::Int32 : opcode == Opcode::ToFloat ? DType::Float32 : dtypeOf(type);
  return runtime::apply("test", map, std::vector<runtime::Argument>(arity, values), {dtype, map.dims});
}

bool takes(Opcode opcode, Type type) {
  const auto within = [&](Opcode first, Opcode last) { return opcode >= first && opcode <= last; };
  if (type == Type::Int) return !within(Opcode::Ceil, Opcode::ToInt) && !within(Opcode::Div, Opcode::Step);
  return opcode != Opcode::ToFloat && !within(Opcode::BitwiseAnd, Opcode::Select);
}

TEST(GpuOpcodes, MatchTheCpuOnOrdinaryAndSpecialValues) {
  std::vector<float> floats = {kNan};
  for (float value :
       {0.F, 1e-12F,     1e-4F, 0.1F, 0.3F, 0.5F, 0.75F, 0.999F, 1.F,     1.001F, 1.5F,  2.F,      2.5F,
        3.F, 3.1415927F, 6.F,   7.F,  21.F, 49.F, 80.F,  89.F,   1000.5F, 3e9F,   1e18F, kInfinity}) {
    floats.insert(floats.end(), {value, -value});
  }
  const std::vector<int32_t> ints = {0, 1, -1, 2, -2, 3, 7, -7, 31, 100, 16777217, INT32_MAX, INT32_MIN};
  for (int number = 0; number < ir::kOpcodeCount; ++number) {
    const auto opcode = static_cast<Opcode>(number);
    SCOPED_TRACE(ir::nameOf(opcode));
    // Vulkan's table allows pow an error that grows with the result's exponent, and lets subnormals be zero.
    const Tolerance tolerance{opcode == Opcode::Pow ? 2e-5 : 1e-6, std::numeric_limits<float>::min()};
    if (takes(opcode, Type::Float)) {
      expectSameOnGpu([&] { return Results{applyToAll(opcode, Type::Float, tensorOf(floats))}; }, tolerance);
    }
    if (takes(opcode, Type::Int)) {
      expectSameOnGpu([&] { return Results{applyToAll(opcode, Type::Int, tensorOf(ints))}; });
    }
  }
}

TEST(GpuOpcodes, DivideAndRaiseWholeNumbersExactly) {
  std::vector<float> numbers;
  for (int number = 1; number <= 60; ++number) numbers.push_back(static_cast<float>(number));
  expectSameOnGpu([&] {
    return Results{applyToAll(Opcode::FloorDiv, Type::Float, tensorOf(numbers)),
                   applyToAll(Opcode::Mod, Type::Float, tensorOf(numbers)),
                   applyToAll(Opcode::Pow, Type::Float, tensorOf<float>({0, 1, 2, 3, 4, 5, 6, 7}))};
  });
}

// TF.js's specs ask for absolute errors that, for large results, leave no room but for the nearest float.
TEST(GpuOpcodes, RoundLargeExponentialsAndTangentsAlmostExactly) {
  const UseDevice use(gpuUnderTest());
  const auto expectNearest = [](Opcode opcode, double (*exact)(double), const std::vector<float>& inputs) {
    const Tensor results = applyToAll(opcode, Type::Float, tensorOf(inputs));
    for (size_t index = 0; index < inputs.size(); ++index) {
      const double expected = exact(inputs[index]), lastPlace = std::ldexp(1.0, std::ilogb(expected) - 23);
      ASSERT_NEAR(runtime::hostValues<float>(results)[index], expected, 0.6 * lastPlace) << inputs[index];
    }
  };
  std::vector<float> exponents, poles;
  for (int step = -800; step < 800; ++step) {
    exponents.push_back(static_cast<float>(step) / 10);
    poles.push_back(static_cast<float>((step + 0.5) * std::numbers::pi));
  }
  expectNearest(Opcode::Exp, std::exp, exponents);
  expectNearest(Opcode::Tan, std::tan, poles);
}

// ---- movement ----

TEST(GpuMovement, CopiesViews) {
  const struct {
    ir::Dims dims;
    ir::Strides strides;
    int64_t offset;
  } cases[] = {{{3, 5}, {1, 3}, 0},
               {{2001}, {1}, 1},
               {{2000}, {1}, 3},
               {{2000}, {1}, 4},
               {{40, 64}, {64, -1}, 63},
               {{40, 64}, {-64, 2}, 2500},
               {{40, 64}, {1, 0}, 0},
               {{2, 70, 45}, {3150, 1, 70}, 0},
               {{3, 700}, {1, 3}, 0},
               {{700, 3}, {-1, 700}, 699},
               {{65, 3, 66}, {1, 65, 195}, 1}};
  const Tensor x = noise({13000});
  for (const auto& [dims, strides, offset] : cases) {
    SCOPED_TRACE(toString(dims) + " by " + toString(strides));
    const ir::Map copy{dims, {strides}, {}, {0}};
    const runtime::Argument view(x, offset);
    expectSameOnGpu([&] { return Results{run(copy, {view}, product(copy.dims))}; });
  }
}

TEST(GpuMovement, MixesTransposedAndPlainInputsIntoSeveralOutputs) {
  const ir::Map map{{50, 70},
                    {{1, 50}, {70, 1}, {0, 1}},
                    {{Opcode::Mul, Type::Float, {0, 1}}, {Opcode::Sub, Type::Float, {3, 2}}},
                    {3, 4}};
  const Tensor x = noise({3500});
  const runtime::ResultType result{DType::Float32, {3500}};
  expectSameOnGpu([&] {
    return runtime::applyMany("test", map, std::vector<runtime::Argument>(3, x), {result, result});
  });
}

TEST(GpuMovement, Pads) {
  using enum ir::Pad::Mode;
  const Tensor x = noise({2000}), fill = noise({1}, 7);
  for (const ir::Pad::Mode mode : {Constant, Reflect, Symmetric}) {
    for (const ir::Pad& pad :
         {ir::Pad{mode, {3, 4}, {2, 0}, {1, 3}}, ir::Pad{mode, {2, 9, 7, 8}, {0, 1, 2, 0}, {0, 3, 1, 0}},
          ir::Pad{mode, {90, 12}, {0, 4}, {0, 8}}}) {
      int64_t words = 1;
      for (size_t axis = 0; axis < pad.dims.size(); ++axis) {
        words *= pad.before[axis] + pad.dims[axis] + pad.after[axis];
      }
      expectSameOnGpu(
          [&] { return Results{run(pad, {x}, words), mode == Constant ? run(pad, {x, fill}, words) : x}; });
    }
  }
}

TEST(GpuMovement, ConcatenatesAndCounts) {
  const Tensor a = noise({2400}), b = noise({2400}, 2);
  expectSameOnGpu([&] {
    return Results{run(ir::Concat{200, {8, 3, 1, 8}}, {a, b, a, b}, 4000),
                   run(ir::Concat{2, {1, 2}}, {a, b}, 6), run(ir::Iota{1031}, {}, 1031, DType::Int32)};
  });
}

// ---- along an axis ----

// The long ones would pass the software driver's limit on loops if they were not split.
constexpr ir::AxisSplit kSplits[] = {{1, 1, 1},   {3, 5, 2},     {37, 100, 1},  {2, 300, 12},
                                     {5, 301, 3}, {1, 70001, 1}, {2, 70000, 4}, {3, 2, 700}};

int64_t wordsOf(const ir::AxisSplit& axis) {
  return axis.outer * axis.extent * axis.inner;
}

TEST(GpuAxes, Reduce) {
  using enum ir::Reduce::Kind;
  for (const ir::AxisSplit& axis : kSplits) {
    SCOPED_TRACE(axis.extent);
    const int64_t lines = axis.outer * axis.inner;
    const Tensor x = noise({wordsOf(axis)}), specials = tiesAndSpecials(x.size()),
                 ints = integers(x.shape(), 1000);
    const auto reduce = [&] {
      const Tensor squares =
          run(ir::Map{{x.size()}, {{1}}, {{Opcode::Mul, Type::Float, {0, 0}}}, {1}}, {x}, x.size());
      return Results{run(ir::Reduce{Sum, Type::Float, axis}, {squares}, lines),
                     run(ir::Reduce{Mean, Type::Float, axis}, {x}, lines),
                     run(ir::Reduce{Max, Type::Float, axis}, {specials}, lines),
                     run(ir::Reduce{Min, Type::Int, axis}, {ints}, lines, DType::Int32),
                     run(ir::Reduce{Product, Type::Int, axis}, {ints}, lines, DType::Int32),
                     run(ir::ArgReduce{true, Type::Float, axis}, {specials}, lines, DType::Int32),
                     run(ir::ArgReduce{false, Type::Int, axis}, {ints}, lines, DType::Int32)};
    };
    expectSameOnGpu(reduce, {1e-5, 1e-6});
  }
}

TEST(GpuAxes, Scan) {
  for (const ir::AxisSplit& axis : kSplits) {
    SCOPED_TRACE(axis.extent);
    const Tensor x = noise({wordsOf(axis)}), ints = integers(x.shape(), 1000);
    const auto scan = [&] {
      return Results{run(ir::Scan{false, false, false, Type::Float, axis}, {x}, x.size()),
                     run(ir::Scan{true, false, true, Type::Float, axis}, {x}, x.size()),
                     run(ir::Scan{false, true, true, Type::Int, axis}, {ints}, x.size(), DType::Int32)};
    };
    expectSameOnGpu(scan, {1e-5, 1e-7 * axis.extent});
  }
}

TEST(GpuAxes, Softmax) {
  for (const ir::Softmax softmax : {ir::Softmax{1, 1}, {300, 2}, {5, 1000}, {3, 5001}, {2, 70000}}) {
    SCOPED_TRACE(softmax.extent);
    const Tensor x = noise({softmax.rows * softmax.extent}), specials = tiesAndSpecials(x.size());
    expectSameOnGpu([&] { return Results{run(softmax, {x}, x.size()), run(softmax, {specials}, x.size())}; },
                    {1e-5});
  }
}

// ---- contractions ----

/// relu(x + bias), for the planner to fuse.
Tensor addEpilogue(const Tensor& x, int64_t channels) {
  const ir::Map map{{x.size() / channels, channels},
                    {{channels, 1}, {0, 1}},
                    {{Opcode::Add, Type::Float, {0, 1}}, {Opcode::Relu, Type::Float, {2}}},
                    {3}};
  return run(map, {x, noise({channels}, 3)}, x.size());
}

TEST(GpuContractions, MatMul) {
  const ir::MatMul cases[] = {
      {{}, 2, 3, 4, {3, 1}, {4, 1}},
      {{}, 1, 300, 40, {300, 1}, {40, 1}},
      {{}, 50, 70, 1, {70, 1}, {1, 1}},
      {{}, 67, 33, 45, {33, 1}, {45, 1}},
      {{}, 68, 36, 44, {1, 68}, {1, 36}},
      {{2, 3}, 20, 12, 24, {0, 240, 12, 1}, {-288, 0, 24, 1}},
      {{}, 20, 70000, 16, {70000, 1}, {16, 1}},
      {{}, 8200, 4, 24, {4, 1}, {24, 1}},
      {{}, 32800, 4, 60, {4, 1}, {60, 1}},
      {{}, 2040, 12, 2044, {12, 1}, {2044, 1}},
  };
  for (const ir::MatMul& matMul : cases) {
    SCOPED_TRACE(toString(Shape{matMul.m, matMul.k, matMul.n}));
    const int64_t batch = product(matMul.batch);
    const Tensor a = noise({batch * matMul.m * matMul.k}), b = noise({batch * matMul.k * matMul.n}, 2);
    const runtime::Argument fromB(b, std::max<int64_t>(-matMul.b[0], 0));
    expectSameOnGpu(
        [&] { return Results{addEpilogue(run(matMul, {a, fromB}, batch * matMul.m * matMul.n), matMul.n)}; },
        sumOf(matMul.k));
  }
}

ir::WindowAxis slide(int64_t input, int64_t taps, int64_t stride = 1, int64_t pad = 0, int64_t dilation = 1) {
  return {input, (input + 2 * pad - (taps - 1) * dilation - 1) / stride + 1, taps, stride, dilation, pad};
}

TEST(GpuContractions, ConvolutionAndItsGradients) {
  const ir::ConvShape cases[] = {
      {1, 2, 3, 1, {{{}, {}, slide(5, 2)}}},
      {2, 8, 12, 1, {{{}, slide(6, 1), slide(7, 1)}}},
      {2, 3, 16, 1, {{{}, slide(13, 3, 2, 1), slide(12, 3, 2, 1)}}},
      {2, 8, 12, 1, {{{}, slide(11, 3, 1, 2, 2), slide(14, 2, 3)}}},
      {1, 16, 18, 2, {{slide(5, 2, 2), slide(6, 3, 1, 1), slide(7, 3, 2, 3)}}},
      {2, 8, 8, 8, {{{}, slide(12, 3, 1, 1), slide(13, 3, 2, 1)}}},
      {1, 3, 6, 3, {{{}, slide(17, 7, 2, 3), slide(16, 5, 1, 4, 2)}}},
  };
  for (const ir::ConvShape& shape : cases) {
    SCOPED_TRACE(toString(Shape{shape.inChannels, shape.outChannels, shape.groups}));
    const Tensor x = noise({shape.batch * ir::inputPixels(shape.window) * shape.inChannels});
    const Tensor dy = noise({shape.batch * ir::outputPixels(shape.window) * shape.outChannels}, 2);
    const Tensor filter =
        noise({ir::tapCount(shape.window) * shape.inChannels / shape.groups * shape.outChannels}, 3);
    const auto convolve = [&] {
      return Results{addEpilogue(run(ir::Conv{shape}, {x, filter}, dy.size()), shape.outChannels),
                     run(ir::ConvInputGrad{shape}, {dy, filter}, x.size()),
                     run(ir::ConvFilterGrad{shape}, {x, dy}, filter.size())};
    };
    expectSameOnGpu(convolve, sumOf(200));
  }
}

TEST(GpuWindows, PoolsAndTheirGradients) {
  using enum ir::Pool::Kind;
  const ir::Pool cases[] = {
      {Max, 2, 3, {{{}, slide(5, 2, 1, 2), slide(6, 3, 2, 1)}}},
      {Max, 2, 8, {{{}, slide(18, 2, 2), slide(17, 3, 2, 1)}}},
      {Max, 1, 4, {{slide(4, 2, 2), slide(7, 3, 1, 2, 2), slide(5, 2, 3)}}},
      {Max, 1, 1, {{{}, slide(270, 270, 270), slide(260, 260, 260)}}},
  };
  for (const ir::Pool& max : cases) {
    SCOPED_TRACE(max.channels);
    const ir::Pool average{Average, max.batch, max.channels, max.window},
        argMax{ArgMax, max.batch, max.channels, max.window};
    const Tensor x = noise({max.batch * ir::inputPixels(max.window) * max.channels}),
                 specials = tiesAndSpecials(x.size());
    const Tensor dy = noise({max.batch * ir::outputPixels(max.window) * max.channels}, 2);
    const auto pool = [&] {
      return Results{run(max, {specials}, dy.size()), run(average, {x}, dy.size()),
                     run(argMax, {specials}, dy.size(), DType::Int32),
                     run(ir::PoolGrad{max}, {dy, specials}, x.size()),
                     run(ir::PoolGrad{average}, {dy}, x.size())};
    };
    expectSameOnGpu(pool, {1e-5, 1e-6});
  }
}

// ---- indexing and images ----

TEST(GpuIndexing, GathersAndScatters) {
  const ir::Indexing cases[] = {
      {"test", 1, 1, {6}, 9, 1}, {"test", 2, 3, {6, 7}, 50, 8}, {"test", 1, 2, {4}, 700, 3, true}};
  for (const ir::Indexing& indexing : cases) {
    SCOPED_TRACE(indexing.count);
    const int64_t lines = indexing.batch * indexing.outer * indexing.inner;
    const Tensor indices = integers({indexing.batch * indexing.count * std::ssize(indexing.extents)}, 6);
    const Tensor table = noise({lines * product(indexing.extents)}),
                 picks = noise({lines * indexing.count}, 2);
    const Tensor intTable = integers(table.shape(), 99), intPicks = integers(picks.shape(), 99);
    const auto index = [&] {
      return Results{run(ir::Gather{indexing}, {table, indices}, picks.size()),
                     run(ir::Scatter{indexing, false, Type::Float}, {table, indices, picks}, table.size()),
                     run(ir::Scatter{indexing, true, Type::Float}, {table, indices, picks}, table.size()),
                     run(ir::Scatter{indexing, true, Type::Int}, {intTable, indices, intPicks}, table.size(),
                         DType::Int32)};
    };
    expectSameOnGpu(index, sumOf(indexing.count));
  }
}

TEST(GpuIndexing, SearchesSortedRows) {
  const Tensor sorted = tensorOf<int32_t>({0, 2, 2, 5, 1, 1, 3, 4}), values = integers({40}, 7);
  expectSameOnGpu([&] {
    return Results{run(ir::SearchSorted{Type::Int, 2, 4, 20, false}, {sorted, values}, 40, DType::Int32),
                   run(ir::SearchSorted{Type::Int, 2, 4, 20, true}, {sorted, values}, 40, DType::Int32)};
  });
}

TEST(GpuImages, ResizeAndItsGradient) {
  for (const Shape& sizes : {Shape{5, 7, 33, 12, 3}, Shape{20, 1, 7, 30, 4}, Shape{9, 30, 1, 100, 8}}) {
    for (int options = 0; options < 6; ++options) {
      SCOPED_TRACE(toString(sizes) + std::to_string(options));
      const ir::Resize resize{options < 3, options % 3 == 1, options % 3 == 2, 2,       sizes[0],
                              sizes[1],    sizes[2],         sizes[3],         sizes[4]};
      const Tensor x = noise({2 * sizes[0] * sizes[1] * sizes[4]}),
                   dy = noise({2 * sizes[2] * sizes[3] * sizes[4]});
      expectSameOnGpu(
          [&] { return Results{run(resize, {x}, dy.size()), run(ir::ResizeGrad{resize}, {dy}, x.size())}; },
          {1e-5, 1e-5});
    }
  }
}

TEST(GpuImages, Warp) {
  std::vector<float> ys = {kNan, 0, 4, kInfinity, 2}, xs = {1, kNan, 5, 0, -kInfinity};
  for (int point = 5; point < 600; ++point) {
    ys.push_back(static_cast<float>(point % 29) / 4 - 1.5F);
    xs.push_back(static_cast<float>(point % 31) / 3 - 2);
  }
  for (const bool bilinear : {false, true}) {
    for (const int64_t channels : {3, 4}) {
      const ir::Warp warp{"test", bilinear, 2, 5, 6, channels, 3, 200};
      const auto sample = [&] {
        return Results{run(
            warp, {noise({60 * channels}), integers({3}, 2), tensorOf(ys), tensorOf(xs), noise({channels})},
            600 * channels)};
      };
      expectSameOnGpu(sample, {1e-5, 1e-6});
    }
  }
}

}  // namespace
}  // namespace pentad::test
