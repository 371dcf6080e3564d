// TF.js models, without JavaScript.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pentad/config.h"
#include "pentad/variable.h"

namespace pentad {

/// The nodes of a graph or function, or the layer calls that one run makes. A graph may be this deep.
inline constexpr int64_t kMaxModelNodes = 1'000'000;
/// The loop iterations and function calls of one run; also a sequence's steps and a tensor list's length.
inline constexpr int64_t kMaxModelIterations = 1'000'000;
/// How deeply loops, and function calls, may nest.
inline constexpr int kMaxModelNesting = 32;

using NamedTensors = std::map<std::string, Tensor>;

struct TensorInfo {
  std::string name;
  /// Empty if the model does not say.
  std::optional<DType> dtype;
  /// Has -1 for each free length, and is empty if the rank is free or unknown.
  std::optional<Shape> shape;
};

enum class ModelFormat : uint8_t { Graph, Layers };

/// A loaded model. Copies share it, and any number of threads may run it at once.
///
///     Model model = loadModel("mobilenet/model.json");
///     Tensor scores = model.predict(image);
class Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<State> state) : state_(std::move(state)) {}

  ModelFormat format() const;
  /// A graph's signature is in order of its names; otherwise these are in the model's own order.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  /// For a model with one input and one output.
  Tensor predict(const Tensor& input) const;
  /// Takes and gives tensors in the order of inputs() and outputs().
  std::vector<Tensor> predict(const std::vector<Tensor>& inputs) const;
  /// predict, as a layers model trains: with dropout, and with batch statistics that it also learns.
  std::vector<Tensor> predictInTraining(const std::vector<Tensor>& inputs) const;
  /// Computes the model's outputs, or else the named outputs, nodes or layers. "name:1" is a second result.
  /// A graph's inner nodes can be given as inputs too.
  NamedTensors execute(const NamedTensors& inputs, const std::vector<std::string>& outputs = {}) const;

  /// Forgets what stateful recurrent layers have seen, and restarts the sequences of seeded random nodes.
  void resetStates() const;

  /// In the order of the file. Assign one to replace it; optimizers train those that are trainable().
  const std::vector<Variable>& weights() const;
  Variable weight(std::string_view name) const;

  /// Writes model.json and weights.bin, with the current weights, making the folder if need be.
  void save(const std::string& folder) const;

  /// How many nodes or layers there are of each op or class.
  const std::map<std::string, int64_t>& opCounts() const;
  /// What the outputs need and Pentad lacks. See LoadOptions.
  const std::vector<std::string>& unsupported() const;
  /// The size of model.json and its shards.
  int64_t storedBytes() const;

 private:
  std::shared_ptr<State> state_;
};

/// A model in memory. Loading copies what it needs.
struct ModelArtifacts {
  std::string_view modelJson;
  std::span<const std::byte> weightData;  ///< All the shards, in the manifest's order.
};

struct LoadOptions {
  /// Loads a model that has unsupported parts, to inspect it or to run the rest.
  bool allowUnsupported = false;
};

/// Loads a graph or layers model from its JSON file, or from a folder that holds model.json.
Model loadModel(const std::string& path, const LoadOptions& options = {});
Model loadModel(const ModelArtifacts& artifacts, const LoadOptions& options = {});

/// loadModel, refusing the other format.
Model loadGraphModel(const std::string& path, const LoadOptions& options = {});
Model loadGraphModel(const ModelArtifacts& artifacts, const LoadOptions& options = {});
Model loadLayersModel(const std::string& path, const LoadOptions& options = {});
Model loadLayersModel(const ModelArtifacts& artifacts, const LoadOptions& options = {});

// Your own ops and layers serve the models loaded afterwards, and take the place of built-in ones. As with
// compile(), they must depend only on what they are given, since their work is replayed without calling them.

using GraphOp = std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Attributes&)>;
void registerOp(const std::string& name, GraphOp op);

/// What a layer is given.
class LayerCall {
 public:
  Config config;
  std::vector<Tensor> inputs;
  /// For each input, false at the steps to skip, or undefined.
  std::vector<Tensor> masks;
  bool training = false;

  /// The layer's weight of this name, such as "kernel".
  virtual Tensor weight(std::string_view name) const = 0;

 protected:
  ~LayerCall() = default;
};

/// Loading calls a layer on stand-in inputs, to check shapes.
using LayerFunction = std::function<std::vector<Tensor>(const LayerCall&)>;
void registerLayer(const std::string& className, LayerFunction layer);

}  // namespace pentad
