#include "runtime/devices.h"

#include <atomic>

#include "base/environment.h"
#include "base/text.h"
#include "cpu/cpu_device.h"
#include "pentad/engine.h"

namespace pentad {
namespace {

device::Device& openDevice(std::string_view setting, std::string_view name) {
  // Never destroyed, since a background thread may still be running a plan at exit.
  static const auto& cpuDevice = *new std::shared_ptr(cpu::makeDevice());
  if (name.empty() || name == "cpu") return *cpuDevice;
  fail(setting, "must be 'cpu', but is '{}'", name);
}

std::atomic<device::Device*> chosenDevice = nullptr;

}  // namespace

device::Device& runtime::currentDevice() {
  if (chosenDevice == nullptr)
    chosenDevice = &openDevice("PENTAD_DEVICE", environmentVariable("PENTAD_DEVICE"));
  return *chosenDevice;
}

void setDevice(std::string_view name) {
  chosenDevice = &openDevice("setDevice", name);
}

std::string deviceName() {
  return runtime::currentDevice().name();
}

}  // namespace pentad
