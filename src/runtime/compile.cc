#include "pentad/compile.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "base/text.h"
#include "runtime/context.h"
#include "runtime/devices.h"

namespace pentad {
namespace runtime {
namespace {

using Signature = std::vector<std::pair<DType, Shape>>;

Signature signatureOf(const std::vector<Tensor>& tensors) {
  Signature signature;
  signature.reserve(tensors.size());
  for (const Tensor& tensor : tensors) signature.emplace_back(tensor.dtype(), tensor.shape());
  return signature;
}

bool matches(const Signature& signature, const std::vector<Tensor>& tensors) {
  return std::equal(signature.begin(), signature.end(), tensors.begin(), tensors.end(),
                    [](const auto& type, const Tensor& tensor) {
                      return type.first == tensor.dtype() && type.second == tensor.shape();
                    });
}

/// A captured plan, and where each of the function's results comes from.
class Replay {
 public:
  /// Empty if the plan has an output that is not among the results: the function kept it somewhere.
  static std::optional<Replay> make(Batch& batch, const std::vector<Tensor>& arguments,
                                    const std::vector<Tensor>& results) {
    Batch::Job job = batch.sealedJob();
    if (!job.compiled) return std::nullopt;
    const std::vector<ir::ValueId>& outputs = job.compiled->program->outputs;
    std::vector<bool> isReturned(outputs.size());

    Replay replay;
    for (const Tensor& result : results) {
      const StoragePtr& storage = result.node().storage;
      Result source{result.dtype(), result.shape()};
      if (storage->batch.get() != &batch) {
        source.constant = storage;
      } else if (storage->value < std::ssize(arguments)) {
        source.index = storage->value;
      } else {
        // Sealing lists the outputs in ascending order.
        const size_t output =
            std::lower_bound(outputs.begin(), outputs.end(), storage->value) - outputs.begin();
        isReturned[output] = true;
        source.index = arguments.size() + output;
      }
      replay.results_.push_back(std::move(source));
    }
    if (std::find(isReturned.begin(), isReturned.end(), false) != isReturned.end()) return std::nullopt;

    replay.signature_ = signatureOf(arguments);
    replay.job_ = {.compiled = std::move(job.compiled), .inputs = std::move(job.inputs), .risk = job.risk};
    std::fill_n(replay.job_.inputs.begin(), arguments.size(), BatchInput{});
    return replay;
  }

  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments,
                                 std::span<const int64_t> updated = {}) const {
    if (!matches(signature_, arguments)) {
      fail("replay", "the arguments' shapes or dtypes differ from the captured ones");
    }
    forbidReplay();
    Context& context = Context::current();
    Batch::Job job = job_;
    job.updates = updatesOf(arguments, updated);
    std::vector<StoragePtr> values;
    for (size_t index = 0; index < arguments.size(); ++index) {
      const StoragePtr& storage = arguments[index].node().storage;
      context.sealSource(*storage);
      job.inputs[index].storage = storage;
      values.push_back(storage);
    }
    const std::vector<StoragePtr> outputs = context.replayBatch()->sealWith(std::move(job));
    values.insert(values.end(), outputs.begin(), outputs.end());

    std::vector<Tensor> results;
    results.reserve(results_.size());
    for (const Result& result : results_) {
      results.push_back(
          makeTensor(result.dtype, result.shape, result.constant ? result.constant : values[result.index]));
    }
    return results;
  }

 private:
  struct Result {
    DType dtype;
    Shape shape;
    StoragePtr constant;
    size_t index = 0;  ///< Unless it is a constant: among the arguments followed by the plan's outputs.
  };

  std::vector<Batch::Update> updatesOf(const std::vector<Tensor>& arguments,
                                       std::span<const int64_t> updated) const {
    if (updated.size() > results_.size()) fail("replayStep", "there are more updates than results");
    std::vector<Batch::Update> updates;
    auto result = results_.end() - std::ssize(updated);
    for (const int64_t argument : updated) {
      if (argument < 0 || argument >= std::ssize(arguments) ||
          signature_[argument] != std::pair(result->dtype, result->shape)) {
        fail("replayStep", "argument {} does not have its update's shape and dtype", argument);
      }
      if (!result->constant && result->index >= arguments.size()) {
        updates.push_back({result->index - arguments.size(), static_cast<size_t>(argument)});
      }
      ++result;
    }
    return updates;
  }

