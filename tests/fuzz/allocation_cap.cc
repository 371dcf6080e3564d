#include "allocation_cap.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "pentad/engine.h"

namespace {

constexpr size_t kLargestMapping = 16 << 20;
constexpr int64_t kMostEngineBytes = 256 << 20;

thread_local int64_t budget = 0;
thread_local int64_t spent = 0;

}  // namespace

pentad::fuzz::AllocationBudget::AllocationBudget(int64_t count) {
  budget = count;
  spent = 0;
}

pentad::fuzz::AllocationBudget::~AllocationBudget() {
  budget = 0;
}

extern "C" {

const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

// The linker's --wrap sends the engine's calls of mmap here.
void* __real_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset);

void* __wrap_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  if (bytes > kLargestMapping || pentad::memoryUsage().bytesInUse > kMostEngineBytes) return MAP_FAILED;
  return __real_mmap(address, bytes, protection, flags, file, offset);
}

}  // extern "C"

// AddressSanitizer's own operator new aborts where this one throws.
void* operator new(size_t bytes) {
  const bool isOverBudget = budget > 0 && ++spent % budget == 0;
  void* memory = isOverBudget ? nullptr : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
