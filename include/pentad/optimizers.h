// The optimizers of tf.train, with the same update rules and defaults.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pentad/gradients.h"

namespace pentad {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Updates variables from their gradients, and keeps its own state for each. Use it on one thread at a time.
class Optimizer {
 public:
  /// What one kind of optimizer keeps for each variable, and how it takes a step.
  struct Rule;
  Optimizer(Rule rule, double learningRate);
  Optimizer(Optimizer&& other) noexcept;
  Optimizer& operator=(Optimizer&& other) noexcept;
  ~Optimizer();

  /// Takes one step down the scalar f(), and returns f's value before the step. Nothing is read.
  Tensor minimize(const std::function<Tensor()>& f, const std::vector<Variable>& varList = {});

  VariableGrads computeGradients(const std::function<Tensor()>& f,
                                 const std::vector<Variable>& varList = {}) const;
  void applyGradients(const std::vector<VariableGradient>& gradients);

  double learningRate() const;
  void setLearningRate(double learningRate);
  /// How many steps it has taken.
  int64_t iterations() const;

  /// The state, for a checkpoint: "iter", and "<variable's name>/<slot>" for each variable.
  std::vector<NamedTensor> getWeights() const;
  /// Restores that state. Variables are matched when they are next updated: by name, and in order among those
  /// that share a name or have none. Updating one without saved state throws while any is still unmatched.
  void setWeights(const std::vector<NamedTensor>& weights);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

namespace train {

/// TF.js's default epsilon for float32.
inline constexpr double kEpsilon = 1e-7;

struct RmspropOptions {
  double decay = 0.9;
  double momentum = 0;
  double epsilon = kEpsilon;
  bool centered = false;
};

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = kEpsilon;
};

struct AdamaxOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = kEpsilon;
  double decay = 0;
};

Optimizer sgd(double learningRate);
Optimizer momentum(double learningRate, double momentum, bool useNesterov = false);
Optimizer adagrad(double learningRate, double initialAccumulatorValue = 0.1);
Optimizer adadelta(double learningRate = 0.001, double rho = 0.95, double epsilon = kEpsilon);
Optimizer rmsprop(double learningRate, const RmspropOptions& options = {});
Optimizer adam(double learningRate = 0.001, const AdamOptions& options = {});
Optimizer adamax(double learningRate = 0.002, const AdamaxOptions& options = {});

}  // namespace train

}  // namespace pentad
