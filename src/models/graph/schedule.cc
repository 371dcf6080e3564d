#include "models/graph/schedule.h"

#include <algorithm>

#include "base/post_order.h"

namespace pentad::models::graph {
namespace {

/// Stands for a NextIteration's value from the iteration before.
constexpr int kCarried = -2;

/// The top level, or one loop.
struct Frame {
  int parent = 0;
  int depth = 0;
  std::string name;
};

/// An item is something that a block runs: a node by its number, or after those a whole loop.
class Scheduler {
 public:
  Scheduler(const Graph& graph, const std::vector<Endpoint>& feeds, const std::vector<Endpoint>& fetches)
      : nodes_(graph.nodes()),
        frameOf_(nodes_.size()),
        outputFrameOf_(nodes_.size()),
        slotsOf_(nodes_.size()) {
    for (const Endpoint& feed : feeds) {
      if (!fed_.insert(feed).second) fail(nodes_[feed.node].describe(), "is given twice");
      fed_.insert({feed.node, Endpoint::kControl});
      schedule_.feeds.push_back(slotOf(feed));
    }
    needed_ = neededNodes(fetches);
    for (int node : needed_) assignFrame(node);
    for (const Endpoint& fetch : fetches) {
      if (!fed_.contains(fetch) && outputFrameOf_[fetch.node] != 0) {
        fail(nodes_[fetch.node].describe(), "is inside a loop, so it has no one value to fetch");
      }
      schedule_.fetches.push_back(slotOf(fetch));
    }
  }

  Schedule finish() && {
    schedule_.blocks.resize(frames_.size());
    positionOf_.resize(nodes_.size() + frames_.size());
    for (int item : orderedItems()) {
      std::vector<Step>& steps = schedule_.blocks[homeOf(item)].steps;
      positionOf_[item] = static_cast<int>(steps.size());
      steps.push_back(isLoop(item) ? Step{.loop = item - nodeCount()} : Step{.node = &nodes_[item]});
    }
    for (int node : needed_) connectInputs(node);
    for (int node : needed_) {
      for (const auto& [output, slot] : slotsOf_[node]) {
        const bool isOwn = output != kCarried && !fed_.contains({node, output});
        if (isOwn) stepOf(node).outputs.emplace_back(output, slot);
      }
    }
    for (int slot : schedule_.fetches) lastReaderOf_[slot].reset();
    for (int slot = 0; slot < schedule_.slotCount; ++slot) {
      if (lastReaderOf_[slot]) stepOf(*lastReaderOf_[slot]).releases.push_back(slot);
    }
    return std::move(schedule_);
  }

 private:
  int nodeCount() const { return static_cast<int>(nodes_.size()); }
  bool isLoop(int item) const { return item >= nodeCount(); }
  int homeOf(int item) const { return isLoop(item) ? frames_[item - nodeCount()].parent : frameOf_[item]; }
  Step& stepOf(int item) { return schedule_.blocks[homeOf(item)].steps[positionOf_[item]]; }

  bool isBackEdge(int node, const Endpoint& input) const {
    return nodes_[node].op == "Merge" && nodes_[input.node].op == "NextIteration" && input.output == 0 &&
           !fed_.contains(input);
  }

  /// Whether the input's node must run first.
  bool waitsFor(int node, const Endpoint& input) const {
    return !fed_.contains(input) && !isBackEdge(node, input);
  }

  int slotOf(const Endpoint& endpoint) {
    const auto [entry, isNew] = slotsOf_[endpoint.node].try_emplace(endpoint.output, schedule_.slotCount);
    if (isNew) lastReaderOf_.resize(++schedule_.slotCount);
    return entry->second;
  }

  std::vector<int> neededNodes(const std::vector<Endpoint>& fetches) const {
    PostOrder::Dependencies dependencies(nodes_.size());
    for (int node = 0; node < nodeCount(); ++node) {
      for (const Endpoint& input : nodes_[node].inputs) {
        if (waitsFor(node, input)) dependencies[node].push_back(input.node);
      }
    }
    PostOrder order(dependencies, [&](int node) { return nodes_[node].describe(); });
    for (const Endpoint& fetch : fetches) {
      if (!fed_.contains(fetch)) order.visit(fetch.node);
    }
    // Each visit may add more nodes to look at.
    for (size_t index = 0; index < order.items().size(); ++index) {
      const int node = order.items()[index];
      for (const Endpoint& input : nodes_[node].inputs) {
        if (isBackEdge(node, input)) order.visit(input.node);
      }
    }
    return order.items();
  }

