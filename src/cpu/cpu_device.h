#pragma once

#include <memory>
#include <optional>

#include "cpu/kernel.h"
#include "device/device.h"

namespace pentad::cpu {

std::shared_ptr<device::Device> makeDevice();

/// The kernel for any step. It may refer to both arguments.
Kernel prepareStep(const ir::Primitive& primitive, const std::optional<ir::Map>& fused);

}  // namespace pentad::cpu
