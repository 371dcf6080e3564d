#include "vulkan/shaders/elementwise.h"

#include <algorithm>

#include "vulkan/shaders/library.h"

namespace pentad::vulkan {
namespace {

/// An expression for `width` words of a strided view, from the coordinates on along the last axis.
std::string loadExpression(Shader& shader, const Region& region, const ir::Dims& dims,
                           const ir::Strides& strides, int width) {
  const std::string view = viewArguments(shader, region, dims, strides);
  if (width == 1 || strides.back() == 0) return formatText("load({}, 1)", view);
  const auto keepsAlignment = [](int64_t stride) { return stride % kQuad == 0; };
  if (std::all_of(strides.begin(), strides.end() - 1, keepsAlignment)) {
    if (strides.back() == 1 && region.isAligned()) return formatText("load({}, 4)", view);
    if (strides.back() == -1 && (region + 1).isAligned()) return formatText("load({}, 4).wzyx", view);
  }
  const std::string stride = shader.freshName("stride");
  shader.number(stride, strides.back());
  return formatText("loadStrided({}, {})", view, stride);
}

/// Statements that set the registers `r0`, `r1` and so on: from `loads`, and then by running the code.
std::string registerStatements(const ir::Map& map, const std::vector<std::string>& loads, int width) {
  std::string declarations, statements;
  size_t count = 0;
  for (const std::string& load : loads) declarations += formatText("uvec4 r{} = {};\n", count++, load);
  const auto lane = [](size_t number) { return formatText("r{}[lane]", number); };
  for (const auto& [opcode, type, operands] : map.code) {
    declarations += formatText("uvec4 r{} = uvec4(0);\n", count);
    statements +=
        opcodeStatement(opcode, type, lane(count++), lane(operands[0]), lane(operands[1]), lane(operands[2]));
  }
  return formatText("{}[[unroll]] for (int lane = 0; lane < {}; ++lane) {{\n{}}}\n", declarations, width,
                    statements);
}

/// Statements that store the Map's output registers at `int position`.
std::string storeStatements(Shader& shader, const ir::Map& map, std::span<const Region> outputs, int width) {
  std::string statements;
  for (size_t index = 0; index < outputs.size(); ++index) {
    shader.target(formatText("output{}", index), outputs[index]);
    statements += formatText("store(output{}, position, r{}, {});\n", index, map.outputs[index], width);
  }
  return statements;
}

/// Fills `outputs` from the shader's `evaluate`.
void storeEach(Lowering& step, Shader& shader, std::span<const Region> outputs, int64_t count, int width) {
  // A thread needs several loads in flight to use the memory's bandwidth, so it makes a quad in any case.
  const int storeWidth = count >= kSmallJob ? kQuad : width;
  shader.constant("EVALUATIONS", storeWidth / width);
  std::string stores;
  for (size_t index = 0; index < outputs.size(); ++index) {
    shader.target(formatText("output{}", index), outputs[index]);
    stores += formatText("store(output{0}, position, results[{0}], {1});\n", index, storeWidth);
  }
  shader.add(R"(
void runAt(int position) {
  uvec4 results[OUTPUTS], single[OUTPUTS];
  evaluate(position, results);
  [[unroll]] for (int lane = 1; lane < EVALUATIONS; ++lane) {
    evaluate(min(position + lane, positionCount - 1), single);
    [[unroll]] for (int index = 0; index < OUTPUTS; ++index) results[index][lane] = single[index].x;
  }
  $0
})",
             {stores});
  runEach(step, shader, count, storeWidth);
}

/// An axis before the last along which an input is consecutive, though it is scattered along the last.
std::optional<size_t> transposedAxis(const ir::Map& map, const ir::Strides& strides) {
  if (std::abs(strides.back()) <= 1) return std::nullopt;
  for (size_t axis = 0; axis + 1 < strides.size(); ++axis) {
    if (std::abs(strides[axis]) == 1 && map.dims[axis] > 1) return axis;
  }
  return std::nullopt;
}

// Threads first walk a tile along the transposed axis, $2, to copy inputs to shared memory, and then along
// the last axis, $3, to compute. Loads and stores are thus both consecutive.
constexpr std::string_view kTransposingMap = R"(
const int AREA = TILE_ROWS * TILE_COLUMNS;
shared uint tiles[TILES][TILE_ROWS][TILE_COLUMNS + 1];
void runGroup(int group) {
  int position = group;
  $0
  int firstRow = $2 * TILE_ROWS, firstColumn = $3 * TILE_COLUMNS;
  [[unroll]] for (int pass = 0; pass < AREA / THREADS; ++pass) {
    uint cell = gl_LocalInvocationIndex + pass * THREADS;
    int row = int(cell % TILE_ROWS), column = int(cell / TILE_ROWS);
    $2 = min(firstRow + row, rowCount - 1);
    $3 = min(firstColumn + column, columnCount - 1);
    $1
  }
  barrier();
  [[unroll]] for (int pass = 0; pass < AREA / THREADS; ++pass) {
    uint cell = gl_LocalInvocationIndex + pass * THREADS;
    int row = int(cell / TILE_COLUMNS), column = int(cell % TILE_COLUMNS);
    $2 = firstRow + row;
    $3 = firstColumn + column;
    if ($2 < rowCount && $3 < columnCount) {
      position = $4;
      $5
    }
  }
})";

