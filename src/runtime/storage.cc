#include "runtime/storage.h"

#include "base/text.h"
#include "runtime/apply.h"
#include "runtime/batch.h"

namespace pentad::runtime {

Tensor makeTensor(DType dtype, Shape shape, StoragePtr storage) {
  const int64_t size = product(shape);
  return Tensor(std::make_shared<const Node>(Node{dtype, std::move(shape), size, std::move(storage)}));
}

StoragePtr makeReadyStorage(int64_t words) {
  auto storage = std::make_shared<Storage>();
  storage->words = words;
  storage->buffer = std::make_shared<device::Buffer>(words);
  return storage;
}

StoragePtr makePendingStorage(int64_t words, std::shared_ptr<Batch> batch, ir::ValueId value) {
  auto storage = std::make_shared<Storage>();
  storage->words = words;
  storage->batch = std::move(batch);
  storage->value = value;
  return storage;
}

device::Buffer& awaitBuffer(const Storage& storage) {
  if (storage.batch) storage.batch->await();
  if (storage.error) std::rethrow_exception(storage.error);
  return *storage.buffer;
}

bool isSettled(const Storage& storage) {
  if (storage.batch && !storage.batch->wasAwaited()) return false;
  return !storage.error && (!storage.buffer || storage.buffer->isOnHost());
}

Tensor alias(const Tensor& tensor, DType dtype, Shape shape) {
  const Node& node = tensor.node();
  const bool changesStrings = (dtype == DType::String) != (node.dtype == DType::String);
  if (wordsFor(dtype, checkedSize("reshape", shape)) != node.storage->words || changesStrings) {
    fail("reshape", "cannot see {} {} as {} {}", toString(node.dtype), toString(node.shape), toString(dtype),
         toString(shape));
  }
  return makeTensor(dtype, std::move(shape), node.storage);
}

Tensor fromHost(std::string_view op, DType dtype, Shape shape, FunctionRef<void(Word*)> fill) {
  if (dtype == DType::String) fail(op, "cannot make a string tensor from numbers");
  StoragePtr storage = makeReadyStorage(wordsFor(dtype, checkedSize(op, shape)));
  fill(storage->buffer->data());
  return makeTensor(dtype, std::move(shape), std::move(storage));
}

std::span<const Word> hostWords(const Tensor& tensor) {
  if (tensor.dtype() == DType::String) fail("data", "a string tensor has no numbers to read");
  device::Buffer& buffer = awaitBuffer(*tensor.node().storage);
  return {buffer.data(), static_cast<size_t>(buffer.words())};
}

bool isReady(const Tensor& tensor) {
  return isSettled(*tensor.node().storage);
}

}  // namespace pentad::runtime
