// Argument types that let calls be written as they are in TF.js.
#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "pentad/types.h"

namespace pentad {

/// One axis, several, or by default all of them. `{}` is the default; an empty `Axes` is no axis at all.
class AxisList {
 public:
  AxisList() = default;
  AxisList(int axis) : axes_(Axes{axis}) {}
  AxisList(std::initializer_list<int> axes) : axes_(Axes(axes)) {}
  AxisList(Axes axes) : axes_(std::move(axes)) {}
  /// `sum(x, true)` would otherwise sum over axis 1.
  AxisList(bool) = delete;

  bool isAll() const { return !axes_.has_value(); }
  const Axes& axes() const { return *axes_; }

 private:
  std::optional<Axes> axes_;
};

/// A {before, after} pair for each axis. A single pair needs no outer braces.
struct Paddings : std::vector<std::pair<int64_t, int64_t>> {
  using Pairs = std::vector<std::pair<int64_t, int64_t>>;
  Paddings() = default;
  Paddings(std::initializer_list<Pairs::value_type> pairs) : Pairs(pairs) {}
  Paddings(Pairs pairs) : Pairs(std::move(pairs)) {}
  Paddings(int64_t before, int64_t after) : Pairs{{before, after}} {}
};

/// A number for each leading axis. A single number needs no braces.
struct IndexList : std::vector<int64_t> {
  IndexList() = default;
  IndexList(int64_t number) : std::vector<int64_t>{number} {}
  IndexList(std::initializer_list<int64_t> numbers) : std::vector<int64_t>(numbers) {}
  IndexList(std::vector<int64_t> numbers) : std::vector<int64_t>(std::move(numbers)) {}
};

/// Bit i of each mask applies to entry i of stridedSlice's lists.
struct SliceMasks {
  uint32_t beginMask = 0;       ///< Start from the first element in the stride's direction.
  uint32_t endMask = 0;         ///< Run through the last element in the stride's direction.
  uint32_t ellipsisMask = 0;    ///< Stand for all the axes that no other entry takes.
  uint32_t newAxisMask = 0;     ///< Insert an axis of length one.
  uint32_t shrinkAxisMask = 0;  ///< Take the element at `begin` and drop the axis.
};

/// Reflect mirrors without repeating the edge, and Symmetric repeats it.
enum class MirrorMode : uint8_t { Reflect, Symmetric };

/// The order of a norm: 1, 2, infinity, minus infinity, or one of the two named here.
struct NormOrder {
  enum Named : uint8_t { Euclidean, Frobenius };
  NormOrder(Named name = Euclidean) : name(name) {}
  NormOrder(double p) : p(p) {}

  std::optional<Named> name;
  double p = 0;
};

}  // namespace pentad
