// With --every_target, the tests run once as they are, and then with lazy evaluation on each SIMD target.
#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "pentad/engine.h"

namespace {

/// Each run has a process of its own, since cached plans keep the kernels of the target that made them.
bool passesOn(std::optional<int64_t> target) {
  std::printf("Running %s%s\n", target ? "lazily on " : "with the default settings",
              target ? hwy::TargetName(*target) : "");
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    if (target) {
      hwy::SetSupportedTargetsForTest(*target);
      pentad::setEvalMode(pentad::EvalMode::Lazy);
    }
    std::exit(RUN_ALL_TESTS());
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc < 2 || std::string_view(argv[1]) != "--every_target") return RUN_ALL_TESTS();
  bool passed = passesOn(std::nullopt);
  for (int64_t target : hwy::SupportedAndGeneratedTargets()) passed = passesOn(target) && passed;
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
