// Each limit on a model, at its real value and under a cap on memory.
#include <sys/resource.h>

#include "models/file_contents.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

/// The sanitizers reserve terabytes, so they cannot run under a cap.
#ifdef __has_feature
constexpr bool kHasAddressSanitizer = __has_feature(address_sanitizer);
constexpr bool kHasThreadSanitizer = __has_feature(thread_sanitizer);
constexpr bool kCanCapMemory = !kHasAddressSanitizer && !kHasThreadSanitizer;
#else
constexpr bool kCanCapMemory = true;
#endif

class Limits : public testing::Test {
 protected:
  Limits() {
    getrlimit(RLIMIT_DATA, &original_);
    const rlimit cap{std::min(rlim_t{2} << 30, original_.rlim_max), original_.rlim_max};
    if (kCanCapMemory) setrlimit(RLIMIT_DATA, &cap);
  }
  ~Limits() override { setrlimit(RLIMIT_DATA, &original_); }

 private:
  rlimit original_{};
};

TEST_F(Limits, DeepGraphsRunAndEndlessOnesEnd) {
  constexpr int kDepth = 100'000;
  std::string chain = "{'name': '0', 'op': 'Neg', 'input': ['x']}";
  for (int node = 1; node < kDepth; ++node) {
    chain += formatText(", {{'name': '{}', 'op': 'Identity', 'input': ['{}']}}", node, node - 1);
  }
  EXPECT_EQ(load(graphOf(chain)).predict(scalar(2)).item(), -2);

  const std::string call = "'op': 'PartitionedCall', 'input': ['x'], 'attr': {'f': {'func': {'name': 'f'}}}}";
  const Model recursive = load(graphOf("{'name': 'y', " + call,
                                       ", 'library': {'function': [{'signature': {'name': 'f', 'inputArg': "
                                       "[{'name': 'x'}], 'outputArg': [{'name': 'r'}]}, "
                                       "'ret': {'r': 'again'}, 'nodeDef': [{'name': 'again', " +
                                           call + "]}]}"));
  expectError([&] { recursive.predict(scalar(1)); }, "nested more than 32 deep");

  const Model endless =
      load(graphOf("{'name': 'in', 'op': 'Enter', 'input': ['x']}, {'name': 'head', 'op': 'Merge', 'input': "
                   "['in', 'next']}, "
                   "{'name': 'next', 'op': 'NextIteration', 'input': ['head']}, {'name': 'y', 'op': 'Exit', "
                   "'input': ['head']}"));
  expectError([&] { endless.predict(scalar(1)); }, "more than 1000000 loop iterations");
}

TEST_F(Limits, AWideLoopEndsBeforeItsLastIteration) {
  const Model model =
      load(graphOf("{'name': 'in', 'op': 'Enter', 'input': ['x']}, {'name': 'head', 'op': 'Merge', 'input': "
                   "['in', 'next']}, "
                   "{'name': 'wide', 'op': 'NoOp', 'input': [" +
                   listOf(10'000, "'^head'") +
                   "]}, "
                   "{'name': 'next', 'op': 'NextIteration', 'input': ['head', '^wide']}, "
                   "{'name': 'y', 'op': 'Exit', 'input': ['head']}"));
  expectError([&] { model.predict(scalar(1)); }, "more than 100000000 values between nodes");
}

TEST_F(Limits, LongListsAreRefusedBeforeTheyAreParsed) {
  // None of these is valid JSON, as the last bracket is missing.
  expectError([] { load("[" + listOf(kMaxModelNodes + 1, "{}")); },
              "more than 1000000 nodes, layers, weights");
  expectError([] { load("[" + listOf(4'001, "[" + listOf(4'000, "0") + "]")); }, "more than 16000000 values");
  const std::string tooLong(kMaxJsonBytes + 1, ' ');
  expectError([&] { decodeJsonTensor(tooLong); }, "the limit is 268435456");
  expectError([&] { normalizeLayersModel(tooLong); }, "the limit is 268435456");
}

}  // namespace
}  // namespace pentad::test
