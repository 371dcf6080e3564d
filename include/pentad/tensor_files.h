// Tensors in NumPy files, JSON and TF.js's weight files.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

/// The longest model.json or JSON tensor.
inline constexpr int64_t kMaxJsonBytes = int64_t{256} << 20;

/// Reads an .npy file in either order and either byte order. Floats give float32, and integers int32, which
/// each must fit. Bools, complex numbers and strings keep their kind.
Tensor decodeNpy(std::span<const std::byte> file);
std::vector<std::byte> encodeNpy(const Tensor& x);

/// Reads a value or nested arrays, such as "[[1, 2], [3, 4]]". The dtype defaults to float32, bool or string.
Tensor decodeJsonTensor(std::string_view text, std::optional<DType> dtype = {});

/// The weights that a model.json, or a bare weights manifest, lists.
std::map<std::string, Tensor> loadWeights(const std::string& path);

}  // namespace pentad
