#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/reference.h"

namespace pentad::test {
namespace {

Tensor ints(const Values& values) {
  return tensor(values, DType::Int32);
}

Index part(const Index& index, size_t first, size_t last) {
  return {index.begin() + first, index.begin() + last};
}

Index joined(Index front, const Index& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

TEST(Indexing, GatherAtEveryRankAxisAndBatch) {
  Random random(30);
  for (int trial = 0; trial < 100; ++trial) {
    const bool isLarge = trial >= 96;
    const Array x = ramp(isLarge ? Shape{3, 50, 67} : random.shape(1 + trial % 8, 1, 5, 500));
    const int rank = x.shape.size();
    const int axis = random.integer(0, rank - 1);
    const int batchDims = random.integer(0, axis);
    const Shape picked = isLarge ? Shape{axis == 0 ? 30 : 400} : random.shape(trial % 3, 0, 4);
    const Array indices = random.integers(joined(part(x.shape, 0, batchDims), picked), 0, x.shape[axis] - 1);
    const size_t end = axis + picked.size();
    const Shape shape = joined(joined(part(x.shape, 0, axis), picked), part(x.shape, axis + 1, rank));
    expectEqual(gather(x.toTensor(), indices.toTensor(DType::Int32), axis, batchDims),
                generate(shape, [&](const Index& i) {
                  const int64_t index = indices(joined(part(i, 0, batchDims), part(i, axis, end)));
                  return x(joined(joined(part(i, 0, axis), {index}), part(i, end, i.size())));
                }));
  }
}

TEST(Indexing, GatherAndScatterByCoordinates) {
  Random random(31);
  for (int trial = 0; trial < 66; ++trial) {
    const bool isLarge = trial >= 64;
    const Array table = ramp(isLarge ? Shape{90, 3, 131} : random.shape(1 + trial % 8, 1, 4, 300));
    const size_t rank = table.shape.size();
    const int64_t depth = isLarge ? trial - 63 : random.integer(0, rank);
    const int64_t count = isLarge ? 200 : random.integer(0, 6);
    const Array indices =
        generate({count, depth}, [&](const Index& i) { return random.integer(0, table.shape[i[1]] - 1); });
    const auto place = [&](const Index& i) {
      Index coordinates;
      for (int64_t axis = 0; axis < depth; ++axis) coordinates.push_back(indices({i[0], axis}));
      return joined(coordinates, part(i, 1, i.size()));
    };
    const Array updates = random.integers(joined({count}, part(table.shape, depth, rank)), -9, 9);
    Array summed = filled(table.shape, 0);
    Array written = table;
    forEachIndex(updates.shape, [&](const Index& i) {
      summed(place(i)) += updates(i);
      written(place(i)) = updates(i);
    });

    const DType dtype = random.flip() ? DType::Int32 : DType::Float32;
    const Tensor at = indices.toTensor(DType::Int32);
    expectEqual(gatherND(table.toTensor(dtype), at),
                generate(updates.shape, [&](const Index& i) { return table(place(i)); }));
    expectEqual(scatterND(at, updates.toTensor(dtype), table.shape), summed);
    expectEqual(tensorScatterUpdate(table.toTensor(dtype), at, updates.toTensor(dtype)), written);
  }
}

TEST(Indexing, OtherDTypes) {
  const Tensor at = ints({2, 0, 2});
  expectEqual(gather(tensor({"a", "b", "c"}), at), tensor({"c", "a", "c"}));
  expectEqual(tensorScatterUpdate(tensor({"a", "b", "c"}), at, tensor({"x", "y", "z"})),
              tensor({"y", "b", "z"}));
  expectEqual(scatterND(at, tensor({true, false, true}), {3}), tensor({false, false, true}));
  const Tensor z = complex(tensor({1, 2, 3}), tensor({4, 5, 6}));
  expectEqual(gather(z, at), complex(tensor({3, 1, 3}), tensor({6, 4, 6})));
  expectEqual(scatterND(at, z, {3}), complex(tensor({2, 0, 4}), tensor({5, 0, 10})));
}

TEST(Indexing, SegmentSumsAndCounts) {
  Random random(32);
  for (int64_t count : {0, 1, 37, 20011}) {
    const Array x = random.integers({count, 3}, -9, 9);
    const Array ids = random.integers({count}, -1, 7);
    Array sums = filled({7, 3}, 0);
    forEachIndex(x.shape, [&](const Index& i) {
      const int64_t id = ids({i[0]});
      if (id >= 0 && id < 7) sums({id, i[1]}) += x(i);
    });
    expectEqual(unsortedSegmentSum(x.toTensor(), ids.toTensor(DType::Int32), 7), sums);

    const Array bins = random.integers({2, count}, 0, 6);
    const Array weights = random.integers(bins.shape, 1, 9);
    Array counts = filled({2, 5}, 0);
    Array weighted = counts;
    forEachIndex(bins.shape, [&](const Index& i) {
      const int64_t bin = bins(i);
      if (bin >= 5) return;
      counts({i[0], bin}) += 1;
      weighted({i[0], bin}) += weights(i);
    });
    const Tensor values = bins.toTensor(DType::Int32);
    expectEqual(denseBincount(values, weights.toTensor(), 5), weighted);
    expectEqual(denseBincount(values, {}, 5, true), minimum(counts.toTensor(), 1));
    expectEqual(bincount(flatten(values), zeros({0}), 5), sum(counts.toTensor(), 0));
  }
  expectEqual(confusionMatrix(tensor({0, 1, 1, 2}), tensor({0, 0, 0, 1}), 3),
              ints({{1, 0, 0}, {2, 0, 0}, {0, 1, 0}}));
}

TEST(Indexing, TopKAndSearchSorted) {
  Random random(33);
  for (const Shape& shape : {Shape{1, 1}, Shape{0, 4}, Shape{7, 13}, Shape{2, 5003}, Shape{700, 67}}) {
    const int64_t length = shape[1];
    const Array x = random.integers(shape, -40, 40);
    const Array queries = random.integers({shape[0], 19}, -45, 45);
    Array order{shape}, descending{shape};
    for (int64_t row = 0; row < shape[0]; ++row) {
      const double* values = &x.values[row * length];
      Index positions(length);
      std::iota(positions.begin(), positions.end(), 0);
      std::stable_sort(positions.begin(), positions.end(),
                       [&](int a, int b) { return values[a] > values[b]; });
      for (int64_t position : positions) {
        order.values.push_back(position);
        descending.values.push_back(values[position]);
      }
    }
    const auto countWhere = [&](const std::function<bool(double, double)>& holds) {
      return generate(queries.shape, [&](const Index& i) {
        const auto row = x.values.begin() + i[0] * length;
        return std::count_if(row, row + length,
                             [&, query = queries(i)](double each) { return holds(each, query); });
      });
    };
    for (DType dtype : {DType::Float32, DType::Int32}) {
      for (int64_t k : {int64_t{0}, int64_t{1}, length / 3, length}) {
        const auto [values, indices] = topk(x.toTensor(dtype), k);
        expectEqual(values, generate({shape[0], k}, [&](const Index& i) { return descending(i); }));
        expectEqual(indices, generate({shape[0], k}, [&](const Index& i) { return order(i); }));
      }
      const Tensor ascending = reverse(descending.toTensor(dtype), 1);
      expectEqual(lowerBound(ascending, queries.toTensor()), countWhere(std::less()));
      expectEqual(searchSorted(ascending, queries.toTensor(dtype), Side::Right),
                  countWhere(std::less_equal()));
    }
  }
  expectEqual(upperBound(zeros({0}), tensor({1, 2})), ints({0, 0}));
  expectEqual(inTopK(tensor({{1, 3, 2}, {9, 8, 7}}), ints({2, 2}), 2), tensor({true, false}));
}

TEST(Indexing, ShapesThatDependOnValues) {
  const auto [values, indices] = unique(tensor({2, NAN, 0, 2, -0.0, NAN}));
  expectEqual(values, tensor({2, NAN, 0}));
  expectEqual(indices, ints({0, 1, 2, 0, 2, 1}));
  expectEqual(unique(tensor({{7, 2, 7, 7}, {1, 1, 1, 3}}), 1).values, tensor({{7, 2, 7}, {1, 1, 3}}));
  expectEqual(unique(tensor({{"a,", "b"}, {"a", ",b"}, {"a,", "b"}})).indices, ints({0, 1, 0}));
  expectEqual(unique(zeros({0, 2})).values, zeros({0, 2}));

  const Tensor mask = tensor({{true, false}, {false, true}});
  expectEqual(where(mask), ints({{0, 0}, {1, 1}}));
  expectEqual(whereAsync(tensor({false})), zeros({0, 1}, DType::Int32));
  expectEqual(booleanMask(ramp({2, 2, 2}).toTensor(), mask, 1), tensor({{1, 4}, {5, 8}}));
  const ValuesAndIndices rest = setdiff1d(tensor({1, 2, 3, 2, 5}), tensor({1, 3}));
  expectEqual(rest.values, tensor({2, 2, 5}));
  expectEqual(rest.indices, ints({1, 3, 4}));
}

TEST(Indexing, BadIndicesAreErrors) {
  const Tensor x = ones({3, 2});
  expectError([&] { gather(x, ints({3})); }, "the index value 3 is not in [0, 2]");
  expectError([&] { gather(ones({0}), ints({0})); }, "the index value 0 is not in [0, -1]");
  expectError([&] { gatherND(x, ints({{0, 2}})); }, "gatherND: the index value 2 is not in [0, 1]");
  expectError([&] { scatterND(ints({-1}), ones({1}), {2}); }, "scatterND: the index value -1");
  expectError([&] { bincount(ints({-1}), {}, 2); }, "bincount: x must be non-negative");

  // These indices are too many to compute at the call, so it is the read that finds them.
  const auto pending = [](int index) { return fill({1000}, index, DType::Int32); };
  expectError([&] { sum(gather(x, pending(3))).item(); }, "gather");
  expectError([&] { scatterND(pending(INT32_MIN), ones({1000}), {2}).data(); }, "scatterND");
  expectError([&] { bincount(pending(-1), {}, 2).data(); }, "bincount");
  expectEqual(sum(gather(x, pending(2))), scalar(2000));
}

TEST(Indexing, RefusesBadArguments) {
  const Tensor x = ones({3, 2});
  expectError([&] { gather(x, ones({1})); }, "gather: indices must be int32");
  expectError([&] { gather(x, ints({{0}, {0}}), 1, 1); }, "should be equal to indices.shape[0]");
  expectError([&] { gather(x, ints({0}), 0, 1); }, "must be less than or equal to axis");
  expectError([&] { gatherND(x, ints({0, 0, 0})); }, "gatherND: indices of shape [3] have too many");
  expectError([&] { scatterND(ints({0}), x, {3, 2}); }, "need updates of shape [1,2], but got [3,2]");
  expectError([&] { unsortedSegmentSum(x, ints({0}), 1); }, "unsortedSegmentSum: shape [3,2] must begin");
  expectError([&] { topk(x, 3); }, "topk: k is 3");
  expectError([&] { searchSorted(x, ones({2, 2})); }, "must have the same number of rows");
  expectError([&] { booleanMask(x, tensor({true})); }, "booleanMask: a mask of shape [1]");
}

}  // namespace
}  // namespace pentad::test
