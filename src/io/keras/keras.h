// The one dialect of layers models that every loader reads. It is Keras 2's, and in it:
//
// - A model's config is an object with `layers`. Inputs have `batch_input_shape`, and dtypes are TF.js's.
// - Classes, initializers and activations have their current names. Every regularizer is an L1L2.
// - `input_layers` and `output_layers` list references, each [layer, node, tensor]. `inbound_nodes` lists
//   calls, each a list of [layer, node, tensor, kwargs]. A nested model's calls count from 1.
// - Tensors are passed only by position. MultiHeadAttention's `arguments` names its inputs.
// - Arithmetic between layers is the class TensorOp, with `op` and `operands`: constants, and null for
//   each input.
// - Where Keras 3 and TF.js differ, Keras's meaning is marked, so that it outlasts a save by TF.js: the
//   activation `hard_sigmoid_v3`, `half_pixel_centers` on UpSampling2D, and `keras3` on CenterCrop,
//   GlobalAveragePooling1D and Resizing.
// - A weight is named layer/weight, layer/direction_inner/weight in a Bidirectional, and layer/part/weight
//   in other layers that have parts.
//
// A file from TF.js keeps its class and weight names, which may be those of a program's own classes.
#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "io/json.h"
#include "io/names.h"

namespace pentad::io::keras {

/// Leads every error.
inline constexpr std::string_view kOp = "loadLayersModel";

/// Rewrites a parsed model.json in place, leaving the model itself as its `modelTopology`.
void normalize(Json& modelJson);

/// What wrote a file. One that does not say counts as Keras 2's.
enum class Writer : uint8_t { Keras2, Keras3, Tfjs };

/// The steps of `normalize`. Each expects the earlier ones to have been taken.
void normalizeConfigs(Json& layer, Writer writer);
void normalizeCalls(Json& functionalConfig, bool isKeras3);
void normalizeConnections(Json& functionalConfig, bool isKeras3);
void normalizeWeightNames(Json& model, Json& weightsManifest);

inline std::string_view classOf(const Json& layer) {
  return textOf(member(layer, "class_name"));
}

/// In a functional model, once its calls are normalised.
inline std::string_view nameOf(const Json& layer) {
  return textOf(member(layer, "name"));
}

inline bool isModel(const Json& layer) {
  return isModelClass(classOf(layer));
}

using Rename = std::pair<std::string_view, std::string_view>;

/// What `name` maps to, or an empty name.
inline std::string_view lookUp(std::span<const Rename> table, std::string_view name) {
  for (const auto& [from, to] : table) {
    if (from == name) return to;
  }
  return {};
}

}  // namespace pentad::io::keras
