// How ops tell a tape what they did. An op that records a primitive itself wraps the result in withGradient,
// with its rule beside it. One that is composed of other ops needs nothing.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {
class Variable;
}

namespace pentad::ops {

/// What a rule is given. It returns the gradient for x, or an undefined Tensor for zero. It is called only
/// for the float32 and complex64 inputs that need one, and must use taped ops, so that higher orders work.
struct Backward {
  const Tensor& dy;  ///< The gradient for y.
  const Tensor& y;   ///< The op's result, or the first of them.
  const Tensor& x;   ///< inputs[index].
  size_t index;
  std::span<const Tensor> inputs;
  std::span<const Tensor> dys;  ///< The gradients for all the results.
};

using Rule = std::function<Tensor(const Backward&)>;

/// Hears of every op on this thread while it exists. Recorders nest, and all of them hear.
class Recorder {
 public:
  Recorder();
  virtual ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// An empty rule means that no gradient flows.
  virtual void onOp(std::span<const Tensor> results, std::span<const Tensor> inputs, const Rule& rule) = 0;
  virtual void onRead(const Variable& variable, const Tensor& value) = 0;

 private:
  friend void tapeOp(std::span<const Tensor> results, std::span<const Tensor> inputs, const Rule& rule);
  friend void tapeRead(const Variable& variable, const Tensor& value);

  Recorder* outer_;
};

bool isTaping();

/// withGradient for any number of results and inputs. Call it only if isTaping().
void tapeOp(std::span<const Tensor> results, std::span<const Tensor> inputs, const Rule& rule);
void tapeRead(const Variable& variable, const Tensor& value);

using Inputs = std::initializer_list<std::reference_wrapper<const Tensor>>;

/// Returns `result`, which must be a new tensor, with `rule` in place of whatever its lowering taped.
/// The rule outlives the call, so it captures by value; Backward has the tensors, and their shapes.
template <typename Function>
Tensor withGradient(Tensor result, Inputs inputs, Function&& rule) {
  if (isTaping()) {
    tapeOp({&result, 1}, std::vector<Tensor>(inputs.begin(), inputs.end()), std::forward<Function>(rule));
  }
  return result;
}

/// For a result that depends on its inputs but is flat in them: its gradient is zero, and not an error.
inline Tensor withZeroGradient(Tensor result, Inputs inputs) {
  return withGradient(std::move(result), inputs, Rule());
}

}  // namespace pentad::ops
