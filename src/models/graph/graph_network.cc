// A graph model: its signature, its initializer, and the check that everything it needs is there.
#include <algorithm>

#include "models/graph/executor.h"
#include "models/graph/protobuf.h"
#include "models/graph/resources.h"

namespace pentad::models {
namespace graph {
namespace {

bool isPlaceholder(const Node& node) {
  return node.op == "Placeholder" || node.op == "PlaceholderWithDefault";
}

Config signatureOf(const Config& root) {
  const Config inMetadata = root["userDefinedMetadata"]["signature"];
  return inMetadata.isNull() ? root["signature"] : inMetadata;
}

class GraphNetwork final : public Network {
 public:
  GraphNetwork(const Config& root, const Weights& weights)
      : graph_(root["modelTopology"]["node"], weights),
        library_(root["modelTopology"]["library"]["function"], weights) {
    const Config signature = signatureOf(root);
    readInputs(signature["inputs"], runInitializer(root, weights));
    readOutputs(signature["outputs"]);

    std::vector<Endpoint> feeds = capturedInputs_;
    for (const TensorInfo& input : inputs) feeds.push_back(resolve(input.name));
    std::vector<Endpoint> fetches;
    fetches.reserve(outputs.size());
    for (const TensorInfo& output : outputs) fetches.push_back(resolve(output.name));
    const Schedule schedule = makeSchedule(graph_, feeds, fetches);
    survey(schedule);
    addUnlistedInputs(schedule);
    markTrainable();
  }

  TensorFunction prepare(const Names& feeds, const Names& fetches, bool /*training*/) const override {
    std::vector<Endpoint> from = capturedInputs_;
    for (const std::string& name : feeds) from.push_back(resolve(name));
    std::vector<Endpoint> to;
    for (const std::string& name : fetches) to.push_back(resolve(name));

    return [this, schedule = makeSchedule(graph_, from, to), fetches](const std::vector<Tensor>& arguments) {
      std::vector<Value> values = capturedValues_;
      values.insert(values.end(), arguments.begin(), arguments.end());
      std::vector<Tensor> tensors;
      for (Value& result : Run(library_).execute(schedule, std::move(values))) {
        if (!result.tensor.defined()) {
          fail(formatText("output '{}'", fetches[tensors.size()]), "{}",
               result.isLive() ? "is not a tensor" : "is in a branch that was not taken");
        }
        tensors.push_back(std::move(result.tensor));
      }
      return tensors;
    };
  }

  const TensorInfo* findInput(std::string_view name) const override {
    const auto found = inputByEndpoint_.find(resolve(name));
    return found == inputByEndpoint_.end() ? nullptr : &inputs[found->second];
  }

  void resetStates() const override { library_.resetRunCounts(); }

 private:
  Endpoint resolve(std::string_view name) const {
    const auto found = bySignatureKey_.find(name);
    return found == bySignatureKey_.end() ? graph_.resolve(name) : found->second;
  }

  /// Fills the hash tables. Returns those that the graph takes as inputs, by their ids.
  std::map<int, Value> runInitializer(const Config& root, const Weights& weights) {
    const Graph initializer(root["modelInitializer"]["node"], weights);
    const auto named = root["initializerSignature"]["outputs"].members();
    std::vector<Endpoint> fetches;
    fetches.reserve(named.size());
    for (const auto& [key, entry] : named) fetches.push_back(initializer.resolve(entry["name"].text(key)));
    for (const Endpoint& sink : initializer.sinks()) fetches.push_back(sink);
    const Schedule schedule = makeSchedule(initializer, {}, fetches);
    survey(schedule);
    opCounts.clear();

    const Results results =
        unsupported.empty() ? Run(library_).execute(schedule, {}) : Results(fetches.size());
    std::map<int, Value> byId;
    for (size_t index = 0; index < named.size(); ++index) {
      // All runs would share it, and a tensor array changes in place.
      if (dynamic_cast<const TensorList*>(results[index].resource.get()) != nullptr) {
        fail("modelInitializer", "its output '{}' is a list, and can only be a table or a tensor",
             named[index].first);
      }
      byId[named[index].second["resourceId"].integer(-1)] = results[index];
    }
    return byId;
  }

  void addInput(std::string_view name, Endpoint endpoint, const Config& signatureEntry) {
    TensorInfo info{std::string(name), dtypeOf(signatureEntry["dtype"]),
                    shapeOf(signatureEntry["tensorShape"])};
    // As in TF.js, the node has the last word.
    if (const Node& node = graph_.nodes()[endpoint.node]; isPlaceholder(node)) {
      if (const std::optional<DType> dtype = dtypeOf(node.attributes["dtype"])) info.dtype = dtype;
      info.shape = node.attributes.shape("shape");
    }
    if (inputByEndpoint_.emplace(endpoint, inputs.size()).second) inputs.push_back(std::move(info));
  }

