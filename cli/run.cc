#include <algorithm>
#include <cctype>
#include <map>

#include "console.h"
#include "inputs.h"
#include "io/files.h"
#include "pentad/codecs.h"
#include "pentad/elementwise.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"
#include "pentad/tensor_files.h"
#include "reports.h"

namespace pentad::cli {
namespace {

constexpr size_t kMaxStemLength = 200;

/// A file name for an output that stays in its folder and is new. `uses` counts how often each was wanted.
std::string stemFor(std::string name, std::map<std::string, int>& uses) {
  if (name.ends_with(":0")) name.resize(name.size() - 2);
  name.resize(std::min(name.size(), kMaxStemLength));
  for (char& letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x80 && std::isalnum(code) == 0 && letter != '-') letter = '_';
  }
  if (name.empty()) name = "output";
  while (++uses[name] > 1) name += formatText("-{}", uses[name]);
  return name;
}

/// The pixels of an output shaped [1, height, width, 1, 3 or 4], or with its channels first. Else undefined.
Tensor pixelsOf(const Tensor& output, bool tookIntegerPixels, const InputOptions& options) {
  const bool isNumeric = output.dtype() != DType::String && output.dtype() != DType::Complex64;
  if (!isNumeric || output.rank() != 4 || output.shape()[0] != 1 || output.size() == 0) return {};
  const auto isDepth = [](int64_t length) { return length == 1 || length == 3 || length == 4; };
  Tensor image = cast(squeeze(output, 0), DType::Float32);
  if (!isDepth(image.shape()[2])) image = transpose(image, {1, 2, 0});
  if (!isDepth(image.shape()[2]) || image.shape()[0] == 1 || image.shape()[1] == 1) return {};

  // A mask has its own range, whatever that of the input.
  const bool isMask = image.shape()[2] == 1 && min(image).item() >= 0 && max(image).item() <= 1;
  // Floats made from integer pixels keep their range, unless the model has plainly rescaled them.
  const DType dtype = tookIntegerPixels && max(image).item() > 1 ? DType::Int32 : output.dtype();
  const PixelRange range = isMask ? PixelRange() : pixelRangeFor(dtype, options);
  return round((image - range.low) * (255 / (range.high - range.low)));
}

std::vector<std::string> writeOutputs(const NamedTensors& outputs, const std::string& folder,
                                      bool tookIntegerPixels, const InputOptions& options) {
  std::vector<std::string> written;
  std::map<std::string, int> uses;
  for (const auto& [name, value] : outputs) {
    const std::string stem = formatText("{}/{}", folder, stemFor(name, uses));
    io::writeFile(written.emplace_back(stem + ".npy"), encodeNpy(value));
    const Tensor pixels = pixelsOf(value, tookIntegerPixels, options);
    if (pixels.defined()) io::writeFile(written.emplace_back(stem + ".png"), encodePng(pixels));
  }
  return written;
}

Outcome runExample(const Model& model, const Example& example, const Options& options) {
  // A file's result must not depend on the files before it.
  model.resetStates();
  const NamedTensors inputs = readInputs(model, example.files, options.inputs);
  Outcome outcome{example.name, model.execute(inputs, options.fetches)};
  computeAll(outcome.outputs);
  if (options.outputFolder.empty()) return outcome;
  std::string folder = options.outputFolder;
  if (folder.ends_with('/')) folder.pop_back();
  if (!example.name.empty()) folder += "/" + example.name;
  const bool tookIntegerPixels = std::any_of(inputs.begin(), inputs.end(), [](const auto& input) {
    return input.second.dtype() == DType::Int32 && input.second.rank() >= 3;
  });
  outcome.written = writeOutputs(outcome.outputs, folder, tookIntegerPixels, options.inputs);
  return outcome;
}

bool runFolder(const Model& model, const std::vector<Example>& examples, const Options& options) {
  bool allSucceeded = true;
  ProgressBar progress(examples.size());
  for (size_t index = 0; index < examples.size(); ++index) {
    progress.show(index);
    Outcome outcome{examples[index].name};
    try {
      outcome = runExample(model, examples[index], options);
    } catch (const Error& error) {
      outcome.error = error.what();
    }
    progress.hide();
    if (!outcome.error.empty()) {
      const bool namesFile = outcome.error.find(outcome.file) != std::string::npos;
      printError(namesFile ? outcome.error : formatText("{}: {}", outcome.file, outcome.error));
      allSucceeded = false;
    }
    if (options.json) {
      write(formatText("{}{}{}\n", index == 0 ? "[" : "", toJson(outcome),
                       index + 1 == examples.size() ? "]" : ","));
    } else {
      printText(outcome);
    }
  }
  progress.show(examples.size());
  return allSucceeded;
}

}  // namespace

bool run(const Options& options) {
  const Model model = loadModel(options.model);
  const std::vector<Example> examples = listExamples(model, options.inputs);
  if (!examples[0].name.empty()) return runFolder(model, examples, options);
  const Outcome outcome = runExample(model, examples[0], options);
  print(outcome, options.json);
  return true;
}

}  // namespace pentad::cli
