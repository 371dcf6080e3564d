// Lets a contraction use other kernels on its working memory.
#pragma once

#include <initializer_list>

#include "cpu/kernel.h"

namespace pentad::cpu {

/// Runs a kernel of one output and at most two inputs. `secondBuffer` holds the second, if it is weights.
void runKernel(const Kernel& kernel, std::initializer_list<const float*> inputs, float* output,
               device::Buffer* secondBuffer = nullptr);

/// Copies a strided view into row-major order.
void copyStrided(const float* source, ir::Dims dims, ir::Strides strides, float* target);

/// parts [count, words] -> target [words].
void sumParts(const float* parts, int64_t count, int64_t words, float* target);

}  // namespace pentad::cpu
