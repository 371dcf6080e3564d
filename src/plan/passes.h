// The planner's passes, in the order that they run. Each leaves a valid program with the same meaning.
#pragma once

#include <vector>

#include "ir/program.h"

namespace pentad::plan {

/// Who writes and who reads each value.
struct Usage {
  static constexpr int kNoStep = -1;

  explicit Usage(const ir::Program& program);

  bool hasOneReader(ir::ValueId value) const { return readers[value] == 1 && !isOutput[value]; }

  std::vector<int> writer;
  std::vector<int> readers;
  std::vector<bool> isOutput;
};

/// Folding and fusion put off the reading of values. That is refused where it would keep large ones alive, in
/// place of a small result, while as much again is written: memory would grow with each pass of a loop.
inline bool mayPutOff(int64_t heldWords, int64_t resultWords, int64_t wordsWrittenMeanwhile) {
  return heldWords <= 4 * resultWords || 2 * wordsWrittenMeanwhile < heldWords;
}

void removeDeadSteps(ir::Program& program);

/// Makes readers of a strided copy read its source instead, and moves transposes to where they may cancel.
/// Leaves the copies to removeDeadSteps.
void foldViews(ir::Program& program);

/// Makes a convolution of a zero-padded image do the padding. Leaves the Pads to removeDeadSteps.
void foldPadding(ir::Program& program);

/// Merges Maps that pass values position by position, with each other and into a MatMul or Conv before them.
void fuseMaps(ir::Program& program);

/// Moves a Map into the Reduce that is its only reader. Leaves the Maps to removeDeadSteps.
void fuseIntoReductions(ir::Program& program);

}  // namespace pentad::plan
