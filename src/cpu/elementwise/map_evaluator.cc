#include "cpu/elementwise/map_evaluator.h"

#include <algorithm>
#include <numeric>

#include "cpu/elementwise/block_functions.h"
#include "cpu/movement/plane.h"

namespace pentad::cpu {
namespace {

using Rate = MapSchedule::Rate;
constexpr int kNone = MapSchedule::kNone;

/// All the blocks of one evaluation. The rest of the L1 cache is left to its inputs and outputs.
constexpr int64_t kBlockBudgetWords = 5120;

/// A narrower rectangle is gathered into blocks, and not run row by row.
constexpr int64_t kMinColumnsInPlace = 128;

/// The registers of one evaluation, and the memory behind them.
class Frame {
 public:
  Frame(const MapSchedule& schedule, std::span<const Word* const> inputs, int slots)
      : schedule_(schedule), functions_(blockFunctions()), inputs_(inputs) {
    if (slots * slotWords_ > kBlockBudgetWords) {
      constexpr int64_t kChainWords = kChainVectors * kMaxLanes;
      slotWords_ = kBlockBudgetWords / slots;
      slotWords_ -= slotWords_ % (slotWords_ >= kChainWords ? kChainWords : kMaxLanes);
    }
    for (int target = 0; target < schedule.registerCount; ++target) {
      const MapSchedule::Value& value = schedule.values[target];
      if (value.rate != Rate::Once) {
        // An input that is read where it lies has no block.
        place(target, value.slot < slots ? block(target) : blocks_, 1);
        continue;
      }
      Word* splat = splats_ + value.slot * kSplatWords;
      place(target, splat, 0);
      if (target < schedule.inputCount) {
        std::fill_n(splat, kSplatWords, *inputs[target]);
      } else {
        runInstruction(target, 0, kSplatWords);
      }
    }
  }

  int64_t slotWords() const { return slotWords_; }

  /// Makes an input's stream the row-major positions [position, position + count).
  void loadRange(int input, int64_t position, int64_t count) {
    const Word* source = inputs_[input];
    if (schedule_.inputs[input].view == kNone) {
      streams_[input].words = source + position;
      return;
    }
    const StridedView& view = schedule_.views[schedule_.inputs[input].view];
    const auto [rowLength, stride] = view.axes().back();
    const bool isInOneRow = count <= rowLength && position % rowLength + count <= rowLength;
    if (isInOneRow && stride == 1) {
      streams_[input] = {source + offsetOf(view.axes(), position), 1};
    } else if (isInOneRow && stride == 0) {
      std::fill_n(block(input), kSplatWords, source[offsetOf(view.axes(), position)]);
      streams_[input] = {block(input), 0};
    } else {
      view.copyRange(source, position, position + count, block(input));
      streams_[input] = {block(input), 1};
    }
  }

  void loadRectangle(int input, const Rectangle& part) {
    const auto [view, rowStride, columnStride] = schedule_.inputs[input];
    copyPlane(inputs_[input] + part.row * rowStride + part.column * columnStride,
              {part.rows, part.columns, rowStride, columnStride, part.columns}, block(input));
  }

  /// Has instructions write straight to the outputs, and not to their slots.
  void aimAt(std::span<Word* const> outputs, int64_t offset) {
    for (size_t output = 0; output < outputs.size(); ++output) {
      place(schedule_.outputs[output], outputs[output] + offset, 1);
    }
  }

  /// Runs the instructions of at least this rate.
  void compute(Rate rate, int64_t count) {
    if (rate == Rate::Periodic) {
      runInstructions(Rate::Periodic, schedule_.inputCount, schedule_.registerCount, 0, count);
    }
    int next = schedule_.inputCount;
    for (const MapSchedule::Chain& chain : std::span(schedule_.chains.data(), schedule_.chainCount)) {
      runInstructions(Rate::Varying, next, chain.begin, 0, count);
      const int64_t done = runLinks(chain, count);
      if (done < count) runInstructions(Rate::Varying, chain.begin, chain.end, done, count);
      next = chain.end;
    }
    runInstructions(Rate::Varying, next, schedule_.registerCount, 0, count);
  }

  /// Copies results out of their slots, as rows that are `stride` apart.
  void storeResults(std::span<Word* const> outputs, int64_t offset, int64_t rows, int64_t columns,
                    int64_t stride) {
    for (size_t output = 0; output < outputs.size(); ++output) {
      copyPlane(block(schedule_.outputs[output]), {rows, columns, columns, 1, stride},
                outputs[output] + offset);
    }
  }

 private:
  Word* block(int value) { return blocks_ + schedule_.values[value].slot * slotWords_; }

  void place(int value, Word* words, int64_t step) {
    results_[value] = words;
    streams_[value] = {words, step};
  }

  /// For the positions [begin, end) of the block.
  void runInstruction(int target, int64_t begin, int64_t end) {
    const ir::Instruction& instruction = schedule_.code[target - schedule_.inputCount];
    const auto operand = [&](int index) {
      const auto [words, step] = streams_[instruction.operands[index]];
      return Stream{words + begin * step, step};
    };
    const BlockFunction function =
        functions_[static_cast<int>(instruction.opcode)][static_cast<int>(instruction.type)];
    function(operand(0), operand(1), operand(2), results_[target] + begin, end - begin);
  }

  void runInstructions(Rate rate, int firstTarget, int endTarget, int64_t begin, int64_t end) {
    for (int target = firstTarget; target < endTarget; ++target) {
      if (schedule_.values[target].rate == rate) runInstruction(target, begin, end);
    }
  }

