// The primitives that every op lowers to and every device runs.
//
// Values are flat arrays of words, so a reshape is free and a primitive's fields give its whole geometry.
// Each comment reads "inputs -> outputs", all row-major and Float unless it says otherwise. Devices never
// see a primitive with an empty input or output: ops settle those cases themselves.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/map.h"

namespace pentad::ir {

/// -> Int [count], counting from zero.
struct Iota {
  int64_t count;
  bool operator==(const Iota&) const = default;
};

/// x [dims], and a fill word unless it is zero -> x with `before` and `after` added to each axis.
/// Reflect and Symmetric mirror x without and with its edge, at most once over, and take no fill.
/// Axes are not merged, so that the planner can recognise the padding of an image.
struct Pad {
  enum class Mode : uint8_t { Constant, Reflect, Symmetric };
  Mode mode;
  Dims dims, before, after;
  bool operator==(const Pad&) const = default;
};

/// One [rows, widths[i]] for each i -> [rows, the sum of widths].
struct Concat {
  int64_t rows;
  Dims widths;
  bool operator==(const Concat&) const = default;
};

/// A value seen as [outer, extent, inner], for work along its middle axis.
struct AxisSplit {
  int64_t outer, extent, inner;
  bool operator==(const AxisSplit&) const = default;
};

/// x -> [outer, inner]. Max and Min give NaN if any value is NaN. Mean is for Float only.
struct Reduce {
  enum class Kind : uint8_t { Sum, Mean, Product, Max, Min };
  Kind kind;
  Type type;
  AxisSplit axis;
  bool operator==(const Reduce&) const = default;
};

/// x -> Int [outer, inner]: where the first largest or smallest value is. Ignores NaN; 0 if all are NaN.
struct ArgReduce {
  bool largest;
  Type type;
  AxisSplit axis;
  bool operator==(const ArgReduce&) const = default;
};

/// x -> its running sums or products.
struct Scan {
  bool multiplies, exclusive, reversed;
  Type type;
  AxisSplit axis;
  bool operator==(const Scan&) const = default;
};

/// x [rows, extent] -> the softmax of each row.
struct Softmax {
  int64_t rows, extent;
  bool operator==(const Softmax&) const = default;
};

/// a [batch..., m, k], b [batch..., k, n] -> [batch..., m, n].
/// The strides have one entry for each of those axes. One of the last two is 1, or its axis has length 1.
struct MatMul {
  Dims batch;
  int64_t m, k, n;
  Strides a, b;
  bool operator==(const MatMul&) const = default;
};

/// One spatial axis of a sliding window. Tap t of output o reads input o * stride + t * dilation - padBefore;
/// taps that fall outside the input, on either side, are padding. padBefore is never negative.
struct WindowAxis {
  int64_t input = 1, output = 1, taps = 1, stride = 1, dilation = 1, padBefore = 0;
  bool operator==(const WindowAxis&) const = default;
};

/// Depth, height and width. 1-D and 2-D ops leave the leading axes at their defaults.
using Window = std::array<WindowAxis, 3>;

/// x is [batch, input..., inChannels], y is [batch, output..., outChannels], and the filter is
/// [taps..., inChannels / groups, outChannels]. Depthwise convolution has groups == inChannels.
struct ConvShape {
  int64_t batch, inChannels, outChannels, groups;
  Window window;
  bool operator==(const ConvShape&) const = default;
};

/// x, filter -> y.
struct Conv {
  ConvShape shape;
  bool operator==(const Conv&) const = default;
};

/// dy, filter -> dx. This is also transposed convolution.
struct ConvInputGrad {
  ConvShape shape;
  bool operator==(const ConvInputGrad&) const = default;
};

/// x, dy -> dfilter.
struct ConvFilterGrad {
  ConvShape shape;
  bool operator==(const ConvFilterGrad&) const = default;
};

/// x [batch, input..., channels] -> [batch, output..., channels], leaving padding out.
/// Max ignores NaN, and is -infinity for a window with nothing else. Average is 0 for a window of padding.
/// ArgMax gives an Int: the row-major position in input... of the first largest value, or -1 if there is
/// none.
struct Pool {
  enum class Kind : uint8_t { Max, Average, ArgMax };
  Kind kind;
  int64_t batch, channels;
  Window window;
  bool operator==(const Pool&) const = default;
};

/// dy, and x for Max -> dx. Max sends each dy to the position that ArgMax gives.
struct PoolGrad {
  Pool pool;
  bool operator==(const PoolGrad&) const = default;
};

/// Relates a table [batch, outer, extents..., inner] to picks [batch, outer, count, inner] through Int
/// indices [batch, count, extents.size()]. An index out of range is an Error led by `op`, a string literal.
struct Indexing {
  std::string_view op;
  int64_t batch, outer;
  Dims extents;
  int64_t count, inner;
  bool skipsBadIndices = false;  ///< No Error: Gather gives zero for them and Scatter drops them.
  bool operator==(const Indexing&) const = default;
};

/// table, indices -> picks, of any type.
struct Gather {
  Indexing indexing;
  bool operator==(const Gather&) const = default;
};

/// table, indices, picks -> the table with each pick added or written, in order.
struct Scatter {
  Indexing indexing;
  bool adds;
  Type type;
  bool operator==(const Scatter&) const = default;
};

/// x [rows, extent] -> values [rows, k] descending, Int positions [rows, k]. Ties keep their order, and NaN
/// counts as the largest value.
struct TopK {
  Type type;
  int64_t rows, extent, k;
  bool operator==(const TopK&) const = default;
};

/// sorted [rows, extent], values [rows, count] -> Int [rows, count]: lower or upper bounds.
struct SearchSorted {
  Type type;
  int64_t rows, extent, count;
  bool upper;
  bool operator==(const SearchSorted&) const = default;
};

/// x [batch, inHeight, inWidth, channels] -> [batch, outHeight, outWidth, channels], with TensorFlow's
/// coordinates. Nearest only moves words, so it takes any type.
struct Resize {
  bool bilinear, alignCorners, halfPixelCenters;
  int64_t batch, inHeight, inWidth, outHeight, outWidth, channels;
  bool operator==(const Resize&) const = default;
};

/// dy -> dx.
struct ResizeGrad {
  Resize resize;
  bool operator==(const ResizeGrad&) const = default;
};

/// images [images, height, width, channels], Int which image [batch], y [batch, points], x [batch, points],
/// fill [channels] -> [batch, points, channels]. Bilinear blends the pixels around (y, x) that have a weight
/// above zero; otherwise it takes the pixel at their floor. Pixels outside the image, and those of a NaN
/// coordinate, are `fill`. An image number out of range is an Error led by `op`, a string literal.
struct Warp {
  std::string_view op;
  bool bilinear;
  int64_t images, height, width, channels, batch, points;
  bool operator==(const Warp&) const = default;
};

/// x [rows, length, 2] -> the Fourier transform of each row. The inverse divides by length.
struct Fft {
  int64_t rows, length;
  bool inverse;
  bool operator==(const Fft&) const = default;
};

using Primitive = std::variant<Map, Iota, Pad, Concat, Reduce, ArgReduce, Scan, Softmax, MatMul, Conv,
                               ConvInputGrad, ConvFilterGrad, Pool, PoolGrad, Gather, Scatter, TopK,
                               SearchSorted, Resize, ResizeGrad, Warp, Fft>;

/// Whether the primitive fails if its second input holds an index out of range.
inline bool checksIndices(const Primitive& primitive) {
  if (const auto* gather = std::get_if<Gather>(&primitive)) return !gather->indexing.skipsBadIndices;
  if (const auto* scatter = std::get_if<Scatter>(&primitive)) return !scatter->indexing.skipsBadIndices;
  return std::holds_alternative<Warp>(primitive);
}

inline int64_t inputPosition(const WindowAxis& axis, int64_t output, int64_t tap) {
  return output * axis.stride + tap * axis.dilation - axis.padBefore;
}

inline int64_t inputPixels(const Window& window) {
  return window[0].input * window[1].input * window[2].input;
}

inline int64_t outputPixels(const Window& window) {
  return window[0].output * window[1].output * window[2].output;
}

inline int64_t tapCount(const Window& window) {
  return window[0].taps * window[1].taps * window[2].taps;
}

}  // namespace pentad::ir
