#include <algorithm>

#include "console.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"
#include "reports.h"

namespace pentad::cli {
namespace {

constexpr int64_t kMaxValuesShown = 10;
constexpr int64_t kLargestShown = 5;

/// Such as "2.24 M".
std::string withPrefix(int64_t count) {
  if (count < 1000) return formatText("{} ", count);
  auto scaled = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; scaled >= 999.5; scaled /= 1000) prefixes.remove_prefix(1);
  return formatText("{:.3g} {}", scaled, prefixes[0]);
}

std::string describe(const TensorInfo& info) {
  return formatText("{}  {} {}", info.name, info.dtype ? toString(*info.dtype) : "?",
                    info.shape ? toString(*info.shape) : "[...]");
}

std::string describe(const NamedTensors& tensors) {
  std::string text;
  for (const auto& [name, value] : tensors) {
    text += formatText("{}{} {}", text.empty() ? "" : ", ", name, toString(value.shape()));
  }
  return text;
}

std::string firstValues(const Tensor& x) {
  const Tensor first = slice(flatten(x), 0, std::min(x.size(), kMaxValuesShown));
  std::string text;
  if (x.dtype() == DType::String) {
    for (const std::string& value : first.strings()) text += formatText(" \"{:.60}\"", value);
  } else if (x.dtype() == DType::Complex64) {
    const std::vector<float> parts = first.data<float>();
    for (size_t index = 0; index < parts.size(); index += 2) {
      text += formatText(" {:.6g}{:+.6g}j", parts[index], parts[index + 1]);
    }
  } else if (x.dtype() == DType::Float32) {
    for (float value : first.data<float>()) text += formatText(" {:.6g}", value);
  } else {
    for (int32_t value : first.data<int32_t>()) text += formatText(" {}", value);
  }
  return text + (x.size() > kMaxValuesShown ? " ..." : "");
}

void summarize(const std::string& name, const Tensor& x) {
  writeLine(describe(TensorInfo{name, x.dtype(), x.shape()}));
  if (x.size() == 0) return;
  printLine("  values: {}", firstValues(x));
  if (x.size() == 1 || x.dtype() == DType::String || x.dtype() == DType::Complex64) return;

  const Tensor numbers = cast(flatten(x), DType::Float32);
  if (x.size() > kMaxValuesShown) {
    printLine("  range:   {:.6g} to {:.6g}, mean {:.6g}", min(numbers).item(), max(numbers).item(),
              mean(numbers).item());
  }
  // One row of floats is most often a score for each class.
  if (x.dtype() != DType::Float32 || x.shape().back() != x.size()) return;
  const ValuesAndIndices best = topk(numbers, std::min(x.size(), kLargestShown));
  const std::vector<float> scores = best.values.data<float>();
  const std::vector<int32_t> indices = best.indices.data<int32_t>();
  std::string text;
  for (size_t rank = 0; rank < scores.size(); ++rank) {
    text += formatText("{}[{}] {:.4g}", rank == 0 ? "" : "  ", indices[rank], scores[rank]);
  }
  printLine("  largest: {}", text);
}

void printSection(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) printLine("{:<13}none", title);
  for (const std::string& line : lines) printLine("{:<13}{}", std::exchange(title, ""), line);
}

std::vector<std::string> describeAll(const std::vector<TensorInfo>& infos) {
  std::vector<std::string> lines;
  lines.reserve(infos.size());
  for (const TensorInfo& info : infos) lines.push_back(describe(info));
  return lines;
}

}  // namespace

void printText(const Outcome& outcome) {
  if (!outcome.error.empty()) return;
  if (!outcome.file.empty()) printLine("== {}", outcome.file);
  for (const auto& [name, value] : outcome.outputs) summarize(name, value);
  for (const std::string& path : outcome.written) printLine("wrote {}", path);
}

void printText(const Inspection& inspection) {
  const Model& model = inspection.model;
  printLine("Format       {} model", nameOf(model.format()));
  printSection("Inputs", describeAll(model.inputs()));
  printSection("Outputs", describeAll(model.outputs()));
  printLine("Size         {}B", withPrefix(model.storedBytes()));
  printLine("Parameters   {} in {} weights", inspection.parameters, model.weights().size());
  if (inspection.flops) {
    printLine("FLOPs        {}FLOP for {}", withPrefix(*inspection.flops), describe(inspection.sample));
  } else {
    printLine("FLOPs        unknown: {}", inspection.obstacle);
  }
  std::vector<std::string> ops;
  for (const auto& [name, count] : model.opCounts()) ops.push_back(formatText("{} x {}", name, count));
  printSection("Ops", ops);
  printSection("Unsupported", model.unsupported());
}

void printText(const Benchmark& benchmark) {
  printLine("Device       {}, {} threads", benchmark.device, benchmark.threads);
  printLine("Inputs       {}", describe(benchmark.inputs));
  printLine("Load         {:.3f} ms", benchmark.load);
  printLine("First call   {:.3f} ms", benchmark.firstCall);
  printLine("Latency      median {:.3f} ms, p90 {:.3f}, p99 {:.3f}, min {:.3f}, max {:.3f}, over {} runs",
            benchmark.median, benchmark.p90, benchmark.p99, benchmark.fastest, benchmark.slowest,
            benchmark.runs);
  printLine("Memory       peak {}B in the process, {}B in tensors", withPrefix(benchmark.peakBytes),
            withPrefix(benchmark.engineBytes));
  std::vector<std::string> kernels;
  kernels.reserve(benchmark.slowestKernels.size());
  for (const KernelProfile& kernel : benchmark.slowestKernels) {
    kernels.push_back(formatText("{:.3f} ms  {} {}", kernel.milliseconds, kernel.name, kernel.detail));
  }
  printSection("Slowest", kernels);
}

void printText(const std::vector<DeviceStatus>& devices) {
  for (const DeviceStatus& device : devices) {
    printLine("{:<6}{}{}", device.setting, device.isAvailable ? "" : "not available: ", device.description);
  }
}

}  // namespace pentad::cli