void lowerTransposing(Lowering& step, const ir::Map& map, size_t axis) {
  constexpr int64_t kTileArea = 2048;
  constexpr int64_t kSquareSide = 32;
  int64_t tileRows = std::min(ceilPowerOfTwo(map.dims[axis]), kSquareSide);
  if (ceilPowerOfTwo(map.dims.back()) < kTileArea / tileRows) {
    tileRows = kTileArea / ceilPowerOfTwo(map.dims.back());
  }
  const int64_t tileColumns = kTileArea / tileRows;
  const int64_t maxTiles = kSharedBytes / (tileRows * (tileColumns + 1) * sizeof(Word));

  Shader shader;
  std::vector<std::string> loads;
  std::string copies;
  int64_t tiles = 0;
  for (size_t input = 0; input < map.inputs.size(); ++input) {
    loads.push_back(loadExpression(shader, step.inputs[input], map.dims, map.inputs[input], 1));
    if (tiles == maxTiles || transposedAxis(map, map.inputs[input]) != axis) continue;
    copies += formatText("tiles[{}][row][column] = {}.x;\n", tiles, loads.back());
    loads.back() = formatText("uvec4(tiles[{}][row][column])", tiles++);
  }
  ir::Dims groups = map.dims;
  groups[axis] = divideRoundingUp(groups[axis], tileRows);
  groups.back() = divideRoundingUp(groups.back(), tileColumns);

  shader.constant("TILES", tiles);
  shader.constant("TILE_ROWS", tileRows);
  shader.constant("TILE_COLUMNS", tileColumns);
  shader.number("rowCount", map.dims[axis]);
  shader.number("columnCount", map.dims.back());
  const std::string compute =
      registerStatements(map, loads, 1) + storeStatements(shader, map, step.outputs, 1);
  shader.add(kTransposingMap, {coordinateStatements(shader, groups), copies, formatText("c{}", axis),
                               formatText("c{}", groups.size() - 1),
                               offsetExpression(shader, contiguousStrides(map.dims)), compute});
  step.dispatch(shader, product(groups));
}

}  // namespace

void runEach(Lowering& step, Shader& shader, int64_t count, int width) {
  shader.constant("POSITIONS_PER_THREAD", width);
  shader.number("positionCount", count);
  shader.add(R"(
void runGroup(int group) {
  int position = (group * THREADS + int(gl_LocalInvocationIndex)) * POSITIONS_PER_THREAD;
  if (position < positionCount) runAt(position);
})");
  step.dispatch(shader, divideRoundingUp(count, kThreads * width));
}

