// TensorFlow's protocol buffers, as the converter writes them in JSON.
#pragma once

#include <optional>
#include <string>

#include "pentad/config.h"

namespace pentad::models::graph {

/// A DataType, by name or number. Empty for one that no tensor here can hold, such as a resource's.
std::optional<DType> dtypeOf(const Config& dataType);

/// A TensorShapeProto. Empty if it is missing or its rank is unknown.
std::optional<Shape> shapeOf(const Config& tensorShape);

/// The values in a TensorProto: in its shape, or a scalar that stands for them all. Undefined if the
/// converter has moved them to the weights.
Tensor inlineValuesOf(const Config& tensor);

}  // namespace pentad::models::graph
