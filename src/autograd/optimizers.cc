#include "pentad/optimizers.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <unordered_map>

#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/engine.h"

namespace pentad {
namespace {

struct Step {
  double learningRate;
  int64_t number;  ///< The first step is 1.
  const Tensor& gradient;
  std::vector<Tensor>& slots;
};

/// An exponential moving average.
Tensor blend(const Tensor& average, const Tensor& value, double decay) {
  return average * decay + value * (1 - decay);
}

/// What undoes the pull toward zero of an average that began there.
double debias(double decay, int64_t steps) {
  return 1 - std::pow(decay, steps);
}

/// With a decay of 1, debias gives 0, and the first step would turn every weight into NaN.
void checkDebiasedDecay(std::string_view op, std::string_view name, double decay) {
  if (!(decay >= 0 && decay < 1)) fail(op, "{} must be in [0, 1), but is {}", name, decay);
}

/// What saved state is matched by. Unnamed variables are numbered as they are made, so a number says nothing
/// about which variable it was.
std::string keyOf(std::string_view variableName, std::string_view slotName) {
  const bool isUnnamed = variableName.find_first_not_of("0123456789") == std::string_view::npos;
  return formatText("{}/{}", isUnnamed ? "" : variableName, slotName);
}

template <typename State>
State& checked(const std::unique_ptr<State>& state) {
  if (!state) fail("optimizer", "it was moved from");
  return *state;
}

}  // namespace

struct Optimizer::Rule {
  std::vector<std::string> slotNames;
  double initialSlotValue = 0;
  /// Updates the slots, and returns what to subtract from the variable.
  std::function<Tensor(const Step&)> descent;
};

struct Optimizer::State {
  struct Entry {
    Variable variable;
    std::vector<Tensor> slots;
  };

  /// Gives a variable that has no state the first saved state with its key, if there is any.
  void restore(const Variable& variable);
  std::vector<Tensor>& slotsFor(const Variable& variable);
  std::vector<Tensor>& add(Entry entry);

  Rule rule;
  double learningRate = 0;
  int64_t iterations = 0;
  std::vector<Entry> entries;
  std::unordered_map<const void*, size_t> entryByVariable;
  /// From setWeights, for variables that have not been updated since. By key, and then in order.
  std::map<std::string, std::deque<NamedTensor>> restored;
};

void Optimizer::State::restore(const Variable& variable) {
  if (restored.empty() || entryByVariable.contains(variable.identity())) return;
  Entry entry{variable};
  for (const std::string& slotName : rule.slotNames) {
    const auto found = restored.find(keyOf(variable.name(), slotName));
    if (found == restored.end()) return;
    const auto& [name, saved] = found->second.front();
    if (saved.shape() != variable.shape()) {
      fail("setWeights", "'{}' has shape {}, but its variable has shape {}", name, toString(saved.shape()),
           toString(variable.shape()));
    }
    entry.slots.push_back(saved);
  }
  for (const std::string& slotName : rule.slotNames) {
    const auto found = restored.find(keyOf(variable.name(), slotName));
    found->second.pop_front();
    if (found->second.empty()) restored.erase(found);
  }
  add(std::move(entry));
}

std::vector<Tensor>& Optimizer::State::slotsFor(const Variable& variable) {
  if (const auto found = entryByVariable.find(variable.identity()); found != entryByVariable.end()) {
    return entries[found->second].slots;
  }
  if (!restored.empty()) {
    fail("setWeights", "variable '{}' has no saved state, while the saved '{}' has matched no variable",
         variable.name(), restored.begin()->second.front().name);
  }
  Entry entry{variable};
  for (size_t slot = 0; slot < rule.slotNames.size(); ++slot) {
    entry.slots.push_back(fill(variable.shape(), rule.initialSlotValue));
  }
  return add(std::move(entry));
}

std::vector<Tensor>& Optimizer::State::add(Entry entry) {
  entryByVariable.emplace(entry.variable.identity(), entries.size());
  return entries.emplace_back(std::move(entry)).slots;
}

Optimizer::Optimizer(Rule rule, double learningRate) : state_(std::make_unique<State>()) {
  state_->rule = std::move(rule);
  setLearningRate(learningRate);
}

Optimizer::Optimizer(Optimizer&& other) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&& other) noexcept = default;
Optimizer::~Optimizer() = default;

