// What the two formats of model have in common.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "io/model_file.h"
#include "pentad/compile.h"
#include "pentad/model.h"

namespace pentad::models {

using Names = std::vector<std::string>;
using Weights = std::map<std::string, Variable, std::less<>>;

class Network {
 public:
  virtual ~Network() = default;

  /// A function from the values that `feeds` names to those that `fetches` names. It borrows the network.
  virtual TensorFunction prepare(const Names& feeds, const Names& fetches, bool training) const = 0;
  /// The input that goes by this name, if one does.
  virtual const TensorInfo* findInput(std::string_view name) const = 0;
  virtual void resetStates() const {}

  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, int64_t> opCounts;
  std::set<std::string> unsupported;
};

/// These borrow the file and the weights, and mark which of the weights are trainable.
std::unique_ptr<Network> makeGraphNetwork(const io::ModelFile& file, const Weights& weights);
std::unique_ptr<Network> makeLayersNetwork(const io::ModelFile& file, const Weights& weights);

/// The functions that users have registered.
template <typename Function>
class Registry {
 public:
  static Registry& instance() {
    static Registry registry;
    return registry;
  }

  void add(const std::string& name, Function function) {
    const std::lock_guard lock(mutex_);
    functions_[name] = function ? std::make_shared<const Function>(std::move(function)) : nullptr;
  }

  std::shared_ptr<const Function> find(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto found = functions_.find(name);
    return found == functions_.end() ? nullptr : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Function>, std::less<>> functions_;
};

/// A name and the number after its last colon, or the whole of it and 0.
std::pair<std::string_view, int> splitOutputNumber(std::string_view name);

}  // namespace pentad::models
