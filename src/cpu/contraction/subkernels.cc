#include "cpu/contraction/subkernels.h"

#include <algorithm>
#include <array>

namespace pentad::cpu {

void copyStrided(const float* source, ir::Dims dims, ir::Strides strides, float* target) {
  ir::Map copy{std::move(dims), {std::move(strides)}, {}, {0}};
  ir::mergeAxes(copy);
  runKernel(prepare(copy), {source}, target);
}

void runKernel(const Kernel& kernel, std::initializer_list<const float*> inputs, float* output,
               device::Buffer* secondBuffer) {
  std::array<const Word*, 2> words = {};
  std::transform(inputs.begin(), inputs.end(), words.begin(),
                 [](const float* input) { return reinterpret_cast<const Word*>(input); });
  const std::array<device::Buffer*, 2> buffers = {nullptr, secondBuffer};
  const std::array<Word*, 1> outputs = {reinterpret_cast<Word*>(output)};
  kernel({std::span(words).first(inputs.size()), outputs, std::span(buffers).first(inputs.size())});
}

void sumParts(const float* parts, int64_t count, int64_t words, float* target) {
  const ir::Reduce sum{ir::Reduce::Kind::Sum, ir::Type::Float, {1, count, words}};
  const std::optional<ir::Map> noPrologue;
  runKernel(prepare(sum, noPrologue), {parts}, target);
}

}  // namespace pentad::cpu
