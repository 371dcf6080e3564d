// What the commands find out, and the two ways of printing it.
#pragma once

#include "console.h"
#include "pentad/engine.h"
#include "pentad/model.h"

namespace pentad::cli {

/// The result of one example.
struct Outcome {
  std::string file;  ///< Empty unless the example came from a folder.
  NamedTensors outputs;
  std::vector<std::string> written;
  std::string error;
};

struct Inspection {
  Model model;
  int64_t parameters = 0;
  /// Of one call on `sample`. If there are none, `obstacle` says why.
  std::optional<int64_t> flops;
  NamedTensors sample;
  std::string obstacle;
};

/// Times are in milliseconds.
struct Benchmark {
  std::string device;
  int threads = 0;
  NamedTensors inputs;
  double load = 0, firstCall = 0, fastest = 0, median = 0, p90 = 0, p99 = 0, slowest = 0;
  size_t runs = 0;
  int64_t peakBytes = 0;    ///< The whole process's.
  int64_t engineBytes = 0;  ///< Tensors and packed weights, between calls.
  std::vector<KernelProfile> slowestKernels;
};

struct DeviceStatus {
  std::string setting;  ///< What chooses it.
  bool isAvailable = false;
  std::string description;  ///< Or why it is not available.
};

void printText(const Outcome& outcome);
void printText(const Inspection& inspection);
void printText(const Benchmark& benchmark);
void printText(const std::vector<DeviceStatus>& devices);

std::string toJson(const Outcome& outcome);
std::string toJson(const Inspection& inspection);
std::string toJson(const Benchmark& benchmark);
std::string toJson(const std::vector<DeviceStatus>& devices);

template <typename Report>
void print(const Report& report, bool asJson) {
  if (asJson) {
    write(toJson(report) + '\n');
  } else {
    printText(report);
  }
}

/// The kernels one after another, in the Trace Event format.
std::string toTrace(const std::vector<KernelProfile>& kernels);

inline std::string_view nameOf(ModelFormat format) {
  return format == ModelFormat::Graph ? "graph" : "layers";
}

}  // namespace pentad::cli
