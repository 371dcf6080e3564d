// Chains: consecutive cheap float instructions that hand their results on in vector registers.
// Run one by one, each of them would be bound by the store of its results.
#pragma once

#include <span>

#include "cpu/elementwise/block_functions.h"

namespace pentad::cpu {

/// What a link does to the running value, with its operand if it has one.
enum class LinkOp : uint8_t {
  Load,
  Abs,
  Neg,
  Relu,
  Relu6,
  Sqrt,
  Square,
  Add,
  Sub,
  SubFromOperand,
  Mul,
  Div,
  DivIntoOperand,
  Maximum,
  Minimum,
  Prelu,
  Step,
};

struct MapLink {
  LinkOp op;
  Stream operand;
  Word* results;  ///< Null unless something other than the next link reads them.
};

/// A chain works on this many vectors at a time.
inline constexpr int64_t kChainVectors = 8;

/// Runs the links over as many of `count` values as fill whole groups of vectors, and returns how many that
/// is.
int64_t runMapChain(std::span<const MapLink> links, int64_t count);

}  // namespace pentad::cpu
