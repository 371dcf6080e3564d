#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "runtime/apply.h"
#include "runtime/plan_cache.h"
#include "runtime/profiler.h"
#include "runtime/storage.h"

namespace pentad::runtime {

struct BatchInput {
  StoragePtr storage;
  int64_t offset = 0;
};

/// Ops that are planned and run together. One thread records into it; sealing it fixes its plan, with the
/// values that still have handles as outputs; and the first thread to need it runs it.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  /// What may make the batch fail by itself.
  struct Risk {
    bool hasUncheckedIndices = false;
    int64_t words = 0;  ///< Of all that its steps write.
  };

  /// An output that is the new value of an input.
  struct Update {
    size_t output, input;
  };

  /// What a sealed batch will run. A replay starts from one of these.
  struct Job {
    std::shared_ptr<const CompiledPlan> compiled;
    std::vector<BatchInput> inputs;
    std::vector<std::weak_ptr<Storage>> outputs;
    Risk risk;
    /// If any output fails, these take the values of their inputs, and all the others fail.
    std::vector<Update> updates;
  };

  explicit Batch(std::shared_ptr<Profiler> profiler) : profiler_(std::move(profiler)) {}

  /// Appends a step and fills `results`, of the given sizes. False, with nothing changed, once sealed.
  /// Arguments that other batches compute must be sealed.
  bool tryRecord(ir::Primitive& primitive, std::span<const Argument> arguments,
                 std::span<const int64_t> sizes, std::span<StoragePtr> results);

  /// A pending stand-in for `source`, which becomes the program's next input.
  StoragePtr addParameter(const StoragePtr& source);

  /// Whether the recording holds so many steps, or so much otherwise dead memory, that it should run.
  bool isOverBudget();

  void seal();
  /// Seals the batch and returns its job, if it has not run.
  Job sealedJob();
  /// Seals an empty batch with another's job, and returns new outputs for it.
  std::vector<StoragePtr> sealWith(Job job);

  /// Runs the batch after those that it reads from, or waits for whoever does. Errors go to its outputs.
  void finish();
  /// finish, on the program's behalf.
  void await();

  /// Whether a value is known to fail, once its batch has been finished if that or a source of it has
  /// unchecked indices, or writes more than `provenWords`, which grows with each batch that is finished here.
  static bool willFail(const Storage& storage, int64_t& provenWords, int depth = 0);

  /// How many batches in a row, up to this one, wait for a read that may never come.
  int idleDepth() const { return isDone() ? 0 : idleDepth_.load(); }
  void noteSubmitted() { idleDepth_ = 0; }

  bool isOpen() const { return state_ == State::Open; }
  bool isDone() const { return state_ == State::Done; }
  bool wasAwaited() const { return wasAwaited_; }

  /// For a sealed batch: a guess at how long finish would take.
  double expectedMicroseconds();

 private:
  enum class State { Open, Sealed, Done };

  struct Recording {
    ir::Program program;
    std::vector<std::weak_ptr<Storage>> handles;  ///< For each value that a step writes.
    std::unordered_map<const Storage*, ir::ValueId> wholeInputs;
    std::unordered_set<const Storage*> slicedInputs;
    int64_t inputWordsSinceCheck = 0;
  };

  ir::ValueId addValue(int64_t words);
  ir::ValueId addInput(const StoragePtr& storage, int64_t offset);
  ir::Operand operandFor(const Argument& argument);
  std::vector<std::shared_ptr<Batch>> unfinishedSources();
  void noteSource(const Storage& input);
  void finishIfRisky(int64_t& provenWords, int depth);
  bool hasFailingInput(int64_t& provenWords, int depth);
  void undoUpdatesIfFailed();
  void failOutputs(const std::exception_ptr& error);
  void run();
  void runJob();

  std::atomic<State> state_ = State::Open;
  std::atomic<bool> wasAwaited_ = false;
  std::atomic<int> idleDepth_ = 1;
  bool couldNotRun_ = false;  ///< Set before it is done.
  std::mutex mutex_;          ///< Guards the fields below, briefly.
  std::mutex runMutex_;       ///< Held while the batch runs.
  std::unique_ptr<Recording> recording_ = std::make_unique<Recording>();
  Job job_;
  size_t soundInputs_ = 0;  ///< How many of the job's inputs hasFailingInput has passed.
  std::vector<std::weak_ptr<Storage>> parameters_;
  std::exception_ptr planningError_;
  std::shared_ptr<Profiler> profiler_;
};

}  // namespace pentad::runtime
