#include "runtime/failures.h"

#include <algorithm>

namespace pentad::runtime {
namespace {

std::exception_ptr firstError(std::span<const std::exception_ptr> errors) {
  const auto found =
      std::find_if(errors.begin(), errors.end(), [](const auto& each) { return each != nullptr; });
  return found == errors.end() ? nullptr : *found;
}

/// Fusion puts unrelated values in one Map, so each output takes errors only from the inputs that reach it.
Errors throughMap(const ir::Map& map, Errors registers) {
  for (const ir::Instruction& instruction : map.code) {
    std::exception_ptr error;
    for (int operand = 0; operand < ir::arity(instruction.opcode) && !error; ++operand) {
      error = registers[instruction.operands[operand]];
    }
    registers.push_back(error);
  }
  Errors outputs;
  for (const ir::Register output : map.outputs) outputs.push_back(registers[output]);
  return outputs;
}

Errors throughStep(const ir::Step& step, Errors inputs) {
  if (const auto* map = std::get_if<ir::Map>(&step.primitive)) return throughMap(*map, std::move(inputs));
  if (!step.fused || std::holds_alternative<ir::Reduce>(step.primitive)) {
    return Errors(step.outputs.size(), firstError(inputs));
  }
  // An epilogue's first input is the product of the step's first two.
  inputs[1] = firstError(std::span(inputs).first(2));
  inputs.erase(inputs.begin());
  return throughMap(*step.fused, std::move(inputs));
}

}  // namespace

Errors spreadErrors(const ir::Program& program, const Errors& ofInputs,
                    const std::vector<device::StepFailure>& failures) {
  Errors errors(program.sizes.size());
  for (size_t index = 0; index < ofInputs.size(); ++index) errors[program.inputs[index]] = ofInputs[index];
  for (const device::StepFailure& failure : failures) {
    for (ir::ValueId output : program.steps[failure.step].outputs) errors[output] = failure.error;
  }
  for (const ir::Step& step : program.steps) {
    Errors inputs;
    for (const ir::Operand& input : step.inputs) inputs.push_back(errors[input.value]);
    const Errors outputs = throughStep(step, std::move(inputs));
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index]) errors[step.outputs[index]] = outputs[index];
    }
  }
  return errors;
}

}  // namespace pentad::runtime
