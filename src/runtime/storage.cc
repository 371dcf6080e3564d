#include "runtime/storage.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "runtime/apply.h"
#include "runtime/batch.h"

namespace pentad {
namespace runtime {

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

}  // namespace runtime

namespace {

size_t byteSizeOf(DType dtype, int64_t elements) {
  return dtype == DType::Bool ? elements : runtime::wordsFor(dtype, elements) * sizeof(Word);
}

/// Bools are bytes outside the engine and words inside it.
template <typename To, typename From>
void copyBools(To* __restrict target, const From* __restrict source, int64_t count) {
  constexpr int64_t kGrain = 1 << 16;
  parallelRanges(count, kGrain, [=](int64_t begin, int64_t end) {
    std::transform(source + begin, source + end, target + begin,
                   [](From value) { return To(value != From{0}); });
  });
}

}  // namespace

Tensor Tensor::fromBytes(std::span<const std::byte> bytes, Shape shape, DType dtype) {
  const int64_t size = checkedSize("tensor", shape);
  if (bytes.size() != byteSizeOf(dtype, size)) {
    fail("tensor", "{} {} needs {} bytes, but got {}", pentad::toString(dtype), pentad::toString(shape),
         byteSizeOf(dtype, size), bytes.size());
  }
  return runtime::fromHost("tensor", dtype, std::move(shape), [&](Word* words) {
    dtype == DType::Bool ? copyBools(words, bytes.data(), size)
                         : parallelCopy(words, bytes.data(), bytes.size());
  });
}

Tensor Tensor::fromStrings(std::vector<std::string> strings, Shape shape) {
  const int64_t size = checkedSize("tensor", shape);
  if (size != std::ssize(strings)) {
    fail("tensor", "shape {} needs {} strings, but got {}", pentad::toString(shape), size, strings.size());
  }
  auto storage = std::make_shared<runtime::Storage>();
  storage->words = size;
  storage->strings = std::move(strings);
  return runtime::makeTensor(DType::String, std::move(shape), std::move(storage));
}

const runtime::Node& Tensor::node() const {
  if (!node_) fail("tensor", "the handle is undefined: it was default-constructed or moved from");
  return *node_;
}

const Shape& Tensor::shape() const {
  return node().shape;
}

DType Tensor::dtype() const {
  return node().dtype;
}

int64_t Tensor::size() const {
  return node().size;
}

size_t Tensor::byteSize() const {
  return byteSizeOf(dtype(), size());
}

void Tensor::copyTo(std::span<std::byte> bytes) const {
  if (bytes.size() != byteSize()) {
    fail("copyTo", "needs room for {} bytes, but got {}", byteSize(), bytes.size());
  }
  const Word* words = runtime::hostWords(*this).data();
  device::adviseHugePages(bytes.data(), bytes.size());
  dtype() == DType::Bool ? copyBools(bytes.data(), words, size())
                         : parallelCopy(bytes.data(), words, bytes.size());
}

const std::vector<std::string>& Tensor::strings() const {
  if (dtype() != DType::String) {
    fail("strings", "needs a string tensor, but got {}", pentad::toString(dtype()));
  }
  return node().storage->strings;
}

}  // namespace pentad
