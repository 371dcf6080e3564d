// A small input may rightly ask for a huge tensor. In the fuzz targets a large allocation fails, as it would
// under a memory cap, and the engine must carry on.
#pragma once

#include <cstdint>

namespace pentad::fuzz {

/// While one exists, every `count`th operator new on this thread fails too, which cuts long loops short.
class AllocationBudget {
 public:
  explicit AllocationBudget(int64_t count);
  ~AllocationBudget();
  AllocationBudget(const AllocationBudget&) = delete;
  AllocationBudget& operator=(const AllocationBudget&) = delete;
};

}  // namespace pentad::fuzz
