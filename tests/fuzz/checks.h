// What the fuzz targets for files demand, beyond what the sanitizers do.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "pentad/types.h"

namespace pentad::fuzz {

inline void require(bool holds, const std::string& complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint.c_str());
  std::abort();
}

/// Whether a small file can rightly describe more than the fuzz targets' cap on memory allows.
enum class MayBeLarge : bool { No, Yes };

/// `work` may throw only an Error, which must begin with `source`.
template <typename Work>
void succeedsOrNames(const std::string& source, MayBeLarge mayBeLarge, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string message = error.what();
    require(message.starts_with(source + ": "), "The error does not name " + source + ": " + message);
    // What follows a quote may come from the input.
    const bool isOutOfMemory = message.find("out of memory") < message.find('\'');
    require(!isOutOfMemory || mayBeLarge == MayBeLarge::Yes, "Memory is out of proportion: " + message);
  }
}

}  // namespace pentad::fuzz
