// The commands of `pentad`. Each prints its result to standard output, and throws if it fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pentad::cli {

/// What an image's values 0 and 255 become.
struct PixelRange {
  double low = 0;
  double high = 1;
};

struct InputOptions {
  std::vector<std::string> files;   ///< Each is FILE or NAME=FILE.
  std::vector<std::string> shapes;  ///< Each is LENGTHS or NAME=LENGTHS, for an input without a file.
  bool resize = false;
  std::optional<PixelRange> scale;
};

struct Options {
  std::string model;
  InputOptions inputs;
  bool json = false;

  std::vector<std::string> fetches;
  std::string outputFolder;

  int runs = 0;  ///< Zero runs for about a second.
  std::string traceFile;
};

/// Returns false if any file of a folder failed. Those are reported, and the rest still run.
bool run(const Options& options);
void inspect(const Options& options);
void bench(const Options& options);
void listDevices(const Options& options);

}  // namespace pentad::cli
