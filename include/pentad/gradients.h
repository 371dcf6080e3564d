// Reverse-mode differentiation. These functions nest, for derivatives of any order, and see only the ops that
// run on the calling thread. `dy` weights the elements of the result, and defaults to ones.
#pragma once

#include <functional>
#include <vector>

#include "pentad/tensor.h"
#include "pentad/variable.h"

namespace pentad {

using UnaryFunction = std::function<Tensor(const Tensor&)>;
using NaryFunction = std::function<Tensor(const std::vector<Tensor>&)>;

struct ValueAndGrad {
  Tensor value, grad;
};

struct ValueAndGrads {
  Tensor value;
  std::vector<Tensor> grads;
};

/// A function of x and an optional dy.
template <typename Result, typename Input>
class Derivative {
 public:
  explicit Derivative(std::function<Result(const Input&, const Tensor&)> call) : call_(std::move(call)) {}
  Result operator()(const Input& x, const Tensor& dy = {}) const { return call_(x, dy); }

 private:
  std::function<Result(const Input&, const Tensor&)> call_;
};

/// `grad(f)(x)` is the gradient of f at x, and `grad(grad(f))(x)` its second derivative.
Derivative<Tensor, Tensor> grad(UnaryFunction f);
/// `grads(f)({a, b})` is the gradient for each argument.
Derivative<std::vector<Tensor>, std::vector<Tensor>> grads(NaryFunction f);
Derivative<ValueAndGrad, Tensor> valueAndGrad(UnaryFunction f);
Derivative<ValueAndGrads, std::vector<Tensor>> valueAndGrads(NaryFunction f);

struct VariableGradient {
  Variable variable;
  Tensor gradient;
};

struct VariableGrads {
  Tensor value;
  /// In the order of first use. A variable that the value does not depend on has no entry.
  std::vector<VariableGradient> grads;

  /// The gradient for one variable, or an undefined Tensor.
  Tensor of(const Variable& variable) const;
};

/// The gradients of the scalar f() for the trainable variables in `varList`, or for all that f uses.
VariableGrads variableGrads(const std::function<Tensor()>& f, const std::vector<Variable>& varList = {});

struct CustomGradResult {
  Tensor value;
  /// Gives one gradient for each input.
  std::function<std::vector<Tensor>(const Tensor& dy)> gradFunc;
};

/// A function that returns f's value, and is differentiated by f's `gradFunc`.
NaryFunction customGrad(std::function<CustomGradResult(const std::vector<Tensor>&)> f);

/// x, as a constant.
Tensor stopGradient(const Tensor& x);

}  // namespace pentad
