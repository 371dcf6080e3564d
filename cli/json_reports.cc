#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "reports.h"

namespace pentad::cli {
namespace {

using Json = nlohmann::json;

/// A model's strings need not be valid UTF-8.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// The shortest decimal that reads back as this float. JSON has no number for the three that are spelled out.
Json numberOf(float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  double decimal = 0;
  std::from_chars(digits.data(), end, decimal);
  return decimal;
}

Json valuesOf(const Tensor& x) {
  if (x.dtype() == DType::String) return x.strings();
  if (x.dtype() == DType::Int32) return x.data<int32_t>();
  Json values = Json::array();
  for (float value : x.data<float>()) {
    values.push_back(x.dtype() == DType::Bool ? Json(value != 0) : numberOf(value));
  }
  return values;
}

Json describe(const std::vector<TensorInfo>& infos) {
  Json list = Json::array();
  for (const TensorInfo& info : infos) {
    list.push_back({{"name", info.name},
                    {"dtype", info.dtype ? Json(toString(*info.dtype)) : Json()},
                    {"shape", info.shape ? Json(*info.shape) : Json()}});
  }
  return list;
}

Json shapesOf(const NamedTensors& tensors) {
  Json shapes = Json::object();
  for (const auto& [name, value] : tensors) shapes[name] = value.shape();
  return shapes;
}

Json describe(const KernelProfile& kernel) {
  return {{"name", kernel.name},
          {"detail", kernel.detail},
          {"ms", kernel.milliseconds},
          {"flops", kernel.flops},
          {"bytes", kernel.bytes}};
}

}  // namespace

std::string toJson(const Outcome& outcome) {
  Json json = Json::object();
  if (!outcome.file.empty()) json["file"] = outcome.file;
  if (!outcome.error.empty()) json["error"] = outcome.error;
  if (!outcome.written.empty()) json["written"] = outcome.written;
  for (const auto& [name, value] : outcome.outputs) {
    Json& output = json["outputs"][name];
    output["dtype"] = toString(value.dtype());
    output["shape"] = value.shape();
    output["data"] = valuesOf(value);
  }
  return dump(json);
}

std::string toJson(const Inspection& inspection) {
  const Model& model = inspection.model;
  return dump({{"format", nameOf(model.format())},
               {"inputs", describe(model.inputs())},
               {"outputs", describe(model.outputs())},
               {"bytes", model.storedBytes()},
               {"parameters", inspection.parameters},
               {"flops", inspection.flops ? Json(*inspection.flops) : Json()},
               {"flopsInputShapes", shapesOf(inspection.sample)},
               {"ops", model.opCounts()},
               {"unsupported", model.unsupported()}});
}

std::string toJson(const Benchmark& benchmark) {
  Json kernels = Json::array();
  for (const KernelProfile& kernel : benchmark.slowestKernels) kernels.push_back(describe(kernel));
  return dump({{"device", benchmark.device},
               {"threads", benchmark.threads},
               {"inputShapes", shapesOf(benchmark.inputs)},
               {"loadMs", benchmark.load},
               {"firstCallMs", benchmark.firstCall},
               {"runs", benchmark.runs},
               {"minMs", benchmark.fastest},
               {"medianMs", benchmark.median},
               {"p90Ms", benchmark.p90},
               {"p99Ms", benchmark.p99},
               {"maxMs", benchmark.slowest},
               {"peakBytes", benchmark.peakBytes},
               {"tensorBytes", benchmark.engineBytes},
               {"slowestKernels", std::move(kernels)}});
}

std::string toJson(const std::vector<DeviceStatus>& devices) {
  Json list = Json::array();
  for (const DeviceStatus& device : devices) {
    list.push_back(
        {{"device", device.setting}, {"available", device.isAvailable}, {"description", device.description}});
  }
  return dump(list);
}

std::string toTrace(const std::vector<KernelProfile>& kernels) {
  Json trace = {{"traceEvents", Json::array()}};
  // In microseconds. Perfetto drops a slice that rounding makes overlap the next.
  constexpr double kGap = 0.002;
  double start = 0;
  for (const KernelProfile& kernel : kernels) {
    const double duration = kernel.milliseconds * 1000;
    trace["traceEvents"].push_back({{"name", kernel.name},
                                    {"ph", "X"},
                                    {"pid", 1},
                                    {"tid", 1},
                                    {"ts", start},
                                    {"dur", duration},
                                    {"args", describe(kernel)}});
    start += duration + kGap;
  }
  return dump(trace);
}

}  // namespace pentad::cli
