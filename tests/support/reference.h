// Plain double-precision arrays and seeded inputs, for comparing ops with loops that are easy to trust.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include "pentad/pentad.h"

namespace pentad::test {

using Index = std::vector<int64_t>;

struct Array {
  Shape shape;
  std::vector<double> values;

  /// Throws for an index outside the shape.
  double& operator()(const Index& index);
  double operator()(const Index& index) const;
  /// The element that broadcasting puts at an index of a larger shape.
  double broadcastAt(const Index& index) const;

  Tensor toTensor(DType dtype = DType::Float32) const;
};

/// Visits every index in row-major order.
void forEachIndex(const Shape& shape, const std::function<void(const Index&)>& visit);
Array generate(const Shape& shape, const std::function<double(const Index&)>& element);
Array filled(const Shape& shape, double value);
/// 1, 2, 3, ... in row-major order.
Array ramp(const Shape& shape);
Array toArray(const Tensor& x);

/// The same numbers on every platform for one seed.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// In [least, most].
  int64_t integer(int64_t least, int64_t most);
  bool flip() { return integer(0, 1) == 1; }
  /// A float32 between the bounds.
  double real(double least, double most);
  Axes permutation(int count);

  /// Lengths in [shortest, longest], shortened where the size would pass `largestSize`.
  Shape shape(int rank, int64_t shortest, int64_t longest, int64_t largestSize = 2000);
  Array reals(const Shape& shape, double least = -1, double most = 1);
  Array integers(const Shape& shape, int64_t least, int64_t most);
  /// Evenly spaced values in a random order, so that none ties with another or lies on a bound.
  Array distinct(const Shape& shape, double least = -1, double most = 1);

 private:
  uint64_t state_;
};

/// The shapes must be equal, and each value within tolerance * (1 + |expected|). NaN matches only NaN.
void expectClose(const Tensor& actual, const Array& expected, double tolerance = 1e-5,
                 std::source_location caller = std::source_location::current());
/// The same, and the dtypes must be equal too. Strings must be equal.
void expectClose(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5,
                 std::source_location caller = std::source_location::current());
/// expectClose with no tolerance.
void expectEqual(const Tensor& actual, const Array& expected,
                 std::source_location caller = std::source_location::current());
void expectEqual(const Tensor& actual, const Tensor& expected,
                 std::source_location caller = std::source_location::current());

/// The call must throw an Error whose message contains `text`.
void expectError(const std::function<void()>& call, const std::string& text,
                 std::source_location caller = std::source_location::current());

struct GradientCheck {
  double step = 1.0 / 256;
  double tolerance = 3e-3;  ///< Relative to 1 + the largest gradient.
  bool secondOrder = true;  ///< Also differentiate the gradients, with respect to the inputs and to dy.
};

/// Compares the gradient of f for every element of every input with central differences. Keep inputs small,
/// and more than two steps away from kinks.
void expectGradients(const NaryFunction& f, const std::vector<Array>& inputs, const GradientCheck& check = {},
                     std::source_location caller = std::source_location::current());

}  // namespace pentad::test
