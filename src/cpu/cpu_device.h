#pragma once

#include <optional>

#include "cpu/kernel.h"
#include "device/device.h"

namespace pentad::cpu {

device::Device& cpuDevice();

/// The kernel for any step. It may refer to both arguments.
Kernel prepareStep(const ir::Primitive& primitive, const std::optional<ir::Map>& fused);

}  // namespace pentad::cpu
