// Work along one axis: reductions, softmax and scans.
#include <algorithm>
#include <bit>

#include "vulkan/shaders/elementwise.h"
#include "vulkan/shaders/fold.h"

namespace pentad::vulkan {
namespace {

ir::Opcode opcodeOf(ir::Reduce::Kind kind) {
  switch (kind) {
    case ir::Reduce::Kind::Sum:
    case ir::Reduce::Kind::Mean:
      return ir::Opcode::Add;
    case ir::Reduce::Kind::Product:
      return ir::Opcode::Mul;
    case ir::Reduce::Kind::Max:
      return ir::Opcode::Maximum;
    case ir::Reduce::Kind::Min:
      return ir::Opcode::Minimum;
  }
  return {};
}

/// Defines `int elementAt(int line, int index)`, where `line` is a position in [outer, inner].
void defineAxis(Shader& shader, const ir::AxisSplit& axis) {
  shader.number("extent", axis.extent);
  shader.divisor("inner", axis.inner);
  shader.add(R"(
int elementAt(int line, int index) {
  int within = peel(line, inner);
  return (line * extent + index) * inner.value + within;
})");
}

/// A fold, still without a finish, of the word that `expression` makes from each `element` of x (`value`, as
/// a float), its `index`, and an earlier result for the same line: `known.at[position]` (`knownValue`).
Fold foldAlong(const ir::AxisSplit& axis, const Region& x, const Region& known, std::string_view expression) {
  const auto defineTerm = [=](Shader& shader) {
    shader.source("x", x);
    shader.source("known", known);
    defineAxis(shader, axis);
    shader.add(R"(
uvec4 term(int position, int index) {
  uint element = x.at[elementAt(position, index)];
  float value = uintBitsToFloat(element), knownValue = uintBitsToFloat(known.at[position]);
  return uvec4($0);
})",
               {expression});
  };
  return {.count = axis.outer * axis.inner,
          .extent = axis.extent,
          .neighbours = axis.inner,
          .defineTerm = defineTerm};
}

/// The most loop steps that the Map's code can take for one quad.
int64_t loopSteps(const ir::Map& map) {
  const auto loops = [](const ir::Instruction& instruction) {
    return instruction.opcode == ir::Opcode::Pow || instruction.opcode == ir::Opcode::Mod;
  };
  return kQuad * (2 + 32 * std::count_if(map.code.begin(), map.code.end(), loops));
}

// Each row has a team of threads, which reads it three times; the last two come from the cache.
constexpr std::string_view kSoftmax = R"(
void runGroup(int group) {
  int partners = 1 << partnerBits, partner = threadIndex() & (partners - 1);
  int row = group * (THREADS >> partnerBits) + (threadIndex() >> partnerBits);
  int first = row * extent + partner * WIDTH, end = row < rows ? (row + 1) * extent : 0, stride = partners * WIDTH;

  vec4 largest = vec4(-INFINITY);
  for (int at = first; at < end; at += stride) largest = max(largest, loadFloats(x, at, WIDTH));
  float shift = max(max(largest.x, largest.y), max(largest.z, largest.w));
  for (int bit = 1; bit < partners; bit <<= 1) shift = max(shift, uintBitsToFloat(exchange(uvec4(word(shift)), bit).x));

  float sum = 0.0;
  for (int at = first; at < end; at += stride) {
    vec4 values = loadFloats(x, at, WIDTH);
    [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) sum += exponential(values[lane] - shift);
  }
  for (int bit = 1; bit < partners; bit <<= 1) sum += uintBitsToFloat(exchange(uvec4(word(sum)), bit).x);

  for (int at = first; at < end; at += stride) {
    vec4 values = loadFloats(x, at, WIDTH);
    [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) values[lane] = exponential(values[lane] - shift) / sum;
    store(y, at, words(values), WIDTH);
  }
})";

/// Rows too long for one group take three passes.
void lowerLongSoftmax(Lowering& step, const ir::Softmax& softmax) {
  const ir::AxisSplit axis{softmax.rows, softmax.extent, 1};
  const Region x = step.inputs[0], shifts = step.scratch(softmax.rows), sums = step.scratch(softmax.rows);
  Fold largest = foldAlong(axis, x, x, "element");
  largest.opcode = ir::Opcode::Maximum;
  largest.defineFinish = storeTo(shifts);
  runFold(step, largest);
  Fold sum = foldAlong(axis, x, shifts, "word(exponential(value - knownValue))");
  sum.defineFinish = storeTo(sums);
  runFold(step, sum);

  constexpr ir::Type kFloat = ir::Type::Float;
  step.inputs = {x, shifts, sums};
  lower(step, ir::Map{.dims = {softmax.rows, softmax.extent},
                      .inputs = {{softmax.extent, 1}, {1, 0}, {1, 0}},
                      .code = {{ir::Opcode::Sub, kFloat, {0, 1}},
                               {ir::Opcode::Exp, kFloat, {3}},
                               {ir::Opcode::Div, kFloat, {4, 2}}},
                      .outputs = {5}});
}

// A thread walks one run of a line. Runs are numbered like [outer, runs, inner], in the scan's direction.
constexpr std::string_view kScanRun = R"(
void runAt(int position) {
  int outer = position, within = peel(outer, inner), run = peel(outer, runs);
  uint total = HAS_CARRIES ? carries.at[position] : IDENTITY;
  for (int index = run * runLength; index < min((run + 1) * runLength, extent); ++index) {
    int element = elementAt(outer * inner.value + within, isReversed != 0 ? extent - 1 - index : index);
    uint next = combine(total, x.at[element]);
    if (!ONLY_TOTALS) y.at[element] = isExclusive != 0 ? total : next;
    total = next;
  }
  if (ONLY_TOTALS) y.at[position] = total;
})";

