#pragma once

#include <string>

#include "pentad/tensor.h"

namespace pentad::ops {

/// The text of TF.js's Tensor.toString, character for character.
std::string format(const Tensor& x, bool verbose);

}  // namespace pentad::ops
