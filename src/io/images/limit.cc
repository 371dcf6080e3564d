// The process's limit on the size of an image.
#include <atomic>
#include <charconv>

#include "base/environment.h"
#include "base/text.h"
#include "pentad/codecs.h"

namespace pentad {
namespace {

/// Zero until a program chooses.
std::atomic<int64_t> chosenLimit = 0;

int64_t checkedLimit(std::string_view source, int64_t count) {
  if (count < 1 || count > kMaxImagePixels) {
    fail(source, "the count must be from 1 to {}, but is {}", kMaxImagePixels, count);
  }
  return count;
}

int64_t limitFromEnvironment() {
  constexpr const char* kName = "PENTAD_MAX_IMAGE_PIXELS";
  const std::string_view text = environmentVariable(kName);
  if (text.empty()) return kMaxImagePixels;
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(kName, "needs a whole number, but is '{}'", text);
  }
  return checkedLimit(kName, count);
}

}  // namespace

int64_t maxImagePixels() {
  if (const int64_t chosen = chosenLimit; chosen != 0) return chosen;
  static const int64_t kInitial = limitFromEnvironment();
  return kInitial;
}

void setMaxImagePixels(int64_t count) {
  chosenLimit = checkedLimit("setMaxImagePixels", count);
}

}  // namespace pentad
