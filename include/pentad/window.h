// How convolutions and pools slide a window over the spatial axes of their input.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace pentad {

inline constexpr int kMaxSpatialAxes = 3;

/// One number for all spatial axes, or a list with one for each: `2` or `{2, 1}`.
class PerAxis {
 public:
  PerAxis(int64_t value) : values_{value, value, value} {}
  PerAxis(std::initializer_list<int64_t> values) : PerAxis(std::span(values.begin(), values.size())) {}
  explicit PerAxis(std::span<const int64_t> values);

  /// Whether it has a number for exactly this many axes.
  bool fits(int axes) const { return count_ == 1 || count_ == axes; }
  int64_t operator[](int axis) const { return values_[axis]; }

 private:
  std::array<int64_t, kMaxSpatialAxes> values_{};
  int count_ = 1;
};

/// `Padding::Valid`, `Padding::Same`, one amount for every side, or the amounts before and after each spatial
/// axis: `{{1, 0}, {0, 2}}`.
class Padding {
 public:
  enum Kind : uint8_t {
    Valid,     ///< None.
    Same,      ///< Enough for ceil(input / stride) outputs, with any odd cell at the end.
    Explicit,  ///< The amounts given.
  };

  struct Sides {
    int64_t before, after;
  };

  Padding(Kind kind) : kind_(kind) {}
  Padding(int64_t amount) : before_(amount), after_(amount) {}
  Padding(std::initializer_list<Sides> sides) : Padding(std::span(sides.begin(), sides.size())) {}
  explicit Padding(std::span<const Sides> sides);

  Kind kind() const { return kind_; }
  const PerAxis& before() const { return before_; }
  const PerAxis& after() const { return after_; }

 private:
  Kind kind_ = Explicit;
  PerAxis before_ = 0, after_ = 0;
};

enum class DataFormat : uint8_t {
  ChannelsLast,   ///< NWC, NHWC or NDHWC.
  ChannelsFirst,  ///< NCW, NCHW or NCDHW.
};

/// How to count outputs where the last stride does not fit. Round and Ceil need explicit padding.
enum class Rounding : uint8_t { Floor, Round, Ceil };

/// Every op that takes these also accepts an input without its batch axis. Along an axis where the window is
/// longer than the padded input, the result is empty.
struct WindowOptions {
  PerAxis strides = 1;
  Padding pad = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  PerAxis dilations = 1;
  Rounding dimRoundingMode = Rounding::Floor;
};

}  // namespace pentad
