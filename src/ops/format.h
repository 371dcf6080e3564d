#pragma once

#include <string>

#include "pentad/tensor.h"

namespace pentad::ops {

/// JavaScript's text for a number: the fewest digits that identify it, with an exponent only at the extremes.
std::string numberText(double value);

/// The text of TF.js's Tensor.toString, character for character.
std::string format(const Tensor& x, bool verbose);

}  // namespace pentad::ops
