// Making tensors.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "pentad/tensor.h"
#include "pentad/values.h"

namespace pentad {

/// A tensor with the shape of the nesting: `tensor({{1, 2}, {3, 4}})`.
Tensor tensor(const Values& values, std::optional<DType> dtype = {});
/// A tensor from flat values, or from nested ones that must have this shape: `tensor({1, 2, 3, 4}, {2, 2})`.
Tensor tensor(const Values& values, const Shape& shape, std::optional<DType> dtype = {});
/// So that `tensor({7}, {})` reads its empty braces as a scalar's shape.
Tensor tensor(const Values& values, std::initializer_list<int64_t> shape, std::optional<DType> dtype = {});

/// A tensor of rank 0.
Tensor scalar(const Values& value, std::optional<DType> dtype = {});

/// `tensor` for one rank: `tensorNd(nested[, shape][, dtype])` or `tensorNd(flat, shape[, dtype])`.
inline constexpr detail::TensorOfRank<1> tensor1d;
inline constexpr detail::TensorOfRank<2> tensor2d;
inline constexpr detail::TensorOfRank<3> tensor3d;
inline constexpr detail::TensorOfRank<4> tensor4d;
inline constexpr detail::TensorOfRank<5> tensor5d;
inline constexpr detail::TensorOfRank<6> tensor6d;

/// A tensor with `value` in every element. The dtype defaults as for `scalar`.
Tensor fill(const Shape& shape, const Values& value, std::optional<DType> dtype = {});
/// Zeros, or empty strings.
Tensor zeros(const Shape& shape, DType dtype = DType::Float32);
Tensor ones(const Shape& shape, DType dtype = DType::Float32);
Tensor zerosLike(const Tensor& x);
Tensor onesLike(const Tensor& x);

/// From `start` up to but not including `stop`. A step of 1 counts down when stop < start, as in TF.js.
Tensor range(double start, double stop, double step = 1, DType dtype = DType::Float32);
/// `num` evenly spaced values from `start` to `stop`, both included.
Tensor linspace(double start, double stop, int64_t num);

/// Identity matrices of shape [batchShape..., numRows, numColumns]. They are square by default.
Tensor eye(int64_t numRows, std::optional<int64_t> numColumns = {}, const Shape& batchShape = {},
           DType dtype = DType::Float32);
/// A tensor of shape [x.shape..., x.shape...] with x on its diagonal.
Tensor diag(const Tensor& x);
/// Adds a last axis that holds `onValue` at each int32 index. An index out of range gives only `offValue`.
Tensor oneHot(const Tensor& indices, int64_t depth, double onValue = 1, double offValue = 0,
              DType dtype = DType::Int32);

/// Cartesian (XY) grids have shape [y.size, x.size], and matrix (IJ) grids [x.size, y.size].
enum class GridIndexing : uint8_t { XY, IJ };
/// The coordinate grids of x and y, or just x when y is left out.
std::vector<Tensor> meshgrid(const Tensor& x, const Tensor& y = {}, GridIndexing indexing = GridIndexing::XY);

/// A tensor with the same values. It costs nothing, since tensors never change.
Tensor clone(const Tensor& x);

/// A complex64 tensor from parts of one shape.
Tensor complex(const Tensor& real, const Tensor& imag);
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);

/// Values on the host that can be set one at a time. It holds any dtype but complex64.
class TensorBuffer {
 public:
  explicit TensorBuffer(const Shape& shape, DType dtype = DType::Float32);
  /// A copy of the tensor's values.
  explicit TensorBuffer(const Tensor& values);

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }

  void set(double value, const std::vector<int64_t>& location);
  void set(std::string value, const std::vector<int64_t>& location);
  double get(const std::vector<int64_t>& location) const;
  const std::string& getString(const std::vector<int64_t>& location) const;

  template <typename T, std::integral... Index>
  void set(T value, Index... location) {
    set(std::move(value), std::vector<int64_t>{static_cast<int64_t>(location)...});
  }
  template <std::integral... Index>
  double get(Index... location) const {
    return get(std::vector<int64_t>{static_cast<int64_t>(location)...});
  }

  Tensor toTensor() const;

 private:
  size_t indexOf(const std::vector<int64_t>& location, bool isString) const;

  Shape shape_;
  DType dtype_;
  std::vector<uint32_t> words_;
  std::vector<std::string> strings_;
};

/// A buffer of zeros, or of the given values.
TensorBuffer buffer(const Shape& shape, DType dtype = DType::Float32);
TensorBuffer buffer(const Shape& shape, DType dtype, const Values& values);

}  // namespace pentad
