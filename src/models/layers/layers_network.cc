// A layers model: its inputs and outputs, and the check that everything it needs is there.
#include <algorithm>
#include <cmath>

#include "models/layers/call.h"
#include "pentad/creation.h"
#include "pentad/engine.h"

namespace pentad::models {
namespace layers {
namespace {

/// The values that a setting can have, in any class, separated and surrounded by spaces.
constexpr std::pair<std::string_view, std::string_view> kChoices[] = {
    {"data_format", " channels_last channels_first "},
    {"interpolation", " nearest bilinear "},
    {"merge_mode", " concat sum ave mul "},
    {"output_mode", " one_hot multi_hot count "},
    {"padding", " valid same causal "},
};

/// Settings that are supported only while they are off.
constexpr std::string_view kUnsupportedOptions[] = {"lora_rank",           "pad_to_aspect_ratio", "antialias",
                                                    "quantization_config", "sliding_window",      "use_gate"};

/// A length for a free axis that survives being halved many times.
constexpr int64_t kFirstGuess = 128;

/// Loading makes no larger input to try a model on.
constexpr double kLargestExample = 1 << 24;

/// Whether a weight is measured, and not learned.
bool isStatistic(std::string_view name) {
  return name.ends_with("/moving_mean") || name.ends_with("/moving_variance") || name.ends_with("/mean") ||
         name.ends_with("/variance");
}

DType dtypeNamed(const Config& name) {
  for (DType dtype : {DType::Int32, DType::Bool, DType::Complex64, DType::String}) {
    if (name.isText() && name.text() == toString(dtype)) return dtype;
  }
  return DType::Float32;
}

/// What the names of a layer's weights begin with, and whether the layer is trainable.
using Scopes = std::map<std::string_view, bool>;

class LayersNetwork final : public Network {
 public:
  LayersNetwork(const io::ModelFile& file, const Weights& weights)
      : model_(readModel(file.root()["modelTopology"], weights)),
        weights_(weights),
        isKeras3_(file.isKeras3()) {
    Scopes scopes;
    for (const Layer& layer : model_.parts) survey(layer, scopes);
    markTrainable(scopes);
    nameInputs();
    nameOutputs();
    if (!unsupported.empty()) return;
    inferOutputs();
    // With no handles left, this discards what the dry runs recorded.
    synchronize();
  }

  TensorFunction prepare(const Names& feeds, const Names& fetches, bool training) const override {
    std::vector<size_t> positions;
    for (const std::string& name : feeds) {
      const TensorInfo* input = findInput(name);
      if (input == nullptr) fail("model", "has no input named '{}'", name);
      positions.push_back(input - inputs.data());
    }
    std::vector<Port> ports;
    for (const std::string& name : fetches) ports.push_back(resolve(name));

    return [this, positions, ports, training](const std::vector<Tensor>& arguments) {
      Results given(inputs.size());
      for (size_t index = 0; index < positions.size(); ++index) {
        given[positions[index]].value = arguments[index];
      }
      Run run{weights_, memory_, isKeras3_};
      std::vector<Tensor> tensors;
      for (Masked& result : runModel(model_, run, given, ports, training)) {
        tensors.push_back(std::move(result.value));
      }
      return tensors;
    };
  }

  const TensorInfo* findInput(std::string_view name) const override {
    const auto found = inputByName_.find(name);
    return found == inputByName_.end() ? nullptr : &inputs[found->second];
  }

  void resetStates() const override {
    const std::lock_guard lock(memory_.mutex);
    memory_.states.clear();
  }

 private:
  const Layer& layerOf(int invocation) const {
    return model_.parts[model_.wiring.invocations[invocation].layer];
  }

  Port resolve(std::string_view name) const {
    if (const auto found = portByName_.find(name); found != portByName_.end()) return found->second;
    const auto [layer, output] = splitOutputNumber(name);
    const auto found = portByName_.find(layer);
    if (found == portByName_.end()) fail("model", "has no output or layer named '{}'", name);
    return {found->second.invocation, output};
  }

  void nameInputs() {
    for (int invocation : model_.wiring.inputs) {
      const Layer& layer = layerOf(invocation);
      // A Sequential model may begin with another model, which then declares the input.
      const Layer* first = &layer;
      while (first->isModel() && !first->config.has("batch_input_shape") && !first->wiring.inputs.empty()) {
        first = &first->parts[first->wiring.invocations[first->wiring.inputs[0]].layer];
      }
      TensorInfo info{formatText("{}{}", layer.name, layer.className == "InputLayer" ? "" : "_input"),
                      dtypeNamed(first->config["dtype"])};
      if (const Config shape = first->config["batch_input_shape"]; shape.isList()) {
        info.shape = shape.integers();
      }
      inputByName_.emplace(info.name, inputs.size());
      portByName_.emplace(info.name, Port{invocation});
      inputs.push_back(std::move(info));
    }
  }

