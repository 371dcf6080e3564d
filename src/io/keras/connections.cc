// Checks that a functional model's calls connect, and drops the layers that its outputs do not need.
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/post_order.h"
#include "base/text.h"
#include "io/keras/keras.h"

namespace pentad::io::keras {
namespace {

/// The layers of one model, by name, with all their calls numbered in order.
class Graph {
 public:
  explicit Graph(Json& config) : config_(config) {
    for (const Json& layer : config["layers"]) {
      const Entry entry{&layer, static_cast<int>(layerByCall_.size())};
      if (!entries_.emplace(nameOf(layer), entry).second) {
        fail(kOp, "two layers are named '{}'", nameOf(layer));
      }
      layerByCall_.insert(layerByCall_.end(), layer["inbound_nodes"].size(), &layer);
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
    std::set<const Json*> needed;
    std::vector<const Entry*> waiting;
    const auto need = [&](const Json& reference) {
      const Entry& entry = entryOf(reference);
      if (needed.insert(entry.layer).second) waiting.push_back(&entry);
      return callOf(entry, reference[1].get<int>());
    };
    for (const char* key : {"input_layers", "output_layers"}) {
      for (const Json& reference : config_[key]) need(reference);
    }
    PostOrder::Dependencies dependencies(layerByCall_.size());
    while (!waiting.empty()) {
      const auto [layer, firstCall] = *waiting.back();
      waiting.pop_back();
      int call = firstCall;
      for (const Json& inputs : (*layer)["inbound_nodes"]) {
        if (inputs.empty()) fail(kOp, "layer '{}' is called without inputs", nameOf(*layer));
        for (const Json& input : inputs) {
          if (const std::optional<int> source = need(input)) dependencies[call].push_back(*source);
        }
        if (call > firstCall) dependencies[call].push_back(call - 1);
        ++call;
      }
    }
    PostOrder order(dependencies,
                    [&](int call) { return formatText("{}: layer '{}'", kOp, nameOf(*layerByCall_[call])); });
    order.visitAll();
    return needed;
  }

 private:
  struct Entry {
    const Json* layer;
    int firstCall;
  };

  const Entry& entryOf(const Json& reference) const {
    const std::string_view name = textOf(reference[0]);
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail(kOp, "the model refers to a layer '{}' that it lacks", name);
    return found->second;
  }

  const Json& layerOf(const Json& reference) const { return *entryOf(reference).layer; }

  /// Empty for an InputLayer, which is never called.
  static std::optional<int> callOf(const Entry& entry, int node) {
    const Json& layer = *entry.layer;
    if (classOf(layer) == "InputLayer" && node == 0) return std::nullopt;
    const int index = isModel(layer) ? node - 1 : node;
    if (index < 0 || index >= layer["inbound_nodes"].size()) {
      fail(kOp, "the model refers to node {} of layer '{}', which has no such node", node, nameOf(layer));
    }
    return entry.firstCall + index;
  }

  Json& config_;
  std::map<std::string_view, Entry> entries_;
  std::vector<const Json*> layerByCall_;
};

}  // namespace

void normalizeConnections(Json& config, bool isKeras3) {
  Graph graph(config);
  graph.countNestedCallsFromOne(isKeras3);
  // This drops the ops that computed only masks.
  const std::set<const Json*> needed = graph.neededLayers();
  Json kept = Json::array();
  for (Json& layer : config["layers"]) {
    if (needed.contains(&layer)) kept.push_back(std::move(layer));
  }
  config["layers"] = std::move(kept);
}

}  // namespace pentad::io::keras
