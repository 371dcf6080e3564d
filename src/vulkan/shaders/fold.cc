#include "vulkan/shaders/fold.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "vulkan/shaders/elementwise.h"
#include "vulkan/shaders/library.h"

namespace pentad::vulkan {
namespace {

Word identityOf(ir::Opcode opcode, ir::Type type) {
  const auto pick = [&](float asFloat, int32_t asInt) {
    return type == ir::Type::Float ? std::bit_cast<Word>(asFloat) : static_cast<Word>(asInt);
  };
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (opcode == ir::Opcode::Maximum) return pick(-kInfinity, INT32_MIN);
  if (opcode == ir::Opcode::Minimum) return pick(kInfinity, INT32_MAX);
  return opcode == ir::Opcode::Mul ? pick(1, 1) : 0;
}

/// How a fold's terms are shared out: among the partners of a team within one group, and among `parts`
/// groups.
struct Sharing {
  int64_t adjacent;  ///< Consecutive threads that work on consecutive results.
  int64_t partners;
  int64_t parts;
};

Sharing shareOut(const Fold& fold) {
  constexpr int64_t kCoalesced = 32;
  constexpr int64_t kTermsWorthAPartner = 4;
  constexpr int64_t kTermsWorthAPart = 16;
  const int64_t items = fold.count / fold.width;
  // Rounding error grows with the length of a thread's own sum, too.
  const int64_t maxTerms = std::min<int64_t>(1024, kMaxLoopSteps / (fold.width + fold.loopStepsPerTerm));

  const int64_t adjacent =
      std::min(ceilPowerOfTwo(divideRoundingUp(fold.neighbours, fold.width)), kCoalesced);
  const int64_t wanted = std::max({divideRoundingUp(kBusyThreads, items),
                                   divideRoundingUp(fold.extent, maxTerms), kCoalesced / adjacent});
  const int64_t worthwhile = divideRoundingUp(fold.extent, kTermsWorthAPartner);
  const int64_t partners = ceilPowerOfTwo(std::min({wanted, worthwhile, kThreads / adjacent}));
  const int64_t partsToFill =
      std::min(kBusyThreads / (items * partners), fold.extent / (partners * kTermsWorthAPart));
  return {adjacent, partners, std::max(partsToFill, divideRoundingUp(fold.extent, partners * maxTerms))};
}

constexpr std::string_view kCombineLanes = R"(
uvec4 combineLanes(uvec4 left, uvec4 right) {
  [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) left[lane] = combine(left[lane], right[lane]);
  return left;
})";

constexpr std::string_view kUnrolledFold = R"(
void runAt(int position) {
  uvec4 total = term(position, 0);
  [[unroll]] for (int index = 1; index < EXTENT; ++index) total = combineLanes(total, term(position, index));
  finish(position, total);
})";

// The bits of a thread's index are, from the lowest: adjacent results, partners, and further results.
constexpr std::string_view kSharedFold = R"(
void runGroup(int group) {
  int part = group, block = peel(part, blocksPerPart), thread = threadIndex();
  int partners = 1 << partnerBits, partner = (thread >> adjacentBits) & (partners - 1);
  int item = (thread >> (adjacentBits + partnerBits) << adjacentBits) | (thread & ((1 << adjacentBits) - 1));
  int position = (block * (THREADS >> partnerBits) + item) * WIDTH;
  int first = part * termsPerPart, terms = position < resultCount ? min(termsPerPart, termCount - first) : 0;

  uvec4 total = uvec4(IDENTITY);
  int index = partner;
  for (; BATCH > 1 && index + (BATCH - 1) * partners < terms; index += BATCH * partners) {
    uvec4 batch[BATCH];
    [[unroll]] for (int k = 0; k < BATCH; ++k) batch[k] = term(position, first + index + k * partners);
    [[unroll]] for (int k = 0; k < BATCH; ++k) total = combineLanes(total, batch[k]);
  }
  for (; index < terms; index += partners) total = combineLanes(total, term(position, first + index));

  for (int bit = 1 << adjacentBits; bit < partners << adjacentBits; bit <<= 1) {
    total = combineLanes(total, exchange(total, bit));
  }
  if (partner == 0 && position < resultCount) finish(part * resultCount + position, total);
})";

}  // namespace

