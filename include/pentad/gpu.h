// What the process has done on GPUs. setDevice("gpu") in engine.h selects one.
#pragma once

#include <cstdint>

namespace pentad {

/// Running totals since the process began.
struct GpuUsage {
  int64_t kernels;        ///< Fused kernels that ran on a GPU.
  int64_t cpuFallbacks;   ///< Kernels of a GPU's plans that ran on the CPU, since it has no shader for them.
  int64_t bytesUploaded;  ///< Of tensors. Each is uploaded once, and stays until it is freed.
};

/// Never computes pending work.
GpuUsage gpuUsage();

}  // namespace pentad
