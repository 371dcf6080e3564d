// What this machine can do at best, with as many threads as the engine uses.
#pragma once

#include <cstdint>

namespace pentad::bench {

/// Of fused multiply-adds that never leave the registers.
double peakFlopsPerSecond();

/// Bytes read plus bytes written, by a memcpy that touches `bytes` in all, and so meets the same caches.
double memcpyBytesPerSecond(int64_t bytes);

}  // namespace pentad::bench
