#include "harness.h"

#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/parallel.h"
#include "cpu/cpu_device.h"
#include "device/memory.h"

namespace pentad::cpu {
namespace {

/// A NaN, so that it spoils any result that depends on it.
constexpr Word kCanary = 0x7fc0beef;

/// Words with canaries on both sides, and a page that cannot be read right after their slack.
class GuardedWords {
 public:
  explicit GuardedWords(int64_t count) : count_(count) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t usable = roundUp((count + 2 * kSlack) * sizeof(Word), page);
    bytes_ = usable + page;
    mapping_ =
        static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping_ + usable, page, PROT_NONE);
    data_ = reinterpret_cast<Word*>(mapping_ + usable) - kSlack - count;
    erase();
  }
  ~GuardedWords() { munmap(mapping_, bytes_); }
  GuardedWords(const GuardedWords&) = delete;
  GuardedWords& operator=(const GuardedWords&) = delete;

  Word* data() const { return data_; }
  Words words() const { return {data_, data_ + count_}; }
  void erase() { std::fill(data_ - kSlack, data_ + count_ + kSlack, kCanary); }
  bool hasCanaries() const {
    return std::count(data_ - kSlack, data_, kCanary) +
               std::count(data_ + count_, data_ + count_ + kSlack, kCanary) ==
           2 * kSlack;
  }

 private:
  static constexpr int64_t kSlack = device::kSlackWords;

  int64_t count_;
  size_t bytes_;
  char* mapping_;
  Word* data_;
};

}  // namespace

Word Dice::word() {
  state_ = state_ * 6364136223846793005 + 1442695040888963407;
  return state_ >> 32;
}

Words Dice::smallNumbers(int64_t count, ir::Type type, int64_t largest) {
  Words words(count);
  for (Word& each : words) {
    const int64_t value = (word() * (2 * largest + 1) >> 32) - largest;
    each = type == ir::Type::Float ? asWord(value) : static_cast<Word>(value);
  }
  return words;
}

std::vector<int64_t> OnEveryTarget::targets() {
  std::vector<int64_t> targets;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target & (HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR)) targets.push_back(target);
  }
  return targets;
}

std::string OnEveryTarget::nameOf(const testing::TestParamInfo<int64_t>& info) {
  return hwy::TargetName(info.param);
}

OnEveryTarget::OnEveryTarget() : savedThreads_(poolSize()) {
  hwy::SetSupportedTargetsForTest(GetParam());
}

OnEveryTarget::~OnEveryTarget() {
  hwy::SetSupportedTargetsForTest(0);
  setPoolSize(savedThreads_);
}

std::vector<Words> OnEveryTarget::runMany(const ir::Primitive& primitive, const std::vector<Input>& inputs,
                                          const std::vector<int64_t>& outputSizes,
                                          const std::optional<ir::Map>& fused) {
  std::deque<GuardedWords> sourceMemory, targetMemory;
  std::vector<const Word*> sources;
  std::vector<Word*> targets;
  for (const auto& [words, offset] : inputs) {
    Word* copy = sourceMemory.emplace_back(words->size()).data();
    std::copy(words->begin(), words->end(), copy);
    sources.push_back(copy + offset);
  }
  targets.reserve(outputSizes.size());
  for (const int64_t size : outputSizes) targets.push_back(targetMemory.emplace_back(size).data());
  const std::vector<device::Buffer*> buffers(inputs.size());

  const Kernel kernel = prepareStep(primitive, fused);
  std::vector<Words> results;
  for (const int threads : {1, 3}) {
    setPoolSize(threads);
    kernel({sources, targets, buffers});
    for (size_t output = 0; output < targets.size(); ++output) {
      GuardedWords& memory = targetMemory[output];
      if (threads == 1) results.push_back(memory.words());
      EXPECT_TRUE(memory.hasCanaries()) << "a store fell outside output " << output;
      EXPECT_TRUE(areSame(memory.words(), results[output])) << "with " << threads << " threads";
      memory.erase();
    }
  }
  return results;
}

testing::AssertionResult areSame(const Words& actual, const Words& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return testing::AssertionFailure() << "word " << got - actual.begin() << " is " << *got << " ("
                                     << asFloat(*got) << "), not " << *wanted << " (" << asFloat(*wanted)
                                     << ")";
}

testing::AssertionResult areClose(const Words& actual, const std::vector<double>& expected,
                                  double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    const double got = asFloat(actual[i]);
    const double wanted = expected[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * std::max(1.0, std::abs(wanted))) {
      continue;
    }
    return testing::AssertionFailure() << "value " << i << " is " << got << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

}  // namespace pentad::cpu
