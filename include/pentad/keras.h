#pragma once

#include <string>
#include <string_view>

namespace pentad {

/// Rewrites the text of a layers model's model.json, from any version of Keras or TF.js, in one dialect:
/// Keras 2's topology, with each weight named after its layer. Throws if the layers cannot be connected.
std::string normalizeLayersModel(std::string_view modelJson);

}  // namespace pentad