/// Long lines are cut into runs. A scan of the runs' totals then gives each run what to begin with.
void lowerScan(Lowering& step, const ir::Scan& scan, const Region& x, const Region& y) {
  constexpr int64_t kShortRun = 32, kLongRun = 1024;
  const auto [outer, extent, inner] = scan.axis;
  const int64_t runLength = outer * inner >= kBusyThreads / kShortRun && inner > 1 ? kLongRun : kShortRun;
  const int64_t runs = divideRoundingUp(extent, runLength), count = outer * runs * inner;
  const auto walkRuns = [&](const Region& target, bool onlyTotals, const Region* carries) {
    Shader shader;
    shader.flag("ONLY_TOTALS", onlyTotals);
    shader.flag("HAS_CARRIES", carries != nullptr);
    shader.source("x", x);
    shader.source("carries", carries ? *carries : x);
    shader.target("y", target);
    shader.divisor("runs", runs);
    shader.number("runLength", runLength);
    shader.number("isReversed", scan.reversed);
    shader.number("isExclusive", scan.exclusive);
    defineAxis(shader, scan.axis);
    defineCombine(shader, scan.multiplies ? ir::Opcode::Mul : ir::Opcode::Add, scan.type);
    shader.add(kScanRun);
    runEach(step, shader, count, 1);
  };
  if (runs == 1) return walkRuns(y, false, nullptr);
  const Region totals = step.scratch(count), carries = step.scratch(count);
  walkRuns(totals, true, nullptr);
  lowerScan(step, {scan.multiplies, true, false, scan.type, {outer, runs, inner}}, totals, carries);
  walkRuns(y, false, &carries);
}

}  // namespace

void lower(Lowering& step, const ir::Reduce& reduce) {
  const ir::AxisSplit& axis = reduce.axis;
  const int64_t elements = axis.outer * axis.extent * axis.inner;
  const ir::Map map = step.fused ? *step.fused : plainCopy(elements);
  // A quad holds four results, or else four terms of one.
  const int loadWidth = widthFor(elements, {map.dims.back(), axis.inner > 1 ? axis.inner : axis.extent}, {});
  const int termsPerLoad = axis.inner > 1 ? 1 : loadWidth;

  const auto defineTerm = [&](Shader& shader) {
    shader.constant("TERMS_PER_LOAD", termsPerLoad);
    defineAxis(shader, axis);
    defineMap(shader, map, step.inputs, loadWidth);
    shader.add(R"(
uvec4 term(int position, int index) {
  uvec4 values[1];
  evaluate(elementAt(position, index * TERMS_PER_LOAD), values);
  uvec4 quad = values[0];
  return TERMS_PER_LOAD == 1 ? quad : uvec4(combine(combine(quad.x, quad.y), combine(quad.z, quad.w)));
})");
  };
  const auto defineMean = [&](Shader& shader) {
    shader.real("meanOf", axis.extent);
    storeTo(step.outputs[0], "words(divide(uintBitsToFloat(value), meanOf))")(shader);
  };
  runFold(step,
          {.count = axis.outer * axis.inner,
           .extent = axis.extent / termsPerLoad,
           .neighbours = axis.inner,
           .width = loadWidth / termsPerLoad,
           .opcode = opcodeOf(reduce.kind),
           .type = reduce.type,
           .loopStepsPerTerm = loopSteps(map),
           .defineTerm = defineTerm,
           .defineFinish = reduce.kind == ir::Reduce::Kind::Mean ? defineMean : storeTo(step.outputs[0])});
}

/// Finds the best value, and then the least index that holds it.
void lower(Lowering& step, const ir::ArgReduce& reduce) {
  const bool isFloat = reduce.type == ir::Type::Float;
  const Region x = step.inputs[0], best = step.scratch(reduce.axis.outer * reduce.axis.inner);
  Fold values = foldAlong(reduce.axis, x, x, isFloat ? "isNan(value) ? IDENTITY : element" : "element");
  values.opcode = reduce.largest ? ir::Opcode::Maximum : ir::Opcode::Minimum;
  values.type = reduce.type;
  values.defineFinish = storeTo(best);
  runFold(step, values);

  Fold indices = foldAlong(reduce.axis, x, best,
                           isFloat ? "value == knownValue ? index : IDENTITY"
                                   : "element == known.at[position] ? index : IDENTITY");
  indices.opcode = ir::Opcode::Minimum;
  indices.type = ir::Type::Int;
  indices.defineFinish = storeTo(step.outputs[0], "value.x == IDENTITY ? uvec4(0) : value");
  runFold(step, indices);
}

void lower(Lowering& step, const ir::Softmax& softmax) {
  constexpr int64_t kWordsPerPartner = 16, kMaxExtent = 256 * kThreads;
  if (softmax.extent > kMaxExtent) return lowerLongSoftmax(step, softmax);
  const int64_t partners =
      ceilPowerOfTwo(std::min(divideRoundingUp(softmax.extent, kWordsPerPartner), kThreads));
  Shader shader;
  shader.constant("WIDTH", widthFor(softmax.rows * softmax.extent, {softmax.extent}, {step.inputs[0]}));
  shader.source("x", step.inputs[0]);
  shader.target("y", step.outputs[0]);
  shader.number("rows", softmax.rows);
  shader.number("extent", softmax.extent);
  shader.number("partnerBits", std::countr_zero<uint64_t>(partners));
  defineExchange(shader);
  shader.add(kSoftmax);
  step.dispatch(shader, divideRoundingUp(softmax.rows, kThreads / partners));
}

void lower(Lowering& step, const ir::Scan& scan) {
  lowerScan(step, scan, step.inputs[0], step.outputs[0]);
}

}  // namespace pentad::vulkan
