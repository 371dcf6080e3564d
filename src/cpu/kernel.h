// What the CPU device asks of its kernels.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "device/device.h"
#include "ir/primitives.h"

namespace pentad::cpu {

/// A step's memory, with offsets applied. None of it has any particular alignment.
struct Operands {
  std::span<const Word* const> inputs;
  std::span<Word* const> outputs;
  /// The buffer behind each input that came from outside the plan, or null. Packed weights hang on it.
  std::span<device::Buffer* const> buffers;

  template <typename T = float>
  const T* input(size_t index) const {
    return reinterpret_cast<const T*>(inputs[index]);
  }
  template <typename T = float>
  T* output(size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index]);
  }
};

/// A primitive with all that its geometry decides worked out. Many threads may call one at once, and its
/// results are the same, bit for bit, for any thread count. It may refer to what it was prepared from.
using Kernel = std::function<void(const Operands&)>;

// Tiny ops are prepared at every call, so preparing must be cheap for them.
Kernel prepare(const ir::Map& map);
Kernel prepare(const ir::Iota& iota);
Kernel prepare(const ir::Pad& pad);
Kernel prepare(const ir::Concat& concat);
Kernel prepare(const ir::Reduce& reduce, const std::optional<ir::Map>& prologue);
Kernel prepare(const ir::ArgReduce& reduce);
Kernel prepare(const ir::Scan& scan);
Kernel prepare(const ir::Softmax& softmax);
Kernel prepare(const ir::MatMul& matMul, const std::optional<ir::Map>& epilogue);
Kernel prepare(const ir::Conv& conv, const std::optional<ir::Map>& epilogue);
Kernel prepare(const ir::ConvInputGrad& grad);
Kernel prepare(const ir::ConvFilterGrad& grad);
Kernel prepare(const ir::Pool& pool);
Kernel prepare(const ir::PoolGrad& grad);
Kernel prepare(const ir::Gather& gather);
Kernel prepare(const ir::Scatter& scatter);
Kernel prepare(const ir::TopK& topK);
Kernel prepare(const ir::SearchSorted& search);
Kernel prepare(const ir::Resize& resize);
Kernel prepare(const ir::ResizeGrad& grad);
Kernel prepare(const ir::Warp& warp);
Kernel prepare(const ir::Fft& fft);

}  // namespace pentad::cpu
