// The commands that describe a model or the machine.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "console.h"
#include "inputs.h"
#include "io/files.h"
#include "reports.h"

namespace pentad::cli {
namespace {

constexpr double kDefaultMilliseconds = 1000;
constexpr size_t kFewestDefaultRuns = 5;
constexpr size_t kKernelsShown = 10;

template <typename Work>
double millisecondsOf(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// The kernels of one call. After a first call, these leave out what depends only on the weights.
std::vector<KernelProfile> kernelsOf(const Model& model, const NamedTensors& inputs) {
  return profile([&] { computeAll(model.execute(inputs)); });
}

int64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

void measureLatency(const Model& model, int runs, Benchmark& benchmark) {
  const auto call = [&] { computeAll(model.execute(benchmark.inputs)); };
  benchmark.firstCall = millisecondsOf(call);
  // The second call is the one that packs weights for reuse.
  call();
  std::vector<double> times;
  double total = 0;
  while (runs > 0 ? std::ssize(times) < runs
                  : total < kDefaultMilliseconds || times.size() < kFewestDefaultRuns) {
    total += times.emplace_back(millisecondsOf(call));
  }
  std::sort(times.begin(), times.end());
  const auto percentile = [&](size_t percent) { return times[(times.size() * percent + 99) / 100 - 1]; };
  benchmark.runs = times.size();
  benchmark.fastest = times.front();
  benchmark.median = percentile(50);
  benchmark.p90 = percentile(90);
  benchmark.p99 = percentile(99);
  benchmark.slowest = times.back();
}

DeviceStatus probe(const std::string& setting) {
  try {
    setDevice(setting);
    return {setting, true,
            setting == "cpu" ? formatText("{}, {} threads", deviceName(), threadCount()) : deviceName()};
  } catch (const Error& error) {
    return {setting, false, error.what()};
  }
}

}  // namespace

void inspect(const Options& options) {
  Inspection inspection{loadModel(options.model, {.allowUnsupported = true})};
  const Model& model = inspection.model;
  for (const Variable& weight : model.weights()) inspection.parameters += weight.size();
  try {
    inspection.sample = completeInputs(model, {}, options.inputs);
    computeAll(model.execute(inspection.sample));
    const std::vector<KernelProfile> kernels = kernelsOf(model, inspection.sample);
    inspection.flops = 0;
    for (const KernelProfile& kernel : kernels) *inspection.flops += kernel.flops;
  } catch (const Error& error) {
    // A shape that the user chose must work. One that was guessed need not.
    if (!options.inputs.shapes.empty() && model.unsupported().empty()) throw;
    inspection.obstacle = model.unsupported().empty() ? error.what() : "the model cannot run";
  }
  print(inspection, options.json);
}

void bench(const Options& options) {
  Benchmark benchmark{deviceName(), threadCount()};
  std::optional<Model> model;
  benchmark.load = millisecondsOf([&] { model = loadModel(options.model); });
  const InputFiles files = listExamples(*model, options.inputs)[0].files;
  benchmark.inputs = completeInputs(*model, readInputs(*model, files, options.inputs), options.inputs);
  computeAll(benchmark.inputs);

  measureLatency(*model, options.runs, benchmark);
  benchmark.peakBytes = peakResidentBytes();
  benchmark.engineBytes = memoryUsage().bytesInUse;
  std::vector<KernelProfile> kernels = kernelsOf(*model, benchmark.inputs);
  if (!options.traceFile.empty()) {
    const std::string trace = toTrace(kernels);
    io::writeFile(io::followLinks(options.traceFile), std::as_bytes(std::span(trace)));
  }
  std::sort(kernels.begin(), kernels.end(),
            [](const auto& a, const auto& b) { return a.milliseconds > b.milliseconds; });
  kernels.resize(std::min(kernels.size(), kKernelsShown));
  benchmark.slowestKernels = std::move(kernels);
  print(benchmark, options.json);
}

void listDevices(const Options& options) {
  print(std::vector{probe("cpu"), probe("gpu")}, options.json);
}

}  // namespace pentad::cli
