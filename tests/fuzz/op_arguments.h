// Turns a fuzzer's bytes into arguments for ops. Most are ones that the op takes, so that calls get past its
// checks, and the rest are hostile. Zero bytes, which follow the input's end, give the tamest.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <span>

#include "base/shape.h"
#include "pentad/pentad.h"

namespace pentad::fuzz {

class Arguments {
 public:
  static constexpr int64_t kMaxInputSize = 2048;

  explicit Arguments(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  /// In [0, count), for a count of at most 256.
  int below(int64_t count) {
    if (bytes_.empty() || count < 1) return 0;
    const int byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return static_cast<int>(byte % count);
  }
  bool flag() { return below(2) == 1; }
  bool isHostile() { return below(16) == 15; }

  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// One of an enumeration's values, up to `last`.
  template <typename Enumeration>
  Enumeration upTo(Enumeration last) {
    return static_cast<Enumeration>(below(static_cast<int>(last) + 1));
  }

  /// From `least` to `most`, or hostile.
  int64_t number(int64_t least = 0, int64_t most = 4) {
    if (!isHostile()) return least + below(std::min<int64_t>(most - least + 1, 256));
    return oneOf<int64_t>({0, -1, -2, least - 1, most + 1, 33, 257, 1000, 46341, 65536, 1 << 24, 1 << 30,
                           INT32_MAX - 1, INT32_MAX, INT32_MIN, int64_t{1} << 31, int64_t{1} << 32, INT64_MAX,
                           INT64_MIN});
  }

  std::vector<int64_t> numbers(int64_t count, int64_t least = 0, int64_t most = 4) {
    std::vector<int64_t> list(isHostile() ? below(kMaxRank + 3) : count);
    for (int64_t& each : list) each = number(least, most);
    return list;
  }

  /// A quarter from 0 to 2, or hostile.
  double real() {
    if (!isHostile()) return below(9) / 4.0;
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return oneOf({-1.0, -0.0, 1e-300, 3e9, -3e9, 1e300, kInfinity, -kInfinity, std::nan("")});
  }
  float single() { return static_cast<float>(real()); }

  int axis(const Tensor& x) { return static_cast<int>(number(-x.rank(), x.rank() - 1)); }

  AxisList axes(const Tensor& x) {
    if (flag()) return {};
    Axes list(below(4));
    for (int& each : list) each = axis(x);
    return list;
  }

  Axes permutation(const Tensor& x) {
    Axes order;
    for (int axis = 0; axis < x.rank(); ++axis) order.insert(order.begin() + below(axis + 1), axis);
    if (isHostile()) order.resize(below(x.rank() + 2), axis(x));
    return order;
  }

  DType dtype(DType wanted) { return isHostile() ? upTo(DType::String) : wanted; }
  DType anyDType() { return upTo(DType::String); }

  /// Mostly a short one, and sometimes one around a multiple of a vector's width.
  int64_t length() {
    return below(4) == 3 ? oneOf<int64_t>({7, 8, 9, 15, 16, 17, 32, 33, 64, 100}) : number(1, 4);
  }

  Shape shape(int rank) {
    Shape lengths(isHostile() ? below(kMaxRank + 3) : rank);
    for (int64_t& each : lengths) each = length();
    return lengths;
  }

  /// The shape, or a hostile change to it.
  Shape near(Shape shape) {
    if (!isHostile()) return shape;
    if (shape.empty() || flag()) return this->shape(below(5));
    shape[below(std::ssize(shape))] = number();
    return shape;
  }

  Paddings paddings(int64_t count) {
    const std::vector<int64_t> amounts = numbers(2 * count, 0, 2);
    Paddings pairs;
    for (size_t i = 0; i + 1 < amounts.size(); i += 2) pairs.emplace_back(amounts[i], amounts[i + 1]);
    return pairs;
  }

  PerAxis perAxis(int axes, int64_t least, int64_t most) {
    return flag() ? PerAxis(numbers(axes, least, most)) : PerAxis(number(least, most));
  }

  WindowOptions window(int axes) {
    WindowOptions options{.strides = perAxis(axes, 1, 3), .pad = upTo(Padding::Explicit)};
    if (options.pad.kind() == Padding::Explicit) {
      std::vector<Padding::Sides> sides;
      for (const auto& [before, after] : paddings(axes)) sides.push_back({before, after});
      options.pad = Padding(sides);
      options.dimRoundingMode = upTo(Rounding::Ceil);
    }
    options.dataFormat = upTo(DataFormat::ChannelsFirst);
    options.dilations = perAxis(axes, 1, 2);
    return options;
  }

  image::Size size() { return {length(), length()}; }

  std::string text() {
    return oneOf<const char*>(
        {"a", "", " ", "a b,c", "(a*)|.", "$1$&$$\\", "(", "\xff\xfe", "\xf0\x9f\x99\x82"});
  }

  /// A tensor near this shape and dtype. int32 values are mostly below `bound`.
  Tensor tensor(const Shape& wantedShape, DType wantedType = DType::Float32, int64_t bound = 4) {
    if (below(256) == 255) return {};
    Shape shape = near(wantedShape);
    // Lengths are halved and not refused, so that huge ones survive beside a zero.
    while (checkedSize("tensor", shape) > kMaxInputSize) *std::max_element(shape.begin(), shape.end()) /= 2;
    const DType type = dtype(wantedType);
    if (type == DType::String) {
      std::vector<std::string> strings(product(shape));
      for (std::string& each : strings) each = text();
      return Tensor::fromStrings(std::move(strings), shape);
    }
    if (type == DType::Complex64) return complex(floats(shape), floats(shape));
    if (type == DType::Float32) return floats(shape);
    const Tensor integers = pentad::tensor(numbersBelow(product(shape), bound), shape, DType::Int32);
    if (type == DType::Bool) return cast(integers, DType::Bool);
    // Indices that are still pending are checked by the kernel and not by the op.
    return flag() ? maximum(integers, integers) : integers;
  }

  Tensor indices(const Shape& shape, int64_t bound) { return tensor(shape, DType::Int32, bound); }

  /// An int32 vector of about these values.
  Tensor list(const std::vector<int64_t>& values) {
    if (isHostile()) return indices({std::ssize(values)}, 4);
    const Shape changed = near(values);
    return pentad::tensor(std::vector<int32_t>(changed.begin(), changed.end()));
  }

  /// Where each of `rows` rows begins among `count` elements, and where the last ends.
  Tensor splits(int64_t rows, int64_t count) {
    std::vector<int64_t> starts{0};
    for (int64_t row = 1; row < rows; ++row) starts.push_back(std::min(starts.back() + below(3), count));
    starts.push_back(count);
    return list(starts);
  }

  /// Another operand for x: of its shape, or of one that broadcasts to it, or a result from before it.
  Tensor beside(const Tensor& x) {
    if (below(4) == 3) return earlier[below(std::ssize(earlier))];
    Shape shape(x.shape().begin() + below(x.rank() + 1), x.shape().end());
    for (int64_t& each : shape) each = below(4) == 3 ? 1 : each;
    return tensor(shape, x.dtype());
  }

  Tensor like(const Tensor& x) { return tensor(x.shape(), x.dtype()); }

  std::vector<Tensor> earlier;

 private:
  /// Halves, so that sums and products are exact in any order. They are variables, and so have gradients.
  Tensor floats(const Shape& shape) {
    std::minstd_rand random(below(256) + 1);
    std::vector<float> values(product(shape));
    for (float& value : values) value = static_cast<float>(random() % 9) / 2 - 2;
    if (!values.empty() && isHostile()) values[random() % values.size()] = single();
    return variable(pentad::tensor(values, shape));
  }

  std::vector<int32_t> numbersBelow(int64_t count, int64_t bound) {
    std::minstd_rand random(below(256) + 1);
    std::vector<int32_t> values(count);
    for (int32_t& value : values) value = static_cast<int32_t>(random() % std::max<int64_t>(bound, 1));
    if (!values.empty() && flag()) values[random() % count] = static_cast<int32_t>(number(0, 0));
    return values;
  }

  std::span<const uint8_t> bytes_;
};

}  // namespace pentad::fuzz
