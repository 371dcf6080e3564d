#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/contraction/epilogue.h"

namespace pentad::cpu {

using Activation = Stage::Activation;

BoundStages::BoundStages(const Epilogue& epilogue, const Operands& operands) : operands_(operands) {
  for (const Link& link : epilogue.links()) append(link);
  if (count_ > 0 && stages_[0].bias && !stages_[0].scale) initial_ = std::exchange(stages_[0].bias, {});
}

void BoundStages::append(const Link& link) {
  using enum Link::Kind;
  const auto scalar = [&](size_t index) { return *dataOf(link.operands[index]); };
  const auto activate = [&](Activation activation) -> Stage& {
    Stage& stage = stageWithoutActivation();
    stage.activation = activation;
    stage.first = valuesOf(link.operands[0]);
    return stage;
  };
  // A clamp ignores a NaN bound, which a maximum or a minimum must pass on.
  const bool spreadsNan = (link.kind == Maximum || link.kind == Minimum) && std::isnan(scalar(0));
  switch (spreadsNan ? Add : link.kind) {
    case Add:
      return appendAddend(link.operands[0]);
    case Multiply:
      newStage().scale = valuesOf(link.operands[0]);
      return;
    case Maximum:
      return appendClamp(scalar(0), INFINITY);
    case Minimum:
      return appendClamp(-INFINITY, scalar(0));
    case Relu:
      return appendClamp(0, INFINITY);
    case Relu6:
      return appendClamp(0, 6);
    case Clip:
      return appendClamp(std::fmax(scalar(0), -INFINITY), std::fmin(scalar(1), INFINITY));
    case Prelu:
      activate(Activation::Prelu);
      return;
    case Gate:
      activate(Activation::Gate).second = link.operands.size() > 1 ? valuesOf(link.operands[1]) : splat(1);
      return;
    case AbsSlopes:
    case NegSlopes:
      activate(Activation::Slopes).low = link.kind == AbsSlopes ? 2 : -1;
      return;
  }
}

void BoundStages::appendAddend(const Link::Operand& operand) {
  Stage* stage = &stageWithoutActivation();
  if (stage->residual != nullptr || (operand.rowStride == 0 && stage->bias)) stage = &newStage();
  if (operand.rowStride == 0) {
    stage->bias = valuesOf(operand);
  } else {
    stage->residual = dataOf(operand);
    stage->residualStride = operand.rowStride;
  }
}

void BoundStages::appendClamp(float low, float high) {
  const auto isClamp = [](Activation each) { return each == Activation::Floor || each == Activation::Clamp; };
  const bool followsClamp = count_ > 0 && isClamp(stages_[count_ - 1].activation);
  Stage& stage = followsClamp ? stages_[count_ - 1] : stageWithoutActivation();
  // One clamp after another is a clamp to the first one's bounds, clamped.
  stage.low = followsClamp ? std::min(std::max(stage.low, low), high) : low;
  stage.high = followsClamp ? std::min(std::max(stage.high, low), high) : high;
  stage.activation = stage.high == INFINITY ? Activation::Floor : Activation::Clamp;
}

Stage& BoundStages::stageWithoutActivation() {
  return count_ > 0 && stages_[count_ - 1].activation == Activation::None ? stages_[count_ - 1] : newStage();
}

ColumnValues BoundStages::valuesOf(const Link::Operand& operand) {
  return operand.isScalar ? splat(*dataOf(operand)) : ColumnValues{dataOf(operand), ~int64_t{0}};
}

ColumnValues BoundStages::splat(float value) {
  splats_[splatCount_].fill(value);
  return {splats_[splatCount_++].data(), 0};
}

}  // namespace pentad::cpu
