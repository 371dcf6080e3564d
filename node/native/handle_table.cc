#include "handle_table.h"

namespace pentad::node {

Handle HandleTable::add(Tensor tensor) {
  if (unused_.empty()) {
    tensors_.push_back(std::move(tensor));
    return static_cast<Handle>(tensors_.size() - 1);
  }
  const Handle handle = unused_.back();
  unused_.pop_back();
  tensors_[handle] = std::move(tensor);
  return handle;
}

const Tensor& HandleTable::get(Handle handle) const {
  if (handle <= 0 || handle >= tensors_.size() || !tensors_[handle].defined()) {
    throw Error("Tensor is disposed.");
  }
  return tensors_[handle];
}

void HandleTable::remove(Handle handle) {
  get(handle);
  tensors_[handle] = Tensor();
  unused_.push_back(handle);
}

}  // namespace pentad::node
