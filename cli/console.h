#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"

namespace pentad::cli {

/// Writes to standard output as it is. Throws if that fails, as on a full disk.
void write(std::string_view text);

/// Writes a line, with any control character in it spelled out: models' names must not steer the terminal.
void writeLine(std::string_view text);

template <typename... Args>
void printLine(fmt::format_string<const Args&...> pattern, const Args&... args) {
  writeLine(formatText(pattern, args...));
}

void printError(std::string_view message);

/// Shows progress on standard error: in place on a terminal, and otherwise as a line for each tenth.
class ProgressBar {
 public:
  explicit ProgressBar(size_t total);

  void show(size_t done);
  /// Makes room for other output.
  void hide() const;

 private:
  size_t total_;
  bool isTerminal_;
  size_t tenthsShown_ = 0;
};

}  // namespace pentad::cli
