#include "autograd/tape.h"

#include <algorithm>
#include <utility>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"

namespace pentad::autograd {

class Tape::Listener : public ops::Recorder {
 public:
  Listener(Tape& tape, OnRead onRead) : tape_(tape), onRead_(onRead) {}

  void onOp(std::span<const Tensor> results, std::span<const Tensor> inputs, const ops::Rule& rule) override {
    tape_.add(results, inputs, rule);
  }
  void onRead(const Variable& variable, const Tensor& value) override { onRead_(variable, value); }

 private:
  Tape& tape_;
  OnRead onRead_;
  runtime::SuspendReplay suspendReplay_;
};

Tape::Slot Tape::watch(const Tensor& x) {
  const Slot slot = slots_.size();
  slots_.emplace_back();
  watchAs(x, slot);
  return slot;
}

void Tape::watchAs(const Tensor& x, Slot slot) {
  if (slotByNode_.try_emplace(&x.node(), slot).second) watched_.push_back(x);
}

Tensor Tape::record(FunctionRef<Tensor()> f, OnRead onRead) {
  const Listener listener(*this, onRead);
  return f();
}

Tape::Slot Tape::slotOf(const Tensor& x) const {
  if (!x.defined()) return kUnwatched;
  const auto found = slotByNode_.find(&x.node());
  return found == slotByNode_.end() ? kUnwatched : found->second;
}

void Tape::add(std::span<const Tensor> results, std::span<const Tensor> inputs, const ops::Rule& rule) {
  const auto isWatched = [&](const Tensor& input) { return slotOf(input) != kUnwatched; };
  if (std::none_of(inputs.begin(), inputs.end(), isWatched)) return;

  Entry entry{.results = {results.begin(), results.end()},
              .inputs = {inputs.begin(), inputs.end()},
              .firstResult = static_cast<Slot>(slots_.size()),
              .inputSlots = std::vector<Slot>(inputs.size()),
              .rule = rule};
  for (size_t index = 0; index < inputs.size(); ++index) entry.inputSlots[index] = slotOf(inputs[index]);
  for (const Tensor& result : results) {
    slotByNode_[&result.node()] = slots_.size();
    slots_.emplace_back();
  }
  entries_.push_back(std::move(entry));
}

void Tape::backpropagate(const Tensor& y, const Tensor& dy) {
  if (const Slot slot = slotOf(y); slot != kUnwatched) slots_[slot] = {true, dy};
  slotByNode_.clear();
  // Dropping each entry as it is used frees its values, and lets the planner fuse them away.
  for (; !entries_.empty(); entries_.pop_back()) stepBack(entries_.back());
}

void Tape::stepBack(const Entry& entry) {
  const std::span<SlotState> results = std::span(slots_).subspan(entry.firstResult, entry.results.size());
  if (std::none_of(results.begin(), results.end(), [](const SlotState& each) { return each.isReached; })) {
    return;
  }
  for (Slot slot : entry.inputSlots) {
    if (slot != kUnwatched) slots_[slot].isReached = true;
  }

  const auto hasGradient = [](const SlotState& each) { return each.gradient.defined(); };
  if (!entry.rule || std::none_of(results.begin(), results.end(), hasGradient)) return;
  std::vector<Tensor> dys(results.size());
  for (size_t index = 0; index < dys.size(); ++index) {
    const Tensor& result = entry.results[index];
    dys[index] = std::exchange(results[index].gradient, {});
    if (!dys[index].defined()) dys[index] = zeros(result.shape(), result.dtype());
  }

  for (size_t index = 0; index < entry.inputs.size(); ++index) {
    const Slot slot = entry.inputSlots[index];
    const Tensor& x = entry.inputs[index];
    if (slot == kUnwatched || !isDifferentiable(x.dtype())) continue;
    const Tensor gradient = entry.rule({dys[0], entry.results[0], x, index, entry.inputs, dys});
    if (!gradient.defined()) continue;
    if (gradient.shape() != x.shape() || gradient.dtype() != x.dtype()) {
      fail("grad", "an input is {} {}, but its gradient is {} {}", toString(x.dtype()), toString(x.shape()),
           toString(gradient.dtype()), toString(gradient.shape()));
    }
    Tensor& total = slots_[slot].gradient;
    total = total.defined() ? total + gradient : gradient;
  }
}

}  // namespace pentad::autograd