Tensor Optimizer::minimize(const std::function<Tensor()>& f, const std::vector<Variable>& varList) {
  const VariableGrads result = computeGradients(f, varList);
  applyGradients(result.grads);
  return result.value;
}

VariableGrads Optimizer::computeGradients(const std::function<Tensor()>& f,
                                          const std::vector<Variable>& varList) const {
  return variableGrads(f, varList);
}

void Optimizer::applyGradients(const std::vector<VariableGradient>& gradients) {
  State& state = checked(state_);
  // Everything is checked first, so that a refused step changes no variable.
  for (const auto& [variable, gradient] : gradients) {
    const Tensor value = variable.value();
    ops::checkDType("applyGradients", "each variable", value, DType::Float32);
    ops::checkDType("applyGradients", "each gradient", gradient, DType::Float32);
    ops::checkSameShape("applyGradients", value, gradient);
    verify(gradient);
    state.restore(variable);
  }
  for (const auto& [variable, gradient] : gradients) state.slotsFor(variable);
  ++state.iterations;
  for (const auto& [variable, gradient] : gradients) {
    const Step step{state.learningRate, state.iterations, gradient, state.slotsFor(variable)};
    variable.assign(variable - state.rule.descent(step));
  }
}

double Optimizer::learningRate() const {
  return checked(state_).learningRate;
}

void Optimizer::setLearningRate(double learningRate) {
  ops::checkFinite("optimizer", "the learning rate", learningRate);
  checked(state_).learningRate = learningRate;
}

int64_t Optimizer::iterations() const {
  return checked(state_).iterations;
}

std::vector<NamedTensor> Optimizer::getWeights() const {
  const State& state = checked(state_);
  std::vector<NamedTensor> weights{{"iter", scalar(state.iterations, DType::Int32)}};
  for (const State::Entry& entry : state.entries) {
    for (size_t slot = 0; slot < entry.slots.size(); ++slot) {
      weights.push_back({entry.variable.name() + "/" + state.rule.slotNames[slot], entry.slots[slot]});
    }
  }
  for (const auto& [key, saved] : state.restored) weights.insert(weights.end(), saved.begin(), saved.end());
  return weights;
}

void Optimizer::setWeights(const std::vector<NamedTensor>& weights) {
  State& state = checked(state_);
  if (weights.empty() || weights[0].name != "iter") fail("setWeights", "the first weight must be 'iter'");
  ops::checkRank("setWeights", "iter", weights[0].tensor, 0);
  const int64_t iterations = weights[0].tensor.item<int64_t>();
  ops::checkCount("setWeights", "iter", iterations);

  decltype(state.restored) restored;
  for (const auto& [name, saved] : std::span(weights).subspan(1)) {
    ops::checkDType("setWeights", name, saved, DType::Float32);
    const std::vector<std::string>& known = state.rule.slotNames;
    const size_t slash = name.rfind('/');
    const std::string slotName = name.substr(slash + 1);
    if (std::find(known.begin(), known.end(), slotName) == known.end()) {
      fail("setWeights", "'{}' is not part of this optimizer's state", name);
    }
    restored[keyOf(name.substr(0, slash), slotName)].push_back({name, saved});
  }
  state.iterations = iterations;
  state.restored = std::move(restored);
  state.entries.clear();
  state.entryByVariable.clear();
}

