#include "vulkan/shaders/elementwise.h"

namespace pentad::vulkan {
namespace {

/// Defines `int slotOf(int pick)`: for a position in [batch, count], the position in [extents...] that its
/// indices name, or a negative number.
void defineSlots(Lowering& step, Shader& shader, const ir::Indexing& indexing) {
  if (!indexing.skipsBadIndices) {
    step.defineIndexCheck(shader, indexing.op, "index value");
  } else {
    shader.add("bool isInRange(int index, int count) { return uint(index) < uint(count); }");
  }
  std::string statements;
  for (size_t axis = 0; axis < indexing.extents.size(); ++axis) {
    shader.number(formatText("extent{}", axis), indexing.extents[axis]);
    statements += formatText(
        "index = int(indices.at[pick * {0} + {1}]);\n"
        "if (!isInRange(index, extent{1})) return -1;\n"
        "slot = slot * extent{1} + index;\n",
        indexing.extents.size(), axis);
  }
  shader.source("indices", step.inputs[1]);
  shader.add("int slotOf(int pick) {\nint slot = 0, index;\n$0return slot;\n}", {statements});
}

void declareSizes(Shader& shader, const ir::Indexing& indexing) {
  shader.divisor("outer", indexing.outer);
  shader.divisor("slotCount", product(indexing.extents));
  shader.divisor("pickCount", indexing.count);
  shader.divisor("inner", indexing.inner);
}

/// Defines `int tablePosition(int position)` for a position among the picks. It is negative for a bad index.
void defineTablePosition(Lowering& step, Shader& shader, const ir::Indexing& indexing) {
  declareSizes(shader, indexing);
  defineSlots(step, shader, indexing);
  shader.add(R"(
int tablePosition(int position) {
  int within = peel(position, inner), pick = peel(position, pickCount);
  int slot = slotOf(quotient(position, outer) * pickCount.value + pick);
  return slot < 0 ? -1 : (position * slotCount.value + slot) * inner.value + within;
})");
}

int64_t wordsOf(const ir::Indexing& indexing, int64_t entries) {
  return indexing.batch * indexing.outer * entries * indexing.inner;
}

/// Atomic additions come in no set order, so the rounding of Float sums may differ from run to run.
void lowerScatterAdd(Lowering& step, const ir::Scatter& scatter) {
  const ir::Indexing& indexing = scatter.indexing;
  lower(step, plainCopy(wordsOf(indexing, product(indexing.extents))));

  const bool isFloat = scatter.type == ir::Type::Float;
  Shader shader;
  shader.source("picks", step.inputs[2]);
  shader.target("table", step.outputs[0]);
  defineTablePosition(step, shader, indexing);
  shader.add(R"(
layout(buffer_reference, buffer_reference_align = 4) buffer Sums { $0 at[]; };
void runAt(int position) {
  int target = tablePosition(position);
  if (target >= 0) atomicAdd(Sums(table).at[target], $1(picks.at[position]));
})",
             {isFloat ? "float" : "uint", isFloat ? "uintBitsToFloat" : ""});
  runEach(step, shader, wordsOf(indexing, indexing.count), 1);
}

/// The last pick for each slot wins, so picks first compete, and the table is then gathered from the winners.
void lowerScatterWrite(Lowering& step, const ir::Indexing& indexing) {
  const int64_t slots = product(indexing.extents);
  // For each slot of each batch, one more than the number of its pick, or zero.
  const Region winners = step.scratch(indexing.batch * slots);
  Shader clear;
  clear.add("uvec4 valueAt(int position) { return uvec4(0); }");
  computeEach(step, clear, winners, indexing.batch * slots, 1);

  Shader compete;
  compete.target("winners", winners);
  declareSizes(compete, indexing);
  defineSlots(step, compete, indexing);
  compete.add(R"(
void runAt(int position) {
  int slot = slotOf(position), pick = peel(position, pickCount);
  if (slot >= 0) atomicMax(winners.at[position * slotCount.value + slot], uint(pick + 1));
})");
  runEach(step, compete, indexing.batch * indexing.count, 1);

  Shader gather;
  const int width = widthFor(wordsOf(indexing, slots), {indexing.inner}, {step.inputs[0], step.inputs[2]});
  gather.constant("WIDTH", width);
  gather.source("table", step.inputs[0]);
  gather.source("picks", step.inputs[2]);
  gather.source("winners", winners);
  declareSizes(gather, indexing);
  gather.add(R"(
uvec4 valueAt(int position) {
  int line = position, within = peel(line, inner), slot = peel(line, slotCount);
  int pick = int(winners.at[quotient(line, outer) * slotCount.value + slot]) - 1;
  if (pick < 0) return load(table, position, WIDTH);
  return load(picks, (line * pickCount.value + pick) * inner.value + within, WIDTH);
})");
  computeEach(step, gather, step.outputs[0], wordsOf(indexing, slots), width);
}

}  // namespace

void lower(Lowering& step, const ir::Gather& gather) {
  const int64_t count = wordsOf(gather.indexing, gather.indexing.count);
  const int width = widthFor(count, {gather.indexing.inner}, {step.inputs[0]});
  Shader shader;
  shader.constant("WIDTH", width);
  shader.source("table", step.inputs[0]);
  defineTablePosition(step, shader, gather.indexing);
  shader.add(R"(
uvec4 valueAt(int position) {
  int source = tablePosition(position);
  if (source < 0) return uvec4(0);
  return load(table, source, WIDTH);
})");
  computeEach(step, shader, step.outputs[0], count, width);
}

void lower(Lowering& step, const ir::Scatter& scatter) {
  scatter.adds ? lowerScatterAdd(step, scatter) : lowerScatterWrite(step, scatter.indexing);
}

void lower(Lowering& step, const ir::SearchSorted& search) {
  Shader shader;
  shader.source("sorted", step.inputs[0]);
  shader.source("values", step.inputs[1]);
  shader.number("extent", search.extent);
  shader.divisor("valuesPerRow", search.count);
  shader.add(R"(
uvec4 valueAt(int position) {
  int first = quotient(position, valuesPerRow) * extent, low = 0, high = extent;
  while (low < high) {
    int middle = (low + high) >> 1;
    if ($0(sorted.at[first + middle]) $1 $0(values.at[position])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return uvec4(low);
})",
             {search.type == ir::Type::Float ? "uintBitsToFloat" : "int", search.upper ? "<=" : "<"});
  computeEach(step, shader, step.outputs[0], search.rows * search.count, 1);
}

}  // namespace pentad::vulkan
