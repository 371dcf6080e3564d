// From the command line's arguments to a model's input tensors.
#pragma once

#include "commands.h"
#include "pentad/model.h"

namespace pentad::cli {

/// The path for each of some of a model's inputs, by the input's name.
using InputFiles = std::map<std::string, std::string>;

/// One run of the model.
struct Example {
  std::string name;  ///< Of its file, if that came from a folder.
  InputFiles files;
};

/// One example, or with folders one for each file. The files of several folders pair up in order of name.
std::vector<Example> listExamples(const Model& model, const InputOptions& options);

/// A file's contents as a value for `input`. A name that ends in .npy or .json decides the format.
/// Otherwise the contents do.
Tensor decodeInput(const std::string& path, std::string_view contents, const TensorInfo& input,
                   const InputOptions& options);

NamedTensors readInputs(const Model& model, const InputFiles& files, const InputOptions& options);

/// `given`, with made-up values for the model's other inputs.
NamedTensors completeInputs(const Model& model, NamedTensors given, const InputOptions& options);

/// Waits for the values, and throws any error that computing them met.
void computeAll(const NamedTensors& tensors);

PixelRange pixelRangeFor(DType dtype, const InputOptions& options);

}  // namespace pentad::cli