  Signature signature_;
  Batch::Job job_;  ///< Its inputs are a gap for each argument, and then the constants.
  std::vector<Result> results_;
};

bool mayCaptureOrReplay(const Context& context) {
  return context.capture == nullptr && context.replaySuspensions == 0 && evalMode() != EvalMode::Eager;
}

/// Strings and empty tensors are worked on at the call, where a capture cannot see it.
bool canBeParameter(const Tensor& tensor) {
  return tensor.dtype() != DType::String && tensor.size() > 0;
}

std::vector<Tensor> callCapturing(Context& context, CaptureState& state, const TensorFunction& function,
                                  const std::vector<Tensor>& arguments) {
  for (const Tensor& argument : arguments) context.sealSource(*argument.node().storage);
  context.submitOpenBatch();
  state.batch = context.openBatch();
  std::vector<Tensor> parameters;
  parameters.reserve(arguments.size());
  for (const Tensor& argument : arguments) {
    parameters.push_back(
        makeTensor(argument.dtype(), argument.shape(), state.batch->addParameter(argument.node().storage)));
  }
  context.capture = &state;
  const auto endCapture = [](Context* capturing) { capturing->capture = nullptr; };
  const std::unique_ptr<Context, decltype(endCapture)> scope(&context);
  return function(parameters);
}

/// The latest captures of one function.
class CaptureCache {
 public:
  explicit CaptureCache(TensorFunction function) : function_(std::move(function)) {}

  std::vector<Tensor> call(const std::vector<Tensor>& arguments) {
    if (!mayCaptureOrReplay(Context::current())) return function_(arguments);
    if (const std::shared_ptr<const Captured> known = find(arguments)) {
      return known->replay ? known->replay(arguments) : function_(arguments);
    }
    Captured captured = capture(function_, arguments);
    std::vector<Tensor> outputs = std::exchange(captured.outputs, {});
    const std::lock_guard lock(mutex_);
    entries_.emplace_front(signatureOf(arguments), std::make_shared<const Captured>(std::move(captured)));
    if (entries_.size() > kMaxCaptures) entries_.pop_back();
    return outputs;
  }

 private:
  static constexpr size_t kMaxCaptures = 16;

  std::shared_ptr<const Captured> find(const std::vector<Tensor>& arguments) {
    const std::lock_guard lock(mutex_);
    const auto match = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const auto& entry) { return matches(entry.first, arguments); });
    if (match == entries_.end()) return nullptr;
    if (!match->second->isCurrent()) {
      entries_.erase(match);
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, match);
    return match->second;
  }

  TensorFunction function_;
  std::mutex mutex_;
  std::list<std::pair<Signature, std::shared_ptr<const Captured>>> entries_;
};

}  // namespace

void forbidReplay() {
  if (CaptureState* state = Context::current().capture) state->isReplayable = false;
}

void replayOnlyWhile(FunctionRef<std::function<bool()>()> makeIsUnchanged) {
  if (CaptureState* state = Context::current().capture) state->conditions.push_back(makeIsUnchanged());
}

SuspendReplay::SuspendReplay() {
  ++Context::current().replaySuspensions;
}

SuspendReplay::~SuspendReplay() {
  --Context::current().replaySuspensions;
}

}  // namespace runtime

Captured capture(const TensorFunction& function, const std::vector<Tensor>& arguments) {
  runtime::Context& context = runtime::Context::current();
  const auto always = [] { return true; };
  if (!runtime::mayCaptureOrReplay(context) ||
      !std::all_of(arguments.begin(), arguments.end(), runtime::canBeParameter)) {
    return {function(arguments), nullptr, always};
  }
  runtime::CaptureState state;
  std::vector<Tensor> outputs = runtime::callCapturing(context, state, function, arguments);
  auto replay = state.isIntact() ? runtime::Replay::make(*state.batch, arguments, outputs) : std::nullopt;
  if (!replay) return {std::move(outputs), nullptr, always};

  auto isCurrent = [device = &runtime::currentDevice(), conditions = std::move(state.conditions)] {
    return device == &runtime::currentDevice() &&
           std::all_of(conditions.begin(), conditions.end(), [](const auto& holds) { return holds(); });
  };
  return {std::move(outputs), *replay, std::move(isCurrent), *replay};
}

TensorFunction compile(TensorFunction function) {
  return [cache = std::make_shared<runtime::CaptureCache>(std::move(function))](
             const std::vector<Tensor>& arguments) { return cache->call(arguments); };
}

}  // namespace pentad
