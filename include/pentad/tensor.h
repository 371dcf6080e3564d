#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "pentad/chained.h"
#include "pentad/types.h"

namespace pentad {

class Variable;

namespace runtime {
struct Node;
}

/// An immutable array of any rank. Copies are cheap and share their values, and any thread may use one.
/// An op checks its arguments at the call; its values may be computed as late as the first read.
class Tensor : public Chained<Tensor> {
 public:
  /// A handle to nothing, for optional arguments. Any other use of it throws.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const runtime::Node> node) : node_(std::move(node)) {}

  /// Copies row-major values in: four bytes for each float32 or int32, one for a bool, eight for a complex64.
  static Tensor fromBytes(std::span<const std::byte> bytes, Shape shape, DType dtype);
  static Tensor fromStrings(std::vector<std::string> strings, Shape shape);

  bool defined() const { return node_ != nullptr; }
  const Shape& shape() const;
  DType dtype() const;
  int rank() const { return static_cast<int>(shape().size()); }
  int64_t size() const;

  /// The length of what fromBytes takes and copyTo gives.
  size_t byteSize() const;
  /// Computes the values if they are pending, and copies them out in the form that fromBytes takes.
  void copyTo(std::span<std::byte> bytes) const;
  /// The values of a string tensor.
  const std::vector<std::string>& strings() const;

  /// The engine's side of the handle. Its address is the tensor's identity.
  const runtime::Node& node() const;

 private:
  std::shared_ptr<const runtime::Node> node_;
};

/// A parameter that takes a Tensor, a Variable, or a plain number or bool as a scalar.
class TensorLike : public Tensor {
 public:
  TensorLike() = default;
  TensorLike(Tensor tensor) : Tensor(std::move(tensor)) {}

  TensorLike(const Variable& variable);

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  TensorLike(Number value)
      : TensorLike(static_cast<double>(value), std::is_same_v<Number, bool> ? DType::Bool : DType::Float32) {}

 private:
  TensorLike(double value, DType dtype);
};

/// x.toString(verbose), and a newline, to standard output.
void print(const Tensor& x, bool verbose = false);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace pentad
