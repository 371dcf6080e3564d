// Brings a functional model's calls, inputs and outputs to the dialect of keras.h, and checks that they
// connect.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "io/keras/keras.h"

namespace pentad::io::keras {
namespace {

/// From Keras 3's classes, and the functions in Keras 2's TFOpLambda, to the names of TF.js's ops.
constexpr Rename kTensorOps[] = {
    {"Abs", "abs"},
    {"Absolute", "abs"},
    {"math.abs", "abs"},
    {"Add", "add"},
    {"__operators__.add", "add"},
    {"math.add", "add"},
    {"Divide", "div"},
    {"TrueDivide", "div"},
    {"math.divide", "div"},
    {"math.truediv", "div"},
    {"Exp", "exp"},
    {"math.exp", "exp"},
    {"Log", "log"},
    {"math.log", "log"},
    {"LogicalAnd", "logicalAnd"},
    {"LogicalOr", "logicalOr"},
    {"Maximum", "maximum"},
    {"math.maximum", "maximum"},
    {"Minimum", "minimum"},
    {"math.minimum", "minimum"},
    {"Multiply", "mul"},
    {"math.multiply", "mul"},
    {"Negative", "neg"},
    {"math.negative", "neg"},
    {"NotEqual", "notEqual"},
    {"Power", "pow"},
    {"math.pow", "pow"},
    {"Relu", "relu"},
    {"nn.relu", "relu"},
    {"Relu6", "relu6"},
    {"nn.relu6", "relu6"},
    {"Sigmoid", "sigmoid"},
    {"math.sigmoid", "sigmoid"},
    {"Sqrt", "sqrt"},
    {"math.sqrt", "sqrt"},
    {"Square", "square"},
    {"math.square", "square"},
    {"Subtract", "sub"},
    {"math.subtract", "sub"},
    {"Tanh", "tanh"},
    {"math.tanh", "tanh"},
};

bool isIndex(const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  return number >= 0 && number < INT32_MAX && number == std::floor(number);
}

/// Whether this is [layer, node, tensor], perhaps followed by keyword arguments.
bool isReference(const Json& value) {
  return value.is_array() && value.size() >= 3 && value[0].is_string() && isIndex(value[1]) &&
         isIndex(value[2]);
}

/// Appends the references in any nest of lists and objects.
void collectReferences(const Json& value, Json& references) {
  if (isReference(value)) {
    references.push_back(Json::array({value[0], value[1], value[2]}));
  } else if (value.is_structured()) {
    for (const Json& child : value) collectReferences(child, references);
  }
}

Json referencesIn(const Json& value) {
  Json references = Json::array();
  collectReferences(value, references);
  return references;
}

std::string_view nameOf(const Json& layer) {
  return textOf(member(layer, "name"));
}

struct Call {
  Json args = Json::array();
  Json kwargs = Json::object();
};

Call readCall(const Json& node) {
  Call call;
  if (node.contains("args")) {
    call.args = node["args"];
    if (member(node, "kwargs").is_object()) call.kwargs = node["kwargs"];
    return call;
  }
  // Keras 2 repeats the keyword arguments on each input, and may leave the list off a single one.
  const bool isSingle = node.is_array() && !node.empty() && node[0].is_string();
  for (const Json& input : isSingle ? Json::array({node}) : node) {
    if (input.is_array() && input.size() > 3 && input[3].is_object()) call.kwargs = input[3];
    const bool isConstant = input.is_array() && input.size() > 2 && input[0] == "_CONSTANT_VALUE";
    call.args.push_back(isConstant ? input[2] : input);
  }
  return call;
}

/// Makes a layer that only applies an op a TensorOp.
void lowerTensorOp(Json& layer, Call& call) {
  Json& config = layer["config"];
  const bool isLambda = classOf(layer) == "TFOpLambda";
  // Keras 3 has an Add layer and an Add op, for one. Only layers have settings.
  const auto isTensorList = [](const Json& arg) { return !isReference(arg) && !referencesIn(arg).empty(); };
  if (!isLambda && config.size() > 1) return;
  if (std::any_of(call.args.begin(), call.args.end(), isTensorList)) return;
  const std::string_view op =
      lookUp(kTensorOps, isLambda ? textOf(member(config, "function")) : classOf(layer));
  if (op.empty()) return;

  Json operands = call.args;
  for (const auto& [name, value] : call.kwargs.items()) {
    if (name != "name" && !value.is_null()) operands.push_back(value);
  }
  call = {operands};
  for (Json& operand : operands) {
    if (isReference(operand)) operand = nullptr;
  }
  layer["class_name"] = "TensorOp";
  config = {{"name", member(config, "name")}, {"op", op}, {"operands", std::move(operands)}};
}

void lowerAttention(Json& config, Call& call) {
  Json names = Json::array();
  Json inputs = Json::array();
  size_t position = 0;
  for (const char* name :
       {"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"}) {
    const Json& input = position < call.args.size() ? call.args[position++] : member(call.kwargs, name);
    if (!isReference(input)) continue;
    names.push_back(name);
    inputs.push_back(input);
  }
  config["arguments"] = std::move(names);
  for (const char* flag : {"use_causal_mask", "return_attention_scores"}) {
    config[flag] = member(call.kwargs, flag) == true;
  }
  call = {std::move(inputs)};
}

Json writeCall(const Call& call) {
  Json inputs = referencesIn(call.args);
  Json settings = Json::object();
  for (const auto& [name, value] : call.kwargs.items()) {
    const size_t before = inputs.size();
    collectReferences(value, inputs);
    if (inputs.size() == before) settings[name] = value;
  }
  for (Json& input : inputs) input.push_back(Json::object());
  if (!inputs.empty()) inputs.back()[3] = std::move(settings);
  return inputs;
}

bool makesMask(const Json& layer) {
  const Json& config = member(layer, "config");
  if (classOf(layer) == "Masking" || member(config, "mask_zero") == true) return true;
  const Json& inner = member(config, "layers");
  return isModel(layer) && std::any_of(inner.begin(), inner.end(), makesMask);
}

void normalizeCalls(Json& layer, bool masksTravel) {
  Json& nodes = layer["inbound_nodes"];
  if (isReference(nodes) || nodes.is_object()) nodes = Json::array({nodes});
  if (nodes.is_null() || classOf(layer) == "InputLayer") nodes = Json::array();
  if (!nodes.is_array()) fail(kOp, "the inbound_nodes of layer '{}' are not a list", nameOf(layer));
  for (Json& node : nodes) {
    const bool isPositional = node.contains("args");
    Call call = readCall(node);
    // Keras 3 writes out the masks that in Keras 2 travel with the tensors.
    if (!referencesIn(member(call.kwargs, "mask")).empty()) {
      if (!masksTravel)
        fail(kOp, "layer '{}' is given a mask by hand, which is not supported", nameOf(layer));
      call.kwargs.erase("mask");
    }
    if (nodes.size() == 1 && (isPositional || classOf(layer) == "TFOpLambda")) lowerTensorOp(layer, call);
    if (classOf(layer) == "MultiHeadAttention" && !layer["config"].contains("arguments")) {
      if (nodes.size() > 1)
        fail(kOp, "attention layer '{}' is shared, which is not supported", nameOf(layer));
      lowerAttention(layer["config"], call);
    }
    node = writeCall(call);
  }
}

/// A layer, and an index into its `inbound_nodes`. An InputLayer is never called, and has -1.
using CallId = std::pair<const Json*, int>;

/// The layers of one model, by name.
class Graph {
 public:
  explicit Graph(Json& config) : config_(config) {
    for (Json& layer : config["layers"]) {
      const std::string name(nameOf(layer));
      if (!layers_.emplace(name, &layer).second) fail(kOp, "two layers are named '{}'", name);
    }
  }

