#pragma once

#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "ops/tape.h"

namespace pentad::autograd {

inline bool isDifferentiable(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Complex64;
}

/// The ops that lead from some watched tensors to a result, and the walk back through them.
/// Each op gives its results new slots, so a rule replaces those that the op's lowering left.
class Tape {
 public:
  using Slot = int;
  using OnRead = FunctionRef<void(const Variable&, const Tensor&)>;

  /// Ops that use `x` from now on are recorded.
  Slot watch(const Tensor& x);
  /// Makes `x` another name for a watched slot, so that their gradients add up.
  void watchAs(const Tensor& x, Slot slot);

  /// Calls f and records its ops. `onRead` hears of each Variable's value as it is read, and may watch it.
  Tensor record(FunctionRef<Tensor()> f, OnRead onRead);

  /// Sends dy back from y. It uses up the record.
  void backpropagate(const Tensor& y, const Tensor& dy);

  /// Whether y depends on the slot, even if only through ops that are flat.
  bool isReached(Slot slot) const { return slots_[slot].isReached; }
  /// Undefined where it is zero.
  const Tensor& gradient(Slot slot) const { return slots_[slot].gradient; }

 private:
  static constexpr Slot kUnwatched = -1;

  struct SlotState {
    bool isReached = false;
    Tensor gradient;
  };

  struct Entry {
    std::vector<Tensor> results, inputs;
    Slot firstResult;
    std::vector<Slot> inputSlots;
    ops::Rule rule;
  };

  class Listener;

  Slot slotOf(const Tensor& x) const;
  void add(std::span<const Tensor> results, std::span<const Tensor> inputs, const ops::Rule& rule);
  void stepBack(const Entry& entry);

  /// `watched_` and `entries_` hold the tensors, so that no other can take one's address.
  std::unordered_map<const runtime::Node*, Slot> slotByNode_;
  std::vector<Tensor> watched_;
  std::vector<Entry> entries_;
  std::vector<SlotState> slots_;
};

}  // namespace pentad::autograd
