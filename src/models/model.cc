#include "pentad/model.h"

#include <algorithm>
#include <charconv>
#include <list>

#include "io/errors.h"
#include "models/network.h"
#include "pentad/elementwise.h"
#include "pentad/tensor_files.h"

namespace pentad {

using models::Names;

namespace {

/// How many combinations of named inputs and outputs keep their schedules and captures.
constexpr size_t kMaxPrepared = 16;

struct Request {
  Names feeds;
  Names fetches;
  bool training = false;
  bool operator==(const Request&) const = default;
};

Names namesOf(const std::vector<TensorInfo>& infos) {
  Names names;
  for (const TensorInfo& info : infos) names.push_back(info.name);
  return names;
}

std::string joined(const Names& names, std::string_view separator) {
  std::string text;
  for (const std::string& name : names) text.append(text.empty() ? "" : separator).append(name);
  return text;
}

/// x in the input's dtype. Throws if its shape does not fit, or a cast would change its values.
Tensor conform(const Tensor& x, const TensorInfo& info) {
  const auto failInput = [&](std::string_view needed, std::string_view given) {
    fail(formatText("input '{}'", info.name), "needs {}, but got {}", needed, given);
  };
  if (!x.defined()) failInput("a tensor", "an undefined one");
  // Early versions of TensorFlow wrote a free rank as a scalar's.
  if (info.shape && !info.shape->empty()) {
    const auto fits = [](int64_t declared, int64_t length) { return declared < 0 || declared == length; };
    if (!std::equal(info.shape->begin(), info.shape->end(), x.shape().begin(), x.shape().end(), fits)) {
      failInput("shape " + toString(*info.shape), toString(x.shape()));
    }
  }
  if (!info.dtype || x.dtype() == info.dtype) return x;
  const bool isWhole = x.dtype() == DType::Bool || x.dtype() == DType::Int32;
  if (!isWhole || (info.dtype != DType::Float32 && info.dtype != DType::Int32)) {
    failInput(toString(*info.dtype), toString(x.dtype()));
  }
  return cast(x, *info.dtype);
}

}  // namespace

struct Model::State {
  State(std::string name, std::string_view json) : source(std::move(name)), file(source, json) {}

  std::shared_ptr<const TensorFunction> functionFor(const Request& request) {
    const std::lock_guard lock(mutex);
    const auto found = std::find_if(prepared.begin(), prepared.end(),
                                    [&](const auto& entry) { return entry.first == request; });
    if (found != prepared.end()) {
      prepared.splice(prepared.begin(), prepared, found);
    } else {
      TensorFunction function = network->prepare(request.feeds, request.fetches, request.training);
      prepared.emplace_front(request, std::make_shared<const TensorFunction>(compile(std::move(function))));
      if (prepared.size() > kMaxPrepared) prepared.pop_back();
    }
    return prepared.front().second;
  }

  std::vector<Tensor> run(const Request& request, std::vector<Tensor> inputs) {
    return io::attributeErrors(source, [&] {
      if (inputs.size() != request.feeds.size()) {
        fail(source, "needs {} inputs ({}), but got {}", request.feeds.size(), joined(request.feeds, ", "),
             inputs.size());
      }
      for (size_t index = 0; index < inputs.size(); ++index) {
        const TensorInfo* info = network->findInput(request.feeds[index]);
        inputs[index] = conform(inputs[index], info ? *info : TensorInfo{request.feeds[index]});
      }
      return (*functionFor(request))(inputs);
    });
  }

  const std::string source;
  const io::ModelFile file;
  int64_t storedBytes = 0;
  std::vector<Variable> weights;
  models::Weights weightsByName;
  std::unique_ptr<const models::Network> network;
  Names unsupported;
  Request prediction;

