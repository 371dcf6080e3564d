// Brings a functional model's calls, inputs and outputs to the dialect of keras.h.
#include <algorithm>
#include <cmath>
#include <set>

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

/// The ops with which Keras 3's layers reshape and combine masks.
constexpr std::string_view kMaskOps[] = {"All",        "Any",         "BroadcastTo",
                                         "Cast",       "Concatenate", "ConvertToTensor",
                                         "ExpandDims", "LogicalAnd",  "LogicalOr"};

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

/// Whether each reference in `value` is to one of these layers.
bool comeFrom(const Json& value, const std::set<std::string>& layers) {
  const Json references = referencesIn(value);
  return std::all_of(references.begin(), references.end(), [&](const Json& reference) {
    return layers.contains(std::string(textOf(reference[0])));
  });
}

bool makesMask(const Json& layer) {
  const Json& config = member(layer, "config");
  if (classOf(layer) == "Masking" || member(config, "mask_zero") == true) return true;
  const Json& inner = member(config, "layers");
  return isModel(layer) && std::any_of(inner.begin(), inner.end(), makesMask);
}

/// The names of the ops that only compute the masks of Embedding and Masking layers, or combine those.
std::set<std::string> travellingMasks(const Json& layers) {
  // Such a mask begins as a comparison of its layer's input with the value that stands for a gap.
  std::set<std::string> comparisons;
  const auto comparison = [](const Call& call, const Json& gap) {
    return formatText("{} != {}", toText(referencesIn(call.args)), gap.is_number() ? gap.get<double>() : 0);
  };
  for (const Json& layer : layers) {
    if (!makesMask(layer)) continue;
    for (const Json& node : layer["inbound_nodes"]) {
      comparisons.insert(comparison(readCall(node), member(layer["config"], "mask_value")));
    }
  }

  // Keras lists an op after those that it reads.
  std::set<std::string> masks;
  for (const Json& layer : layers) {
    if (layer["inbound_nodes"].size() != 1) continue;
    const Call call = readCall(layer["inbound_nodes"][0]);
    const std::string_view op = classOf(layer);
    bool isMask = op == "OnesLike" || op == "ZerosLike";
    if (op == "NotEqual" || member(layer["config"], "function") == "math.not_equal") {
      const Json& gap = call.args.size() > 1 ? call.args[1] : member(call.kwargs, "y");
      isMask = gap.is_number() && comparisons.contains(comparison(call, gap));
    } else if (std::find(std::begin(kMaskOps), std::end(kMaskOps), op) != std::end(kMaskOps)) {
      isMask = comeFrom(call.args, masks) && comeFrom(call.kwargs, masks);
    }
    if (isMask) masks.emplace(nameOf(layer));
  }
  return masks;
}

void listCallsOf(Json& layer) {
  Json& nodes = layer["inbound_nodes"];
  if (isReference(nodes) || nodes.is_object()) nodes = Json::array({nodes});
  if (nodes.is_null() || classOf(layer) == "InputLayer") nodes = Json::array();
  if (!nodes.is_array()) fail(kOp, "the inbound_nodes of layer '{}' are not a list", nameOf(layer));
}

void normalizeCallsOf(Json& layer, const std::set<std::string>& masks, bool isKeras3) {
  Json& nodes = layer["inbound_nodes"];
  for (Json& node : nodes) {
    const bool isPositional = node.contains("args");
    Call call = readCall(node);
    // Keras 3 writes out the masks that in Keras 2 travel with the tensors.
    if (!referencesIn(member(call.kwargs, "mask")).empty()) {
      if (!comeFrom(call.kwargs["mask"], masks)) {
        fail(kOp, "layer '{}' is given a mask by hand, which is not supported", nameOf(layer));
      }
      call.kwargs.erase("mask");
    }
    // Keras 3 writes this flag unasked, and overrides it whenever the model runs.
    if (isKeras3) call.kwargs.erase("training");
    if (nodes.size() == 1 && (isPositional || classOf(layer) == "TFOpLambda")) lowerTensorOp(layer, call);
    if (classOf(layer) == "MultiHeadAttention" && !layer["config"].contains("arguments")) {
      if (nodes.size() > 1) {
        fail(kOp, "attention layer '{}' is shared, which is not supported", nameOf(layer));
      }
      lowerAttention(layer["config"], call);
    }
    node = writeCall(call);
  }
}

}  // namespace

void normalizeCalls(Json& config, bool isKeras3) {
  Json& layers = config["layers"];
  for (Json& layer : layers) {
    if (!member(layer, "name").is_string()) layer["name"] = Json(member(layer["config"], "name"));
    listCallsOf(layer);
  }
  const std::set<std::string> masks = travellingMasks(layers);
  for (Json& layer : layers) normalizeCallsOf(layer, masks, isKeras3);
  for (const char* key : {"input_layers", "output_layers"}) config[key] = referencesIn(config[key]);
}

}  // namespace pentad::io::keras
