#pragma once

#include "base/function_ref.h"
#include "models/graph/schedule.h"

namespace pentad::models::graph {

/// What all the runs of one model share: its functions, its hash tables and the state of its seeded nodes.
class Library {
 public:
  Library(const Config& functionDefs, const Weights& weights);

  /// Scheduled on first use, since converters leave in many functions that nothing calls.
  const Schedule& function(std::string_view name);
  std::shared_ptr<Resource> resource(const std::string& name, FunctionRef<std::shared_ptr<Resource>()> make);
  /// Counts a run of a node, and returns how many came before.
  int64_t countRun(const Node& node);
  void resetRunCounts();

 private:
  struct Function {
    Config definition;
    std::optional<Graph> graph;
    std::optional<Schedule> schedule;
  };

  const Weights& weights_;
  std::mutex mutex_;
  std::map<std::string_view, Function> functions_;
  std::map<std::string, std::shared_ptr<Resource>> resources_;
  std::map<const Node*, int64_t> runCounts_;
};

/// One run of a model, which it keeps within the limits on iterations, nesting and values.
class Run {
 public:
  explicit Run(Library& library) : library(library) {}

  Results execute(const Schedule& schedule, std::vector<Value> feeds);
  /// Calls the function that a node's attribute names.
  Results callFunction(const Config& attribute, std::vector<Value> arguments);

  Library& library;

 private:
  void runBlock(const Schedule& schedule, const Block& block, std::vector<Value>& slots);
  void runLoop(const Schedule& schedule, const Block& block, std::vector<Value>& slots);
  void runNode(const Step& step, std::vector<Value>& slots);
  void countIteration();
  void countValues(size_t count);

  int64_t iterations_ = 0;
  int64_t values_ = 0;
  int depth_ = 0;
};

}  // namespace pentad::models::graph
