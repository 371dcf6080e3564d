#pragma once

#include <memory>

#include "device/device.h"

namespace pentad::runtime {

/// The device that new plans run on. It lives as long as the process.
device::Device& currentDevice();

}  // namespace pentad::runtime
