#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "base/shape.h"

namespace pentad::test {
namespace {

size_t positionOf(const Shape& shape, const Index& index) {
  if (index.size() != shape.size()) throw std::out_of_range("the reference's index has the wrong rank");
  size_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape[axis]) {
      throw std::out_of_range("the reference's index is outside");
    }
    position = position * shape[axis] + index[axis];
  }
  return position;
}

void failAt(std::source_location caller, const std::string& message) {
  ADD_FAILURE_AT(caller.file_name(), static_cast<int>(caller.line())) << message;
}

bool isClose(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

std::vector<Tensor> toTensors(const std::vector<Array>& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays) tensors.push_back(array.toTensor());
  return tensors;
}

/// The slope of sum(dy * f) along each element of one input.
Array centralDifferences(const NaryFunction& f, const std::vector<Array>& inputs, size_t which,
                         const Array& dy, double step) {
  std::vector<Tensor> xs = toTensors(inputs);
  const auto weightedAt = [&](size_t element, double shift) {
    Array moved = inputs[which];
    moved.values[element] += shift;
    xs[which] = moved.toTensor();
    const std::vector<double> y = f(xs).data<double>();
    return std::inner_product(y.begin(), y.end(), dy.values.begin(), 0.0);
  };
  Array slopes = inputs[which];
  for (size_t element = 0; element < slopes.values.size(); ++element) {
    slopes.values[element] = (weightedAt(element, step) - weightedAt(element, -step)) / (2 * step);
  }
  return slopes;
}

}  // namespace

double& Array::operator()(const Index& index) {
  return values[positionOf(shape, index)];
}

double Array::operator()(const Index& index) const {
  return values[positionOf(shape, index)];
}

double Array::broadcastAt(const Index& index) const {
  Index own(index.end() - shape.size(), index.end());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis] = 0;
  }
  return (*this)(own);
}

Tensor Array::toTensor(DType dtype) const {
  return tensor(values, shape, dtype);
}

void forEachIndex(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = product(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

Array generate(const Shape& shape, const std::function<double(const Index&)>& element) {
  Array array{shape};
  forEachIndex(shape, [&](const Index& index) { array.values.push_back(element(index)); });
  return array;
}

Array filled(const Shape& shape, double value) {
  return {shape, std::vector<double>(product(shape), value)};
}

Array ramp(const Shape& shape) {
  Array array = filled(shape, 0);
  std::iota(array.values.begin(), array.values.end(), 1);
  return array;
}

Array toArray(const Tensor& x) {
  return {x.shape(), x.data<double>()};
}

int64_t Random::integer(int64_t least, int64_t most) {
  // Knuth's linear congruential generator, of which only the high bits are good.
  state_ = state_ * 6364136223846793005u + 1442695040888963407u;
  return least + static_cast<int64_t>((state_ >> 24) % static_cast<uint64_t>(most - least + 1));
}

double Random::real(double least, double most) {
  constexpr int64_t kSteps = 1 << 24;
  return static_cast<float>(least + (most - least) * integer(0, kSteps) / kSteps);
}

Axes Random::permutation(int count) {
  Axes order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int last = count - 1; last > 0; --last) std::swap(order[last], order[integer(0, last)]);
  return order;
}

Shape Random::shape(int rank, int64_t shortest, int64_t longest, int64_t largestSize) {
  Shape lengths(rank);
  for (int axis : permutation(rank)) {
    lengths[axis] = integer(shortest, std::max(shortest, std::min(longest, largestSize)));
    largestSize /= std::max<int64_t>(lengths[axis], 1);
  }
  return lengths;
}

Array Random::reals(const Shape& shape, double least, double most) {
  return generate(shape, [&](const Index&) { return real(least, most); });
}

Array Random::integers(const Shape& shape, int64_t least, int64_t most) {
  return generate(shape, [&](const Index&) { return integer(least, most); });
}

Array Random::distinct(const Shape& shape, double least, double most) {
  Array array{shape};
  const int count = product(shape);
  for (int place : permutation(count)) {
    array.values.push_back(static_cast<float>(least + (most - least) * (place + 0.3) / count));
  }
  return array;
}

void expectClose(const Tensor& actual, const Array& expected, double tolerance, std::source_location caller) {
  if (actual.shape() != expected.shape) {
    return failAt(caller, "the shape is " + toString(actual.shape()) + ", not " + toString(expected.shape));
  }
  const std::vector<double> values = actual.data<double>();
  if (values.size() != expected.values.size()) return failAt(caller, "the numbers of values differ");
  for (size_t index = 0; index < values.size(); ++index) {
    if (isClose(values[index], expected.values[index], tolerance)) continue;
    testing::Message message;
    message << "value " << index << " of shape " << toString(expected.shape) << " is " << values[index]
            << ", not " << expected.values[index];
    return failAt(caller, message.GetString());
  }
}

void expectClose(const Tensor& actual, const Tensor& expected, double tolerance,
                 std::source_location caller) {
  if (actual.dtype() == expected.dtype() && actual.dtype() != DType::String) {
    return expectClose(actual, toArray(expected), tolerance, caller);
  }
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape() ||
      actual.strings() != expected.strings()) {
    failAt(caller, "got " + actual.toString(true) + "\nnot " + expected.toString(true));
  }
}

void expectEqual(const Tensor& actual, const Array& expected, std::source_location caller) {
  expectClose(actual, expected, 0, caller);
}

void expectEqual(const Tensor& actual, const Tensor& expected, std::source_location caller) {
  expectClose(actual, expected, 0, caller);
}

void expectError(const std::function<void()>& call, const std::string& text, std::source_location caller) {
  try {
    call();
    failAt(caller, "nothing was thrown; expected: " + text);
  } catch (const Error& error) {
    const std::string message = error.what();
    if (message.find(text) == std::string::npos) failAt(caller, "thrown: " + message + "\nexpected: " + text);
  }
}

void expectGradients(const NaryFunction& f, const std::vector<Array>& inputs, const GradientCheck& check,
                     std::source_location caller) {
  const std::vector<Tensor> xs = toTensors(inputs);
  const Array dy = Random(inputs.size()).reals(f(xs).shape());
  const std::vector<Tensor> gradients = grads(f)(xs, dy.toTensor());
  for (size_t which = 0; which < inputs.size(); ++which) {
    SCOPED_TRACE("the gradient for input " + std::to_string(which));
    const Array expected = centralDifferences(f, inputs, which, dy, check.step);
    double largest = 0;
    for (double slope : expected.values) largest = std::max(largest, std::abs(slope));
    if (gradients[which].shape() != expected.shape) return failAt(caller, "the gradient has the wrong shape");
    expectClose(gradients[which] - expected.toTensor(), filled(expected.shape, 0),
                check.tolerance * (1 + largest), caller);
  }
  if (!check.secondOrder) return;

  SCOPED_TRACE("second order");
  const auto allGradients = [&](const std::vector<Tensor>& xsAndDy) {
    std::vector<Tensor> parts = grads(f)({xsAndDy.begin(), xsAndDy.end() - 1}, xsAndDy.back());
    for (Tensor& part : parts) part = flatten(part);
    // Gradients that are all zero would otherwise not depend on dy.
    return concat(parts) + sum(zerosLike(xsAndDy.back()));
  };
  std::vector<Array> inputsAndDy = inputs;
  inputsAndDy.push_back(dy);
  expectGradients(allGradients, inputsAndDy, {check.step, check.tolerance, false}, caller);
}

}  // namespace pentad::test
