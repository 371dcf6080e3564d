#include <unistd.h>

#include <algorithm>

#include "cpu/bands/chain.h"
#include "plan/passes.h"

namespace pentad::cpu {
namespace {

/// Each thread recomputes the rows at its borders, and more of them in a longer chain.
constexpr size_t kMaxMembers = 6;
/// Enough for threads to balance their loads.
constexpr int64_t kMinBands = 8;
/// Calling a kernel costs as much as sending this many words through the L3 cache.
constexpr int64_t kCallWords = 2048;

int64_t cacheWords() {
  constexpr int64_t kSmallestL2 = 512 << 10;
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const int64_t bytes = std::max<int64_t>(kSmallestL2, sysconf(_SC_LEVEL2_CACHE_SIZE));
#else
  const int64_t bytes = kSmallestL2;
#endif
  return bytes / static_cast<int64_t>(sizeof(Word));
}

/// Up to this size, the cores' caches and prefetchers hide a whole value's traffic unaided.
int64_t harmlessWords() {
  return 3 * cacheWords();
}

/// Puts the step before the chain at its front, if only the chain reads it, and row by row.
bool extend(Chain& chain, const ir::Program& program, const plan::Usage& usage) {
  const ir::Step& step = program.steps[chain.firstStep - 1];
  const ir::ValueId value = step.outputs[0];
  std::optional<ImageRows> wanted;
  int reads = 0;
  for (Chain::Member& member : chain.members) {
    const std::vector<ir::Operand>& inputs = member.rows.step().inputs;
    for (size_t input = 0; input < inputs.size(); ++input) {
      if (member.sources[input] != Chain::kOutside) ++member.sources[input];
      if (inputs[input].value != value) continue;
      const ImageRows rows = member.rows.inputRows(input);
      const bool readsAll =
          rows.images * rows.rows * member.rows.inputRowWords(input) == program.sizes[value];
      if (!member.rows.readsWholeRows(input) || !readsAll || wanted.value_or(rows) != rows) return false;
      wanted = rows;
      member.sources[input] = 0;
      ++reads;
    }
  }
  if (reads != usage.readers[value] || usage.isOutput[value]) return false;
  const std::optional<RowStep> rows = RowStep::of(step, program, wanted);
  if (!rows) return false;
  chain.members.insert(chain.members.begin(), {*rows, std::vector(step.inputs.size(), Chain::kOutside)});
  --chain.firstStep;
  return true;
}

/// A step with no window takes the rows of the nearest one before it that has.
std::optional<RowStep> lastMember(const ir::Program& program, size_t index) {
  for (size_t back = 0; back < kMaxMembers && back <= index; ++back) {
    const std::optional<RowStep> source = RowStep::of(program.steps[index - back], program, std::nullopt);
    if (source) return back == 0 ? source : RowStep::of(program.steps[index], program, source->outputRows());
  }
  return std::nullopt;
}

struct Estimate {
  int64_t heldWords = 0;   ///< In the cache at once.
  int64_t savedWords = 0;  ///< Spared the trip to the L3 cache and back, less what bands cost.
};

Estimate estimate(const Chain& chain, const ir::Program& program) {
  const int64_t bands = chain.bandsPerImage;
  const int64_t allBands = bands * chain.members.back().rows.outputRows().images;
  const std::vector<Chain::Work> work = chain.workFor((bands - 1) / 2, bands > 2);
  const std::vector<Chain::Work> coldWork = chain.workFor(bands / 2, false);
  Estimate result;
  for (size_t index = 0; index < chain.members.size(); ++index) {
    const RowStep& rows = chain.members[index].rows;
    const ir::Step& step = rows.step();
    const auto [computed, firstHeld] = work[index];
    if (std::holds_alternative<ir::Conv>(step.primitive)) {
      result.heldWords += program.sizes[step.inputs[1].value];
    }
    result.savedWords -= allBands * kCallWords;
    if (index + 1 == chain.members.size()) break;
    result.heldWords += (computed.end - firstHeld) * rows.outputRowWords();

    const int64_t words = program.sizes[step.outputs[0]];
    result.savedWords += std::max<int64_t>(0, words - harmlessWords());
    const int64_t movedWords = allBands * (computed.begin - firstHeld) * rows.outputRowWords();
    result.savedWords -= movedWords / 2;
    // A few bands start cold, and a word of traffic is worth about this much arithmetic.
    constexpr int64_t kColdBands = 2;
    constexpr int64_t kFlopsPerWord = 24;
    const int64_t repeatedRows = std::max<int64_t>(0, coldWork[index].computed.count() - computed.count());
    const int64_t flopsPerRow = ir::flopCount(step) / (rows.outputRows().images * rows.outputRows().rows);
    result.savedWords -= kColdBands * repeatedRows * flopsPerRow / kFlopsPerWord;
  }
  return result;
}

/// Gives the chain the tallest bands that fit, and returns the words that it saves.
int64_t fitBands(Chain& chain, const ir::Program& program) {
  const auto [images, rows] = chain.members.back().rows.outputRows();
  for (int64_t bands = divideRoundingUp(kMinBands, images);; bands += divideRoundingUp(bands, 4)) {
    chain.bandsPerImage = std::min(rows, bands);
    const auto [heldWords, savedWords] = estimate(chain, program);
    if (heldWords <= cacheWords() / 2) return savedWords;
    // Single rows that spill a little are still better than a whole image that spills to memory.
    if (chain.bandsPerImage == rows) return heldWords <= 2 * cacheWords() ? savedWords / 2 : 0;
  }
}

}  // namespace

std::vector<Chain::Work> Chain::workFor(int64_t band, bool continues) const {
  const std::vector<Work> before = continues ? workFor(band - 1, false) : std::vector<Work>();
  std::vector<RowRange> needed(members.size(), {INT64_MAX, 0});
  const int64_t height = members.back().rows.outputRows().rows;
  needed.back() = {height * band / bandsPerImage, height * (band + 1) / bandsPerImage};
  std::vector<Work> work(members.size());
  for (size_t index = members.size(); index-- > 0;) {
    const RowRange computed = {continues ? before[index].computed.end : needed[index].begin,
                               needed[index].end};
    work[index] = {computed, std::min(needed[index].begin, computed.begin)};
    const auto& [rows, sources] = members[index];
    for (size_t input = 0; input < sources.size(); ++input) {
      if (sources[input] == kOutside) continue;
      const RowRange read = rows.rowsRead(input, computed);
      RowRange& range = needed[sources[input]];
      range = {std::min(range.begin, read.begin), std::max(range.end, read.end)};
    }
  }
  return work;
}

std::vector<Chain> findChains(const ir::Program& program) {
  const plan::Usage usage(program);
  // For each count of leading steps: the most that chains among them can save, and the one that ends there.
  std::vector<int64_t> saved(program.steps.size() + 1);
  std::vector<std::optional<Chain>> ending(saved.size());
  for (size_t end = 2; end < saved.size(); ++end) {
    saved[end] = saved[end - 1];
    const ir::Step& last = program.steps[end - 1];
    const std::optional<RowStep> rows = lastMember(program, end - 1);
    if (!rows) continue;
    Chain chain{end - 1, {{*rows, std::vector(last.inputs.size(), Chain::kOutside)}}};
    bool hasLargeValue = false;
    while (chain.firstStep > 0 && chain.members.size() < kMaxMembers && extend(chain, program, usage)) {
      hasLargeValue |= program.sizes[program.steps[chain.firstStep].outputs[0]] > harmlessWords();
      const int64_t total = saved[chain.firstStep] + (hasLargeValue ? fitBands(chain, program) : 0);
      if (total <= saved[end]) continue;
      saved[end] = total;
      ending[end] = chain;
    }
  }

  std::vector<Chain> chains;
  for (size_t end = program.steps.size(); end > 0; end = ending[end] ? ending[end]->firstStep : end - 1) {
    if (ending[end]) chains.push_back(*ending[end]);
  }
  std::reverse(chains.begin(), chains.end());
  return chains;
}

}  // namespace pentad::cpu
