// The input is a model.json, a zero byte, and the weights. A model that loads is run.
#include <algorithm>

#include "allocation_cap.h"
#include "checks.h"
#include "inputs.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/engine.h"
#include "pentad/movement.h"

using namespace pentad;

namespace {

/// Added to the weights, so that a mutation that lengthens one need not end the test.
constexpr size_t kSpareWeightBytes = 4096;
constexpr int64_t kLongestInputAxis = 64;
constexpr int64_t kLargestInput = 4096;
/// The limits on loops allow seconds of work. tests/hostile checks those.
constexpr int64_t kAllocationsPerRun = 50'000;

/// Undefined if it would be large.
Tensor exampleFor(const TensorInfo& input) {
  Shape shape = input.shape.value_or(Shape{2, 3});
  if (shape.size() > kMaxRank) return {};
  int64_t size = 1;
  int64_t bound = 1;
  for (int64_t& length : shape) {
    if (length < 0) length = 2;
    size *= length;
    bound *= std::max<int64_t>(length, 1);
    if (length > kLongestInputAxis || bound > kLargestInput) return {};
  }
  const DType dtype = input.dtype.value_or(DType::Float32);
  if (dtype == DType::String) return fill(shape, "a b");
  std::vector<float> values(size);
  for (int64_t index = 0; index < size; ++index) values[index] = static_cast<float>(index % 3);
  return cast(tensor(values, shape), dtype);
}

/// An error that only a read finds begins with the op's name, and not the file's.
void compute(const std::vector<Tensor>& outputs) {
  for (const Tensor& output : outputs) {
    try {
      cli::computeAll({{"y", output}});
    } catch (const Error&) {
      return;
    } catch (const std::bad_alloc&) {
      return;
    }
  }
}

void run(const Model& model) {
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : model.inputs()) {
    inputs.push_back(exampleFor(input));
    if (!inputs.back().defined()) return;
  }
  const fuzz::AllocationBudget budget(kAllocationsPerRun);
  compute(model.predict(inputs));
  // A graph does not train, but its second prediction is a replay.
  compute(model.format() == ModelFormat::Layers ? model.predictInTraining(inputs) : model.predict(inputs));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  setThreadCount(1);
  setEvalMode(size % 8 == 0 ? EvalMode::Eager : EvalMode::Auto);
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string_view json = input.substr(0, input.find('\0'));
  std::string weights(input.substr(std::min(json.size() + 1, size)));
  weights.resize(weights.size() + kSpareWeightBytes);

  fuzz::succeedsOrNames("model.json", fuzz::MayBeLarge::Yes, [&] {
    const ModelArtifacts artifacts{json, std::as_bytes(std::span(weights))};
    run(loadModel(artifacts, {.allowUnsupported = size % 4 == 1}));
  });
  return 0;
}
