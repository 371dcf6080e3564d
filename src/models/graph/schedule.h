// A graph as straight-line code. A loop of Enter, Merge, Switch, NextIteration and Exit nodes becomes a block
// that repeats, and a branch that is not taken passes dead values along.
#pragma once

#include "models/graph/graph.h"

namespace pentad::models::graph {

/// Runs a node, or a loop. Values live in numbered slots.
struct Step {
  const Node* node = nullptr;
  int loop = 0;  ///< Without a node: the block to repeat.

  std::vector<int> inputs;
  std::vector<int> controls;
  /// For a Merge at the head of a loop: which input comes from the previous iteration.
  std::optional<size_t> carriedInput;
  /// The results that something uses, each with its slot.
  std::vector<std::pair<int, int>> outputs;
  /// The slots that no later step reads. Letting go of a tensor lets the planner fuse it away.
  std::vector<int> releases;
};

struct Block {
  std::vector<Step> steps;
  /// The slot that each NextIteration writes, and the one where the next iteration finds it.
  std::vector<std::pair<int, int>> carried;
};

struct Schedule {
  std::vector<Block> blocks;  ///< The first is the whole.
  int slotCount = 0;
  std::vector<int> feeds;
  std::vector<int> fetches;
};

/// Schedules what the fetches need, given the feeds. Throws on a cycle or a malformed loop.
Schedule makeSchedule(const Graph& graph, const std::vector<Endpoint>& feeds,
                      const std::vector<Endpoint>& fetches);

}  // namespace pentad::models::graph
