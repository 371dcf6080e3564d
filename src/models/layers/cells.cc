#include "models/layers/cells.h"

#include "ops/checks.h"
#include "pentad/conv.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/random.h"

namespace pentad::models::layers {
namespace {

/// In training, one choice of values to drop that serves every step. Otherwise undefined.
Tensor dropoutMask(const Call& c, std::string_view key, const Shape& shape) {
  const double rate = c.config[key].number(0);
  return c.training && rate > 0 ? dropout(ones(shape), rate) : Tensor();
}

Tensor masked(const Tensor& x, const Tensor& mask) {
  return mask.defined() ? x * mask : x;
}

Tensor droppedInputs(const Call& c, const Tensor& sequence) {
  return masked(sequence,
                dropoutMask(c, "dropout", Shape(sequence.shape().begin() + 1, sequence.shape().end())));
}

Tensor gate(const Call& c, const Tensor& x) {
  return c.activate(x, "recurrent_activation", "hard_sigmoid");
}

Tensor squash(const Call& c, const Tensor& x) {
  return c.activate(x, "activation", "tanh");
}

/// What the dense cells have in common.
struct DenseParts {
  DenseParts(const Call& c, const Tensor& sequence, int gates) : units(c.config["units"].integer()) {
    ops::checkRank(c.layer.className, "input", sequence, 3);
    projected = contractLastAxis(droppedInputs(c, sequence),
                                 c.weight("kernel", {sequence.shape()[2], gates * units}));
    recurrent = c.weight("recurrent_kernel", {units, gates * units});
    zero = zeros({sequence.shape()[1], units});
    stateMask = dropoutMask(c, "recurrent_dropout", zero.shape());
  }

  Tensor recur(const Tensor& h) const { return matMul(masked(h, stateMask), recurrent); }

  int64_t units;
  Tensor projected, recurrent, zero, stateMask;
};

/// The gates come in the order input, forget, candidate, output.
State longShortTermStep(const Call& c, const Tensor& sums, const Tensor& carry) {
  const std::vector<Tensor> gates = split(sums, 4, -1);
  const Tensor next = gate(c, gates[1]) * carry + gate(c, gates[0]) * squash(c, gates[2]);
  return {gate(c, gates[3]) * squash(c, next), next};
}

Cell simpleCell(const Call& c, const Tensor& sequence) {
  const DenseParts parts(c, sequence, 1);
  return {c.addBias(parts.projected), {parts.zero}, [&c, parts](const Tensor& x, const State& state) {
            return State{squash(c, parts.recur(state[0]) + x)};
          }};
}

Cell lstmCell(const Call& c, const Tensor& sequence) {
  const DenseParts parts(c, sequence, 4);
  return {
      c.addBias(parts.projected), {parts.zero, parts.zero}, [&c, parts](const Tensor& x, const State& state) {
        return longShortTermStep(c, parts.recur(state[0]) + x, state[1]);
      }};
}

/// The gates come in the order update, reset, candidate. This one resets the state before its product.
Cell gruCell(const Call& c, const Tensor& sequence) {
  const DenseParts parts(c, sequence, 3);
  const std::vector<Tensor> kernels = split(parts.recurrent, {2 * parts.units, parts.units}, 1);
  const auto step = [&c, parts, kernels](const Tensor& x, const State& state) {
    const Tensor h = masked(state[0], parts.stateMask);
    const std::vector<Tensor> inputs = split(x, {2 * parts.units, parts.units}, 1);
    const std::vector<Tensor> gates = split(gate(c, matMul(h, kernels[0]) + inputs[0]), 2, 1);
    const Tensor candidate = squash(c, matMul(gates[1] * h, kernels[1]) + inputs[1]);
    return State{gates[0] * state[0] + (1 - gates[0]) * candidate};
  };
  return {c.addBias(parts.projected), {parts.zero}, step};
}

/// This one resets after the product, which has a bias of its own.
Cell resetAfterGruCell(const Call& c, const Tensor& sequence) {
  const DenseParts parts(c, sequence, 3);
  const Shape biasShape{2, 3 * parts.units};
  const std::vector<Tensor> biases =
      unstack(c.config["use_bias"].flag(true) ? c.weight("bias", biasShape) : zeros(biasShape));
  const auto step = [&c, parts, biases](const Tensor& x, const State& state) {
    const std::vector<Tensor> inputs = split(x, 3, 1);
    const std::vector<Tensor> recurrent = split(parts.recur(state[0]) + biases[1], 3, 1);
    const Tensor update = gate(c, inputs[0] + recurrent[0]);
    const Tensor candidate = squash(c, inputs[2] + gate(c, inputs[1] + recurrent[1]) * recurrent[2]);
    return State{update * state[0] + (1 - update) * candidate};
  };
  return {parts.projected + biases[0], {parts.zero}, step};
}

Cell convolutionalLstmCell(const Call& c, const Tensor& sequence) {
  ops::checkRank(c.layer.className, "input", sequence, 5);
  const Shape& from = sequence.shape();
  const std::vector<int64_t> taps = c.perAxis("kernel_size");
  const int64_t filters = c.config["filters"].integer();
  const WindowOptions window{
      .strides = PerAxis(c.perAxis("strides", 1)),
      .pad = c.config["padding"].text("valid") == "same" ? Padding::Same : Padding::Valid,
      .dilations = PerAxis(c.perAxis("dilation_rate", 1))};
  const Tensor frames = reshape(droppedInputs(c, sequence), {from[0] * from[1], from[2], from[3], from[4]});
  const Tensor sums =
      c.addBias(conv2d(frames, c.weight("kernel", {taps[0], taps[1], from[4], 4 * filters}), window));

  const Tensor recurrent = c.weight("recurrent_kernel", {taps[0], taps[1], filters, 4 * filters});
  const Tensor zero = zeros({from[1], sums.shape()[1], sums.shape()[2], filters});
  const Tensor stateMask = dropoutMask(c, "recurrent_dropout", zero.shape());
  const auto step = [&c, recurrent, stateMask](const Tensor& x, const State& state) {
    return longShortTermStep(c, conv2d(masked(state[0], stateMask), recurrent, {.pad = Padding::Same}) + x,
                             state[1]);
  };
  return {
      reshape(sums, {from[0], from[1], sums.shape()[1], sums.shape()[2], 4 * filters}), {zero, zero}, step};
}

}  // namespace

Cell makeCell(const Call& call, const Tensor& sequence) {
  std::string_view kind = call.layer.className;
  if (kind.ends_with("Cell")) kind.remove_suffix(4);
  if (kind == "SimpleRNN") return simpleCell(call, sequence);
  if (kind == "LSTM") return lstmCell(call, sequence);
  if (kind == "GRU") {
    return call.config["reset_after"].flag() ? resetAfterGruCell(call, sequence) : gruCell(call, sequence);
  }
  if (kind == "ConvLSTM2D") return convolutionalLstmCell(call, sequence);
  fail(call.layer.className, "is not supported as a recurrent cell");
}

}  // namespace pentad::models::layers
