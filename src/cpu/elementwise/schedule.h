#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cpu/elementwise/chain.h"
#include "cpu/movement/strided_view.h"
#include "ir/map.h"

namespace pentad::cpu {

/// How a Map is interpreted: how often each value changes, and where it is kept. Tiny ops make one at every
/// call, so it allocates only for strided inputs and leaves the unused ends of its arrays uninitialised.
struct MapSchedule {
  static constexpr int64_t kMaxBlockWords = 1024;
  static constexpr int kMaxOutputs = ir::kMaxMapInputs + ir::kMaxMapInstructions;
  /// An output may need an instruction of its own, to copy it.
  static constexpr int kMaxSteps = ir::kMaxMapInstructions + kMaxOutputs;
  static constexpr int kMaxRegisters = ir::kMaxMapInputs + kMaxSteps;
  /// An instruction in a chain may need another link, to load its first operand.
  static constexpr int kMaxLinks = 2 * ir::kMaxMapInstructions;
  static constexpr int kNone = -1;

  /// In order, so that an instruction's rate is the highest of its operands'.
  enum class Rate : uint8_t {
    Once,      ///< A scalar.
    Periodic,  ///< Such as one value for each channel: the same from one block to the next.
    Varying,
  };

  struct Value {
    Rate rate;
    int16_t slot;     ///< Counts splats for Once, and blocks otherwise.
    int16_t lastUse;  ///< The register of the last instruction that reads it.
    bool isOutput;
  };

  struct Input {
    int view;                         ///< Its place in `views`, or kNone if it is a scalar or contiguous.
    int64_t rowStride, columnStride;  ///< Along the Map's first and last axes.
  };

  /// How an instruction runs as part of a chain.
  struct ChainLink {
    int target;  ///< The instruction's register.
    LinkOp op;
    ir::Register operand;
    bool isStored;
  };

  /// The Varying instructions among the registers [begin, end), as links [firstLink, endLink).
  struct Chain {
    int begin, end, firstLink, endLink;
  };

  explicit MapSchedule(const ir::Map& map);

  int inputCount, registerCount;
  std::array<Input, ir::kMaxMapInputs> inputs;
  std::array<ir::Instruction, kMaxSteps> code;
  std::array<Value, kMaxRegisters> values;
  std::array<ir::Register, kMaxOutputs> outputs;
  std::vector<StridedView> views;

  int chainCount = 0;
  std::array<Chain, ir::kMaxMapInstructions / 2> chains;
  std::array<ChainLink, kMaxLinks> links;

  int splatSlots = 0;
  int blockSlots = 0;
  int blockSlotsWithInputs = 0;  ///< Contiguous inputs have slots too, which only rectangles use.

  int64_t size, columns;
  int64_t period = 1;  ///< Periodic values repeat after this many positions,
  int64_t span;        ///< but only between multiples of this.
  int64_t boundary;    ///< No block crosses a multiple of this.
  int64_t cost = 0;

 private:
  void addInput(const ir::Dims& dims, const ir::Strides& strides);
  bool notePeriod(const StridedView& view);
  void addInstruction(const ir::Instruction& instruction);
  void addOutput(ir::Register source, int output);
  void assignSlots();
  void findChains();
  void addChain(int begin, int end);
};

}  // namespace pentad::cpu
