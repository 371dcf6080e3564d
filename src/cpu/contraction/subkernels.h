// Lets a contraction use other kernels on its working memory.
#pragma once

#include <initializer_list>

#include "cpu/kernel.h"

namespace pentad::cpu {

/// Runs a kernel of one output and at most two inputs. `secondBuffer` holds the second, if it is weights.
void runKernel(const Kernel& kernel, std::initializer_list<const float*> inputs, float* output,
               device::Buffer* secondBuffer = nullptr);

/// What `make` gives for the weights in the second input, kept on their buffer if they have one.
/// The key's last parameter is left for their offset.
template <typename Form, typename Make>
std::shared_ptr<Form> derivedWeights(const Operands& operands, device::Buffer::Key key, const Make& make) {
  const auto makeShared = [&] { return std::make_shared<Form>(make()); };
  device::Buffer* owner = operands.buffers[1];
  if (owner == nullptr) return makeShared();
  key.parameters.back() = operands.inputs[1] - owner->data();
  return std::static_pointer_cast<Form>(owner->derived(key, makeShared));
}

/// Copies a strided view into row-major order.
void copyStrided(const float* source, ir::Dims dims, ir::Strides strides, float* target);

/// parts [count, words] -> target [words].
void sumParts(const float* parts, int64_t count, int64_t words, float* target);

}  // namespace pentad::cpu
