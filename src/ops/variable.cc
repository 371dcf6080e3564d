#include "pentad/variable.h"

#include <atomic>
#include <mutex>

#include "ops/lowering.h"
#include "pentad/engine.h"

namespace pentad {
namespace {

template <typename State>
State& checked(const std::shared_ptr<State>& state) {
  if (!state) fail("variable", "the handle was moved from");
  return *state;
}

}  // namespace

struct Variable::State {
  Shape shape;
  DType dtype;
  std::string name;
  std::atomic<bool> trainable;
  std::atomic<uint64_t> version = 0;
  std::mutex mutex;
  Tensor value;
};

Variable::Variable(const Tensor& initialValue, bool trainable, std::string name)
    : state_(std::make_shared<State>()) {
  ops::checkDefined("variable", "initialValue", initialValue);
  static std::atomic<uint64_t> unnamedCount = 0;
  state_->shape = initialValue.shape();
  state_->dtype = initialValue.dtype();
  state_->name = name.empty() ? std::to_string(unnamedCount++) : std::move(name);
  state_->trainable = trainable;
  state_->value = ops::detach(initialValue);
}

Tensor Variable::value() const {
  std::unique_lock lock(checked(state_).mutex);
  Tensor value = state_->value;
  const uint64_t version = state_->version;
  lock.unlock();

  // A training loop may never read a result. Cutting its work here gives the same plan at every step.
  submit(value);
  runtime::replayOnlyWhile(
      [&] { return std::function<bool()>([state = state_, version] { return state->version == version; }); });
  ops::tapeRead(*this, value);
  return value;
}

void Variable::assign(const Tensor& newValue) const {
  ops::checkDType("assign", "the new value", newValue, dtype());
  if (newValue.shape() != shape()) {
    fail("assign", "the new value has shape {}, but variable '{}' has shape {}",
         pentad::toString(newValue.shape()), name(), pentad::toString(shape()));
  }
  runtime::forbidReplay();
  verify(newValue);
  Tensor value = ops::detach(newValue);
  const std::lock_guard lock(state_->mutex);
  std::swap(state_->value, value);
  ++state_->version;
}

const Shape& Variable::shape() const {
  return checked(state_).shape;
}

DType Variable::dtype() const {
  return checked(state_).dtype;
}

int64_t Variable::size() const {
  return product(checked(state_).shape);
}

const std::string& Variable::name() const {
  return checked(state_).name;
}

bool Variable::trainable() const {
  return checked(state_).trainable;
}

void Variable::setTrainable(bool trainable) const {
  checked(state_).trainable = trainable;
}

Variable variable(const Tensor& initialValue, bool trainable, std::string name, std::optional<DType> dtype) {
  return Variable(dtype ? ops::castTo("variable", initialValue, *dtype) : initialValue, trainable,
                  std::move(name));
}

TensorLike::TensorLike(const Variable& variable) : Tensor(variable.value()) {}

}  // namespace pentad