  std::mutex mutex;
  std::list<std::pair<Request, std::shared_ptr<const TensorFunction>>> prepared;
};

ModelFormat Model::format() const {
  return state_->file.format();
}

const std::vector<TensorInfo>& Model::inputs() const {
  return state_->network->inputs;
}

const std::vector<TensorInfo>& Model::outputs() const {
  return state_->network->outputs;
}

Tensor Model::predict(const Tensor& input) const {
  if (outputs().size() != 1) {
    fail(state_->source, "has {} outputs ({}): call execute, or predict with a vector", outputs().size(),
         joined(state_->prediction.fetches, ", "));
  }
  return state_->run(state_->prediction, {input}).front();
}

std::vector<Tensor> Model::predict(const std::vector<Tensor>& inputs) const {
  return state_->run(state_->prediction, inputs);
}

std::vector<Tensor> Model::predictInTraining(const std::vector<Tensor>& inputs) const {
  return state_->run({state_->prediction.feeds, state_->prediction.fetches, true}, inputs);
}

NamedTensors Model::execute(const NamedTensors& inputs, const Names& outputs) const {
  Request request{.fetches = outputs.empty() ? state_->prediction.fetches : outputs};
  std::vector<Tensor> values;
  for (const auto& [name, value] : inputs) {
    request.feeds.push_back(name);
    values.push_back(value);
  }
  values = state_->run(request, std::move(values));
  NamedTensors results;
  for (size_t index = 0; index < values.size(); ++index) {
    results.emplace(request.fetches[index], values[index]);
  }
  return results;
}

void Model::resetStates() const {
  state_->network->resetStates();
}

const std::vector<Variable>& Model::weights() const {
  return state_->weights;
}

Variable Model::weight(std::string_view name) const {
  const auto found = state_->weightsByName.find(name);
  if (found == state_->weightsByName.end()) fail(state_->source, "has no weight named '{}'", name);
  return found->second;
}

void Model::save(const std::string& folder) const {
  if (folder.empty()) fail("save", "needs the name of a folder");
  std::vector<io::Weight> current;
  for (const Variable& weight : weights()) current.push_back({weight.name(), weight.value()});
  state_->file.save(folder, current);
}

const std::map<std::string, int64_t>& Model::opCounts() const {
  return state_->network->opCounts;
}

const Names& Model::unsupported() const {
  return state_->unsupported;
}

int64_t Model::storedBytes() const {
  return state_->storedBytes;
}

namespace {

using WeightReader = FunctionRef<io::StoredWeights(const Config& manifest)>;

void addWeights(Model::State& state, const io::StoredWeights& stored) {
  state.storedBytes += stored.bytes;
  for (const auto& [name, value] : stored.weights) {
    state.weights.emplace_back(value, false, name);
    const bool isNew = state.weightsByName.emplace(name, state.weights.back()).second;
    if (!isNew) fail(state.source, "two weights are named '{}'", name);
  }
}

Model assemble(const std::string& source, std::string_view json, WeightReader readWeights,
               std::optional<ModelFormat> format, const LoadOptions& options) {
  const auto state = std::make_shared<Model::State>(source, json);
  const bool isGraph = state->file.format() == ModelFormat::Graph;
  if (format && format != state->file.format()) {
    fail(source, "this is a {} model: load it with {} or loadModel", isGraph ? "graph" : "layers",
         isGraph ? "loadGraphModel" : "loadLayersModel");
  }
  state->storedBytes = std::ssize(json);
  addWeights(*state, readWeights(state->file.root()["weightsManifest"]));
  const auto makeNetwork = isGraph ? models::makeGraphNetwork : models::makeLayersNetwork;
  state->network = makeNetwork(state->file, state->weightsByName);
  state->unsupported.assign(state->network->unsupported.begin(), state->network->unsupported.end());
  if (!state->unsupported.empty() && !options.allowUnsupported) {
    fail(source, "the model needs what is not supported: {}", joined(state->unsupported, "; "));
  }
  state->prediction = {namesOf(state->network->inputs), namesOf(state->network->outputs)};
  return Model(state);
}

Model load(const std::string& path, std::optional<ModelFormat> format, const LoadOptions& options) {
  if (path.empty()) fail("loadModel", "needs the path of a model.json or of its folder");
  const std::string file = io::modelJsonPath(path);
  const auto readWeights = [&](const Config& manifest) { return io::readWeights(manifest, file); };
  return io::attributeErrors(
      file, [&] { return assemble(file, io::readFile(file, kMaxJsonBytes), readWeights, format, options); });
}

Model load(const ModelArtifacts& artifacts, std::optional<ModelFormat> format, const LoadOptions& options) {
  const auto readWeights = [&](const Config& manifest) {
    return io::readWeights(manifest, artifacts.weightData);
  };
  const std::string name = "model.json";
  return io::attributeErrors(
      name, [&] { return assemble(name, artifacts.modelJson, readWeights, format, options); });
}

}  // namespace

Model loadModel(const std::string& path, const LoadOptions& options) {
  return load(path, std::nullopt, options);
}

Model loadModel(const ModelArtifacts& artifacts, const LoadOptions& options) {
  return load(artifacts, std::nullopt, options);
}

Model loadGraphModel(const std::string& path, const LoadOptions& options) {
  return load(path, ModelFormat::Graph, options);
}

Model loadGraphModel(const ModelArtifacts& artifacts, const LoadOptions& options) {
  return load(artifacts, ModelFormat::Graph, options);
}

Model loadLayersModel(const std::string& path, const LoadOptions& options) {
  return load(path, ModelFormat::Layers, options);
}

Model loadLayersModel(const ModelArtifacts& artifacts, const LoadOptions& options) {
  return load(artifacts, ModelFormat::Layers, options);
}

void registerOp(const std::string& name, GraphOp op) {
  models::Registry<GraphOp>::instance().add(name, std::move(op));
}

void registerLayer(const std::string& className, LayerFunction layer) {
  models::Registry<LayerFunction>::instance().add(className, std::move(layer));
}

std::pair<std::string_view, int> models::splitOutputNumber(std::string_view name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return {name, 0};
  int number = 0;
  const auto [end, error] = std::from_chars(name.data() + colon + 1, name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size() || number < 0) return {name, 0};
  return {name.substr(0, colon), number};
}

}  // namespace pentad
