// The members of Tensor that reach its storage.
#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "runtime/apply.h"
#include "runtime/storage.h"

namespace pentad {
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
