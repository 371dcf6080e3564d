#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pentad/tensor.h"

namespace pentad {

/// A tensor that can be assigned, such as a model's weights. It goes wherever a Tensor does.
/// Copies refer to the same variable, and any thread may use one.
class Variable : public Chained<Variable> {
 public:
  explicit Variable(const Tensor& initialValue, bool trainable = true, std::string name = {});

  /// The current value. Later assignments do not change the tensor returned.
  Tensor value() const;
  operator Tensor() const { return value(); }

  /// The new value must have the same shape and dtype. No gradient flows through an assignment.
  void assign(const Tensor& newValue) const;

  const Shape& shape() const;
  DType dtype() const;
  int rank() const { return static_cast<int>(shape().size()); }
  int64_t size() const;
  /// The name given, or else a number that no other variable has.
  const std::string& name() const;

  /// Whether variableGrads and the optimizers consider it.
  bool trainable() const;
  void setTrainable(bool trainable) const;

  /// The same for all copies of one variable, and for no other living variable.
  const void* identity() const { return state_.get(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

Variable variable(const Tensor& initialValue, bool trainable = true, std::string name = {},
                  std::optional<DType> dtype = {});

}  // namespace pentad
