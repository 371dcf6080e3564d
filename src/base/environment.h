#pragma once

#include <string_view>

namespace pentad {

/// The variable's value; empty if it is not set.
std::string_view environmentVariable(const char* name);

/// PENTAD_THREADS, or else the CPUs that the process may use, within its container's quota.
int defaultThreadCount();

inline constexpr int kMaxThreads = 1024;

}  // namespace pentad
