// Runs many models in one process, for tests that make them in JavaScript.
//
// Each argument is a folder with model.json, input0.npy and so on. This adds first0.npy and second0.npy
// and so on, or error.txt, and saves the model again in the folder "saved".
#include "base/text.h"
#include "io/files.h"
#include "pentad/model.h"
#include "pentad/tensor_files.h"

namespace pentad {
namespace {

/// Runs twice, since the second call is a replay wherever there can be one.
void runFolder(const std::string& folder) {
  const Model model = loadModel(folder);
  std::vector<Tensor> inputs;
  for (size_t index = 0; index < model.inputs().size(); ++index) {
    const std::string file = io::readFile(formatText("{}/input{}.npy", folder, index));
    inputs.push_back(decodeNpy(std::as_bytes(std::span(file))));
  }
  for (std::string_view pass : {"first", "second"}) {
    model.resetStates();
    int index = 0;
    for (const Tensor& output : model.predict(inputs)) {
      io::writeFile(formatText("{}/{}{}.npy", folder, pass, index++), encodeNpy(output));
    }
  }
  model.save(folder + "/saved");
}

}  // namespace
}  // namespace pentad

int main(int argc, char** argv) {
  for (const std::string folder : std::span(argv + 1, argc - 1)) {
    try {
      pentad::runFolder(folder);
    } catch (const pentad::Error& error) {
      const std::string_view message = error.what();
      pentad::io::writeFile(folder + "/error.txt", std::as_bytes(std::span(message)));
    }
  }
}
