#include "runtime/batch.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

namespace pentad::runtime {
namespace {

// Backstops for programs that never read: a cut by budget seldom repeats a plan.
constexpr size_t kMaxRecordedSteps = 1 << 15;
constexpr int64_t kMaxDeadInputWords = int64_t{16} << 20;

/// After this, adding one item cannot fail, so lists that grow together stay in step when memory runs out.
template <typename Item>
void makeRoom(std::vector<Item>& items) {
  if (items.size() == items.capacity()) items.reserve(2 * items.size() + 8);
}

/// The error of each value, if it or anything that it depends on failed.
std::vector<std::exception_ptr> spreadErrors(const ir::Program& program,
                                             const std::vector<BatchInput>& inputs,
                                             const std::vector<device::StepFailure>& failures) {
  std::vector<std::exception_ptr> errors(program.sizes.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    errors[program.inputs[index]] = inputs[index].storage->error;
  }
  for (const device::StepFailure& failure : failures) {
    for (ir::ValueId output : program.steps[failure.step].outputs) errors[output] = failure.error;
  }
  for (const ir::Step& step : program.steps) {
    for (const ir::Operand& input : step.inputs) {
      if (!errors[input.value]) continue;
      for (ir::ValueId output : step.outputs) errors[output] = errors[input.value];
    }
  }
  return errors;
}

}  // namespace

void Profiler::add(const ir::Step& step, int64_t words, double milliseconds) {
  const std::lock_guard lock(mutex_);
  kernels_.push_back({std::string(ir::nameOf(step.primitive)), ir::describe(step), milliseconds,
                      ir::flopCount(step), words * static_cast<int64_t>(sizeof(Word))});
}

std::vector<KernelProfile> Profiler::take() {
  const std::lock_guard lock(mutex_);
  return std::move(kernels_);
}

ir::ValueId Batch::addValue(int64_t words) {
  makeRoom(recording_->handles);
  recording_->program.sizes.push_back(words);
  recording_->handles.emplace_back();
  return static_cast<ir::ValueId>(recording_->handles.size() - 1);
}

ir::ValueId Batch::addInput(const StoragePtr& storage, int64_t offset) {
  // If every slice counted its whole storage, each would set off a search of all the inputs.
  const bool isCounted = offset != 0 && !recording_->slicedInputs.insert(storage.get()).second;
  makeRoom(job_.inputs);
  makeRoom(recording_->program.inputs);
  const ir::ValueId value = addValue(storage->words);
  recording_->program.inputs.push_back(value);
  if (!isCounted) recording_->inputWordsSinceCheck += storage->words;
  job_.inputs.push_back({storage, offset});
  return value;
}

ir::Operand Batch::operandFor(const Argument& argument) {
  const StoragePtr& storage = argument.tensor->node().storage;
  if (storage->batch.get() == this) return {storage->value, argument.offset};
  // An offset goes with the input and not into the program, so that every slice shares one plan.
  if (argument.offset != 0) return {addInput(storage, argument.offset)};
  auto entry = recording_->wholeInputs.find(storage.get());
  if (entry == recording_->wholeInputs.end()) {
    entry = recording_->wholeInputs.emplace(storage.get(), addInput(storage, 0)).first;
  }
  return {entry->second};
}

bool Batch::tryRecord(ir::Primitive& primitive, std::span<const Argument> arguments,
                      std::span<const int64_t> sizes, std::span<StoragePtr> results) {
  const std::lock_guard lock(mutex_);
  if (!isOpen()) return false;
  ir::Step step{std::move(primitive)};
  step.inputs.reserve(arguments.size());
  for (const Argument& argument : arguments) step.inputs.push_back(operandFor(argument));
  for (size_t index = 0; index < sizes.size(); ++index) {
    const ir::ValueId value = addValue(sizes[index]);
    results[index] = makePendingStorage(sizes[index], shared_from_this(), value);
    recording_->handles[value] = results[index];
    step.outputs.push_back(value);
  }
  recording_->program.steps.push_back(std::move(step));
  return true;
}

StoragePtr Batch::addParameter(const StoragePtr& source) {
  const std::lock_guard lock(mutex_);
  StoragePtr parameter = makePendingStorage(source->words, shared_from_this(), addInput(source, 0));
  parameters_.push_back(parameter);
  return parameter;
}

bool Batch::isOverBudget() {
  const std::lock_guard lock(mutex_);
  if (!isOpen()) return false;
  if (recording_->program.steps.size() >= kMaxRecordedSteps) return true;
  if (recording_->inputWordsSinceCheck < kMaxDeadInputWords) return false;
  recording_->inputWordsSinceCheck = 0;

  // An input is dead if this batch holds every reference to it.
  std::unordered_map<const Storage*, int64_t> references;
  int64_t deadWords = 0;
  for (const BatchInput& input : job_.inputs) {
    if (++references[input.storage.get()] == input.storage.use_count()) deadWords += input.storage->words;
  }
  return deadWords >= kMaxDeadInputWords;
}

void Batch::seal() {
  if (!isOpen()) return;
  const std::lock_guard lock(mutex_);
  if (!isOpen()) return;
  const auto isWanted = [](const std::weak_ptr<Storage>& handle) { return !handle.expired(); };
  const size_t wanted = std::count_if(recording_->handles.begin(), recording_->handles.end(), isWanted);
  // If memory runs out here, the batch stays open.
  recording_->program.outputs.reserve(wanted);
  job_.outputs.reserve(wanted);
  const std::unique_ptr<Recording> recording = std::move(recording_);
  for (size_t value = 0; value < recording->handles.size(); ++value) {
    if (!isWanted(recording->handles[value])) continue;
    recording->program.outputs.push_back(static_cast<ir::ValueId>(value));
    job_.outputs.push_back(std::move(recording->handles[value]));
  }
  try {
    if (!job_.outputs.empty()) job_.compiled = compileProgram(std::move(recording->program));
  } catch (const std::exception&) {
    planningError_ = std::current_exception();
  }
  state_ = State::Sealed;
}

Batch::Job Batch::sealedJob() {
  seal();
  const std::lock_guard lock(mutex_);
  return job_;
}

std::vector<StoragePtr> Batch::sealWith(std::shared_ptr<const CompiledPlan> compiled,
                                        std::vector<BatchInput> inputs) {
  const ir::Program& program = *compiled->program;
  std::vector<StoragePtr> outputs;
  outputs.reserve(program.outputs.size());
  for (ir::ValueId value : program.outputs) {
    outputs.push_back(makePendingStorage(program.sizes[value], shared_from_this(), value));
  }
  job_ = {std::move(compiled), std::move(inputs), {outputs.begin(), outputs.end()}};
  recording_.reset();
  state_ = State::Sealed;
  return outputs;
}

std::vector<std::shared_ptr<Batch>> Batch::unfinishedSources() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Batch>> sources;
  for (const BatchInput& input : job_.inputs) {
    const std::shared_ptr<Batch>& source = input.storage->batch;
    if (source && !source->isDone() && std::find(sources.begin(), sources.end(), source) == sources.end()) {
      sources.push_back(source);
    }
  }
  return sources;
}

