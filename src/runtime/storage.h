#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "device/buffer.h"
#include "ir/program.h"
#include "pentad/tensor.h"

namespace pentad::runtime {

class Batch;

/// The values behind a tensor and its reshapes. A batch refers to its own values by number, so the owners of
/// a pending Storage are exactly the handles that may still read it.
struct Storage {
  int64_t words = 0;
  /// What computes the values, and its number for them. Null if they were made at the call.
  std::shared_ptr<Batch> batch;
  ir::ValueId value = 0;

  // A batch sets these before it is done.
  device::BufferPtr buffer;
  std::exception_ptr error;

  std::vector<std::string> strings;
};

using StoragePtr = std::shared_ptr<Storage>;

struct Node {
  DType dtype;
  Shape shape;
  int64_t size;
  StoragePtr storage;
};

inline int64_t wordsFor(DType dtype, int64_t elements) {
  return dtype == DType::Complex64 ? 2 * elements : elements;
}

Tensor makeTensor(DType dtype, Shape shape, StoragePtr storage);

StoragePtr makeReadyStorage(int64_t words);
StoragePtr makePendingStorage(int64_t words, std::shared_ptr<Batch> batch, ir::ValueId value);

/// Computes the values if they are pending, and throws what computing them met.
device::Buffer& awaitBuffer(const Storage& storage);

/// Whether the values are on the host, and the program has waited for them. A result that merely happens to
/// be done does not count, or how ops are fused and rounded would depend on timing.
bool isSettled(const Storage& storage);

}  // namespace pentad::runtime
