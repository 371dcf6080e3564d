#include "models/graph/executor.h"

#include <algorithm>

#include "models/limits.h"

namespace pentad::models::graph {
namespace {

/// What a control edge carries from a node that has run.
const Value& hasRun() {
  static const Value kToken(std::make_shared<Resource>());
  return kToken;
}

Results lower(Call& call) {
  const Node& node = call.node;
  try {
    if (node.custom) return toResults((*node.custom)(call.tensors(), node.attributes));
    if (node.builtIn == nullptr) fail(node.op, "the op is not supported");
    return (*node.builtIn)(call);
  } catch (const Error& error) {
    fail(formatText("node '{}'", node.name), "{}", error.what());
  }
}

}  // namespace

Library::Library(const Config& functionDefs, const Weights& weights) : weights_(weights) {
  for (const Config& definition : functionDefs.items()) {
    functions_[definition["signature"]["name"].text()].definition = definition;
  }
}

const Schedule& Library::function(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  if (found == functions_.end()) fail("graph", "has no function named '{}'", name);
  Function& function = found->second;
  if (function.schedule) return *function.schedule;

  const Config signature = function.definition["signature"];
  const Graph& graph = function.graph.emplace(function.definition["nodeDef"], weights_, signature);
  std::vector<Endpoint> arguments(signature["inputArg"].items().size());
  for (int index = 0; index < std::ssize(arguments); ++index) arguments[index].node = index;
  std::vector<Endpoint> results;
  for (const Config& result : signature["outputArg"].items()) {
    results.push_back(graph.resolve(function.definition["ret"][result["name"].text()].text()));
  }
  return function.schedule.emplace(makeSchedule(graph, arguments, results));
}

std::shared_ptr<Resource> Library::resource(const std::string& name,
                                            FunctionRef<std::shared_ptr<Resource>()> make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Resource>& resource = resources_[name];
  if (!resource) resource = make();
  return resource;
}

int64_t Library::countRun(const Node& node) {
  const std::lock_guard lock(mutex_);
  return runCounts_[&node]++;
}

void Library::resetRunCounts() {
  const std::lock_guard lock(mutex_);
  runCounts_.clear();
}

Results Run::execute(const Schedule& schedule, std::vector<Value> feeds) {
  if (feeds.size() != schedule.feeds.size()) {
    fail("function", "needs {} arguments, but got {}", schedule.feeds.size(), feeds.size());
  }
  countValues(feeds.size() + schedule.fetches.size());
  std::vector<Value> slots(schedule.slotCount);
  for (size_t index = 0; index < feeds.size(); ++index) {
    slots[schedule.feeds[index]] = std::move(feeds[index]);
  }
  runBlock(schedule, schedule.blocks[0], slots);
  Results results;
  for (int slot : schedule.fetches) results.push_back(slots[slot]);
  return results;
}

Results Run::callFunction(const Config& attribute, std::vector<Value> arguments) {
  countIteration();
  if (++depth_ > kMaxModelNesting) {
    fail("graph", "function calls are nested more than {} deep", kMaxModelNesting);
  }
  Results results = execute(library.function(attribute["name"].text()), std::move(arguments));
  --depth_;
  return results;
}

void Run::countIteration() {
  if (++iterations_ > kMaxModelIterations) {
    fail("graph", "one run made more than {} loop iterations and function calls", kMaxModelIterations);
  }
}

void Run::countValues(size_t count) {
  values_ += static_cast<int64_t>(count);
  if (values_ > kMaxGraphValues) {
    fail("graph", "one run passed more than {} values between nodes", kMaxGraphValues);
  }
}

void Run::runBlock(const Schedule& schedule, const Block& block, std::vector<Value>& slots) {
  for (const Step& step : block.steps) {
    if (step.node != nullptr) {
      runNode(step, slots);
      continue;
    }
    runLoop(schedule, schedule.blocks[step.loop], slots);
    for (int slot : step.releases) slots[slot] = {};
  }
}

void Run::runLoop(const Schedule& schedule, const Block& block, std::vector<Value>& slots) {
  const auto isCarried = [&](const std::pair<int, int>& carry) { return slots[carry.first].isLive(); };
  while (true) {
    countIteration();
    runBlock(schedule, block, slots);
    if (block.carried.empty() || !std::all_of(block.carried.begin(), block.carried.end(), isCarried)) return;
    for (const auto& [written, read] : block.carried) slots[read] = std::exchange(slots[written], {});
  }
}

void Run::runNode(const Step& step, std::vector<Value>& slots) {
  const Node& node = *step.node;
  Call call{node, node.attributes, *this};
  call.inputs.reserve(step.inputs.size());
  for (int slot : step.inputs) call.inputs.push_back(slots[slot]);
  if (step.carriedInput && call.inputs[*step.carriedInput].isLive()) {
    // What entered the loop is for its first iteration only.
    Value carried = std::move(call.inputs[*step.carriedInput]);
    call.inputs.assign(step.inputs.size(), {});
    call.inputs[*step.carriedInput] = std::move(carried);
  }
  const auto isLiveSlot = [&](int slot) { return slots[slot].isLive(); };
  const bool runs = node.op == "Merge"
                        ? std::any_of(step.inputs.begin(), step.inputs.end(), isLiveSlot)
                        : std::all_of(step.inputs.begin(), step.inputs.end(), isLiveSlot) &&
                              std::all_of(step.controls.begin(), step.controls.end(), isLiveSlot);
  // Releasing first leaves the call as a list's only owner, so that it can change the list in place.
  for (int slot : step.releases) slots[slot] = {};

  Results results = runs ? lower(call) : Results();
  countValues(step.inputs.size() + step.controls.size() + std::max(results.size(), step.outputs.size()));
  for (const auto& [output, slot] : step.outputs) {
    if (!runs) {
      slots[slot] = {};
    } else if (output == Endpoint::kControl) {
      slots[slot] = hasRun();
    } else if (output < std::ssize(results)) {
      slots[slot] = std::move(results[output]);
    } else {
      fail(node.describe(), "has {} results, so there is no result {}", results.size(), output);
    }
  }
}

}  // namespace pentad::models::graph
