#include "pentad/gradients.h"

#include <unordered_map>
#include <unordered_set>

#include "autograd/tape.h"
#include "ops/lowering.h"
#include "pentad/creation.h"

namespace pentad {

using autograd::isDifferentiable;
using autograd::Tape;
using namespace ops;

namespace {

/// The gradient that reached x. To an enclosing tape it depends on x even where it is constant, so that a
/// higher derivative is zero and not an error.
Tensor gradientOf(const Tape& tape, Tape::Slot slot, const Tensor& x) {
  const Tensor gradient = tape.gradient(slot).defined() ? tape.gradient(slot) : zeros(x.shape(), x.dtype());
  return withGradient(detach(gradient), {gradient, x},
                      [](const Backward& b) { return b.index == 0 ? b.dy : Tensor(); });
}

ValueAndGrads differentiate(std::string_view op, const NaryFunction& f, const std::vector<Tensor>& arguments,
                            const Tensor& dy) {
  if (!f) fail(op, "needs a function");
  // Fresh identities tell an argument from the same tensor passed twice, or captured by f.
  Tape tape;
  std::vector<Tensor> xs;
  std::vector<Tape::Slot> slots;
  for (const Tensor& argument : arguments) {
    checkDefined(op, "x", argument);
    if (!isDifferentiable(argument.dtype())) checkDType(op, "x", argument, DType::Float32);
    xs.push_back(clone(argument));
    slots.push_back(tape.watch(xs.back()));
  }

  ValueAndGrads result{tape.record([&] { return f(xs); }, [](const Variable&, const Tensor&) {})};
  checkDType(op, "the result of f", result.value, DType::Float32);
  if (dy.defined()) checkSameShape(op, result.value, dy);
  tape.backpropagate(result.value, dy.defined() ? toFloat(op, dy, "dy") : ones(result.value.shape()));
  for (size_t index = 0; index < xs.size(); ++index) {
    if (!tape.isReached(slots[index])) {
      fail(op, "the result of f does not depend on argument {}; f must run every op between them", index);
    }
    result.grads.push_back(gradientOf(tape, slots[index], xs[index]));
  }
  return result;
}

ValueAndGrad differentiateUnary(std::string_view op, const UnaryFunction& f, const Tensor& x,
                                const Tensor& dy) {
  if (!f) fail(op, "needs a function");
  const ValueAndGrads result =
      differentiate(op, [&](const std::vector<Tensor>& xs) { return f(xs[0]); }, {x}, dy);
  return {result.value, result.grads[0]};
}

}  // namespace

Derivative<Tensor, Tensor> grad(UnaryFunction f) {
  return Derivative<Tensor, Tensor>([f = std::move(f)](const Tensor& x, const Tensor& dy) {
    return differentiateUnary("grad", f, x, dy).grad;
  });
}

Derivative<std::vector<Tensor>, std::vector<Tensor>> grads(NaryFunction f) {
  return Derivative<std::vector<Tensor>, std::vector<Tensor>>(
      [f = std::move(f)](const std::vector<Tensor>& xs, const Tensor& dy) {
        return differentiate("grads", f, xs, dy).grads;
      });
}

Derivative<ValueAndGrad, Tensor> valueAndGrad(UnaryFunction f) {
  return Derivative<ValueAndGrad, Tensor>([f = std::move(f)](const Tensor& x, const Tensor& dy) {
    return differentiateUnary("valueAndGrad", f, x, dy);
  });
}

Derivative<ValueAndGrads, std::vector<Tensor>> valueAndGrads(NaryFunction f) {
  return Derivative<ValueAndGrads, std::vector<Tensor>>(
      [f = std::move(f)](const std::vector<Tensor>& xs, const Tensor& dy) {
        return differentiate("valueAndGrads", f, xs, dy);
      });
}

Tensor VariableGrads::of(const Variable& variable) const {
  for (const VariableGradient& entry : grads) {
    if (entry.variable.identity() == variable.identity()) return entry.gradient;
  }
  return {};
}

VariableGrads variableGrads(const std::function<Tensor()>& f, const std::vector<Variable>& varList) {
  constexpr std::string_view kOp = "variableGrads";
  if (!f) fail(kOp, "needs a function");
  std::unordered_set<const void*> listed;
  for (const Variable& variable : varList) listed.insert(variable.identity());

  struct Use {
    Variable variable;
    Tensor value;
    Tape::Slot slot;
  };
  Tape tape;
  std::vector<Use> uses;
  std::unordered_map<const void*, Tape::Slot> slots;
  const auto onRead = [&](const Variable& variable, const Tensor& value) {
    if (!variable.trainable() || !isDifferentiable(variable.dtype())) return;
    if (!listed.empty() && !listed.contains(variable.identity())) return;
    const auto [entry, isNew] = slots.try_emplace(variable.identity());
    if (isNew) {
      entry->second = tape.watch(value);
      uses.push_back({variable, value, entry->second});
    } else {
      tape.watchAs(value, entry->second);
    }
  };

  VariableGrads result{tape.record(f, onRead)};
  checkRank(kOp, "the result of f", result.value, 0);
  checkDType(kOp, "the result of f", result.value, DType::Float32);
  tape.backpropagate(result.value, constant(1));
  for (const Use& use : uses) {
    if (tape.isReached(use.slot)) {
      result.grads.push_back({use.variable, gradientOf(tape, use.slot, use.value)});
    }
  }
  if (result.grads.empty()) {
    fail(kOp, "the result of f depends on no trainable variable; f must run every op between them");
  }
  return result;
}

NaryFunction customGrad(std::function<CustomGradResult(const std::vector<Tensor>&)> f) {
  if (!f) fail("customGrad", "needs a function");
  return [f = std::move(f)](const std::vector<Tensor>& inputs) {
    const CustomGradResult custom = f(inputs);
    checkDefined("customGrad", "the value", custom.value);
    if (!custom.gradFunc) fail("customGrad", "f must return a gradFunc");
    const Tensor value = detach(custom.value);
    if (!isTaping()) return value;

    // Each tape has its own copy of the rule, and asks it for one input at a time.
    tapeOp({&value, 1}, inputs,
           [gradFunc = custom.gradFunc, gradients = std::vector<Tensor>()](const Backward& b) mutable {
             if (gradients.empty()) gradients = gradFunc(b.dy);
             if (gradients.size() != b.inputs.size()) {
               fail("customGrad", "gradFunc gave {} gradients for {} inputs", gradients.size(),
                    b.inputs.size());
             }
             checkSameShape("customGrad", b.x, gradients[b.index]);
             return gradients[b.index];
           });
    return value;
  };
}

}  // namespace pentad
