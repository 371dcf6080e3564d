// Ops that rearrange elements. All take any dtype and any rank.
#pragma once

#include <optional>
#include <vector>

#include "pentad/tensor.h"
#include "pentad/window.h"

namespace pentad {

/// One length may be -1, and is then worked out from the others.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x);
Tensor expandDims(const Tensor& x, int axis = 0);
/// Drops the given axes, which must have length one, or by default every axis of length one.
Tensor squeeze(const Tensor& x, const AxisList& axes = {});
/// Returns x if it has this shape, in which -1 matches any length, and otherwise throws.
Tensor ensureShape(const Tensor& x, const Shape& shape);

/// Axis i of the result is axis perm[i] of x. By default the axes are reversed.
Tensor transpose(const Tensor& x, const Axes& perm = {}, bool conjugate = false);
Tensor reverse(const Tensor& x, const AxisList& axes = {});

Tensor broadcastTo(const Tensor& x, const Shape& shape);
/// The shape that two shapes broadcast to, all as int32 vectors.
Tensor broadcastArgs(const Tensor& s0, const Tensor& s1);
/// Repeats x reps[i] times along each axis i.
Tensor tile(const Tensor& x, const std::vector<int64_t>& reps);

/// A block of x. Missing begins are 0; a missing size, or one of -1, runs to the end of its axis.
Tensor slice(const Tensor& x, const IndexList& begin, const IndexList& size = {});
/// Python's x[begin:end:stride, ...]. Strides default to 1.
Tensor stridedSlice(const Tensor& x, const std::vector<int64_t>& begin, const std::vector<int64_t>& end,
                    const std::vector<int64_t>& strides = {}, const SliceMasks& masks = {});

Tensor concat(const std::vector<Tensor>& tensors, int axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
/// Cuts x into `count` equal parts.
std::vector<Tensor> split(const Tensor& x, int64_t count, int axis = 0);
/// Cuts x into parts of these sizes. One may be -1, and takes the rest.
std::vector<Tensor> split(const Tensor& x, const std::vector<int64_t>& sizes, int axis = 0);
std::vector<Tensor> split(const Tensor& x, std::initializer_list<int64_t> sizes, int axis = 0);
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);

/// Surrounds x with a constant. Strings are padded with empty ones.
Tensor pad(const Tensor& x, const Paddings& paddings, double constantValue = 0);
Tensor mirrorPad(const Tensor& x, const Paddings& paddings, MirrorMode mode);

/// Pads the axes after the batch, and moves each position in their blocks to a batch of its own.
Tensor spaceToBatchND(const Tensor& x, const std::vector<int64_t>& blockShape, const Paddings& paddings);
/// The inverse of spaceToBatchND.
Tensor batchToSpaceND(const Tensor& x, const std::vector<int64_t>& blockShape, const Paddings& crops);
/// Spreads each pixel's channels over a square block of pixels.
Tensor depthToSpace(const Tensor& x, int64_t blockSize, DataFormat dataFormat = DataFormat::ChannelsLast);
/// The inverse of depthToSpace.
Tensor spaceToDepth(const Tensor& x, int64_t blockSize, DataFormat dataFormat = DataFormat::ChannelsLast);

namespace detail {

/// The forms of ops that insist on a rank.
struct PadOfRank {
  int rank;
  Tensor operator()(const Tensor& x, const Paddings& paddings, double constantValue = 0) const;
};

struct SliceOfRank {
  int rank;
  Tensor operator()(const Tensor& x, const IndexList& begin, const IndexList& size) const;
};

struct ReverseOfRank {
  int rank;
  Tensor operator()(const Tensor& x, const AxisList& axes = {}) const;
};

struct ConcatOfRank {
  int rank;
  Tensor operator()(const std::vector<Tensor>& tensors, int axis = 0) const;
};

}  // namespace detail

inline constexpr detail::PadOfRank pad1d{1}, pad2d{2}, pad3d{3}, pad4d{4}, pad5d{5}, pad6d{6};
inline constexpr detail::SliceOfRank slice1d{1}, slice2d{2}, slice3d{3}, slice4d{4};
inline constexpr detail::ReverseOfRank reverse1d{1}, reverse2d{2}, reverse3d{3}, reverse4d{4};
inline constexpr detail::ConcatOfRank concat1d{1}, concat2d{2}, concat3d{3}, concat4d{4};

}  // namespace pentad
