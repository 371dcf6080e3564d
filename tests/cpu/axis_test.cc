// Reductions, scans, softmax, ranking and Fourier transforms against plain loops.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "harness.h"

namespace pentad::cpu {
namespace {

using ir::Type;
using Kind = ir::Reduce::Kind;

using AlongAxes = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(Cpu, AlongAxes, testing::ValuesIn(AlongAxes::targets()), AlongAxes::nameOf);

/// One for each way that the kernels cut up their work.
constexpr ir::AxisSplit kSplits[] = {
    {1, 1, 1},    {3, 2, 1},     {9001, 3, 1},  {700, 7, 1},  {40, 10, 1},  {5, 16, 1},    {300, 131, 1},
    {70, 777, 1}, {1, 99991, 1}, {2, 40001, 1}, {3000, 4, 3}, {7, 100, 3},  {1, 30011, 3}, {2, 1301, 32},
    {2, 700, 63}, {3, 300, 100}, {1, 70, 1100}, {2, 3, 9000}, {70, 140, 5}, {4, 1, 17},    {1, 600, 130}};

std::string describe(const ir::AxisSplit& axis) {
  return testing::PrintToString(std::vector{axis.outer, axis.extent, axis.inner});
}

int64_t sizeOf(const ir::AxisSplit& axis) {
  return axis.outer * axis.extent * axis.inner;
}

int64_t positionOf(const ir::AxisSplit& axis, int64_t line, int64_t step) {
  return (line / axis.inner * axis.extent + step) * axis.inner + line % axis.inner;
}

double valueOf(Word word, Type type) {
  return type == Type::Float ? double{asFloat(word)} : static_cast<int32_t>(word);
}

Word combine(Kind kind, Type type, Word a, Word b) {
  if (kind == Kind::Product) return type == Type::Int ? a * b : asWord(asFloat(a) * asFloat(b));
  if (kind == Kind::Sum || kind == Kind::Mean) {
    return type == Type::Int ? a + b : asWord(asFloat(a) + asFloat(b));
  }
  const double x = valueOf(a, type), y = valueOf(b, type);
  return std::isnan(y) || (kind == Kind::Max ? y > x : y < x) ? b : a;
}

/// Values whose sums or products are exact in any order.
Words operandsFor(Dice& dice, Kind kind, Type type, int64_t count) {
  Words values = dice.smallNumbers(count, type, kind >= Kind::Max ? 100000 : 9);
  if (kind == Kind::Product) {
    for (Word& value : values) value = type == Type::Int ? value | 1 : asWord(dice.flip() ? 1 : -1);
  }
  return values;
}

void sprinkle(Dice& dice, Words& values, float value, int64_t count) {
  for (; count > 0; --count) values[dice.word() % values.size()] = asWord(value);
}

testing::AssertionResult areEqual(const Words& actual, const Words& expected, Type type) {
  if (type == Type::Int) return areSame(actual, expected);
  std::vector<double> values(expected.size());
  std::transform(expected.begin(), expected.end(), values.begin(), asFloat);
  return areClose(actual, values, 0);
}

TEST_P(AlongAxes, Reductions) {
  for (const ir::AxisSplit& axis : kSplits) {
    for (const Kind kind : {Kind::Sum, Kind::Mean, Kind::Product, Kind::Max, Kind::Min}) {
      const Type type = kind == Kind::Mean || dice.flip() ? Type::Float : Type::Int;
      Words x = operandsFor(dice, kind, type, sizeOf(axis));
      Words expected(axis.outer * axis.inner);
      if (type == Type::Float) sprinkle(dice, x, NAN, expected.size() / 2);
      for (size_t line = 0; line < expected.size(); ++line) {
        Word total = x[positionOf(axis, line, 0)];
        for (int64_t i = 1; i < axis.extent; ++i) {
          total = combine(kind, type, total, x[positionOf(axis, line, i)]);
        }
        expected[line] = kind == Kind::Mean ? asWord(double{asFloat(total)} / axis.extent) : total;
      }
      EXPECT_TRUE(areEqual(run(ir::Reduce{kind, type, axis}, {x}, expected.size()), expected, type))
          << describe(axis) << int(kind);
    }
  }
}

TEST_P(AlongAxes, APrologueChangesNoBit) {
  for (const ir::AxisSplit& axis : kSplits) {
    const int64_t size = sizeOf(axis);
    const Words x = dice.smallNumbers(size, Type::Float), scale = {asWord(0.1)};
    const ir::Strides strides =
        dice.flip() ? ir::Strides{size / axis.extent, 1} : ir::Strides{1, axis.extent};
    const ir::Map map{{axis.extent, size / axis.extent},
                      {strides, {0, 0}},
                      {{ir::Opcode::Mul, Type::Float, {0, 1, 0}}},
                      {2}};
    const ir::Reduce sum{Kind::Sum, Type::Float, axis};
    const Words products = run(map, {x, scale}, size);
    EXPECT_TRUE(
        areSame(run(sum, {x, scale}, size / axis.extent, map), run(sum, {products}, size / axis.extent)))
        << describe(axis);
  }
}

TEST_P(AlongAxes, AHundredMillionValuesKeepSixDigits) {
  // A prologue repeats the row, which spares the memory.
  constexpr int64_t kRow = 10000;
  Words row(kRow, asWord(0.1));
  for (int64_t i = 0; i < kRow; i += 3) row[i] = asWord(std::ldexp(dice.word(), -32));
  const ir::Map repeat{{kRow, kRow}, {{0, 1}}, {}, {0}};
  for (const int64_t inner : {1, 100}) {
    std::vector<double> expected(inner);
    for (int64_t i = 0; i < kRow; ++i) expected[i % inner] += double{asFloat(row[i])} * kRow;
    const ir::Reduce sum{Kind::Sum, Type::Float, {1, kRow * kRow / inner, inner}};
    EXPECT_TRUE(areClose(run(sum, {row}, inner, repeat), expected, 1e-6));
  }
}

TEST_P(AlongAxes, ProductsOverflowOnlyWhereTheyDoInOrder) {
  Words x(40000, asWord(1e10));
  x[0] = asWord(0);
  const ir::AxisSplit axis{1, std::ssize(x), 1};
  EXPECT_TRUE(areSame(run(ir::Reduce{Kind::Product, Type::Float, axis}, {x}, 1), {0}));
  EXPECT_TRUE(areSame(run(ir::Scan{true, false, false, Type::Float, axis}, {x}, x.size()), Words(x.size())));
}

TEST_P(AlongAxes, ArgReductions) {
  for (const ir::AxisSplit& axis : kSplits) {
    for (const Type type : {Type::Float, Type::Int}) {
      const bool largest = dice.flip();
      Words x = dice.smallNumbers(sizeOf(axis), type, axis.extent / 4);
      for (const float odd : {NAN, -0.0f, largest ? -INFINITY : INFINITY}) {
        sprinkle(dice, x, odd, type == Type::Float ? x.size() / 4 : 0);
      }
      Words expected(axis.outer * axis.inner);
      for (size_t line = 0; line < expected.size(); ++line) {
        double best = NAN;
        for (int64_t i = 0; i < axis.extent; ++i) {
          const double value = valueOf(x[positionOf(axis, line, i)], type) * (largest ? 1 : -1);
          if (std::isnan(value) || value <= best) continue;
          best = value;
          expected[line] = i;
        }
      }
      EXPECT_TRUE(areSame(run(ir::ArgReduce{largest, type, axis}, {x}, expected.size()), expected))
          << describe(axis);
    }
  }
}

TEST_P(AlongAxes, Scans) {
  for (const ir::AxisSplit& axis : kSplits) {
    for (int variant = 0; variant < 4; ++variant) {
      const ir::Scan scan{dice.flip(), variant % 2 == 1, variant / 2 == 1, static_cast<Type>(dice.flip()),
                          axis};
      const Kind kind = scan.multiplies ? Kind::Product : Kind::Sum;
      const Words x = operandsFor(dice, kind, scan.type, sizeOf(axis));
      Words expected(x.size());
      for (int64_t line = 0; line < axis.outer * axis.inner; ++line) {
        Word total = !scan.multiplies ? 0 : scan.type == Type::Int ? 1 : asWord(1);
        for (int64_t i = 0; i < axis.extent; ++i) {
          const int64_t at = positionOf(axis, line, scan.reversed ? axis.extent - 1 - i : i);
          const Word before = std::exchange(total, combine(kind, scan.type, total, x[at]));
          expected[at] = scan.exclusive ? before : total;
        }
      }
      EXPECT_TRUE(areEqual(run(scan, {x}, x.size()), expected, scan.type)) << describe(axis) << variant;
    }
  }
}

TEST_P(AlongAxes, Softmaxes) {
  for (const auto& [rows, extent, inner] : kSplits) {
    Words x = dice.smallNumbers(rows * extent, Type::Float, dice.flip() ? 3 : 1000);
    for (const float odd : {NAN, INFINITY, -INFINITY}) sprinkle(dice, x, odd, rows / 5);
    std::vector<double> expected(x.size());
    std::transform(x.begin(), x.end(), expected.begin(), asFloat);
    for (auto row = expected.begin(); row != expected.end(); row += extent) {
      const double largest = *std::max_element(row, row + extent);
      std::for_each(row, row + extent, [&](double& value) { value = std::exp(value - largest); });
      const double total = std::accumulate(row, row + extent, 0.0);
      std::for_each(row, row + extent, [&](double& value) { value /= total; });
    }
    EXPECT_TRUE(areClose(run(ir::Softmax{rows, extent}, {x}, x.size()), expected, 3e-7))
        << rows << "x" << extent;
  }
}

TEST_P(AlongAxes, TopKs) {
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t rows = dice.between(1, 5), extent = dice.oneOf({1, 5, 33, 200, 3001});
    const int64_t k = std::min(extent, dice.oneOf({1, 2, 10, 150, 3001}));
    const auto type = static_cast<Type>(dice.flip());
    Words x = dice.smallNumbers(rows * extent, type, dice.oneOf({2, 100000}));
    for (const float odd : {NAN, -0.0f, INFINITY}) sprinkle(dice, x, odd, dice.between(0, 3));
    std::vector<Words> expected(2);
    for (int64_t row = 0; row < rows; ++row) {
      const auto rankOf = [&](Word i) {
        const double value = valueOf(x[row * extent + i], type);
        return std::isnan(value) ? std::pair(1, 0.0) : std::pair(0, value);
      };
      Words order(extent);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](Word a, Word b) { return rankOf(a) > rankOf(b); });
      for (int64_t i = 0; i < k; ++i) {
        expected[0].push_back(x[row * extent + order[i]]);
        expected[1].push_back(order[i]);
      }
    }
    ASSERT_TRUE(runMany(ir::TopK{type, rows, extent, k}, {x}, {rows * k, rows * k}) == expected) << trial;
  }
}

