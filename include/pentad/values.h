// The values that `tensor` and its rank-specific forms accept.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

namespace detail {

template <typename T>
concept Text = std::convertible_to<const T&, std::string_view>;

template <typename T>
concept ComplexNumber = std::floating_point<typename T::value_type> && requires(const T& z) { z.imag(); };

template <typename T>
concept Element = std::is_arithmetic_v<T> || Text<T> || ComplexNumber<T>;

template <typename T>
concept Container = !Element<T> && requires(const T& items) {
  std::begin(items);
  std::size(items);
};

/// How deeply T nests, and what is at the bottom.
template <typename T>
struct Nesting {
  static constexpr int kDepth = 0;
  using Leaf = T;
};

template <Container T>
struct Nesting<T> {
  using Inner = Nesting<std::iter_value_t<decltype(std::begin(std::declval<const T&>()))>>;
  static constexpr int kDepth = Inner::kDepth + 1;
  using Leaf = typename Inner::Leaf;
};

template <typename T>
concept NestedContainer = Container<T> && Element<typename Nesting<T>::Leaf>;

/// A flat container that already has the layout of a tensor.
template <typename T>
concept WordArray = std::convertible_to<const T&, std::span<const float>> ||
                    std::convertible_to<const T&, std::span<const int32_t>>;

template <Element T>
constexpr DType naturalDType() {
  if (Text<T>) return DType::String;
  if (ComplexNumber<T>) return DType::Complex64;
  if (std::is_same_v<T, bool>) return DType::Bool;
  return std::is_integral_v<T> ? DType::Int32 : DType::Float32;
}

}  // namespace detail

/// A number, bool, std::complex or string; nested braces of them; or nested containers of them.
/// Numbers default to float32, except that a container of integers defaults to int32, as a typed array does
/// in TF.js. It may borrow from the container, so use it only as a parameter.
class Values {
 public:
  Values() : shape_{0} {}
  Values(std::initializer_list<Values> items);

  template <detail::Element T>
  Values(const T& value) {
    constexpr DType kNatural = detail::naturalDType<T>();
    dtype_ = kNatural == DType::Int32 ? DType::Float32 : kNatural;
    append(value, 0);
  }

  template <detail::NestedContainer T>
  Values(const T& items) : dtype_(detail::naturalDType<typename detail::Nesting<T>::Leaf>()) {
    if constexpr (detail::WordArray<T>) {
      shape_ = {static_cast<int64_t>(std::size(items))};
      words_ = std::as_bytes(std::span(items));
    } else {
      append(items, 0);
      shape_.resize(detail::Nesting<T>::kDepth);
    }
  }

  /// Checks the values against `shape` and `rank`, where those are given. `op` leads any error.
  Tensor toTensor(std::string_view op, std::optional<int> rank, const Shape* shape,
                  std::optional<DType> dtype) const;

 private:
  template <typename T>
  void append(const T& item, size_t depth) {
    if constexpr (detail::Text<T>) {
      strings_.emplace_back(item);
    } else if constexpr (detail::ComplexNumber<T>) {
      numbers_.push_back(item.real());
      numbers_.push_back(item.imag());
    } else if constexpr (detail::Element<T>) {
      numbers_.push_back(static_cast<double>(item));
    } else {
      noteLength(depth, std::size(item));
      for (const auto& inner : item) append(inner, depth + 1);
    }
  }

  void noteLength(size_t depth, size_t length);
  void appendValuesOf(const Values& item);
  Tensor convert(std::string_view op, const Shape& shape, DType dtype) const;

  Shape shape_;
  DType dtype_ = DType::Float32;
  std::vector<double> numbers_;
  std::vector<std::string> strings_;
  std::span<const std::byte> words_;
  /// The first fault in the nesting. It is thrown later, when the op's name is known.
  std::string fault_;
};

/// A shape that must have `Rank` numbers. Braces and arrays are checked by the compiler, a Shape at the call.
template <int Rank>
struct ShapeOfRank {
  template <std::integral... Length>
  ShapeOfRank(Length... lengths) : shape{static_cast<int64_t>(lengths)...} {
    static_assert(sizeof...(Length) == Rank, "tensorNd: the shape must have N numbers");
  }

  template <std::integral Length, size_t Count>
  ShapeOfRank(const std::array<Length, Count>& lengths) : shape(lengths.begin(), lengths.end()) {
    static_assert(Count == Rank, "tensorNd: the shape must have N numbers");
  }

  template <std::integral Length>
  ShapeOfRank(const std::vector<Length>& lengths) : shape(lengths.begin(), lengths.end()) {}

  Shape shape;
};

namespace detail {

Tensor tensorOfRank(int rank, const Values& values, const Shape* shape, std::optional<DType> dtype);

/// tensor1d to tensor6d. The depth of containers is checked by the compiler, and that of braces at the call.
template <int Rank>
struct TensorOfRank {
  Tensor operator()(const Values& values, std::optional<DType> dtype = {}) const {
    return tensorOfRank(Rank, values, nullptr, dtype);
  }

  Tensor operator()(const Values& values, const ShapeOfRank<Rank>& shape,
                    std::optional<DType> dtype = {}) const {
    return tensorOfRank(Rank, values, &shape.shape, dtype);
  }

  template <NestedContainer T>
  Tensor operator()(const T& values, std::optional<DType> dtype = {}) const {
    checkDepth<Nesting<T>::kDepth>();
    static_assert(Rank == 1 || Nesting<T>::kDepth != 1, "tensorNd: flat values need a shape");
    return tensorOfRank(Rank, values, nullptr, dtype);
  }

  template <NestedContainer T>
  Tensor operator()(const T& values, const ShapeOfRank<Rank>& shape, std::optional<DType> dtype = {}) const {
    checkDepth<Nesting<T>::kDepth>();
    return tensorOfRank(Rank, values, &shape.shape, dtype);
  }

 private:
  template <int Depth>
  static constexpr void checkDepth() {
    static_assert(Depth == Rank || Depth == 1, "tensorNd: the values must be nested N deep or flat");
  }
};

}  // namespace detail

}  // namespace pentad
