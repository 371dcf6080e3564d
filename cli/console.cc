#include "console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "io/strings.h"

namespace pentad::cli {
namespace {

constexpr size_t kBarWidth = 30;

}  // namespace

void write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  fail("standard output", "cannot write: {}", std::generic_category().message(errno));
}

void writeLine(std::string_view text) {
  write(io::printable(text) + '\n');
}

void printError(std::string_view message) {
  std::fprintf(stderr, "pentad: %s\n", io::printable(message).c_str());
}

ProgressBar::ProgressBar(size_t total) : total_(total), isTerminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(size_t done) {
  const size_t filled = kBarWidth * done / total_;
  const std::string bar = formatText("[{}{}] {}/{}", std::string(filled, '#'),
                                     std::string(kBarWidth - filled, '-'), done, total_);
  if (isTerminal_) {
    std::fprintf(stderr, "\r%s%s", bar.c_str(), done == total_ ? "\n" : "");
  } else if (10 * done / total_ > tenthsShown_) {
    tenthsShown_ = 10 * done / total_;
    std::fprintf(stderr, "%s\n", bar.c_str());
  }
}

void ProgressBar::hide() const {
  if (isTerminal_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace pentad::cli
