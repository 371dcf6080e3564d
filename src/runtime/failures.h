#pragma once

#include <exception>
#include <vector>

#include "device/device.h"

namespace pentad::runtime {

using Errors = std::vector<std::exception_ptr>;

/// The error of each of a program's values, if it or anything that it depends on failed.
Errors spreadErrors(const ir::Program& program, const Errors& ofInputs,
                    const std::vector<device::StepFailure>& failures);

}  // namespace pentad::runtime