  int64_t runLinks(const MapSchedule::Chain& chain, int64_t count) {
    std::array<MapLink, MapSchedule::kMaxLinks> links;
    for (int i = chain.firstLink; i < chain.endLink; ++i) {
      const auto [target, op, operand, isStored] = schedule_.links[i];
      links[i] = {op, streams_[operand], isStored ? results_[target] : nullptr};
    }
    return runMapChain(std::span(links.data() + chain.firstLink, links.data() + chain.endLink), count);
  }

  static_assert(kBlockBudgetWords / MapSchedule::kMaxRegisters >= kSplatWords);

  const MapSchedule& schedule_;
  const BlockFunctions& functions_;
  std::span<const Word* const> inputs_;
  int64_t slotWords_ = MapSchedule::kMaxBlockWords;
  std::array<Stream, MapSchedule::kMaxRegisters> streams_;
  std::array<Word*, MapSchedule::kMaxRegisters> results_;
  alignas(64) Word blocks_[kBlockBudgetWords + kMaxLanes];
  alignas(64) Word splats_[(ir::kMaxMapInputs + ir::kMaxMapInstructions) * kSplatWords];
};

/// Whether writing some output at once would destroy an input that a later instruction reads.
bool overwritesLiveInput(const MapSchedule& schedule, std::span<const Word* const> inputs,
                         std::span<Word* const> outputs, int64_t begin) {
  for (size_t output = 0; output < outputs.size(); ++output) {
    const int result = schedule.outputs[output];
    for (int input = 0; input < schedule.inputCount; ++input) {
      const MapSchedule::Value& value = schedule.values[input];
      const bool isContiguous = value.rate == Rate::Varying && schedule.inputs[input].view == kNone;
      if (isContiguous && value.lastUse > result && inputs[input] + begin == outputs[output]) return true;
    }
  }
  return false;
}

/// The longest block that is whole periods, and if it can be, whole vectors.
int64_t blockLength(int64_t slotWords, int64_t period) {
  if (period == 1 || period > slotWords) return slotWords;
  for (const int64_t alignment : {kChainVectors * kMaxLanes, kMaxLanes}) {
    if (const int64_t unit = std::lcm(period, alignment); unit <= slotWords) {
      return slotWords - slotWords % unit;
    }
  }
  return slotWords - slotWords % period;
}

}  // namespace

void MapEvaluator::run(std::span<const Word* const> inputs, std::span<Word* const> outputs, int64_t begin,
                       int64_t end) const {
  const MapSchedule& schedule = schedule_;
  Frame frame(schedule, inputs, schedule.blockSlots);
  const bool defersStores = overwritesLiveInput(schedule, inputs, outputs, begin);
  const int64_t length = blockLength(frame.slotWords(), schedule.period);

  // Which positions the periodic values were last computed for, less any whole periods within a span.
  int64_t heldPosition = kNone;
  int64_t heldCount = 0;
  int64_t stop = begin;
  for (int64_t position = begin, count = 0; position < end; position += count) {
    if (position == stop) {
      stop = schedule.boundary >= end ? end : std::min(end, roundUp(position + 1, schedule.boundary));
    }
    count = std::min(length, stop - position);

    Rate rate = Rate::Varying;
    if (schedule.period > 1) {
      const int64_t equivalent = position - position % schedule.span + position % schedule.period;
      if (equivalent != heldPosition || count > heldCount) {
        rate = Rate::Periodic;
        heldPosition = equivalent;
        heldCount = count;
      }
    }
    for (int input = 0; input < schedule.inputCount; ++input) {
      if (schedule.values[input].rate >= rate) frame.loadRange(input, position, count);
    }
    if (!defersStores) frame.aimAt(outputs, position - begin);
    frame.compute(rate, count);
    if (defersStores) frame.storeResults(outputs, position - begin, 1, count, count);
  }
}

void MapEvaluator::runRectangle(std::span<const Word* const> inputs, std::span<Word* const> outputs,
                                int64_t rowBegin, int64_t rowEnd, int64_t columnBegin,
                                int64_t columnEnd) const {
  const MapSchedule& schedule = schedule_;
  const int64_t width = schedule.columns;
  const int64_t columns = columnEnd - columnBegin;
  const auto runFrom = [&](int64_t position, int64_t count) {
    std::array<Word*, MapSchedule::kMaxOutputs> targets;
    for (size_t output = 0; output < outputs.size(); ++output) targets[output] = outputs[output] + position;
    run(inputs, std::span(targets.data(), outputs.size()), position, position + count);
  };
  if (columns == width || columns == 0) return runFrom(rowBegin * width, (rowEnd - rowBegin) * columns);

  Frame frame(schedule, inputs, schedule.blockSlotsWithInputs);
  if (columns >= std::min(kMinColumnsInPlace, frame.slotWords())) {
    for (int64_t row = rowBegin; row < rowEnd; ++row) runFrom(row * width + columnBegin, columns);
    return;
  }
  // With two axes, a periodic value is one that is the same in every row.
  const int64_t blockRows = frame.slotWords() / columns;
  for (int64_t row = rowBegin; row < rowEnd; row += blockRows) {
    const Rectangle part{row, std::min(blockRows, rowEnd - row), columnBegin, columns};
    const Rate rate = row == rowBegin ? Rate::Periodic : Rate::Varying;
    for (int input = 0; input < schedule.inputCount; ++input) {
      if (schedule.values[input].rate >= rate) frame.loadRectangle(input, part);
    }
    frame.compute(rate, part.rows * columns);
    frame.storeResults(outputs, row * width + columnBegin, part.rows, columns, width);
  }
}

}  // namespace pentad::cpu
