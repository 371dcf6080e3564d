#include "runtime/apply.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory_resource>

#include "base/text.h"
#include "cpu/cpu_device.h"
#include "runtime/context.h"
#include "runtime/devices.h"

namespace pentad::runtime {
namespace {

/// An op no larger than this costs less to run than to record and plan.
constexpr int64_t kTinyWords = 256;
/// A result this large may not fit in memory, so only what depends on it shares its batch.
constexpr int64_t kHugeWords = int64_t{1} << 28;

const Storage& storageOf(const Argument& argument) {
  return *argument.tensor->node().storage;
}

bool shouldRunAtOnce(const Context& context, const ir::Primitive& primitive,
                     std::span<const Argument> arguments, int64_t resultWords) {
  if (context.capture != nullptr && context.capture->isIntact()) {
    // What does not depend on the parameters is computed once, here, and is a constant in the replay.
    return std::none_of(arguments.begin(), arguments.end(), [&](const Argument& each) {
      return storageOf(each).batch == context.capture->batch;
    });
  }
  // A Map, such as a batch's slice of the shuffled indices, reads no more of an input than it writes.
  const bool readsLittle = std::holds_alternative<ir::Map>(primitive);
  const auto isTinyAndSettled = [&](const Argument& each) {
    return (readsLittle || storageOf(each).words <= kTinyWords) && isSettled(storageOf(each));
  };
  return evalMode() == EvalMode::Auto && resultWords <= kTinyWords &&
         std::all_of(arguments.begin(), arguments.end(), isTinyAndSettled);
}

void runAtOnce(const Context& context, const ir::Primitive& primitive, std::span<const Argument> arguments,
               std::span<const int64_t> sizes, std::span<StoragePtr> results) {
  std::array<std::byte, 256> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<const Word*> inputs(arguments.size(), &memory);
  std::pmr::vector<Word*> outputs(sizes.size(), &memory);
  const std::pmr::vector<device::Buffer*> noBuffers(arguments.size(), &memory);
  const int64_t mostRead = std::holds_alternative<ir::Map>(primitive) ? sizes[0] : INT64_MAX;
  int64_t wordsMoved = 0;
  for (size_t index = 0; index < arguments.size(); ++index) {
    inputs[index] = awaitBuffer(storageOf(arguments[index])).data() + arguments[index].offset;
    wordsMoved += std::min(storageOf(arguments[index]).words, mostRead);
  }
  for (size_t index = 0; index < sizes.size(); ++index) {
    results[index] = makeReadyStorage(sizes[index]);
    outputs[index] = results[index]->buffer->data();
    wordsMoved += sizes[index];
  }

  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = context.profiler ? Clock::now() : Clock::time_point();
  const std::optional<ir::Map> nothingFused;
  cpu::prepareStep(primitive, nothingFused)({inputs, outputs, noBuffers});
  if (context.profiler) {
    context.profiler->add({primitive}, wordsMoved,
                          std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
}

void record(Context& context, ir::Primitive& primitive, std::span<const Argument> arguments,
            std::span<const int64_t> sizes, std::span<StoragePtr> results) {
  const bool isHuge = sizes[0] >= kHugeWords;
  const std::shared_ptr<Batch> hugeBatch = context.batchWithHugeValue.lock();
  const auto isInHugeBatch = [&](const Argument& each) { return storageOf(each).batch == hugeBatch; };
  if (hugeBatch && hugeBatch->isOpen() ? std::none_of(arguments.begin(), arguments.end(), isInHugeBatch)
                                       : isHuge) {
    context.submitOpenBatch();
  }
  // Another thread may seal the batch at any time, by reading one of its values.
  while (true) {
    const std::shared_ptr<Batch> batch = context.openBatch();
    for (const Argument& argument : arguments) {
      if (storageOf(argument).batch != batch) context.sealSource(storageOf(argument));
    }
    if (batch->tryRecord(primitive, arguments, sizes, results)) break;
  }
  if (isHuge) context.batchWithHugeValue = results[0]->batch;
  Batch& batch = *results[0]->batch;
  if (evalMode() == EvalMode::Eager) {
    awaitBuffer(*results[0]);
  } else if (batch.isOverBudget()) {
    // Not in the background, where several such batches could wait and hold their memory.
    batch.finish();
  }
}

void compute(std::string_view op, ir::Primitive& primitive, std::span<const Argument> arguments,
             std::span<const int64_t> sizes, std::span<StoragePtr> results) {
  if (sizes[0] == 0) {
    for (StoragePtr& result : results) result = makeReadyStorage(0);
    return;
  }
  for (const Argument& argument : arguments) {
    if (argument.tensor->dtype() == DType::String) fail(op, "does not support string tensors");
    if (argument.tensor->size() == 0) {
      fail(op, "has no result for the empty tensor {}", toString(argument.tensor->shape()));
    }
  }
  if (auto* map = std::get_if<ir::Map>(&primitive)) ir::mergeAxes(*map);
  // A GPU that was asked for and is missing must fail even the ops that never reach it.
  currentDevice();
  Context& context = Context::current();
  if (shouldRunAtOnce(context, primitive, arguments, sizes[0])) {
    runAtOnce(context, primitive, arguments, sizes, results);
  } else {
    record(context, primitive, arguments, sizes, results);
  }
}

}  // namespace

Tensor apply(std::string_view op, ir::Primitive primitive, std::span<const Argument> arguments,
             ResultType result) {
  const int64_t words = wordsFor(result.dtype, checkedSize(op, result.shape));
  StoragePtr storage;
  compute(op, primitive, arguments, {&words, 1}, {&storage, 1});
  return makeTensor(result.dtype, std::move(result.shape), std::move(storage));
}

std::vector<Tensor> applyMany(std::string_view op, ir::Primitive primitive,
                              std::span<const Argument> arguments, std::vector<ResultType> results) {
  std::vector<int64_t> sizes(results.size());
  for (size_t index = 0; index < results.size(); ++index) {
    sizes[index] = wordsFor(results[index].dtype, checkedSize(op, results[index].shape));
  }
  std::vector<StoragePtr> storages(results.size());
  compute(op, primitive, arguments, sizes, storages);
  std::vector<Tensor> tensors(results.size());
  for (size_t index = 0; index < results.size(); ++index) {
    tensors[index] =
        makeTensor(results[index].dtype, std::move(results[index].shape), std::move(storages[index]));
  }
  return tensors;
}

}  // namespace pentad::runtime
