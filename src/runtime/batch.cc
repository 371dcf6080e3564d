#include "runtime/batch.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "runtime/failures.h"

namespace pentad::runtime {
namespace {

// Backstops for programs that never read: a cut by budget seldom repeats a plan.
constexpr size_t kMaxRecordedSteps = 1 << 15;
constexpr int64_t kMaxDeadInputWords = int64_t{16} << 20;
/// A search for risks recurses through this many batches, and finishes any before those.
constexpr int kMaxSearchDepth = 64;

/// After this, adding one item cannot fail, so lists that grow together stay in step when memory runs out.
template <typename Item>
void makeRoom(std::vector<Item>& items) {
  if (items.size() == items.capacity()) items.reserve(2 * items.size() + 8);
}

}  // namespace

ir::ValueId Batch::addValue(int64_t words) {
  makeRoom(recording_->handles);
  recording_->program.sizes.push_back(words);
  recording_->handles.emplace_back();
  return static_cast<ir::ValueId>(recording_->handles.size() - 1);
}

void Batch::noteSource(const Storage& input) {
  if (input.batch) idleDepth_ = std::max(idleDepth_.load(), input.batch->idleDepth() + 1);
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
  noteSource(*storage);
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
  // Ops check the indices that are ready.
  if (ir::checksIndices(primitive) && !isReady(*arguments[1].tensor)) job_.risk.hasUncheckedIndices = true;
  ir::Step step{std::move(primitive)};
  step.inputs.reserve(arguments.size());
  for (const Argument& argument : arguments) step.inputs.push_back(operandFor(argument));
  for (size_t index = 0; index < sizes.size(); ++index) {
    const ir::ValueId value = addValue(sizes[index]);
    results[index] = makePendingStorage(sizes[index], shared_from_this(), value);
    recording_->handles[value] = results[index];
    step.outputs.push_back(value);
    job_.risk.words += sizes[index];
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

std::vector<StoragePtr> Batch::sealWith(Job job) {
  const ir::Program& program = *job.compiled->program;
  std::vector<StoragePtr> outputs;
  outputs.reserve(program.outputs.size());
  for (ir::ValueId value : program.outputs) {
    outputs.push_back(makePendingStorage(program.sizes[value], shared_from_this(), value));
  }
  for (const BatchInput& input : job.inputs) noteSource(*input.storage);
  job.outputs.assign(outputs.begin(), outputs.end());
  job_ = std::move(job);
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

bool Batch::willFail(const Storage& storage, int64_t& provenWords, int depth) {
  if (!storage.batch) return false;
  storage.batch->finishIfRisky(provenWords, depth);
  return storage.batch->isDone() && storage.error;
}

void Batch::finishIfRisky(int64_t& provenWords, int depth) {
  if (isDone()) return;
  if (depth == kMaxSearchDepth) return finish();
  std::unique_lock lock(mutex_);
  const Risk risk = job_.risk;
  lock.unlock();
  if (!risk.hasUncheckedIndices && risk.words <= provenWords && !hasFailingInput(provenWords, depth)) return;
  finish();
  // The margin covers the updates that a training step records after its first assignment.
  if (!couldNotRun_) provenWords = std::max(provenWords, risk.words + risk.words / 4);
}

bool Batch::hasFailingInput(int64_t& provenWords, int depth) {
  std::unique_lock lock(mutex_);
  for (size_t index = soundInputs_; index < job_.inputs.size(); soundInputs_ = ++index) {
    const StoragePtr input = job_.inputs[index].storage;
    lock.unlock();
    if (willFail(*input, provenWords, depth + 1)) return true;
    lock.lock();
  }
  return false;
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
    couldNotRun_ = true;
    failOutputs(std::current_exception());
  }
  if (!job_.updates.empty()) undoUpdatesIfFailed();
  const std::lock_guard lock(mutex_);
  job_ = {};
  parameters_.clear();
  profiler_.reset();
  state_ = State::Done;
}

void Batch::undoUpdatesIfFailed() {
  std::exception_ptr error;
  for (const std::weak_ptr<Storage>& output : job_.outputs) {
    if (const StoragePtr storage = output.lock(); storage && storage->error) error = storage->error;
  }
  if (!error) return;
  failOutputs(error);
  for (const auto [output, input] : job_.updates) {
    if (const StoragePtr storage = job_.outputs[output].lock()) {
      storage->buffer = job_.inputs[input].storage->buffer;
      storage->error = job_.inputs[input].storage->error;
    }
  }
}

void Batch::failOutputs(const std::exception_ptr& error) {
  for (const std::weak_ptr<Storage>& output : job_.outputs) {
    if (const StoragePtr storage = output.lock()) storage->error = error;
  }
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
  Errors errors;
  if (hasFailedInput || !result.failures.empty()) {
    for (const BatchInput& input : job_.inputs) errors.push_back(input.storage->error);
    errors = spreadErrors(program, errors, result.failures);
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
