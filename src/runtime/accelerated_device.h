#pragma once

#include "device/accelerator.h"

namespace pentad::runtime {

/// Runs plans on an accelerator, and those of their steps that it does not support on the CPU.
/// Results stay on the accelerator until they are read, and inputs stay there once they are uploaded.
class AcceleratedDevice final : public device::Device {
 public:
  AcceleratedDevice(device::Accelerator& accelerator, device::Device& cpu)
      : accelerator_(accelerator), cpu_(cpu) {}

  std::string name() const override { return "gpu:" + accelerator_.name(); }
  std::unique_ptr<device::Executable> compile(std::shared_ptr<const ir::Program> program) override;

 private:
  device::Accelerator& accelerator_;
  device::Device& cpu_;
};

}  // namespace pentad::runtime