TEST_P(AlongAxes, Searches) {
  for (int trial = 0; trial < 60; ++trial) {
    const ir::SearchSorted search{static_cast<Type>(dice.flip()), dice.between(1, 3), trial + 1,
                                  dice.oneOf({1, 9, 70, 1500}), dice.flip()};
    const auto isLess = [&](Word a, Word b) { return valueOf(a, search.type) < valueOf(b, search.type); };
    Words sorted = dice.smallNumbers(search.rows * search.extent, search.type), expected;
    const Words values = dice.smallNumbers(search.rows * search.count, search.type, 11);
    for (size_t i = 0; i < values.size(); ++i) {
      const auto row = sorted.begin() + i / search.count * search.extent;
      if (i % search.count == 0) std::sort(row, row + search.extent, isLess);
      const auto [lower, upper] = std::equal_range(row, row + search.extent, values[i], isLess);
      expected.push_back((search.upper ? upper : lower) - row);
    }
    ASSERT_TRUE(areSame(run(search, {sorted, values}, values.size()), expected)) << trial;
  }
}

TEST_P(AlongAxes, FourierTransforms) {
  for (const int64_t length : {1, 2, 3, 7, 30, 64, 77, 211, 250, 384}) {
    const ir::Fft fft{5, length, dice.flip()};
    const Words x = dice.smallNumbers(fft.rows * length * 2, Type::Float);
    std::vector<double> expected;
    for (int64_t i = 0; i < fft.rows * length; ++i) {
      std::complex<double> total;
      for (int64_t t = 0, at = i / length * length * 2; t < length; ++t, at += 2) {
        const double angle = (fft.inverse ? 2 : -2) * std::numbers::pi * (i * t % length) / length;
        total += std::complex<double>(asFloat(x[at]), asFloat(x[at + 1])) *
                 std::polar(fft.inverse ? 1.0 / length : 1.0, angle);
      }
      expected.insert(expected.end(), {total.real(), total.imag()});
    }
    EXPECT_TRUE(areClose(run(fft, {x}, x.size()), expected, 1e-7)) << length;
  }
}

}  // namespace
}  // namespace pentad::cpu