  /// Node 0 of a nested model is the model's own, but some versions of Keras count its calls from 0.
  void countNestedCallsFromOne(bool isKeras3) {
    std::vector<Json*> references;
    for (Json& layer : config_["layers"]) {
      for (Json& node : layer["inbound_nodes"]) {
        for (Json& input : node) references.push_back(&input);
      }
    }
    for (Json& output : config_["output_layers"]) {
      const bool countsFromOne = isKeras3 && classOf(layerOf(output)) == "Functional" && output[1] != 0;
      if (!countsFromOne) references.push_back(&output);
    }
    std::set<const Json*> fromZero;
    for (const Json* reference : references) {
      const Json& layer = layerOf(*reference);
      if (isModel(layer) && (*reference)[1] == 0) fromZero.insert(&layer);
    }
    for (Json* reference : references) {
      if (fromZero.contains(&layerOf(*reference))) (*reference)[1] = (*reference)[1].get<int>() + 1;
    }
  }

  /// The layers that the outputs depend on. Throws on a cycle, and on a reference to a call that does not
  /// exist. A loader makes every call of such a layer, in order, so a call also depends on the one before.
  std::set<const Json*> neededLayers() const {
    struct Visit {
      CallId call;
      size_t nextInput = 0;
    };
    std::set<const Json*> needed;
    std::vector<CallId> lastCalls;
    const auto need = [&](const Json& reference) {
      const CallId call = callOf(reference);
      if (needed.insert(call.first).second) lastCalls.emplace_back(call.first, callCount(*call.first) - 1);
      return call;
    };
    std::map<CallId, bool> isFinished;
    std::vector<Visit> path;
    const auto enter = [&](const CallId& call) {
      if (call.second < 0) return;
      const auto [state, isNew] = isFinished.emplace(call, false);
      if (isNew) path.push_back({call});
      if (!isNew && !state->second) fail(kOp, "layer '{}' depends on its own output", nameOf(*call.first));
    };

    for (const char* key : {"input_layers", "output_layers"}) {
      for (const Json& reference : config_[key]) need(reference);
    }
    while (!lastCalls.empty()) {
      enter(lastCalls.back());
      lastCalls.pop_back();
      while (!path.empty()) {
        const auto [layer, index] = path.back().call;
        const Json& inputs = (*layer)["inbound_nodes"][index];
        if (inputs.empty()) fail(kOp, "layer '{}' is called without inputs", nameOf(*layer));
        const size_t next = path.back().nextInput++;
        if (next < inputs.size()) {
          enter(need(inputs[next]));
        } else if (next == inputs.size()) {
          enter({layer, index - 1});
        } else {
          isFinished[{layer, index}] = true;
          path.pop_back();
        }
      }
    }
    return needed;
  }