double Batch::expectedMicroseconds() {
  const auto ownEstimate = [](Batch& batch) {
    const std::lock_guard lock(batch.mutex_);
    return batch.job_.compiled ? batch.job_.compiled->expectedMicroseconds.load() : 0.0;
  };
  double total = ownEstimate(*this);
  for (const std::shared_ptr<Batch>& source : unfinishedSources()) {
    if (!source->unfinishedSources().empty()) return std::numeric_limits<double>::infinity();
    total += ownEstimate(*source);
  }
  return total;
}

void Batch::finish() {
  if (isDone()) return;
  seal();
  // Chains of batches can be long, so they are walked without recursion.
  std::vector<std::shared_ptr<Batch>> waiting = {shared_from_this()};
  while (!waiting.empty()) {
    const auto sources = waiting.back()->unfinishedSources();
    if (sources.empty()) {
      waiting.back()->run();
      waiting.pop_back();
    } else {
      waiting.insert(waiting.end(), sources.rbegin(), sources.rend());
    }
  }
}

void Batch::await() {
  if (wasAwaited_) return;
  finish();
  wasAwaited_ = true;
}

void Batch::run() {
  const std::lock_guard runLock(runMutex_);
  if (isDone()) return;
  for (size_t index = 0; index < parameters_.size(); ++index) {
    if (const StoragePtr parameter = parameters_[index].lock()) {
      parameter->buffer = job_.inputs[index].storage->buffer;
      parameter->error = job_.inputs[index].storage->error;
    }
  }
  try {
    if (planningError_) std::rethrow_exception(planningError_);
    const auto isAbandoned = [](const std::weak_ptr<Storage>& output) { return output.expired(); };
    if (!std::all_of(job_.outputs.begin(), job_.outputs.end(), isAbandoned)) runJob();
  } catch (const std::exception&) {
    for (const std::weak_ptr<Storage>& output : job_.outputs) {
      if (const StoragePtr storage = output.lock()) storage->error = std::current_exception();
    }
  }
  const std::lock_guard lock(mutex_);
  job_ = {};
  parameters_.clear();
  profiler_.reset();
  state_ = State::Done;
}

void Batch::runJob() {
  std::vector<device::Binding> bindings;
  bindings.reserve(job_.inputs.size());
  bool hasFailedInput = false;
  for (const auto& [storage, offset] : job_.inputs) {
    hasFailedInput |= storage->error != nullptr;
    // Results that do not depend on a failed input are still wanted, so it gets arbitrary words.
    bindings.push_back(
        {storage->buffer ? storage->buffer : std::make_shared<device::Buffer>(storage->words), offset});
  }
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  device::RunResult result = job_.compiled->executable->run(bindings, profiler_ != nullptr);
  job_.compiled->expectedMicroseconds =
      std::chrono::duration<double, std::micro>(Clock::now() - start).count();

  const ir::Program& program = *job_.compiled->program;
  std::vector<std::exception_ptr> errors;
  if (hasFailedInput || !result.failures.empty()) {
    errors = spreadErrors(program, job_.inputs, result.failures);
  }
  for (size_t index = 0; index < job_.outputs.size(); ++index) {
    const StoragePtr storage = job_.outputs[index].lock();
    if (!storage) continue;
    storage->buffer = std::move(result.outputs[index]);
    if (!errors.empty()) storage->error = errors[program.outputs[index]];
  }
  for (size_t index = 0; index < result.stepMilliseconds.size(); ++index) {
    const ir::Step& step = program.steps[index];
    profiler_->add(step, ir::wordsMoved(step, program), result.stepMilliseconds[index]);
  }
}

}  // namespace pentad::runtime
