#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/reference.h"

namespace pentad::test {
namespace {

using Row = std::vector<double>;

double total(const Row& row) {
  return std::accumulate(row.begin(), row.end(), 0.0);
}

double average(const Row& row) {
  return total(row) / row.size();
}

double largest(const Row& row) {
  return row.empty() ? -INFINITY : *std::max_element(row.begin(), row.end());
}

double smallest(const Row& row) {
  return row.empty() ? INFINITY : *std::min_element(row.begin(), row.end());
}

double logOfSumOfExp(const Row& row) {
  double sum = 0;
  for (double value : row) sum += std::exp(value);
  return std::log(sum);
}

double sumOfSquares(const Row& row) {
  return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
}

struct ReductionCase {
  const char* name;
  Tensor (*op)(const Tensor&, const AxisList&, bool);
  double (*reference)(const Row&);
};

const ReductionCase kReductions[] = {
    {"sum", sum, total},
    {"mean", mean, average},
    {"max", max, largest},
    {"min", min, smallest},
    {"logSumExp", logSumExp, logOfSumOfExp},
    {"euclideanNorm", euclideanNorm, [](const Row& row) { return std::sqrt(sumOfSquares(row)); }},
    {"variance",
     [](const Tensor& x, const AxisList& axes, bool keep) { return moments(x, axes, keep).variance; },
     [](const Row& row) { return sumOfSquares(row) / row.size() - average(row) * average(row); }},
    {"all", [](const Tensor& x, const AxisList& axes, bool keep) { return all(x > -0.9, axes, keep); },
     [](const Row& row) -> double { return smallest(row) > -0.9f; }},
    {"any", [](const Tensor& x, const AxisList& axes, bool keep) { return any(x > 0.9, axes, keep); },
     [](const Row& row) -> double { return largest(row) > 0.9f; }},
};

/// The values that each element of a reduction comes from.
struct Groups {
  Shape kept;
  std::vector<Row> rows;

  Groups(const Array& x, const Axes& axes) : kept(x.shape) {
    for (int axis : axes) kept[axis] = 1;
    const Array numbers = ramp(kept);
    rows.resize(numbers.values.size());
    forEachIndex(x.shape, [&](const Index& i) { rows[numbers.broadcastAt(i) - 1].push_back(x(i)); });
  }

