// Calls a chain of up to four ops with drawn arguments, and differentiates it up to twice. It does so once
// with fusion and once op by op. Besides what the sanitizers find, these are faults:
//   - an exception other than Error and std::bad_alloc;
//   - an error in the gradient of a chain that ran;
//   - a large allocation, where all inputs and results are small;
//   - results that differ between the two runs.
#include <new>

#include "checks.h"
#include "op_calls.h"

namespace {

using namespace pentad;
using namespace pentad::fuzz;

/// A chain stops at a larger result, which is not computed.
constexpr int64_t kMaxResultSize = 8192;
constexpr std::string_view kOutOfMemory = "out of memory";

/// How far a run got.
enum class Stage : uint8_t { Calling, Reading, Differentiating, Done };

struct Run {
  Stage stage = Stage::Calling;
  std::vector<Tensor> results;
  std::string error;
};

struct ResultTooLarge {};

Tensor callChain(Arguments& a) {
  const int length = a.below(4) + 1;
  Tensor x;
  for (int link = 0; link < length; ++link) {
    const OpCall& op = kOpCalls[a.below(std::ssize(kOpCalls))];
    if (link == 0) {
      const DType dtype = op.dtype.value_or(a.flag() ? a.anyDType() : DType::Float32);
      x = a.tensor(a.shape(op.rank == kAnyRank ? a.below(6) : op.rank), dtype);
    }
    // A value that keeps its handle cannot be fused away.
    if (link == 0 || a.below(4) == 3) a.earlier.push_back(x);
    x = op.call(a, x);
    if (x.size() > kMaxResultSize) throw ResultTooLarge();
  }
  return x;
}

void compute(const Tensor& x) {
  if (x.dtype() != DType::String) x.data();
}

/// A scalar in which each element has another weight than its neighbours.
Tensor weigh(const Tensor& y) {
  const Tensor values = y.dtype() == DType::Complex64 ? real(y) - imag(y) : cast(y, DType::Float32);
  return sum(flatten(values) * (range(0, static_cast<double>(y.size())) % 3 - 1));
}

/// The chain's result, or its gradients of this order for every float that was drawn.
std::vector<Tensor> differentiate(std::span<const uint8_t> bytes, int order) {
  if (order == 0) {
    Arguments arguments(bytes);
    return {callChain(arguments)};
  }
  const auto total = [&] {
    // With this, there is a gradient even where the chain has none.
    Tensor sum = variable(scalar(0));
    for (const Tensor& each : differentiate(bytes, order - 1)) sum += weigh(each);
    return sum;
  };
  std::vector<Tensor> gradients;
  for (const VariableGradient& each : variableGrads(total).grads) gradients.push_back(each.gradient);
  return gradients;
}

Run runIn(EvalMode mode, std::span<const uint8_t> bytes, int order) {
  setEvalMode(mode);
  Run run;
  try {
    run.results = differentiate(bytes, 0);
    run.stage = Stage::Reading;
    compute(run.results[0]);
    run.stage = Stage::Differentiating;
    if (order > 0 && run.results[0].dtype() != DType::String) {
      for (const Tensor& gradient : differentiate(bytes, order)) run.results.push_back(gradient);
      for (const Tensor& result : run.results) compute(result);
    }
    run.stage = Stage::Done;
  } catch (const Error& error) {
    run.error = error.what();
  } catch (const std::bad_alloc&) {
    run.error = kOutOfMemory;
  } catch (const ResultTooLarge&) {
    run.error = "a result is too large";
  }
  return run;
}

/// Fusion may round once where single ops round twice.
bool areClose(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype()) return false;
  if (a.dtype() == DType::String) return a.strings() == b.strings();
  const std::vector<double> left = a.data<double>(), right = b.data<double>();
  double largest = 1;
  for (double value : left) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::equal(left.begin(), left.end(), right.begin(), [&](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= 1e-3 * largest;
  });
}

void compare(const Run& fused, const Run& eager) {
  require(fused.stage == Stage::Done, "Only the fused run failed: " + fused.error);
  for (size_t index = 0; index < eager.results.size(); ++index) {
    if (areClose(fused.results.at(index), eager.results[index])) continue;
    require(false, "Fusion changed result " + std::to_string(index) + " from\n" +
                       eager.results[index].toString(true) + "\nto\n" + fused.results[index].toString(true));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  setThreadCount(1);
  const EvalMode mode = data[0] % 4 == 3 ? EvalMode::Auto : EvalMode::Lazy;
  const int order = data[1] % 3;
  const std::span<const uint8_t> bytes(data + 2, size - 2);

  const Run fused = runIn(mode, bytes, order);
  if (fused.stage == Stage::Calling) return 0;
  const Run eager = runIn(EvalMode::Eager, bytes, order);
  for (const std::string& error : {fused.error, eager.error}) {
    require(!error.starts_with(kOutOfMemory), "Small tensors needed much memory: " + error);
  }
  // A bad index in a result that nothing reads is an error only where every op runs.
  if (eager.stage == Stage::Calling) return 0;
  require(eager.stage == Stage::Done, "The gradient failed: " + eager.error);
  compare(fused, eager);
  return 0;
}