  int enterFrame(int node) {
    const std::string name = nodes_[node].attributes.text("frame_name");
    const int parent = frameOf_[node];
    const auto [entry, isNew] = frameByName_.try_emplace(name, frames_.size());
    if (isNew) frames_.push_back({parent, frames_[parent].depth + 1, name});
    if (frames_[entry->second].parent != parent) {
      fail(nodes_[node].describe(), "enters its loop from the wrong place");
    }
    if (frames_[entry->second].depth > kMaxModelNesting) {
      fail(nodes_[node].describe(), "loops are nested more than {} deep", kMaxModelNesting);
    }
    return entry->second;
  }

  /// A node runs in the innermost loop that any of its inputs is in.
  void assignFrame(int node) {
    int& frame = frameOf_[node];
    for (const Endpoint& input : nodes_[node].inputs) {
      if (!waitsFor(node, input)) continue;
      if (frames_[outputFrameOf_[input.node]].depth > frames_[frame].depth) {
        frame = outputFrameOf_[input.node];
      }
    }
    const std::string_view op = nodes_[node].op;
    outputFrameOf_[node] = frame;
    if (op == "Enter") outputFrameOf_[node] = enterFrame(node);
    if (op == "Exit") outputFrameOf_[node] = frames_[frame].parent;
  }

  /// The frame whose block keeps the node's results. For Enter and Exit, that is outside the loop.
  int keeperOf(int node) const {
    const int own = frameOf_[node];
    return frames_[outputFrameOf_[node]].depth < frames_[own].depth ? outputFrameOf_[node] : own;
  }

  /// The item in this frame's block that is the node or holds it.
  int lift(int node, int frame) const {
    int item = node;
    while (homeOf(item) != frame) {
      if (homeOf(item) == 0) fail(nodes_[node].describe(), "takes inputs from two separate loops");
      item = nodeCount() + homeOf(item);
    }
    return item;
  }

  std::vector<int> orderedItems() const {
    PostOrder::Dependencies dependencies(nodes_.size() + frames_.size());
    for (int node : needed_) {
      for (const Endpoint& input : nodes_[node].inputs) {
        if (!waitsFor(node, input)) continue;
        const int frame = keeperOf(input.node);
        dependencies[lift(node, frame)].push_back(lift(input.node, frame));
      }
    }
    PostOrder order(dependencies, [&](int item) {
      return isLoop(item) ? formatText("loop '{}'", frames_[item - nodeCount()].name)
                          : nodes_[item].describe();
    });
    for (int node : needed_) order.visit(node);
    for (int frame = 1; frame < std::ssize(frames_); ++frame) order.visit(nodeCount() + frame);
    return order.items();
  }

  void connectInputs(int node) {
    for (Endpoint input : nodes_[node].inputs) {
      const bool isFed = fed_.contains(input);
      if (isFed && input.output == Endpoint::kControl) continue;
      if (isBackEdge(node, input)) {
        if (frameOf_[node] == 0 || frameOf_[input.node] != frameOf_[node]) {
          fail(nodes_[node].describe(), "is not in the same loop as its NextIteration");
        }
        stepOf(node).carriedInput = stepOf(node).inputs.size();
        if (!slotsOf_[input.node].contains(kCarried)) {
          schedule_.blocks[frameOf_[node]].carried.emplace_back(slotOf(input),
                                                                slotOf({input.node, kCarried}));
        }
        input.output = kCarried;
      }
      const int slot = slotOf(input);
      (input.output == Endpoint::kControl ? stepOf(node).controls : stepOf(node).inputs).push_back(slot);
      const int reader = lift(node, isFed ? 0 : keeperOf(input.node));
      std::optional<int>& last = lastReaderOf_[slot];
      if (!last || positionOf_[reader] > positionOf_[*last]) last = reader;
    }
  }

  const std::vector<Node>& nodes_;
  std::set<Endpoint> fed_;
  std::vector<int> needed_;  ///< Each after its inputs.

  std::vector<Frame> frames_{Frame{}};
  std::map<std::string, int> frameByName_;
  std::vector<int> frameOf_;        ///< Where each node runs.
  std::vector<int> outputFrameOf_;  ///< Where the users of its results run.

  std::vector<std::map<int, int>> slotsOf_;  ///< For each node, by output.
  std::vector<std::optional<int>> lastReaderOf_;
  std::vector<int> positionOf_;  ///< Of each item in its block.
  Schedule schedule_;
};

}  // namespace

Schedule makeSchedule(const Graph& graph, const std::vector<Endpoint>& feeds,
                      const std::vector<Endpoint>& fetches) {
  return Scheduler(graph, feeds, fetches).finish();
}

}  // namespace pentad::models::graph