  Array reduced(const std::function<double(const Row&)>& reduce) const {
    Array result{kept};
    for (const Row& row : rows) result.values.push_back(reduce(row));
    return result;
  }
};

Array withoutAxes(Array x, Axes axes) {
  std::sort(axes.rbegin(), axes.rend());
  for (int axis : axes) x.shape.erase(x.shape.begin() + axis);
  return x;
}

void forManyShapes(int leastRank, const std::function<void(Random&, const Shape&)>& check) {
  Random random(leastRank + 20);
  const auto traced = [&](const Shape& shape) {
    SCOPED_TRACE(toString(shape));
    check(random, shape);
  };
  for (int rank = leastRank; rank <= 8; ++rank) {
    for (int trial = 0; trial < 8; ++trial) traced(random.shape(rank, trial < 2 ? 0 : 1, 2 + trial));
  }
  for (const Shape& shape : {Shape{70001}, Shape{331, 257}, Shape{20011, 3}, Shape{5, 403, 37}}) {
    traced(shape);
  }
}

TEST(Reductions, OverAnyAxesAtEveryRank) {
  forManyShapes(0, [](Random& random, const Shape& shape) {
    const Array x = random.reals(shape);
    const Tensor values = x.toTensor();
    Axes axes = random.permutation(shape.size());
    axes.resize(random.integer(shape.empty() ? 0 : 1, axes.size()));
    const Groups groups(x, axes);
    for (const ReductionCase& each : kReductions) {
      SCOPED_TRACE(each.name + toString(axes));
      const Array expected = groups.reduced(each.reference);
      const bool keepDims = random.flip();
      expectClose(each.op(values, axes, keepDims), keepDims ? expected : withoutAxes(expected, axes), 1e-4);
    }

    const Array signs = generate(shape, [&](const Index&) { return random.flip() ? 1 : -1; });
    const Groups signGroups(signs, axes);
    const Array products = signGroups.reduced(
        [](const Row& row) { return std::accumulate(row.begin(), row.end(), 1.0, std::multiplies()); });
    expectEqual(prod(signs.toTensor(), axes, true), products);
    expectEqual(prod(signs.toTensor(DType::Int32), axes, true), products);
    expectEqual(sum(signs.toTensor(DType::Int32), axes, true), signGroups.reduced(total));
  });
}

TEST(Reductions, AlongOneAxis) {
  forManyShapes(1, [](Random& random, const Shape& shape) {
    const int axis = random.integer(0, shape.size() - 1);
    const Array x = random.integers(shape, -9, 9);
    const Tensor values = x.toTensor(random.flip() ? DType::Int32 : DType::Float32);
    const Groups groups(x, {axis});

    const Array logs = groups.reduced(logOfSumOfExp);
    expectClose(logSoftmax(values, axis),
                generate(shape, [&](const Index& i) { return x(i) - logs.broadcastAt(i); }));
    expectClose(softmax(values, axis),
                generate(shape, [&](const Index& i) { return std::exp(x(i) - logs.broadcastAt(i)); }));

    if (shape[axis] == 0) return;
    const auto first = [](const Row& row, double value) {
      return std::find(row.begin(), row.end(), value) - row.begin();
    };
    expectEqual(
        argMax(values, axis),
        withoutAxes(groups.reduced([&](const Row& row) { return first(row, largest(row)); }), {axis}));
    expectEqual(
        argMin(values, axis),
        withoutAxes(groups.reduced([&](const Row& row) { return first(row, smallest(row)); }), {axis}));
  });
}

TEST(Reductions, Scans) {
  forManyShapes(1, [](Random& random, const Shape& shape) {
    const int axis = random.integer(0, shape.size() - 1);
    const bool exclusive = random.flip();
    const bool reversed = random.flip();
    const Array x = generate(shape, [&](const Index&) { return random.flip() ? 1 : -1; });
    Array sums = filled(shape, 0);
    Array products = filled(shape, 1);
    forEachIndex(shape, [&](Index i) {
      const bool isFirst = i[axis] == 0;
      if (reversed) i[axis] = shape[axis] - 1 - i[axis];
      Index previous = i;
      previous[axis] += reversed ? 1 : -1;
      if (isFirst && exclusive) return;
      const double value = x(exclusive ? previous : i);
      sums(i) = (isFirst ? 0 : sums(previous)) + value;
      products(i) = (isFirst ? 1 : products(previous)) * value;
    });
    const Tensor values = x.toTensor(random.flip() ? DType::Int32 : DType::Float32);
    expectEqual(cumsum(values, axis, exclusive, reversed), sums);
    expectEqual(cumprod(values, axis, exclusive, reversed), products);
  });
}

TEST(Reductions, DefaultsAndDTypes) {
  const Tensor x = tensor({{1, -2}, {3, 4}});
  expectEqual(sum(x), scalar(6));
  expectEqual(sum(x, {}, true), tensor({{6}}));
  expectEqual(sum(x, Axes{}), x);
  expectEqual(sum(x, -1), tensor({-1, 7}));
  expectEqual(sum(x > 0), scalar(3, DType::Int32));
  expectClose(mean(x.toInt()), scalar(1.5));
  expectEqual(max(x > 0), scalar(true));
  expectEqual(max(zeros({0}, DType::Int32)), scalar(INT32_MIN, DType::Int32));
  expectEqual(sum(complex(x, -x), 0), complex(tensor({4, 2}), tensor({-4, -2})));
  expectEqual(sum(fill({200001}, 201, DType::Int32)), scalar(40200201, DType::Int32));
}

TEST(Reductions, SpecialValues) {
  const Tensor x = tensor({{NAN, 1, 5}, {1, 5, NAN}, {1, 5, 3}});
  expectEqual(max(x, 1), tensor({NAN, NAN, 5}));
  expectEqual(min(x, 0), tensor({NAN, 1, NAN}));
  expectEqual(argMax(x, 1), tensor({2, 1, 1}, DType::Int32));
  expectClose(logSumExp(tensor({{1000, 1000}, {-INFINITY, -INFINITY}, {INFINITY, 0}}), 1),
              tensor({1000 + std::log(2), -INFINITY, INFINITY}));
  expectClose(softmax(tensor({-0.5, -1e9, -INFINITY})), tensor({1, 0, 0}));
  expectClose(moments(tensor({10001, 10002, 10003})).variance, scalar(2.0 / 3), 1e-3);
  expectClose(sum(fill({1 << 24}, 0.1)), scalar(0.1f * double{1 << 24}), 1e-6);
}

TEST(Reductions, Norms) {
  const Tensor x = tensor({{1, -2}, {3, 4}});
  expectClose(norm(x), scalar(std::sqrt(30)));
  expectEqual(norm(x, 1), scalar(10));
  expectEqual(norm(x, INFINITY, 1, true), tensor({{2}, {4}}));
  expectEqual(norm(x, -INFINITY, 0), tensor({1, 2}));
  expectEqual(norm(x, 1, {0, 1}), scalar(6));
  expectEqual(norm(x, 1, {1, 0}), scalar(7));
  expectEqual(norm(x, INFINITY, {-2, -1}), scalar(7));
  expectClose(norm(x, NormOrder::Frobenius, {0, 1}), scalar(std::sqrt(30)));
}

TEST(Reductions, RefusesBadArguments) {
  const Tensor x = ones({2, 3});
  expectError([&] { sum(x, 2); }, "sum: axis 2 is not in [-2, 2)");
  expectError([&] { mean(x, {1, -1}); }, "mean: axes [1,-1] name one axis twice");
  expectError([&] { all(x); }, "all: x must be bool");
  expectError([&] { sum(scalar("a")); }, "sum: x must be float32, int32 or bool");
  expectError([&] { argMax(ones({0, 2})); }, "argMax: axis 0 of shape [0,2] is empty");
  expectError([&] { cumsum(x, INT32_MIN); }, "cumsum: axis");
  expectError([&] { norm(x, 3); }, "norm: 3 is not an order of a vector norm");
}

}  // namespace
}  // namespace pentad::test
