#include "cpu/map_evaluator.h"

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
    if (slots * slotWords_ > kBlockBudgetWords)
      slotWords_ = kBlockBudgetWords / slots / kMaxLanes * kMaxLanes;
    for (int target = 0; target < schedule.registerCount; ++target) {
      const MapSchedule::Value& value = schedule.values[target];
      if (value.rate != Rate::Once) {
        streams_[target] = {block(target), 1};
        continue;
      }
      Word* splat = splats_ + value.slot * kSplatWords;
      streams_[target] = {splat, 0};
      if (target < schedule.inputCount) {
        std::fill_n(splat, kSplatWords, *inputs[target]);
      } else {
        runInstruction(target, splat, kSplatWords);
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
      streams_[input] = {source + view.offsetOf(position), 1};
    } else if (isInOneRow && stride == 0) {
      std::fill_n(block(input), kSplatWords, source[view.offsetOf(position)]);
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

  /// Runs the instructions of at least this rate. Results go to their slots, or to `targets` if there are
  /// any.
  void compute(Rate rate, int64_t count, std::span<Word* const> targets, int64_t offset) {
    for (int target = schedule_.inputCount; target < schedule_.registerCount; ++target) {
      const MapSchedule::Value& value = schedule_.values[target];
      if (value.rate < rate) continue;
      Word* results =
          value.output == kNone || targets.empty() ? block(target) : targets[value.output] + offset;
      runInstruction(target, results, count);
      streams_[target].words = results;
    }
  }

  /// Copies results out of their slots, as rows that are `stride` apart.
  void storeResults(std::span<Word* const> outputs, int64_t offset, int64_t rows, int64_t columns,
                    int64_t stride) {
    for (int source = schedule_.inputCount; source < schedule_.registerCount; ++source) {
      const int output = schedule_.values[source].output;
      if (output != kNone)
        copyPlane(block(source), {rows, columns, columns, 1, stride}, outputs[output] + offset);
    }
  }

 private:
  Word* block(int value) { return blocks_ + schedule_.values[value].slot * slotWords_; }

  void runInstruction(int target, Word* results, int64_t count) {
    const auto& [opcode, type, operands] = schedule_.code[target - schedule_.inputCount];
    const BlockFunction function = functions_[static_cast<int>(opcode)][static_cast<int>(type)];
    function(streams_[operands[0]], streams_[operands[1]], streams_[operands[2]], results, count);
  }

  static_assert(kBlockBudgetWords / MapSchedule::kMaxRegisters >= kSplatWords);

  const MapSchedule& schedule_;
  const BlockFunctions& functions_;
  std::span<const Word* const> inputs_;
  int64_t slotWords_ = MapSchedule::kMaxBlockWords;
  std::array<Stream, MapSchedule::kMaxRegisters> streams_;
  alignas(64) Word blocks_[kBlockBudgetWords + kMaxLanes];
  alignas(64) Word splats_[(ir::kMaxMapInputs + ir::kMaxMapInstructions) * kSplatWords];
};

/// Whether writing some output at once would destroy an input that a later instruction reads.
bool overwritesLiveInput(const MapSchedule& schedule, std::span<const Word* const> inputs,
                         std::span<Word* const> outputs, int64_t begin) {
  for (int result = schedule.inputCount; result < schedule.registerCount - 1; ++result) {
    const int output = schedule.values[result].output;
    if (output == kNone) continue;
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
  const int64_t aligned = std::lcm(period, kMaxLanes);
  return slotWords - slotWords % (aligned <= slotWords ? aligned : period);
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
    if (position == stop)
      stop = schedule.boundary >= end ? end : std::min(end, roundUp(position + 1, schedule.boundary));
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
    frame.compute(rate, count, defersStores ? std::span<Word* const>() : outputs, position - begin);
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
    frame.compute(rate, part.rows * columns, {}, 0);
    frame.storeResults(outputs, row * width + columnBegin, part.rows, columns, width);
  }
}

}  // namespace pentad::cpu
