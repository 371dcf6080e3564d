// Shows AddressSanitizer the bounds of values in memory that is pooled or shared. Without it, these do
// nothing.
#pragma once

#include <cstddef>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes)
#endif

namespace pentad::device {

inline void poison([[maybe_unused]] const void* memory, [[maybe_unused]] size_t bytes) {
  ASAN_POISON_MEMORY_REGION(memory, bytes);
}

inline void unpoison([[maybe_unused]] const void* memory, [[maybe_unused]] size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
}

}  // namespace pentad::device