  void readInputs(const Config& entries, const std::map<int, Value>& resources) {
    for (const auto& [key, entry] : entries.members()) {
      // Converters prune the inputs that nothing uses, but leave them in the signature.
      const std::optional<Endpoint> endpoint = graph_.find(entry["name"].text(key));
      if (!endpoint) continue;
      if (entry["resourceId"].isNull()) {
        bySignatureKey_.emplace(key, *endpoint);
        addInput(key, *endpoint, entry);
        continue;
      }
      const auto resource = resources.find(entry["resourceId"].integer());
      if (resource == resources.end()) {
        fail(formatText("input '{}'", key), "the initializer does not make it");
      }
      capturedInputs_.push_back(*endpoint);
      capturedValues_.push_back(resource->second);
    }
    if (!entries.members().empty()) return;
    for (int index = 0; index < std::ssize(graph_.nodes()); ++index) {
      const Node& node = graph_.nodes()[index];
      if (node.op == "Placeholder") addInput(node.name, {index}, {});
    }
  }

  /// Signatures that were edited by hand can leave out an input that the outputs need.
  void addUnlistedInputs(const Schedule& schedule) {
    for (const Step& step : schedule.blocks[0].steps) {
      if (step.node && step.node->op == "Placeholder") {
        addInput(step.node->name, graph_.resolve(step.node->name), {});
      }
    }
  }

  void readOutputs(const Config& entries) {
    for (const auto& [key, entry] : entries.members()) {
      const std::string_view reference = entry["name"].text(key);
      const std::optional<Endpoint> endpoint = graph_.find(reference);
      if (!endpoint) continue;
      // An input may have the same key.
      const bool isFree = bySignatureKey_.emplace(key, *endpoint).second;
      outputs.push_back(
          {std::string(isFree ? key : reference), dtypeOf(entry["dtype"]), shapeOf(entry["tensorShape"])});
    }
    if (!outputs.empty()) return;
    for (const Endpoint& sink : graph_.sinks()) {
      const Node& node = graph_.nodes()[sink.node];
      if (node.op != "NoOp" && node.op != "Assert") outputs.push_back({std::string(node.name)});
    }
    if (!outputs.empty()) return;
    // A cycle is the likely reason, and scheduling every node finds it.
    std::vector<Endpoint> all;
    all.reserve(graph_.nodes().size());
    for (int node = 0; node < std::ssize(graph_.nodes()); ++node) all.push_back({node});
    makeSchedule(graph_, {}, all);
    fail("graph", "has no outputs");
  }

  void surveyNode(const Node& node) {
    ++opCounts[std::string(node.op)];
    if (node.custom) return;
    if (node.builtIn == nullptr) unsupported.insert(formatText("the op {}", node.op));
    if (node.op == "Const" && !node.weight && !inlineValuesOf(node.attributes["value"]).defined()) {
      fail(node.describe(), "the weights manifest has no value for it");
    }
    if (node.weight) checkShape(node);
    for (const std::string& step : node.attributes.texts("fused_ops")) {
      if (!isFusedStep(step)) unsupported.insert(formatText("{} fused into {}", step, node.op));
    }
  }

  static void checkShape(const Node& node) {
    const std::optional<Shape> declared = shapeOf(node.attributes["value"]["tensorShape"]);
    if (!declared || declared->empty() || declared == node.weight->shape()) return;
    fail(formatText("weight '{}'", node.name), "has shape {} in the manifest, but {} in the graph",
         toString(node.weight->shape()), toString(*declared));
  }

  /// Counts and checks the nodes that a schedule runs, and those of the functions that it can reach.
  void survey(const Schedule& first) {
    std::set<const Schedule*> seen;
    std::vector<const Schedule*> waiting{&first};
    while (!waiting.empty()) {
      const Schedule& schedule = *waiting.back();
      waiting.pop_back();
      for (const Block& block : schedule.blocks) {
        for (const Step& step : block.steps) {
          if (step.node == nullptr) continue;
          surveyNode(*step.node);
          for (const Schedule* called : functionsOf(*step.node)) {
            if (seen.insert(called).second) waiting.push_back(called);
          }
        }
      }
    }
  }

  std::vector<const Schedule*> functionsOf(const Node& node) {
    std::vector<const Schedule*> functions;
    if (node.builtIn == nullptr || node.weight) return functions;
    for (std::string_view attribute : {"body", "cond", "else_branch", "f", "then_branch"}) {
      const Config name = node.attributes[attribute]["name"];
      if (name.isText()) functions.push_back(&library_.function(name.text()));
    }
    return functions;
  }

  /// A graph does not say which constants were learned. Scalars and moving statistics were not.
  void markTrainable() const {
    for (const Node& node : graph_.nodes()) {
      if (node.weight) {
        node.weight->setTrainable(node.weight->dtype() == DType::Float32 && node.weight->rank() > 0);
      }
    }
    constexpr size_t kFirstStatistic = 3;
    for (const Node& node : graph_.nodes()) {
      if (!node.op.starts_with("FusedBatchNorm")) continue;
      for (size_t input = kFirstStatistic; input < node.inputs.size(); ++input) {
        if (const auto& weight = graph_.nodes()[node.inputs[input].node].weight) weight->setTrainable(false);
      }
    }
  }

  Graph graph_;
  mutable Library library_;
  std::map<std::string_view, Endpoint> bySignatureKey_;
  std::map<Endpoint, size_t> inputByEndpoint_;
  /// The placeholders that the initializer fills.
  std::vector<Endpoint> capturedInputs_;
  std::vector<Value> capturedValues_;
};

}  // namespace
}  // namespace graph

std::unique_ptr<Network> makeGraphNetwork(const io::ModelFile& file, const Weights& weights) {
  return std::make_unique<graph::GraphNetwork>(file.root(), weights);
}

}  // namespace pentad::models
