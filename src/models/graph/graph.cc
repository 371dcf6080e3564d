#include "models/graph/graph.h"

#include <algorithm>

#include "io/names.h"

namespace pentad::models::graph {
namespace {

struct NamedOutput {
  std::string_view opPrefix;
  std::string_view name;
  int position;
};

/// Functions refer to results by name. These are the ones that do not come first.
constexpr NamedOutput kLaterOutputs[] = {
    {"FusedBatchNorm", "batch_mean", 1},
    {"FusedBatchNorm", "batch_variance", 2},
    {"ListDiff", "idx", 1},
    {"MaxPoolWithArgmax", "argmax", 1},
    {"Merge", "value_index", 1},
    {"NonMaxSuppressionV4", "valid_outputs", 1},
    {"NonMaxSuppressionV5", "selected_scores", 1},
    {"NonMaxSuppressionV5", "valid_outputs", 2},
    {"RaggedRange", "rt_dense_values", 1},
    {"SparseFillEmptyRows", "output_values", 1},
    {"SparseFillEmptyRows", "empty_row_indicator", 2},
    {"SparseFillEmptyRows", "reverse_index_map", 3},
    {"SparseReshape", "output_shape", 1},
    {"StringNGrams", "ngrams_splits", 1},
    {"StringSplit", "values", 1},
    {"StringSplit", "shape", 2},
    {"Switch", "output_true", 1},
    {"TensorArrayConcat", "lengths", 1},
    {"TensorArrayV3", "flow", 1},
    {"TensorListConcat", "lengths", 1},
    {"TensorListPopBack", "tensor", 1},
    {"TopK", "indices", 1},
    {"Unique", "idx", 1},
};

int positionOf(const Node& node, std::string_view output) {
  if (node.op == "RaggedGather" && output == "output_dense_values") {
    return std::clamp(node.attributes["OUTPUT_RAGGED_RANK"].integer(), 0, kMaxRank);
  }
  for (const auto& [opPrefix, name, position] : kLaterOutputs) {
    if (name == output && node.op.starts_with(opPrefix)) return position;
  }
  return 0;
}

std::optional<Variable> findWeight(const Weights& weights, std::string_view function, std::string_view name) {
  auto found = function.empty() ? weights.end() : weights.find(formatText("{}/{}", function, name));
  if (found == weights.end()) found = weights.find(name);
  return found == weights.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Graph::Graph(const Config& nodeDefs, const Weights& weights, const Config& functionSignature) {
  const std::vector<Config> definitions = nodeDefs.items();
  const std::string_view function = functionSignature["name"].text("");
  io::checkNameLength("a function", function);
  for (const Config& argument : functionSignature["inputArg"].items()) {
    add({argument["name"].text(), "Placeholder"});
  }
  const size_t firstDefined = nodes_.size();
  nodes_.reserve(firstDefined + definitions.size());
  for (const Config& definition : definitions) {
    Node node{definition["name"].text(), definition["op"].text(), Attributes(definition["attr"])};
    if (node.op == "Const") node.weight = findWeight(weights, function, node.name);
    add(std::move(node));
  }

  for (size_t index = 0; index < definitions.size(); ++index) {
    Node& node = nodes_[firstDefined + index];
    for (const Config& input : definitions[index]["input"].items()) {
      std::optional<Endpoint> source = find(input.text());
      if (!source) fail(node.describe(), "its input '{}' is not in the graph", input.text());
      if (nodes_[source->node].op == "NoOp") source->output = Endpoint::kControl;
      node.inputs.push_back(*source);
    }
    const auto isData = [](const Endpoint& input) { return input.output != Endpoint::kControl; };
    std::stable_partition(node.inputs.begin(), node.inputs.end(), isData);
  }
}

void Graph::add(Node node) {
  if (!indexByName_.emplace(node.name, nodes_.size()).second) {
    fail("graph", "two nodes are named '{}'", node.name);
  }
  node.builtIn = findOp(node.op);
  node.custom = Registry<GraphOp>::instance().find(node.op);
  nodes_.push_back(std::move(node));
}

std::optional<Endpoint> Graph::find(std::string_view reference) const {
  const bool isControl = reference.starts_with('^');
  const auto [path, number] = splitOutputNumber(reference.substr(isControl ? 1 : 0));
  const size_t colon = std::min(path.find(':'), path.size());
  const auto found = indexByName_.find(path.substr(0, colon));
  if (found == indexByName_.end() || number > kMaxModelIterations) return std::nullopt;
  const int first = colon == path.size() ? 0 : positionOf(nodes_[found->second], path.substr(colon + 1));
  return Endpoint{found->second, isControl ? Endpoint::kControl : first + number};
}

Endpoint Graph::resolve(std::string_view reference) const {
  const std::optional<Endpoint> endpoint = find(reference);
  if (!endpoint) fail("graph", "has no input, output or node named '{}'", reference);
  return *endpoint;
}

std::vector<Endpoint> Graph::sinks() const {
  std::vector<bool> isUsed(nodes_.size());
  for (const Node& node : nodes_) {
    for (const Endpoint& input : node.inputs) isUsed[input.node] = true;
  }
  std::vector<Endpoint> sinks;
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    if (!isUsed[node]) sinks.push_back({node, Endpoint::kControl});
  }
  return sinks;
}

}  // namespace pentad::models::graph
