#include "pentad/rnn.h"

#include "ops/checks.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"

namespace pentad {

using namespace ops;

LSTMState basicLSTMCell(const Tensor& forgetBias, const Tensor& lstmKernel, const Tensor& lstmBias,
                        const Tensor& data, const Tensor& c, const Tensor& h) {
  constexpr std::string_view kOp = "basicLSTMCell";
  checkReal(kOp, "forgetBias", forgetBias);
  checkRank(kOp, "lstmKernel", lstmKernel, 2);
  checkRank(kOp, "lstmBias", lstmBias, 1);
  checkRank(kOp, "data", data, 2);
  checkRank(kOp, "c", c, 2);
  checkRank(kOp, "h", h, 2);
  const Shape kernelShape{data.shape()[1] + h.shape()[1], 4 * c.shape()[1]};
  if (lstmKernel.shape() != kernelShape) {
    fail(kOp, "lstmKernel has shape {}, but data, c and h call for {}", toString(lstmKernel.shape()),
         toString(kernelShape));
  }

  const std::vector<Tensor> gates = split(matMul(concat({data, h}, 1), lstmKernel) + lstmBias, 4, 1);
  const Tensor input = sigmoid(gates[0]);
  const Tensor candidate = tanh(gates[1]);
  const Tensor forget = sigmoid(gates[2] + forgetBias);
  const Tensor output = sigmoid(gates[3]);
  const Tensor cell = input * candidate + forget * c;
  return {cell, tanh(cell) * output};
}

std::vector<LSTMState> multiRNNCell(const std::vector<LSTMCell>& cells, const Tensor& data,
                                    const std::vector<LSTMState>& states) {
  constexpr std::string_view kOp = "multiRNNCell";
  if (cells.size() != states.size()) fail(kOp, "got {} cells but {} states", cells.size(), states.size());
  std::vector<LSTMState> next;
  next.reserve(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i]) fail(kOp, "cell {} is an empty function", i);
    next.push_back(cells[i](i == 0 ? data : next.back().h, states[i].c, states[i].h));
  }
  return next;
}

}  // namespace pentad
