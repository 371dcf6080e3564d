#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pentad {

inline constexpr size_t kCacheLine = 64;

/// The variable's value; empty if it is not set.
std::string_view environmentVariable(const char* name);

/// PENTAD_THREADS, or else the CPUs that the process may use, within its container's quota.
int defaultThreadCount();

/// The bytes that the machine, and any container, could give this process at most.
int64_t memoryLimit();

inline constexpr int kMaxThreads = 1024;

}  // namespace pentad
