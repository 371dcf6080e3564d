#include "base/environment.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/shape.h"
#include "base/text.h"

namespace pentad {
namespace {

int allowedCpuCount() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int64_t cpusWithin(int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? divideRoundingUp(quota, period) : kMaxThreads;
}

/// The tightest quota of the process's cgroup and its ancestors.
int64_t cgroup2Cpus() {
  std::ifstream membership("/proc/self/cgroup");
  std::string group;
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  int64_t cpus = kMaxThreads;
  while (true) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period;
    cpus = std::min(cpus, cpusWithin(quota, period));
    if (group.empty()) return cpus;
    group.resize(group.rfind('/'));
  }
}

int64_t cgroup1Cpus() {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  return cpusWithin(quota, period);
}

}  // namespace

std::string_view environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int defaultThreadCount() {
  const std::string_view text = environmentVariable("PENTAD_THREADS");
  if (text.empty()) {
    const auto cpus = std::min<int64_t>({allowedCpuCount(), cgroup2Cpus(), cgroup1Cpus()});
    return std::max(1, static_cast<int>(cpus));
  }
  int count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != text.data() + text.size() || count < 1 || count > kMaxThreads) {
    fail("PENTAD_THREADS", "must be a count from 1 to {}, but is '{}'", kMaxThreads, text);
  }
  return count;
}

}  // namespace pentad