void defineCombine(Shader& shader, ir::Opcode opcode, ir::Type type) {
  shader.add(
      "const uint IDENTITY = $0u;\nuint combine(uint left, uint right) {\n$1return left;\n}",
      {std::to_string(identityOf(opcode, type)), opcodeStatement(opcode, type, "left", "left", "right")});
}

void defineExchange(Shader& shader) {
  shader.add(R"(
// Vulkan does not say how gl_LocalInvocationIndex falls into subgroups. Pipelines ask for full ones.
int threadIndex() { return int(gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID); }
shared uvec4 mailboxes[THREADS];
uvec4 exchange(uvec4 value, int bit) {
#if SHUFFLES
  if (bit < gl_SubgroupSize) return subgroupShuffleXor(value, bit);
#endif
  barrier();
  mailboxes[threadIndex()] = value;
  barrier();
  return mailboxes[threadIndex() ^ bit];
})");
}

Definition storeTo(const Region& output, std::string_view expression) {
  return [output, expression](Shader& shader) {
    shader.target("results", output);
    shader.add("void finish(int position, uvec4 value) { store(results, position, $0, WIDTH); }",
               {expression});
  };
}

Definition storeThroughEpilogue(const Lowering& step, int width) {
  return [&step, width](Shader& shader) {
    defineEpilogue(shader, step, width);
    shader.add("void finish(int position, uvec4 value) { storeResult(position, value); }");
  };
}

void runFold(Lowering& step, const Fold& fold) {
  checkAddressable(fold.count);
  Shader shader;
  shader.constant("WIDTH", fold.width);
  defineCombine(shader, fold.opcode, fold.type);
  shader.add(kCombineLanes);
  fold.defineTerm(shader);
  if (fold.unrolls) {
    fold.defineFinish(shader);
    shader.constant("EXTENT", fold.extent);
    shader.add(kUnrolledFold);
    return runEach(step, shader, fold.count, fold.width);
  }

  const Sharing sharing = shareOut(fold);
  const int64_t termsPerPart = divideRoundingUp(fold.extent, sharing.parts);
  const int64_t parts = divideRoundingUp(fold.extent, termsPerPart);
  const int64_t blocks = divideRoundingUp(fold.count / fold.width, kThreads / sharing.partners);
  const Region partials = step.scratch(parts > 1 ? parts * fold.count : 0);
  (parts > 1 ? storeTo(partials) : fold.defineFinish)(shader);
  // Loading several terms before using any hides the memory's latency.
  constexpr int64_t kBatch = 4;
  shader.constant("BATCH", fold.count * fold.extent < kSmallJob ? 1 : kBatch);
  shader.number("resultCount", fold.count);
  shader.number("termCount", fold.extent);
  shader.number("termsPerPart", termsPerPart);
  shader.number("adjacentBits", std::countr_zero<uint64_t>(sharing.adjacent));
  shader.number("partnerBits", std::countr_zero<uint64_t>(sharing.partners));
  shader.divisor("blocksPerPart", blocks);
  defineExchange(shader);
  shader.add(kSharedFold);
  step.dispatch(shader, parts * blocks);
  if (parts > 1) combineParts(step, fold, partials, parts);
}

void combineParts(Lowering& step, Fold fold, const Region& partials, int64_t parts) {
  fold.extent = parts;
  fold.neighbours = fold.count;
  fold.loopStepsPerTerm = 1;
  fold.defineTerm = [&](Shader& shader) {
    shader.source("partials", partials);
    shader.add(R"(
uvec4 term(int position, int part) { return load(partials, part * resultCount + position, WIDTH); })");
  };
  runFold(step, fold);
}

}  // namespace pentad::vulkan
