#include <CLI/CLI.hpp>

#include "commands.h"
#include "console.h"
#include "pentad/engine.h"

namespace pentad::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr const char* kExamples = R"(Examples:
  pentad run mobilenet/ cat.jpg --resize --scale -1,1
  pentad run model.json tokens=ids.npy mask=mask.json --json
  pentad run upscaler/ photos/ --output results/
  pentad inspect model.json
  pentad bench model.json --shape 1,224,224,3 --trace trace.json
  pentad devices)";

CLI::App* addModelCommand(CLI::App& app, const char* name, const char* description, Options& options) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("MODEL", options.model, "A model.json, or its folder")->required()->type_name("");
  command->add_flag("--json", options.json, "Print JSON");
  // A GPU that is missing is a failure, and not a mistake in the arguments.
  const auto checkDevice = [](const std::string& name) -> std::string {
    return name == "cpu" || name == "gpu" || name.starts_with("gpu:") ? "" : "needs cpu, gpu or gpu:NAME";
  };
  command->add_option_function<std::string>("--device", setDevice, "cpu, gpu or gpu:NAME")
      ->check(checkDevice)
      ->type_name("NAME");
  const auto setThreads = [](int count) {
    try {
      setThreadCount(count);
    } catch (const Error& error) {
      throw CLI::ValidationError("--threads", error.what());
    }
  };
  command->add_option_function<int>("--threads", setThreads, "How many threads compute")->type_name("COUNT");
  return command;
}

void addFileOptions(CLI::App& command, InputOptions& inputs) {
  command
      .add_option("INPUT", inputs.files,
                  "FILE or NAME=FILE: .npy, JSON arrays, an image, or a folder of them")
      ->type_name("");
  command.add_flag("--resize", inputs.resize, "Stretch images to the size that the model needs");
  const auto setScale = [&inputs](const std::pair<double, double>& range) {
    if (!(range.first != range.second && std::isfinite(range.second - range.first))) {
      throw CLI::ValidationError("--scale", "needs two different numbers");
    }
    inputs.scale = {range.first, range.second};
  };
  command
      .add_option_function<std::pair<double, double>>(
          "--scale", setScale,
          "What pixel values 0 and 255 become [default: 0,1, or 0,255 for an integer input]")
      ->delimiter(',')
      ->type_name("LOW,HIGH");
}

void addShapeOption(CLI::App& command, InputOptions& inputs) {
  command
      .add_option("--shape", inputs.shapes,
                  "An input's shape, such as 1,224,224,3, if the model leaves it free")
      ->allow_extra_args(false)
      ->type_name("[NAME=]SHAPE");
}

int dispatch(int argc, char** argv) {
  Options options;
  CLI::App app("Runs TensorFlow.js models.", "pentad");
  app.set_version_flag("--version", "pentad " PENTAD_VERSION);
  app.footer(kExamples);
  app.require_subcommand(0, 1);

  CLI::App* running = addModelCommand(app, "run", "Run a model on files", options);
  addFileOptions(*running, options.inputs);
  running
      ->add_option("-o,--output", options.outputFolder,
                   "Write each output there as .npy, and images as PNG too")
      ->type_name("DIR");
  running->add_option("--fetch", options.fetches, "Compute this output, node or layer; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME");

  CLI::App* inspecting = addModelCommand(app, "inspect", "Describe a model", options);
  addShapeOption(*inspecting, options.inputs);

  CLI::App* timing = addModelCommand(app, "bench", "Time a model, on files or on random inputs", options);
  addFileOptions(*timing, options.inputs);
  addShapeOption(*timing, options.inputs);
  timing->add_option("--runs", options.runs, "How many calls to time [default: about a second's worth]")
      ->check(CLI::Range(1, 10'000'000))
      ->type_name("COUNT");
  timing->add_option("--trace", options.traceFile, "Write one call's kernels there, for Perfetto")
      ->type_name("FILE");

  CLI::App* listing = app.add_subcommand("devices", "List the devices that can compute");
  listing->add_flag("--json", options.json, "Print JSON");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kBadUsage;
  }
  if (*running && !run(options)) return kFailure;
  if (*inspecting) inspect(options);
  if (*timing) bench(options);
  if (*listing) listDevices(options);
  return 0;
}

}  // namespace
}  // namespace pentad::cli

int main(int argc, char** argv) {
  try {
    return pentad::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    pentad::cli::printError("out of memory");
  } catch (const std::exception& error) {
    pentad::cli::printError(error.what());
  }
  return pentad::cli::kFailure;
}
