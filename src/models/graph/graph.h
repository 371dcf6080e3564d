#pragma once

#include <compare>
#include <optional>
#include <unordered_map>

#include "models/graph/call.h"
#include "models/network.h"

namespace pentad::models::graph {

/// One result of one node.
struct Endpoint {
  /// Stands for no result, but for the fact that the node has run.
  static constexpr int kControl = -1;

  int node = 0;
  int output = 0;
  auto operator<=>(const Endpoint&) const = default;
};

struct Node {
  std::string_view name;
  std::string_view op;
  Attributes attributes;
  std::vector<Endpoint> inputs;  ///< Control inputs come last.

  /// Both are null for an op that is not supported.
  const Op* builtIn = nullptr;
  std::shared_ptr<const GraphOp> custom;
  /// A Const's value, if the manifest has it.
  std::optional<Variable> weight;

  std::string describe() const { return formatText("node '{}' ({})", name, op); }
};

/// The nodes of a model, its initializer or a function. It borrows from the model's JSON.
class Graph {
 public:
  /// A function's arguments become its first nodes.
  Graph(const Config& nodeDefs, const Weights& weights, const Config& functionSignature = {});

  const std::vector<Node>& nodes() const { return nodes_; }

  /// Reads "node", "node:1", "^node" or, as functions write it, "node:values:0".
  std::optional<Endpoint> find(std::string_view reference) const;
  /// find, throwing if there is no such node.
  Endpoint resolve(std::string_view reference) const;

  /// The nodes that no other uses, as control endpoints.
  std::vector<Endpoint> sinks() const;

 private:
  void add(Node node);

  std::vector<Node> nodes_;
  std::unordered_map<std::string_view, int> indexByName_;
};

}  // namespace pentad::models::graph
