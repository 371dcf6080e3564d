// Layers that combine several tensors.
#include <algorithm>

#include "models/layers/call.h"
#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"

namespace pentad::models::layers {
namespace {

using Binary = Tensor (*)(const TensorLike&, const TensorLike&);

/// A step is kept if every masked input keeps it. In Keras 3, it is kept if any input does.
Tensor mergeMasks(const Call& c) {
  const Binary combine = c.run.isKeras3 ? Binary(logicalOr) : Binary(logicalAnd);
  Tensor merged;
  for (const Tensor& mask : c.masks) {
    if (!mask.defined() && c.run.isKeras3) return {};
    if (!mask.defined()) continue;
    merged = merged.defined() ? combine(merged, mask) : mask;
  }
  return merged;
}

/// An input of lower rank gains axes after its batch.
template <Binary combine>
Results fold(const Call& c) {
  int rank = c[0].rank();
  for (const Tensor& input : c.inputs) rank = std::max(rank, input.rank());
  Tensor result;
  for (Tensor input : c.inputs) {
    while (input.rank() < rank) input = expandDims(input, 1);
    result = result.defined() ? combine(result, input) : input;
  }
  return {{result, mergeMasks(c)}};
}

/// Keras 3 leaves an input out of a product at the steps that it masks.
Results multiply(const Call& c) {
  if (!c.run.isKeras3) return fold<mul>(c);
  Call skipping = c;
  for (size_t index = 0; index < c.inputs.size(); ++index) {
    if (c.masks[index].defined()) skipping.inputs[index] = where(expandDims(c.masks[index], -1), c[index], 1);
  }
  const auto [value, mask] = fold<mul>(skipping)[0];
  return {{mask.defined() ? where(expandDims(mask, -1), value, 0) : value, mask}};
}

/// Keras 3 leaves it out of a maximum or minimum too.
template <Binary choose>
Results extreme(const Call& c) {
  if (!c.run.isKeras3 || std::none_of(c.masks.begin(), c.masks.end(), std::mem_fn(&Tensor::defined))) {
    return fold<choose>(c);
  }
  Masked best{c[0], c.mask()};
  for (size_t index = 1; index < c.inputs.size(); ++index) {
    const Tensor& mask = c.masks[index];
    const Tensor x = mask.defined() ? where(expandDims(mask, -1), c[index], best.value) : c[index];
    best.value =
        choose(best.mask.defined() ? where(expandDims(best.mask, -1), best.value, x) : best.value, x);
    best.mask = mask.defined() && best.mask.defined() ? logicalOr(best.mask, mask) : Tensor();
  }
  return {best};
}

Results average(const Call& c) {
  Results results = fold<add>(c);
  results[0].value *= 1.0 / static_cast<double>(c.inputs.size());
  return results;
}

Results concatenate(const Call& c) {
  const int axis = ops::checkedAxis("Concatenate", c.config["axis"].integer(-1), c[0].rank());
  const Tensor joined = concat(c.inputs, axis);
  const auto masked = std::find_if(c.masks.begin(), c.masks.end(), std::mem_fn(&Tensor::defined));
  if (masked == c.masks.end() || axis >= masked->rank()) return {{joined, mergeMasks(c)}};
  std::vector<Tensor> masks = c.masks;
  for (size_t index = 0; index < masks.size(); ++index) {
    Shape shape = c[index].shape();
    shape.resize(masked->rank(), 1);
    if (!masks[index].defined()) masks[index] = ones(shape, DType::Bool);
  }
  return {{joined, concat(masks, axis)}};
}

/// Contracts one axis of each input, example by example.
Tensor dotProduct(const Call& c) {
  const std::vector<int64_t> axes = c.config["axes"].integers();
  if (axes.empty() || axes.size() > 2) fail("axes", "needs one or two numbers");
  std::vector<Tensor> matrices;
  Shape shape;
  for (size_t index = 0; index < 2; ++index) {
    ops::checkRank("Dot", "input", c[index], 2, kMaxRank);
    Tensor x = moveAxis(cast(c[index], DType::Float32), static_cast<int>(axes[index % axes.size()]), -1);
    if (c.config["normalize"].flag()) x = l2Normalize(x, {-1}, 1e-7);
    const std::span<const int64_t> kept = std::span(x.shape()).subspan(1, x.rank() - 2);
    shape.insert(shape.end(), kept.begin(), kept.end());
    matrices.push_back(reshape(x, {x.shape()[0], product(kept), x.shape().back()}));
  }
  if (shape.empty()) shape = {1};
  shape.insert(shape.begin(), matrices[0].shape()[0]);
  return reshape(matMul(matrices[0], matrices[1], false, true), shape);
}

struct TensorOp {
  std::string_view name;
  Activation unary = nullptr;
  Binary binary = nullptr;
};

/// The ops that io/keras/calls.cc names.
constexpr TensorOp kTensorOps[] = {
    {"abs", abs},
    {"exp", exp},
    {"log", log},
    {"neg", neg},
    {"relu", relu},
    {"relu6", relu6},
    {"sigmoid", sigmoid},
    {"sqrt", sqrt},
    {"square", square},
    {"tanh", tanh},
    {"add", nullptr, add},
    {"div", nullptr, [](const TensorLike& a, const TensorLike& b) { return cast(a, DType::Float32) / b; }},
    {"logicalAnd", nullptr, logicalAnd},
    {"logicalOr", nullptr, logicalOr},
    {"maximum", nullptr, maximum},
    {"minimum", nullptr, minimum},
    {"mul", nullptr, mul},
    {"notEqual", nullptr, notEqual},
    {"pow", nullptr, pow},
    {"sub", nullptr, sub},
};

/// Arithmetic written between layers. A null operand stands for the next input.
Tensor applyTensorOp(const Call& c) {
  std::vector<Tensor> operands;
  size_t next = 0;
  for (const Config& operand : c.config["operands"].items()) {
    operands.push_back(operand.isNull() ? c[next++] : operand.tensor());
  }
  const std::string_view name = c.config["op"].text();
  for (const TensorOp& op : kTensorOps) {
    if (op.name != name) continue;
    if (op.unary != nullptr && operands.size() == 1) return op.unary(operands[0]);
    if (op.binary != nullptr && operands.size() == 2) return op.binary(operands[0], operands[1]);
  }
  fail("TensorOp", "'{}' of {} operands is not supported", name, operands.size());
}

constexpr LayerClass kClasses[] = {
    {"Add", fold<add>},     {"Average", average},          {"Concatenate", concatenate},
    {"Dot", dotProduct},    {"Maximum", extreme<maximum>}, {"Minimum", extreme<minimum>},
    {"Multiply", multiply}, {"Subtract", fold<sub>},       {"TensorOp", applyTensorOp},
};

}  // namespace

std::span<const LayerClass> mergeClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
