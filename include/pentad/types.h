#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace pentad {

enum class DType : uint8_t { Float32, Int32, Bool, Complex64, String };

/// The length of each axis. A scalar's shape is empty.
using Shape = std::vector<int64_t>;

/// Axis numbers. Negative ones count from the last axis.
using Axes = std::vector<int>;

inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = INT32_MAX;

/// What every function throws on bad input. The message begins with the name of the op or file.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// TF.js's name for the dtype, such as "float32".
std::string_view toString(DType dtype);

/// The shape as TF.js writes it, such as "[2,3]".
std::string toString(const Shape& shape);
std::string toString(const Axes& axes);

}  // namespace pentad
