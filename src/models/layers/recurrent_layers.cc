// Layers that run cells over a sequence. Inside, sequences have their steps first and their channels last.
#include <algorithm>
#include <deque>

#include "models/layers/cells.h"
#include "models/layout.h"
#include "models/limits.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/engine.h"
#include "pentad/gradients.h"
#include "pentad/movement.h"
#include "runtime/apply.h"

namespace pentad::models::layers {
namespace {

/// A layer's cells, or the layer itself if it is its own cell.
std::span<const Layer> cellsOf(const Layer& layer) {
  return layer.parts.empty() ? std::span(&layer, 1) : std::span(layer.parts);
}

/// Whether a stack lists its states from the last cell to the first, as one saved by TF.js does.
bool listsStatesBackward(const Layer& layer) {
  return !layer.parts.empty() && layer.parts[0].scope.ends_with("/RNNCell_0/");
}

bool isChannelsFirst(const Layer& layer) {
  return cellsOf(layer)[0].config["data_format"].text("") == "channels_first";
}

/// Runs a stack of cells. Each takes the whole sequence in turn, which gives what stepping them together
/// would.
class Recurrence {
 public:
  /// `given` is empty, or holds all the cells' initial states. `mask` is undefined, or [steps, batch].
  Recurrence(const Call& c, Tensor sequence, const Tensor& mask, const State& given)
      : call_(c), given_(given.begin(), given.end()), isGiven_(!given.empty()) {
    if (sequence.shape()[0] == 0 || sequence.shape()[0] > kMaxModelIterations) {
      fail(c.layer.className, "needs from 1 to {} steps, but got {}", kMaxModelIterations,
           sequence.shape()[0]);
    }
    if (c.run.isDryRun) sequence = slice(sequence, 0, 1);
    c.run.recurrentSteps += sequence.shape()[0] * std::ssize(cellsOf(c.layer));
    if (c.run.recurrentSteps > kMaxRecurrentSteps) {
      fail(c.layer.className, "one run would take more than {} recurrent steps", kMaxRecurrentSteps);
    }
    if (mask.defined()) {
      keeps_ = unstack(withTrailingAxes(c.run.isDryRun ? slice(mask, 0, 1) : mask, sequence.rank()));
    }
    for (const Layer& layer : cellsOf(c.layer)) {
      if (!outputs.empty()) sequence = stack(outputs);
      const Call cellCall(layer, c.run, {}, c.training);
      runCell(makeCell(cellCall, sequence));
    }
    if (!given_.empty()) fail(c.layer.className, "got more initial states than it has");
  }

  std::vector<Tensor> outputs;  ///< The last cell's, for each step.
  std::deque<Tensor> states;

 private:
  State initialState(const Cell& cell) {
    if (!isGiven_) return cell.initial;
    const auto count = std::ssize(cell.initial);
    if (std::ssize(given_) < count) fail(call_.layer.className, "got fewer initial states than it has");
    const auto first = listsStatesBackward(call_.layer) ? given_.end() - count : given_.begin();
    State state(first, first + count);
    given_.erase(first, first + count);
    for (int index = 0; index < count; ++index) {
      ops::checkSameShape("initial state", state[index], cell.initial[index]);
    }
    return state;
  }

  void runCell(const Cell& cell) {
    State state = initialState(cell);
    // A skipped step repeats the output before it.
    Tensor output = call_.run.isKeras3 ? cell.initial[0] : state[0];
    const bool skipsToZero = call_.config["zero_output_for_mask"].flag();
    outputs.clear();
    for (const Tensor& x : unstack(cell.projected)) {
      State next = cell.step(x, state);
      if (keeps_.empty()) {
        output = next[0];
      } else {
        const Tensor& keep = keeps_[outputs.size()];
        output = where(keep, next[0], skipsToZero ? cell.initial[0] : output);
        for (size_t index = 0; index < next.size(); ++index) {
          next[index] = where(keep, next[index], state[index]);
        }
      }
      state = std::move(next);
      outputs.push_back(output);
    }
    states.insert(listsStatesBackward(call_.layer) ? states.begin() : states.end(), state.begin(),
                  state.end());
  }

