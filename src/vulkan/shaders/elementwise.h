// Shaders in which each thread makes its own words, and the pieces of a Map that other shaders fuse.
#pragma once

#include "vulkan/shaders/lowering.h"

namespace pentad::vulkan {

/// Calls the shader's `void runAt(int position)` for every `width`th position below `count`.
void runEach(Lowering& step, Shader& shader, int64_t count, int width);

/// Fills `output` from the shader's `uvec4 valueAt(int position)`, which gives `width` words.
void computeEach(Lowering& step, Shader& shader, const Region& output, int64_t count, int width);

/// Statements that split `int position` into row-major coordinates `c0`, `c1` and so on.
std::string coordinateStatements(Shader& shader, const ir::Dims& dims);

/// The sum of those coordinates times their strides.
std::string offsetExpression(Shader& shader, std::span<const int64_t> strides);

/// The first two arguments of a load from a strided view at those coordinates.
std::string viewArguments(Shader& shader, const Region& region, const ir::Dims& dims,
                          const ir::Strides& strides);

/// Defines `void evaluate(int position, out uvec4 results[OUTPUTS])`, the Map's outputs at `width` positions.
/// A width of kQuad needs a last axis that is a multiple of it.
void defineMap(Shader& shader, const ir::Map& map, std::span<const Region> inputs, int width);

/// Defines `void storeResult(int position, uvec4 value)`, which takes `width` words of a MatMul or
/// convolution through the step's fused Map, if it has one, to the step's outputs.
void defineEpilogue(Shader& shader, const Lowering& step, int width);

}  // namespace pentad::vulkan
