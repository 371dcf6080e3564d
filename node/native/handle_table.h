#pragma once

#include <cstdint>
#include <vector>

#include "pentad/tensor.h"

namespace pentad::node {

/// The number by which JavaScript knows a tensor. Zero is never one.
using Handle = int32_t;

/// The tensors that one JavaScript environment holds. Every use of a handle is checked.
class HandleTable {
 public:
  Handle add(Tensor tensor);
  /// The reference lasts until the next add or remove.
  const Tensor& get(Handle handle) const;
  void remove(Handle handle);

 private:
  std::vector<Tensor> tensors_ = std::vector<Tensor>(1);
  std::vector<Handle> unused_;
};

}  // namespace pentad::node