namespace train {

Optimizer sgd(double learningRate) {
  const auto descent = [](const Step& step) { return step.gradient * step.learningRate; };
  return {{.descent = descent}, learningRate};
}

Optimizer momentum(double learningRate, double momentum, bool useNesterov) {
  ops::checkFinite("momentum", "momentum", momentum);
  const auto descent = [=](const Step& step) {
    Tensor& velocity = step.slots[0];
    velocity = velocity * momentum + step.gradient;
    return (useNesterov ? step.gradient + velocity * momentum : velocity) * step.learningRate;
  };
  return {{.slotNames = {"momentum"}, .descent = descent}, learningRate};
}

Optimizer adagrad(double learningRate, double initialAccumulatorValue) {
  ops::checkFinite("adagrad", "initialAccumulatorValue", initialAccumulatorValue);
  const auto descent = [](const Step& step) {
    Tensor& squares = step.slots[0];
    squares += square(step.gradient);
    return step.gradient / sqrt(squares + kEpsilon) * step.learningRate;
  };
  return {{.slotNames = {"accumulator"}, .initialSlotValue = initialAccumulatorValue, .descent = descent},
          learningRate};
}

Optimizer adadelta(double learningRate, double rho, double epsilon) {
  ops::checkFraction("adadelta", "rho", rho);
  ops::checkFinite("adadelta", "epsilon", epsilon);
  const auto descent = [=](const Step& step) {
    Tensor& gradientSquares = step.slots[0];
    Tensor& updateSquares = step.slots[1];
    // TF.js scales by the averages from before this step.
    const Tensor update = sqrt(updateSquares + epsilon) / sqrt(gradientSquares + epsilon) * step.gradient;
    gradientSquares = blend(gradientSquares, square(step.gradient), rho);
    updateSquares = blend(updateSquares, square(update), rho);
    return update * step.learningRate;
  };
  return {{.slotNames = {"accum_grad", "accum_var"}, .descent = descent}, learningRate};
}

Optimizer rmsprop(double learningRate, const RmspropOptions& options) {
  ops::checkFraction("rmsprop", "decay", options.decay);
  ops::checkFinite("rmsprop", "momentum", options.momentum);
  ops::checkFinite("rmsprop", "epsilon", options.epsilon);
  const auto descent = [options](const Step& step) {
    Tensor& squares = step.slots[0];
    Tensor& velocity = step.slots[1];
    squares = blend(squares, square(step.gradient), options.decay);
    Tensor variance = squares;
    if (options.centered) {
      Tensor& average = step.slots[2];
      average = blend(average, step.gradient, options.decay);
      // Rounding can leave the difference just below zero when the gradient is steady.
      variance = relu(squares - square(average));
    }
    velocity =
        velocity * options.momentum + step.gradient * step.learningRate / sqrt(variance + options.epsilon);
    return velocity;
  };
  Optimizer::Rule rule{.slotNames = {"rms", "momentum"}, .descent = descent};
  if (options.centered) rule.slotNames.emplace_back("mg");
  return {std::move(rule), learningRate};
}

Optimizer adam(double learningRate, const AdamOptions& options) {
  checkDebiasedDecay("adam", "beta1", options.beta1);
  checkDebiasedDecay("adam", "beta2", options.beta2);
  ops::checkFinite("adam", "epsilon", options.epsilon);
  const auto descent = [options](const Step& step) {
    Tensor& average = step.slots[0];
    Tensor& squares = step.slots[1];
    average = blend(average, step.gradient, options.beta1);
    squares = blend(squares, square(step.gradient), options.beta2);
    const Tensor spread = sqrt(squares * (1 / debias(options.beta2, step.number))) + options.epsilon;
    return average / spread * (step.learningRate / debias(options.beta1, step.number));
  };
  return {{.slotNames = {"m", "v"}, .descent = descent}, learningRate};
}

Optimizer adamax(double learningRate, const AdamaxOptions& options) {
  checkDebiasedDecay("adamax", "beta1", options.beta1);
  ops::checkFraction("adamax", "beta2", options.beta2);
  ops::checkFinite("adamax", "epsilon", options.epsilon);
  ops::checkFinite("adamax", "decay", options.decay);
  const auto descent = [options](const Step& step) {
    Tensor& average = step.slots[0];
    Tensor& largest = step.slots[1];
    average = blend(average, step.gradient, options.beta1);
    largest = maximum(largest * options.beta2, abs(step.gradient));
    const double rate = step.learningRate / (1 + options.decay * (step.number - 1));
    return average / (largest + options.epsilon) * (rate / debias(options.beta1, step.number));
  };
  return {{.slotNames = {"m", "v"}, .descent = descent}, learningRate};
}

}  // namespace train

}  // namespace pentad
