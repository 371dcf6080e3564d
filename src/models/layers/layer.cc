#include "models/layers/layer.h"

#include <unordered_map>

#include "base/post_order.h"
#include "models/layers/call.h"
#include "models/limits.h"

namespace pentad::models::layers {
namespace {

Layer readLayer(const Config& definition, const Weights& weights, bool trainable, std::string scope = {});

void wireInSequence(Layer& model) {
  Wiring& wiring = model.wiring;
  if (model.parts.empty()) fail("Sequential", "the model has no layers");
  wiring.invocations.push_back({.layer = 0, .isInput = true});
  wiring.inputs = {0};
  for (int layer = 0; layer < std::ssize(model.parts); ++layer) {
    if (model.parts[layer].className == "InputLayer") continue;
    const Port previous{static_cast<int>(wiring.invocations.size()) - 1};
    wiring.invocations.push_back({.layer = layer, .inputs = {previous}});
  }
  wiring.outputs = {{static_cast<int>(wiring.invocations.size()) - 1}};
}

/// Turns references, each [layer, node, tensor], into ports.
class PortFinder {
 public:
  void addLayer(std::string_view name, const Layer& layer, int firstInvocation, int count) {
    ranges_[name] = {firstInvocation, count, layer.isModel() ? 1 : 0};
  }

  Port operator()(const Config& reference) const {
    const std::vector<Config> fields = reference.items();
    const auto found = fields.size() < 3 ? ranges_.end() : ranges_.find(fields[0].text());
    if (found == ranges_.end()) fail("inbound_nodes", "a reference names no layer of the model");
    const Range& range = found->second;
    const int64_t node = int64_t{fields[1].integer()} - range.firstNumber;
    if (node < 0 || node >= range.count || fields[2].integer() < 0) {
      fail("inbound_nodes", "layer '{}' has no node {}", found->first, fields[1].integer());
    }
    return {range.first + static_cast<int>(node), fields[2].integer()};
  }

