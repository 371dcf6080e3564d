#include "runtime/devices.h"

#include <dlfcn.h>

#include <atomic>
#include <map>

#include "base/environment.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cpu/cpu_device.h"
#include "pentad/engine.h"
#include "runtime/accelerated_device.h"

namespace pentad {
namespace {

device::Accelerator& openAccelerator(std::string_view setting, std::string_view name) {
  // Found through the run path of the program or addon, and never unloaded.
  void* const module = dlopen("libpentad_vulkan.so", RTLD_NOW | RTLD_LOCAL);
  void* const entry = module ? dlsym(module, device::kOpenAcceleratorSymbol) : nullptr;
  if (!entry) fail(setting, "could not load the GPU module: {}", dlerror());
  return *reinterpret_cast<device::OpenAccelerator*>(entry)(name, {parallelFor, parallelCopy});
}

device::Device& openDevice(std::string_view setting, std::string_view name) {
  // Never destroyed, since a background thread may still be running a plan at exit.
  static auto& gpus = *new std::map<device::Accelerator*, runtime::AcceleratedDevice>;
  static std::mutex mutex;
  if (name.empty() || name == "cpu") return cpu::cpuDevice();

  constexpr std::string_view kNamedGpu = "gpu:";
  if (name != "gpu" && !name.starts_with(kNamedGpu)) {
    fail(setting, "must be 'cpu', 'gpu' or 'gpu:NAME', but is '{}'", name);
  }
  device::Accelerator& accelerator =
      openAccelerator(setting, name == "gpu" ? "" : name.substr(kNamedGpu.size()));
  const std::lock_guard lock(mutex);
  return gpus.try_emplace(&accelerator, accelerator, cpu::cpuDevice()).first->second;
}

std::atomic<device::Device*> chosenDevice = nullptr;

}  // namespace

device::Device& runtime::currentDevice() {
  if (chosenDevice == nullptr) {
    chosenDevice = &openDevice("PENTAD_DEVICE", environmentVariable("PENTAD_DEVICE"));
  }
  return *chosenDevice;
}

void setDevice(std::string_view name) {
  chosenDevice = &openDevice("setDevice", name);
}

std::string deviceName() {
  return runtime::currentDevice().name();
}

}  // namespace pentad