  void nameOutputs() {
    for (const Port& port : model_.wiring.outputs) {
      std::string name(layerOf(port.invocation).name);
      if (port.output > 0) name += formatText(":{}", port.output);
      // A shared layer can give several outputs.
      while (!portByName_.emplace(name, port).second) name += formatText("_{}", outputs.size());
      outputs.push_back({name});
    }
    for (int index = 0; index < std::ssize(model_.wiring.invocations); ++index) {
      if (!model_.wiring.invocations[index].isInput) portByName_.emplace(layerOf(index).name, Port{index});
    }
  }

  void surveySettings(const Layer& layer) {
    for (std::string_view key : {"activation", "recurrent_activation"}) {
      const Config setting = layer.config[key];
      const std::string_view name = setting.isText() ? setting.text() : setting["class_name"].text("linear");
      if (name != "LeakyReLU" && findActivation(name) == nullptr) {
        unsupported.insert(formatText("the activation {}", name));
      }
    }
    for (const auto& [key, choices] : kChoices) {
      const Config setting = layer.config[key];
      if (!setting.isText() || choices.find(formatText(" {} ", setting.text())) != std::string_view::npos) {
        continue;
      }
      unsupported.insert(formatText("{} with {} '{}'", layer.className, key, setting.text()));
    }
    for (std::string_view key : kUnsupportedOptions) {
      const Config setting = layer.config[key];
      if (!setting.members().empty() || setting.flag()) {
        unsupported.insert(formatText("{} with {}", layer.className, key));
      }
    }
  }

  /// Counts and checks a layer and its parts, and collects their scopes.
  void survey(const Layer& layer, Scopes& scopes) {
    ++opCounts[std::string(layer.className)];
    if (!layer.custom && !layer.isModel()) {
      if (layer.builtIn == nullptr) unsupported.insert(formatText("the layer class {}", layer.className));
      if (layer.builtIn != nullptr) surveySettings(layer);
    }
    for (const Layer& part : layer.parts) survey(part, scopes);
    if (layer.parts.empty()) scopes[layer.scope] = layer.trainable;
  }

  void markTrainable(const Scopes& scopes) const {
    for (const auto& [scope, isTrainable] : scopes) {
      for (auto each = weights_.lower_bound(scope); each != weights_.end() && each->first.starts_with(scope);
           ++each) {
        const auto& [name, weight] = *each;
        weight.setTrainable(isTrainable && !isStatistic(name) && weight.dtype() == DType::Float32);
      }
    }
  }

  /// Calls the model on zeros, with `length` along each free axis after the batch.
  Results dryRun(Run& run, int64_t batch, int64_t length) const {
    Results given;
    for (const TensorInfo& input : inputs) {
      Shape shape = *input.shape;
      std::replace(shape.begin(), shape.end(), int64_t{-1}, length);
      if (batch == 0 || input.shape->front() < 0) shape[0] = batch;
      given.push_back({zeros(shape, *input.dtype)});
    }
    return runModel(model_, run, given, model_.wiring.outputs, false);
  }

  /// An empty batch has every shape, and nothing to compute. Gives nothing if the guesses may be at fault.
  Results tryEmptyBatch(Run& run, int64_t length) const {
    try {
      return dryRun(run, 0, length);
    } catch (const Error&) {
      if (run.foundBadWeight) throw;
      return {};
    }
  }

  bool hasSmallExample() const {
    double total = 0;
    for (const TensorInfo& input : inputs) {
      double size = 1;
      for (int64_t length : *input.shape) size *= std::abs(static_cast<double>(length));
      total += size;
    }
    return total <= kLargestExample;
  }

  /// Checks every weight's shape, and finds the outputs' shapes. A length that differs between runs is free.
  void inferOutputs() {
    bool hasFreeLengths = false;
    for (const TensorInfo& input : inputs) {
      if (!input.shape || input.shape->empty()) return;
      hasFreeLengths |= std::find(input.shape->begin() + 1, input.shape->end(), -1) != input.shape->end();
    }
    Run run{weights_, memory_, isKeras3_, /*isDryRun=*/true};
    Results first = tryEmptyBatch(run, kFirstGuess);
    // Either the model is wrong, and this says how, or one of its layers needs an example.
    if (first.empty() && !hasFreeLengths && hasSmallExample()) first = dryRun(run, 1, kFirstGuess);
    const Results second = hasFreeLengths ? tryEmptyBatch(run, 2 * kFirstGuess) : first;

    for (size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
      Shape shape = first[index].value.shape();
      const Shape& other = second[index].value.shape();
      outputs[index].dtype = first[index].value.dtype();
      if (shape.empty() || shape.size() != other.size()) continue;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != other[axis]) shape[axis] = -1;
      }
      shape[0] = inputs[0].shape->front();
      outputs[index].shape = std::move(shape);
    }
  }

  const Layer model_;
  const Weights& weights_;
  const bool isKeras3_;
  mutable Memory memory_;
  std::map<std::string, size_t, std::less<>> inputByName_;
  std::map<std::string, Port, std::less<>> portByName_;
};

}  // namespace
}  // namespace layers

std::unique_ptr<Network> makeLayersNetwork(const io::ModelFile& file, const Weights& weights) {
  return std::make_unique<layers::LayersNetwork>(file, weights);
}

}  // namespace pentad::models
