// The Map that follows a contraction, split into what runs on its registers and what is interpreted after.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "cpu/elementwise/map_evaluator.h"
#include "cpu/kernel.h"

namespace pentad::cpu {

/// Numbers that depend only on the column. A scalar is a row of copies whose mask drops the column.
struct ColumnValues {
  const float* data = nullptr;
  int64_t columnMask = 0;

  explicit operator bool() const { return data != nullptr; }
  const float* at(int64_t column) const { return data + (column & columnMask); }
};

/// activation(x * scale + bias + residual), any part of which may be absent. Most epilogues are one stage.
struct Stage {
  enum class Activation : uint8_t {
    None,
    Floor,   ///< atLeast(x, low)
    Clamp,   ///< atMost(atLeast(x, low), high)
    Prelu,   ///< x < 0 ? x * first : x
    Slopes,  ///< max(x, 0) + min(x, 0) * first * low
    Gate,    ///< x * second * relu6(x + first)
  };

  ColumnValues scale, bias;
  const float* residual = nullptr;
  int64_t residualStride = 0;
  Activation activation = Activation::None;
  float low = 0, high = 0;
  ColumnValues first, second;
};

using Stages = std::span<const Stage>;

/// The columns of the widest tile.
inline constexpr int64_t kSplatLength = 64;
inline constexpr std::array<float, kSplatLength> kZeroColumns{};
inline constexpr ColumnValues kNoBias{kZeroColumns.data()};

/// Instructions of an epilogue that take its value so far, x, to the next.
struct Link {
  enum class Kind : uint8_t {
    Add,
    Multiply,
    Maximum,
    Minimum,
    Relu,
    Relu6,
    Clip,
    Prelu,
    Gate,
    AbsSlopes,
    NegSlopes
  };

  struct Operand {
    int input;  ///< Among the step's inputs.
    int64_t rowStride;
    bool isScalar;
  };

  Kind kind;
  std::vector<Operand> operands;
};

class Epilogue {
 public:
  static constexpr size_t kMaxLinks = 8;

  /// `runsStages` is false for kernels that leave everything to finish().
  Epilogue(const std::optional<ir::Map>& map, bool runsStages);

  std::span<const Link> links() const { return links_; }

  /// Where the kernel stores its result after the stages.
  float* target(const Operands& operands) const { return operands.output(target_); }

  /// Interprets the rest, over a rectangle that the kernel has stored in the target.
  void finish(const Operands& operands, int64_t rowBegin, int64_t rowEnd, int64_t columnBegin,
              int64_t columnEnd) const;

 private:
  std::vector<Link> links_;
  std::optional<MapEvaluator> rest_;
  size_t target_ = 0;
  bool isTargetFinal_ = false;  ///< Then the rest has every output but that one.
};

/// An epilogue's links as stages, for one run's operands.
class BoundStages {
 public:
  BoundStages(const Epilogue& epilogue, const Operands& operands);
  BoundStages(const BoundStages&) = delete;
  BoundStages& operator=(const BoundStages&) = delete;

  /// What each sum starts from: a leading bias costs nothing there. It is not among the stages.
  ColumnValues initial() const { return initial_; }
  Stages stages() const { return {stages_.data(), count_}; }

 private:
  void append(const Link& link);
  void appendAddend(const Link::Operand& operand);
  void appendClamp(float low, float high);
  Stage& newStage() { return stages_[count_++]; }
  Stage& stageWithoutActivation();
  const float* dataOf(const Link::Operand& operand) const { return operands_.input(operand.input); }
  ColumnValues valuesOf(const Link::Operand& operand);
  ColumnValues splat(float value);

  const Operands& operands_;
  ColumnValues initial_ = kNoBias;
  std::array<Stage, Epilogue::kMaxLinks> stages_;
  size_t count_ = 0;
  std::array<std::array<float, kSplatLength>, 2 * Epilogue::kMaxLinks> splats_;
  size_t splatCount_ = 0;
};

}  // namespace pentad::cpu
