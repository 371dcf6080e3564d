// Recurrent cells.
#pragma once

#include <functional>
#include <vector>

#include "pentad/tensor.h"

namespace pentad {

struct LSTMState {
  Tensor c;  ///< The cell, [batch, units].
  Tensor h;  ///< The output, [batch, units].
};

/// One LSTM step. The kernel is [inputs + units, 4 * units], with the gates in the order input, candidate,
/// forget, output.
LSTMState basicLSTMCell(const Tensor& forgetBias, const Tensor& lstmKernel, const Tensor& lstmBias,
                        const Tensor& data, const Tensor& c, const Tensor& h);

using LSTMCell = std::function<LSTMState(const Tensor& data, const Tensor& c, const Tensor& h)>;

/// One step of a stack of cells, each fed the output of the one before. Gives each cell's new state.
std::vector<LSTMState> multiRNNCell(const std::vector<LSTMCell>& cells, const Tensor& data,
                                    const std::vector<LSTMState>& states);

}  // namespace pentad