 private:
  const Json& layerOf(const Json& reference) const {
    const auto found = layers_.find(textOf(reference[0]));
    if (found == layers_.end())
      fail(kOp, "the model refers to a layer '{}' that it lacks", textOf(reference[0]));
    return *found->second;
  }

  static int callCount(const Json& layer) { return static_cast<int>(layer["inbound_nodes"].size()); }

  CallId callOf(const Json& reference) const {
    const Json& layer = layerOf(reference);
    const int node = reference[1].get<int>();
    if (classOf(layer) == "InputLayer" && node == 0) return {&layer, -1};
    const int index = isModel(layer) ? node - 1 : node;
    if (index < 0 || index >= callCount(layer)) {
      fail(kOp, "the model refers to node {} of layer '{}', which has no such node", node, nameOf(layer));
    }
    return {&layer, index};
  }

  Json& config_;
  std::map<std::string, const Json*, std::less<>> layers_;
};

}  // namespace

void normalizeConnections(Json& config, bool isKeras3) {
  Json& layers = config["layers"];
  const bool masksTravel = std::any_of(layers.begin(), layers.end(), makesMask);
  for (Json& layer : layers) {
    if (!member(layer, "name").is_string()) layer["name"] = Json(member(layer["config"], "name"));
    normalizeCalls(layer, masksTravel);
  }
  for (const char* key : {"input_layers", "output_layers"}) config[key] = referencesIn(config[key]);

  Graph graph(config);
  graph.countNestedCallsFromOne(isKeras3);
  // This drops the ops that computed only masks.
  const std::set<const Json*> needed = graph.neededLayers();
  Json kept = Json::array();
  for (Json& layer : layers) {
    if (needed.contains(&layer)) kept.push_back(std::move(layer));
  }
  layers = std::move(kept);
}

}  // namespace pentad::io::keras
