#include <algorithm>
#include <numeric>

#include "support/reference.h"

namespace pentad::test {
namespace {

using Move = std::function<Tensor(const Tensor&)>;

/// The numbers in any dtype, with 0 as that dtype's zero.
Tensor encode(const Array& numbers, DType dtype) {
  if (dtype == DType::Complex64) return complex(numbers.toTensor(), numbers.toTensor() * 2);
  if (dtype == DType::Bool) return numbers.toTensor() % 2 == 1;
  if (dtype != DType::String) return numbers.toTensor(dtype);
  std::vector<std::string> texts;
  texts.reserve(numbers.values.size());
  for (double number : numbers.values) texts.push_back(number == 0 ? "" : std::to_string(number));
  return tensor(texts, numbers.shape, dtype);
}

void expectMoves(const Move& move, const Array& x, const Array& expected) {
  SCOPED_TRACE("from shape " + toString(x.shape));
  expectEqual(move(x.toTensor()), expected);
  if (x.values.size() > 100) return;
  for (DType dtype : {DType::Int32, DType::Bool, DType::Complex64, DType::String}) {
    expectEqual(move(encode(x, dtype)), encode(expected, dtype));
  }
}

/// Ramps of ranks up to 8, with empty and size-one axes, and some large enough for tiles and threads.
void forManyShapes(int leastRank, const std::function<void(Random&, const Array&)>& check) {
  Random random(leastRank + 10);
  for (int rank = leastRank; rank <= 8; ++rank) {
    check(random, ramp(random.shape(rank, 0, 2)));
    for (int trial = 0; trial < 6; ++trial) {
      check(random, ramp(random.shape(rank, 1, 2 + trial, 60 << trial)));
    }
  }
  for (const Shape& shape : {Shape{259, 271}, Shape{3, 67, 35, 9}}) check(random, ramp(shape));
}

/// The array of this shape whose elements come from x, at indices mapped one axis at a time.
Array remapped(const Array& x, const Shape& shape, const std::function<int64_t(size_t, int64_t)>& source) {
  return generate(shape, [&](Index i) {
    for (size_t axis = 0; axis < i.size(); ++axis) i[axis] = source(axis, i[axis]);
    return x(i);
  });
}

Array sliceOf(const Array& x, int along, int64_t first, int64_t length) {
  Shape shape = x.shape;
  shape[along] = length;
  return remapped(x, shape, [&](size_t axis, int64_t i) { return axis == along ? i + first : i; });
}

TEST(Movement, Transpose) {
  forManyShapes(0, [](Random& random, const Array& x) {
    const Axes perm = random.permutation(x.shape.size());
    Shape shape;
    for (int axis : perm) shape.push_back(x.shape[axis]);
    expectMoves([&](const Tensor& t) { return transpose(t, perm); }, x, generate(shape, [&](const Index& i) {
                  Index source(i.size());
                  for (size_t axis = 0; axis < i.size(); ++axis) source[perm[axis]] = i[axis];
                  return x(source);
                }));
  });
  expectEqual(transpose(tensor({{1, 2}})), tensor({{1}, {2}}));
  expectEqual(imag(transpose(encode(ramp({1, 2}), DType::Complex64), {}, true)), tensor({{-2}, {-4}}));
}

TEST(Movement, Reverse) {
  forManyShapes(0, [](Random& random, const Array& x) {
    Axes axes = random.permutation(x.shape.size());
    axes.resize(random.integer(0, axes.size()));
    expectMoves([&](const Tensor& t) { return reverse(t, axes); }, x,
                remapped(x, x.shape, [&](size_t axis, int64_t i) {
                  return std::count(axes.begin(), axes.end(), axis) > 0 ? x.shape[axis] - 1 - i : i;
                }));
  });
  expectEqual(reverse2d(tensor({{1, 2}, {3, 4}})), tensor({{4, 3}, {2, 1}}));
}

TEST(Movement, Slice) {
  forManyShapes(0, [](Random& random, const Array& x) {
    Shape begin, size;
    for (int64_t length : x.shape) {
      begin.push_back(random.integer(0, length / 2));
      size.push_back(random.integer(length / 2, length - begin.back()));
      if (length == 1) size.back() = 1;
    }
    expectMoves([&](const Tensor& t) { return slice(t, begin, size); }, x,
                remapped(x, size, [&](size_t axis, int64_t i) { return begin[axis] + i; }));
  });
  expectEqual(slice(ramp({3, 2}).toTensor(), 1), tensor({{3, 4}, {5, 6}}));
  expectEqual(slice2d(ramp({3, 2}).toTensor(), {1, 1}, {-1, 1}), tensor({{4}, {6}}));
}

TEST(Movement, StridedSlice) {
  forManyShapes(0, [](Random& random, const Array& x) {
    Shape begin, end, strides, shape;
    for (int64_t length : x.shape) {
      const int64_t low = random.integer(0, length / 3);
      const int64_t step = random.integer(1, 3);
      const bool isForward = random.flip();
      begin.push_back(isForward ? low : length - 1 - low);
      end.push_back(isForward ? length + 5 : -length - 5);
      strides.push_back(isForward ? step : -step);
      shape.push_back((length - low + step - 1) / step);
    }
    expectMoves([&](const Tensor& t) { return stridedSlice(t, begin, end, strides); }, x,
                remapped(x, shape, [&](size_t axis, int64_t i) { return begin[axis] + i * strides[axis]; }));
  });

  const Tensor x = ramp({2, 3, 2}).toTensor();
  // x[..., None, -1] and x[1, ::-2]
  expectEqual(
      stridedSlice(x, {0, 0, -1}, {0, 0, 0}, {}, {.ellipsisMask = 1, .newAxisMask = 2, .shrinkAxisMask = 4}),
      tensor({2, 4, 6, 8, 10, 12}, {2, 3, 1}));
  expectEqual(stridedSlice(x, {1, 0}, {0, 0}, {1, -2}, {.beginMask = 2, .endMask = 2, .shrinkAxisMask = 1}),
              tensor({{11, 12}, {7, 8}}));
  expectEqual(stridedSlice(x, {INT64_MAX}, {INT64_MIN}, {INT64_MIN}), slice(x, 1));
  expectEqual(stridedSlice(x, {1}, {0}), ramp({0, 3, 2}));
}

TEST(Movement, TileAndBroadcast) {
  forManyShapes(0, [](Random& random, const Array& x) {
    const Shape reps = random.shape(x.shape.size(), 1, 3, x.values.size() > 1000 ? 2 : 12);
    Shape tiled = x.shape;
    for (size_t axis = 0; axis < reps.size(); ++axis) tiled[axis] *= reps[axis];
    expectMoves([&](const Tensor& t) { return tile(t, reps); }, x,
                remapped(x, tiled, [&](size_t axis, int64_t i) { return i % x.shape[axis]; }));

    Shape wide = x.shape;
    for (size_t axis = 0; axis < reps.size(); ++axis) wide[axis] = wide[axis] == 1 ? reps[axis] : wide[axis];
    wide.insert(wide.begin(), 2);
    expectMoves([&](const Tensor& t) { return broadcastTo(t, wide); }, x,
                generate(wide, [&](const Index& i) { return x.broadcastAt(i); }));
  });
  expectEqual(tile(ones({2}), {0}), ramp({0}));
  expectEqual(broadcastArgs(tensor(Shape{3, 1}), tensor(Shape{2, 1, 4})), tensor(Shape{2, 3, 4}));
}

TEST(Movement, SplitAndConcat) {
  forManyShapes(1, [](Random& random, const Array& x) {
    const int axis = random.integer(0, x.shape.size() - 1);
    const int64_t first = random.integer(0, x.shape[axis]);
    const int64_t second = random.integer(0, x.shape[axis] - first);
    const Array middle = sliceOf(x, axis, first, second);
    expectMoves([&](const Tensor& t) { return split(t, {first, second, -1}, axis)[1]; }, x, middle);
    const auto rejoin = [&](const Tensor& t) {
      const Tensor last = encode(sliceOf(x, axis, first + second, x.shape[axis] - first - second), t.dtype());
      return concat({encode(sliceOf(x, axis, 0, first), t.dtype()), t, last}, axis - t.rank());
    };
    expectMoves(rejoin, middle, x);
  });
  expectEqual(split(ramp({6}).toTensor(), 3)[2], tensor({5, 6}));
  expectEqual(concat1d({tensor({1}, DType::Int32), tensor({2.5})}), tensor({1, 2.5}));
}

TEST(Movement, StackAndUnstack) {
  forManyShapes(1, [](Random& random, const Array& x) {
    const int axis = random.integer(0, x.shape.size() - 1);
    if (x.shape[axis] == 0) {
      EXPECT_TRUE(unstack(x.toTensor(), axis).empty());
      return;
    }
    Array last = sliceOf(x, axis, x.shape[axis] - 1, 1);
    last.shape.erase(last.shape.begin() + axis);
    expectMoves([&](const Tensor& t) { return unstack(t, axis).back(); }, x, last);
    expectMoves([&](const Tensor& t) { return stack(unstack(t, axis), axis); }, x, x);
  });
}

TEST(Movement, Pad) {
  forManyShapes(0, [](Random& random, const Array& x) {
    Paddings paddings;
    Shape shape;
    const int64_t most = x.shape.size() > 4 ? 1 : 2;
    for (int64_t length : x.shape) {
      paddings.emplace_back(random.integer(0, most), x.shape.size() > 6 ? 0 : random.integer(0, most));
      shape.push_back(length + paddings.back().first + paddings.back().second);
    }
    const auto padded = [&](double constant) {
      Array result = filled(shape, constant);
      forEachIndex(x.shape, [&](const Index& i) {
        Index target = i;
        for (size_t axis = 0; axis < i.size(); ++axis) target[axis] += paddings[axis].first;
        result(target) = x(i);
      });
      return result;
    };
    expectMoves([&](const Tensor& t) { return pad(t, paddings); }, x, padded(0));
    expectEqual(pad(x.toTensor(DType::Int32), paddings, -7), padded(-7));
  });
  expectEqual(pad1d(tensor({1}), {1, 2}, 9), tensor({9, 1, 9, 9}));
  expectEqual(pad5d(ones({1, 1, 1, 1, 1}), {{0, 0}, {0, 1}, {0, 0}, {0, 0}, {1, 0}}),
              tensor5d({0, 1, 0, 0}, {1, 2, 1, 1, 2}));
}

TEST(Movement, MirrorPad) {
  forManyShapes(0, [](Random& random, const Array& x) {
    const int64_t skipped = random.integer(0, 1);
    Paddings paddings;
    Shape shape;
    for (int64_t length : x.shape) {
      const int64_t most = std::clamp<int64_t>(length - skipped, 0, x.shape.size() > 4 ? 1 : 3);
      paddings.emplace_back(random.integer(0, most), x.shape.size() > 6 ? 0 : random.integer(0, most));
      shape.push_back(length + paddings.back().first + paddings.back().second);
    }
    const MirrorMode mode = skipped == 1 ? MirrorMode::Reflect : MirrorMode::Symmetric;
    expectMoves([&](const Tensor& t) { return mirrorPad(t, paddings, mode); }, x,
                remapped(x, shape, [&](size_t axis, int64_t i) {
                  i -= paddings[axis].first;
                  if (i < 0) return skipped - 1 - i;
                  return i < x.shape[axis] ? i : 2 * x.shape[axis] - 1 - skipped - i;
                }));
  });
}

TEST(Movement, SpaceAndBatch) {
  const Array x = ramp({2, 3, 5, 2});
  const Paddings paddings{{1, 0}, {0, 1}};
  const Array batched = generate({12, 2, 2, 2}, [&](const Index& i) {
    const int64_t row = i[1] * 2 + i[0] / 6 - 1;
    const int64_t column = i[2] * 3 + i[0] / 2 % 3;
    return row < 0 || column >= 5 ? 0 : x({i[0] % 2, row, column, i[3]});
  });
  expectMoves([&](const Tensor& t) { return spaceToBatchND(t, {2, 3}, paddings); }, x, batched);
  expectMoves([&](const Tensor& t) { return batchToSpaceND(t, {2, 3}, paddings); }, batched, x);
}

TEST(Movement, SpaceAndDepth) {
  const Array deep = ramp({2, 2, 3, 8});
  const Array wide = generate({2, 4, 6, 2}, [&](const Index& i) {
    return deep({i[0], i[1] / 2, i[2] / 2, (i[1] % 2 * 2 + i[2] % 2) * 2 + i[3]});
  });
  expectMoves([](const Tensor& t) { return depthToSpace(t, 2); }, deep, wide);
  expectMoves([](const Tensor& t) { return spaceToDepth(t, 2); }, wide, deep);
  const auto channelsFirst = [](const Array& x) { return transpose(x.toTensor(), {0, 3, 1, 2}); };
  expectEqual(depthToSpace(channelsFirst(deep), 2, DataFormat::ChannelsFirst), channelsFirst(wide));
  expectEqual(spaceToDepth(channelsFirst(wide), 2, DataFormat::ChannelsFirst), channelsFirst(deep));
}

TEST(Movement, Reshapes) {
  const Tensor x = ramp({1, 2, 1, 3}).toTensor();
  expectEqual(reshape(x, {-1, 2}), ramp({3, 2}));
  expectEqual(flatten(x), ramp({6}));
  expectEqual(squeeze(x), ramp({2, 3}));
  expectEqual(squeeze(x, -2), ramp({1, 2, 3}));
  expectEqual(expandDims(x, -1), ramp({1, 2, 1, 3, 1}));
  expectEqual(ensureShape(x, {1, -1, 1, 3}), x);
}

TEST(Movement, WorksAtTheHighestRank) {
  Shape shape(kMaxRank, 1);
  shape.front() = 2;
  shape.back() = 3;
  Shape reps(kMaxRank, 1);
  reps[1] = 2;
  const auto move = [&](const Tensor& t) {
    const Tensor padded = pad(tile(reverse(t), reps), [] {
      Paddings paddings = Paddings::Pairs(kMaxRank);
      paddings.front() = {0, 1};
      return paddings;
    }());
    return squeeze(transpose(padded));
  };
  const Array expected =
      generate({3, 2, 3}, [](const Index& i) { return i[2] == 2 ? 0 : 6 - 3 * i[2] - i[0]; });
  expectMoves(move, ramp(shape), expected);
}

TEST(Movement, RefusesBadArguments) {
  const Tensor x = ones({2, 3});
  expectError([&] { pad2d(x, {{0, 0}, {0, 0}, {0, 0}}); }, "pad2d: paddings has 3 pairs, but x has rank 2");
  expectError([&] { pad1d(flatten(x), {{0, 0}, {0, 0}}); }, "pad1d: paddings has 2 pairs");
  expectError([&] { pad6d(x, {{0, 0}, {0, 0}}); }, "pad6d: x must have rank 6");
  expectError([&] { pad(x, {{0, 0}, {-1, 0}}); }, "pad: each padding must be at least 0");
  expectError([&] { pad(x, {{0, 0}, {INT64_MAX, INT64_MAX}}); }, "pad: each padding must be at most");
  expectError([&] { mirrorPad(x, {{2, 0}, {0, 0}}, MirrorMode::Reflect); }, "can be padded by at most 1");
  expectError([&] { reshape(x, {4, -1}); }, "reshape: the 6 elements of shape [2,3]");
  expectError([&] { reshape(x, {-1, -1}); }, "more than one -1");
  expectError([&] { reshape(x, {0, -1}); }, "reshape: cannot work out");
  expectError([&] { squeeze(x, 0); }, "squeeze: axis 0 of shape [2,3]");
  expectError([&] { ensureShape(x, {2}); }, "ensureShape: shape [2,3] does not match [2]");
  expectError([&] { transpose(x, {0, 0}); }, "transpose: perm [0,0] names one axis twice");
  expectError([&] { transpose(x, {0}); }, "transpose: perm [0] does not fit");
  expectError([&] { reverse(x, 2); }, "reverse: axis 2 is not in [-2, 2)");
  expectError([&] { slice(x, {1, 1}, {1, 3}); },
              "slice: begin [1,1] and size [1,3] do not fit in shape [2,3]");
  expectError([&] { slice(x, 1, INT64_MAX); }, "do not fit");
  expectError([&] { slice(x, -1); }, "negative begin");
  expectError([&] { stridedSlice(x, {0}, {1}, {0}); }, "stridedSlice: strides[0] must be non-zero");
  expectError([&] { stridedSlice(x, {2}, {3}, {1}, {.shrinkAxisMask = 1}); }, "index 2 is outside axis 0");
  expectError([&] { stridedSlice(x, {0, 0, 0}, {1, 1, 1}); }, "is too long for shape [2,3]");
  expectError([&] { tile(x, {1 << 30, 1 << 30}); }, "tile: shape");
  expectError([&] { broadcastTo(x, {3}); }, "broadcastTo: shape [2,3] cannot be broadcast to [3]");
  expectError([&] { concat({x, ones({2, 2})}); },
              "concat: shapes [2,3] and [2,2] must match except along axis 0");
  expectError([&] { concat({}); }, "concat: needs at least one tensor");
  expectError([&] { stack({x, x.toInt()}); }, "stack: each tensor must be float32");
  expectError([&] { split(x, 2, 1); }, "split: 2 parts do not evenly divide");
  expectError([&] { split(x, {1, 2}); }, "split: sizes [1,2] do not add up");
  expectError([&] { split(ones({0}), 1 << 30); }, "parts are past the limit");
  expectError([&] { spaceToBatchND(x, {2}, {0, 0}); }, "is not divisible by blockShape [2]");
  expectError([&] { batchToSpaceND(x, {2}, {4, 3}); }, "batchToSpaceND: crops of 4 and 3");
  expectError([&] { depthToSpace(ones({1, 1, 1, 6}), 2); }, "not divisible by 4");
}

}  // namespace
}  // namespace pentad::test