  const Call& call_;
  std::deque<Tensor> given_;
  bool isGiven_;
  std::vector<Tensor> keeps_;
};

/// The inputs after the first.
State givenState(const Call& c) {
  State state;
  for (size_t index = 1; index < c.inputs.size(); ++index) {
    state.push_back(toChannelsLast(cast(c[index], DType::Float32), isChannelsFirst(c.layer)));
  }
  return state;
}

void appendStates(const Call& c, const auto& states, Results& results) {
  for (const Tensor& state : states) results.push_back({fromChannelsLast(state, isChannelsFirst(c.layer))});
}

/// Starts from where the previous run ended, and keeps where this one does.
Recurrence continueRecurrence(const Call& c, const Tensor& sequence, const Tensor& mask) {
  runtime::forbidReplay();
  const std::lock_guard lock(c.run.memory.mutex);
  State& kept = c.run.memory.states[&c.layer];
  Recurrence recurrence(c, sequence, mask, c.inputs.size() > 1 ? givenState(c) : kept);
  for (const Tensor& state : recurrence.states) verify(state);
  kept.clear();
  for (const Tensor& state : recurrence.states) kept.push_back(stopGradient(state));
  return recurrence;
}

Results recur(const Call& c) {
  ops::checkRank(c.layer.className, "input", c[0], 3, 5);
  const int timeAxis = c.config["time_major"].flag() ? 0 : 1;
  const bool goesBackward = c.config["go_backwards"].flag() != c.layer.isFlipped;
  const auto inStepOrder = [&](const Tensor& x) {
    const Tensor stepsFirst = moveAxis(x, timeAxis, 0);
    return goesBackward ? reverse(stepsFirst, 0) : stepsFirst;
  };
  const int channelAxis = isChannelsFirst(c.layer) ? 2 : -1;
  const Tensor sequence = inStepOrder(moveAxis(c.x(), channelAxis, -1));
  const Tensor mask = c.mask().defined() ? inStepOrder(c.mask()) : Tensor();
  if (mask.defined() && mask.shape() != Shape{sequence.shape()[0], sequence.shape()[1]}) {
    fail(c.layer.className, "the mask {} does not fit the input {}", toString(c.mask().shape()),
         toString(c[0].shape()));
  }
  const bool isStateful = c.config["stateful"].flag() && !c.run.isDryRun;
  const Recurrence recurrence =
      isStateful ? continueRecurrence(c, sequence, mask) : Recurrence(c, sequence, mask, givenState(c));

  Results results;
  if (c.config["return_sequences"].flag()) {
    Tensor all = stack(recurrence.outputs, timeAxis);
    if (c.run.isDryRun) {
      Shape shape = all.shape();
      shape[timeAxis] = sequence.shape()[0];
      all = broadcastTo(all, shape);
    }
    results.push_back({moveAxis(all, -1, channelAxis), c.mask()});
  } else {
    results.push_back({fromChannelsLast(recurrence.outputs.back(), isChannelsFirst(c.layer))});
  }
  if (c.config["return_state"].flag()) appendStates(c, recurrence.states, results);
  return results;
}

/// A cell used as a layer takes an input and a state, and gives an output and a state.
Results stepOnce(const Call& c) {
  const Tensor sequence = expandDims(toChannelsLast(c.x(), isChannelsFirst(c.layer)));
  const Recurrence recurrence(c, sequence, {}, givenState(c));
  Results results;
  appendStates(c, recurrence.outputs, results);
  appendStates(c, recurrence.states, results);
  return results;
}

Results runDirection(const Call& c, size_t direction) {
  Results inputs{{c[0], c.mask()}};
  const size_t stateCount = (c.inputs.size() - 1) / 2;
  for (size_t index = 0; index < stateCount; ++index) {
    inputs.push_back({c[1 + direction * stateCount + index]});
  }
  Results results = apply(c.layer.parts[direction], c.run, inputs, c.training);
  if (results.empty()) fail("Bidirectional", "the wrapped layer gave no result");
  return results;
}

Results recurBothWays(const Call& c) {
  const Results forward = runDirection(c, 0);
  const Results backward = runDirection(c, 1);
  const Config inner = c.layer.parts[0].config;
  const Tensor& a = forward[0].value;
  const int timeAxis = inner["time_major"].flag() ? 0 : 1;
  const Tensor b =
      inner["return_sequences"].flag() ? reverse(backward[0].value, timeAxis) : backward[0].value;

  const std::string_view mode = c.config["merge_mode"].text(c.config.has("merge_mode") ? "" : "concat");
  Results results{forward[0]};
  if (mode == "concat") results[0].value = concat({a, b}, -1);
  if (mode == "sum") results[0].value = a + b;
  if (mode == "ave") results[0].value = (a + b) * 0.5;
  if (mode == "mul") results[0].value = a * b;
  if (mode.empty()) results.push_back({b, forward[0].mask});
  results.insert(results.end(), forward.begin() + 1, forward.end());
  results.insert(results.end(), backward.begin() + 1, backward.end());
  return results;
}

constexpr LayerClass kClasses[] = {
    {"Bidirectional", recurBothWays},
    {"ConvLSTM2D", recur},
    {"GRU", recur},
    {"LSTM", recur},
    {"RNN", recur},
    {"SimpleRNN", recur},
    {"ConvLSTM2DCell", stepOnce},
    {"GRUCell", stepOnce},
    {"LSTMCell", stepOnce},
    {"SimpleRNNCell", stepOnce},
    {"StackedRNNCells", stepOnce},
};

}  // namespace

std::span<const LayerClass> recurrentClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