void computeEach(Lowering& step, Shader& shader, const Region& output, int64_t count, int width) {
  shader.constant("OUTPUTS", 1);
  shader.add("void evaluate(int position, out uvec4 results[1]) { results[0] = valueAt(position); }");
  storeEach(step, shader, {&output, 1}, count, width);
}

std::string coordinateStatements(Shader& shader, const ir::Dims& dims) {
  std::string statements = "int c0 = position;\n";
  for (size_t axis = dims.size(); axis-- > 1;) {
    const std::string length = shader.freshName("length");
    shader.divisor(length, dims[axis]);
    statements += formatText("int c{} = peel(c0, {});\n", axis, length);
  }
  return statements;
}

std::string offsetExpression(Shader& shader, std::span<const int64_t> strides) {
  std::string sum = "0";
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    const std::string stride = shader.freshName("stride");
    shader.number(stride, strides[axis]);
    sum += formatText(" + c{} * {}", axis, stride);
  }
  return sum;
}

std::string viewArguments(Shader& shader, const Region& region, const ir::Dims& dims,
                          const ir::Strides& strides) {
  // Array indices cannot be negative, so the pointer goes to the lowest word that the view reaches.
  int64_t start = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    start -= std::min<int64_t>(strides[axis], 0) * (dims[axis] - 1);
  }
  const std::string view = shader.freshName("view");
  shader.source(view, region + -start);
  shader.number(view + "Start", start);
  return formatText("{0}, {0}Start + {1}", view, offsetExpression(shader, strides));
}

void defineMap(Shader& shader, const ir::Map& map, std::span<const Region> inputs, int width) {
  std::string body = coordinateStatements(shader, map.dims);
  std::vector<std::string> loads;
  loads.reserve(map.inputs.size());
  for (size_t input = 0; input < map.inputs.size(); ++input) {
    loads.push_back(loadExpression(shader, inputs[input], map.dims, map.inputs[input], width));
  }
  body += registerStatements(map, loads, width);
  for (size_t index = 0; index < map.outputs.size(); ++index) {
    body += formatText("results[{}] = r{};\n", index, map.outputs[index]);
  }
  shader.constant("OUTPUTS", map.outputs.size());
  shader.add("void evaluate(int position, out uvec4 results[OUTPUTS]) {\n$0}", {body});
}

void defineEpilogue(Shader& shader, const Lowering& step, int width) {
  constexpr size_t kFactors = 2;
  const ir::Map identity = plainCopy(1);
  const ir::Map& map = step.fused ? *step.fused : identity;
  std::string body = coordinateStatements(shader, map.dims);
  std::vector<std::string> loads = {"value"};
  for (size_t input = 1; input < map.inputs.size(); ++input) {
    loads.push_back(
        loadExpression(shader, step.inputs[kFactors + input - 1], map.dims, map.inputs[input], width));
  }
  body += registerStatements(map, loads, width);
  body += storeStatements(shader, map, step.outputs, width);
  shader.add("void storeResult(int position, uvec4 value) {\n$0}", {body});
}

void lower(Lowering& step, const ir::Map& map) {
  const int64_t count = product(map.dims);
  for (const ir::Strides& strides : map.inputs) {
    const std::optional<size_t> axis = transposedAxis(map, strides);
    // Tiles of a small plane would be mostly empty, and the cache serves it well.
    if (axis && map.dims[*axis] * map.dims.back() >= kSmallJob) return lowerTransposing(step, map, *axis);
  }
  Shader shader;
  const int width = widthFor(count, {map.dims.back()}, {});
  defineMap(shader, map, step.inputs, width);
  storeEach(step, shader, step.outputs, count, width);
}

}  // namespace pentad::vulkan
