#include "base/environment.h"

#include <sched.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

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

/// The least that `read` gives for the folders of the process's cgroup and its ancestors.
template <typename Read>
int64_t tightestLimit(const Read& read) {
  std::ifstream membership("/proc/self/cgroup");
  std::string group;
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  for (int64_t limit = INT64_MAX;; group.resize(group.rfind('/'))) {
    limit = std::min(limit, read("/sys/fs/cgroup" + group));
    if (group.empty()) return limit;
  }
}

int64_t cgroup2Cpus() {
  return tightestLimit([](const std::string& folder) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(folder + "/cpu.max") >> quota >> period;
    return cpusWithin(quota, period);
  });
}

/// A file that is missing, or says "max", sets no limit.
int64_t bytesAllowedBy(const std::string& file) {
  int64_t bytes = 0;
  return std::ifstream(file) >> bytes ? bytes : INT64_MAX;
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

int64_t memoryLimit() {
  int64_t machine = INT64_MAX;
#ifdef __linux__
  if (struct sysinfo info; sysinfo(&info) == 0) {
    machine = static_cast<int64_t>((info.totalram + info.totalswap) * info.mem_unit);
  }
#endif
  return std::min(
      {machine, bytesAllowedBy("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
       tightestLimit([](const std::string& folder) { return bytesAllowedBy(folder + "/memory.max"); })});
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
