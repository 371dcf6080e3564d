// Consecutive steps on large images, run a band of rows at a time, so that the values between them never
// leave a core's L2 cache.
#pragma once

#include <span>
#include <vector>

#include "cpu/bands/row_step.h"
#include "cpu/kernel.h"

namespace pentad::cpu {

struct Chain {
  static constexpr int kOutside = -1;

  struct Member {
    RowStep rows;
    std::vector<int> sources;  ///< For each input: the member that writes it, or kOutside.
  };

  /// What a member does for one band.
  struct Work {
    RowRange computed;
    int64_t firstHeld;  ///< The rows from here to computed.begin are kept from the band before.
  };

  /// `continues` tells that the same thread has just run the band before, and has its rows.
  std::vector<Work> workFor(int64_t band, bool continues) const;

  size_t firstStep;
  std::vector<Member> members;  ///< Only the last one's output is read outside the chain.
  int64_t bandsPerImage;        ///< They divide that output evenly.
};

/// The chains that save the most memory traffic, in order.
std::vector<Chain> findChains(const ir::Program& program);

/// Its inputs are the members' outside inputs, in order. It writes each member's share of the time to
/// `shares`, unless that is empty.
using ChainKernel = std::function<void(const Operands&, std::span<double> shares)>;
ChainKernel prepare(Chain chain);

}  // namespace pentad::cpu