 private:
  struct Range {
    int first, count, firstNumber;
  };
  std::unordered_map<std::string_view, Range> ranges_;
};

void wireByReference(Layer& model, const std::vector<Config>& definitions) {
  Wiring& wiring = model.wiring;
  PortFinder portOf;
  std::vector<Config> nodes;
  for (int layer = 0; layer < std::ssize(definitions); ++layer) {
    const bool isInput = model.parts[layer].className == "InputLayer";
    const std::vector<Config> own =
        isInput ? std::vector<Config>(1) : definitions[layer]["inbound_nodes"].items();
    portOf.addLayer(definitions[layer]["name"].text(), model.parts[layer], std::ssize(nodes),
                    std::ssize(own));
    nodes.insert(nodes.end(), own.begin(), own.end());
    wiring.invocations.resize(nodes.size(), {layer, isInput});
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    Invocation& invocation = wiring.invocations[index];
    for (const Config& reference : nodes[index].items()) {
      invocation.inputs.push_back(portOf(reference));
      invocation.neverTrains |= !reference.items().back()["training"].flag(true);
    }
  }
  for (const Config& reference : model.config["input_layers"].items()) {
    wiring.inputs.push_back(portOf(reference).invocation);
    if (!wiring.invocations[wiring.inputs.back()].isInput) fail("input_layers", "each must be an InputLayer");
  }
  for (const Config& reference : model.config["output_layers"].items()) {
    wiring.outputs.push_back(portOf(reference));
  }
  if (wiring.outputs.empty()) fail("output_layers", "the model has no outputs");
}

void addCostOf(const Layer& part, Layer& whole) {
  whole.callCount += part.callCount;
  whole.valueCount += part.valueCount;
}

/// Nested models that are each used twice would otherwise take exponential time to run.
void checkCost(Layer& model) {
  model.valueCount = std::ssize(model.wiring.inputs) + std::ssize(model.wiring.outputs);
  for (const Invocation& invocation : model.wiring.invocations) {
    model.valueCount += 1 + std::ssize(invocation.inputs);
    if (!invocation.isInput) addCostOf(model.parts[invocation.layer], model);
  }
  if (model.callCount > kMaxModelNodes) {
    fail("model", "one run would call more than {} layers", kMaxModelNodes);
  }
  if (model.valueCount > kMaxLayerValues) {
    fail("model", "one run would pass more than {} values between layers", kMaxLayerValues);
  }
}

void readLayersOf(Layer& model, const Weights& weights) {
  const std::vector<Config> definitions = model.config["layers"].items();
  for (const Config& definition : definitions) {
    model.parts.push_back(readLayer(definition, weights, model.trainable));
  }
  if (model.className == "Sequential") {
    wireInSequence(model);
  } else {
    wireByReference(model, definitions);
  }
  checkCost(model);

  const std::vector<Invocation>& invocations = model.wiring.invocations;
  PostOrder::Dependencies dependencies;
  for (const Invocation& invocation : invocations) {
    dependencies.emplace_back();
    for (const Port& input : invocation.inputs) dependencies.back().push_back(input.invocation);
  }
  PostOrder order(dependencies, [&](int index) {
    return formatText("layer '{}'", model.parts[invocations[index].layer].name);
  });
  order.visitAll();
  model.wiring.order = order.items();
}

void readDirectionsOf(Layer& layer, const Weights& weights) {
  const Config forward = layer.config["layer"];
  const Config backward = layer.config["backward_layer"].isNull() ? forward : layer.config["backward_layer"];
  const std::string_view innerName = forward["config"]["name"].text("");
  for (const auto& [direction, definition] :
       {std::pair("forward", forward), std::pair("backward", backward)}) {
    const Config config = definition["config"];
    if (config.has("layer") || config.has("layers")) fail("Bidirectional", "can wrap only a recurrent layer");
    layer.parts.push_back(readLayer(definition, weights, layer.trainable,
                                    formatText("{}{}_{}/", layer.scope, direction, innerName)));
  }
  layer.parts.back().isFlipped = layer.config["backward_layer"].isNull();
}

/// Cells cannot hold layers. If they could, a Bidirectional in each would double the model again and again.
void addCell(Layer& layer, const Config& cell, const Weights& weights, std::string scope) {
  for (std::string_view key : {"cell", "cells", "layer", "layers"}) {
    if (cell["config"].has(key)) fail(layer.className, "a {} cannot be a cell", cell["class_name"].text());
  }
  layer.parts.push_back(readLayer(cell, weights, layer.trainable, std::move(scope)));
}

/// TF.js numbers stacked cells, and Keras names them.
void readCellsOf(Layer& layer, const Config& stack, const Weights& weights) {
  for (const Config& cell : stack["cells"].items()) {
    const std::string_view name = cell["config"]["name"].text("");
    std::string scope = formatText("{}RNNCell_{}/", layer.scope, layer.parts.size());
    for (const std::string& named : {formatText("{}{}/", layer.scope, name),
                                     formatText("{}{}/{}/", layer.scope, stack["name"].text(""), name)}) {
      if (weights.contains(named + "kernel")) scope = named;
    }
    addCell(layer, cell, weights, scope);
  }
}

/// Recurses as deeply as the JSON nests, which its parser limits.
Layer readLayer(const Config& definition, const Weights& weights, bool trainable, std::string scope) {
  Layer layer{definition["class_name"].text(), definition["config"]["name"].text(""), definition["config"]};
  if (layer.name.empty()) layer.name = definition["name"].text(layer.className);
  layer.scope = scope.empty() ? formatText("{}/", layer.name) : std::move(scope);
  layer.trainable = trainable && layer.config["trainable"].flag(true);
  layer.builtIn = findClass(layer.className);
  layer.custom = Registry<LayerFunction>::instance().find(layer.className);
  if (layer.custom) return layer;
  if (layer.isModel()) {
    readLayersOf(layer, weights);
    return layer;
  }

  const Config cell = layer.config["cell"];
  if (layer.className == "Bidirectional") {
    readDirectionsOf(layer, weights);
  } else if (layer.className == "TimeDistributed") {
    layer.parts.push_back(readLayer(layer.config["layer"], weights, layer.trainable, layer.scope));
  } else if (layer.className == "StackedRNNCells") {
    readCellsOf(layer, layer.config, weights);
  } else if (layer.className == "RNN" && cell["class_name"].text() == "StackedRNNCells") {
    readCellsOf(layer, cell["config"], weights);
  } else if (layer.className == "RNN") {
    addCell(layer, cell, weights, layer.scope);
  }
  for (const Layer& part : layer.parts) addCostOf(part, layer);
  return layer;
}

}  // namespace

Layer readModel(const Config& topology, const Weights& weights) {
  Layer model = readLayer(topology, weights, true);
  if (!model.isModel() || model.custom) {
    fail("modelTopology", "is a {}, and only Sequential and functional models can be loaded",
         model.className);
  }
  return model;
}

}  // namespace pentad::models::layers
