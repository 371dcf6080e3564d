#include "pentad/string_ops.h"

#include <farmhash.h>
#include <re2/re2.h>

#include <algorithm>

#include "ops/lowering.h"
#include "ops/string_tensors.h"
#include "pentad/creation.h"

namespace pentad::string {
namespace {

using namespace ops;

Tensor stringVector(std::vector<std::string> strings) {
  const int64_t count = std::ssize(strings);
  return Tensor::fromStrings(std::move(strings), {count});
}

void checkSplits(std::string_view op, std::span<const int32_t> splits, int64_t words) {
  if (splits.empty()) return;
  if (splits.front() != 0) fail(op, "First split value must be 0, but is {}", splits.front());
  for (size_t i = 1; i < splits.size(); ++i) {
    if (splits[i] < splits[i - 1] || splits[i] > words) {
      fail(op, "the split value {} must be in [{}, {}]", splits[i], splits[i - 1], words);
    }
  }
  if (splits.back() != words) {
    fail(op, "Last split value must be data size ({}), but is {}", words, splits.back());
  }
}

/// All the n-grams of one width in a row that has `pads` pads on each side.
struct NGramRun {
  std::span<const std::string> words;
  int64_t width, pads;

  int64_t count() const { return std::max<int64_t>(std::ssize(words) + 2 * pads - width + 1, 0); }

  /// No less than the text of all the n-grams. An empty separator counts as a byte, as joining still takes
  /// time.
  double textBytes(const NGramOptions& options) const {
    double rowBytes = static_cast<double>(pads) * (options.leftPad.size() + options.rightPad.size());
    for (const std::string& word : words) rowBytes += word.size();
    const double separators = static_cast<double>(count()) * (width - 1);
    return rowBytes * std::min(width, count()) + separators * std::max<size_t>(options.separator.size(), 1);
  }

  std::string join(int64_t first, const NGramOptions& options) const {
    std::string gram;
    for (int64_t i = 0; i < width; ++i) {
      if (i > 0) gram += options.separator;
      const int64_t word = first + i - pads;
      if (word < 0) {
        gram += options.leftPad;
      } else {
        gram += word < std::ssize(words) ? words[word] : options.rightPad;
      }
    }
    return gram;
  }
};

std::vector<NGramRun> runsOf(std::span<const std::string> row, const NGramOptions& options) {
  std::vector<NGramRun> runs;
  for (int64_t width : options.nGramWidths) {
    const NGramRun run{row, width, options.padWidth < 0 ? width - 1 : std::min(options.padWidth, width - 1)};
    if (run.count() > 0) runs.push_back(run);
  }
  if (runs.empty() && options.preserveShortSequences && !row.empty()) {
    const int64_t pads = std::max<int64_t>(options.padWidth, 0);
    runs.push_back({row, std::ssize(row) + 2 * pads, pads});
  }
  return runs;
}

void forEachToken(std::string_view text, std::string_view delimiters, bool skipEmpty,
                  FunctionRef<void(std::string_view)> take) {
  if (text.empty() || delimiters.empty()) {
    for (size_t i = 0; i < text.size(); ++i) take(text.substr(i, 1));
    return;
  }
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find_first_of(delimiters, begin), text.size());
    if (end > begin || !skipEmpty) take(text.substr(begin, end - begin));
    begin = end + 1;
  }
}

/// JavaScript marks groups in a replacement with dollar signs, and RE2 with backslashes.
std::string toRe2Rewrite(std::string_view rewrite, int groups) {
  std::string result;
  for (size_t i = 0; i < rewrite.size(); ++i) {
    const char next = rewrite[i] == '$' && i + 1 < rewrite.size() ? rewrite[i + 1] : '\0';
    if (next == '&' || (next >= '1' && next <= '0' + std::min(groups, 9))) {
      result += {'\\', next == '&' ? '0' : next};
      ++i;
      continue;
    }
    if (next == '$') ++i;
    result.append(rewrite[i] == '\\' ? 2 : 1, rewrite[i]);
  }
  return result;
}

/// Returns how many matches it replaced.
int replaceMatches(std::string& text, const RE2& regex, const std::string& replacement, bool isGlobal) {
  return isGlobal ? RE2::GlobalReplace(&text, regex, replacement) : RE2::Replace(&text, regex, replacement);
}

/// No less than the text's length after replaceMatches, which a dry run with an empty replacement tells.
double rewrittenBytes(std::string text, const RE2& regex, std::string_view replacement, bool isGlobal) {
  const size_t before = text.size();
  const double matches = replaceMatches(text, regex, "", isGlobal);
  const double groups = std::count(replacement.begin(), replacement.end(), '\\');
  return text.size() + matches * replacement.size() + groups * (before - text.size());
}

}  // namespace

NGrams stringNGrams(const Tensor& data, const Tensor& dataSplits, const NGramOptions& options) {
  constexpr std::string_view kOp = "stringNGrams";
  checkDType(kOp, "data", data, DType::String);
  checkRank(kOp, "data", data, 1);
  const std::span<const int32_t> splits = readIntegers(kOp, "dataSplits", dataSplits, 1);
  checkSplits(kOp, splits, data.size());
  for (int64_t width : options.nGramWidths) checkCount(kOp, "each n-gram width", width, 1);
  checkCount(kOp, "padWidth", std::max<int64_t>(options.padWidth, 0));

  std::vector<NGramRun> runs;
  std::vector<int32_t> gramSplits(splits.size());
  int64_t count = 0;
  double textBytes = 0;
  for (size_t row = 1; row < splits.size() && data.size() > 0; ++row) {
    const auto words = std::span(data.strings()).subspan(splits[row - 1], splits[row] - splits[row - 1]);
    for (const NGramRun& run : runsOf(words, options)) {
      runs.push_back(run);
      count += run.count();
      textBytes += run.textBytes(options);
      checkStringBytes(kOp, count, textBytes);
    }
    gramSplits[row] = static_cast<int32_t>(count);
  }
  std::vector<std::string> grams;
  grams.reserve(count);
  for (const NGramRun& run : runs) {
    for (int64_t first = 0; first < run.count(); ++first) grams.push_back(run.join(first, options));
  }
  return {stringVector(std::move(grams)), tensor(gramSplits)};
}

Tokens stringSplit(const Tensor& input, std::string_view delimiter, bool skipEmpty) {
  constexpr std::string_view kOp = "stringSplit";
  checkDType(kOp, "input", input, DType::String);
  checkRank(kOp, "input", input, 1);
  int64_t total = 0;
  double textBytes = 0;
  for (const std::string& text : input.strings()) {
    forEachToken(text, delimiter, skipEmpty, [&](std::string_view token) {
      textBytes += token.size();
      checkStringBytes(kOp, ++total, textBytes);
    });
  }
  std::vector<std::string> tokens;
  tokens.reserve(total);
  std::vector<int32_t> indices;
  const auto rows = static_cast<int32_t>(input.size());
  int32_t longest = 0;
  for (int32_t row = 0; row < rows; ++row) {
    const size_t before = tokens.size();
    forEachToken(input.strings()[row], delimiter, skipEmpty,
                 [&](std::string_view token) { tokens.emplace_back(token); });
    const auto count = static_cast<int32_t>(tokens.size() - before);
    for (int32_t column = 0; column < count; ++column) indices.insert(indices.end(), {row, column});
    longest = std::max(longest, count);
  }
  const Shape indicesShape{std::ssize(tokens), 2};
  return {tensor(indices, indicesShape), stringVector(std::move(tokens)), tensor(std::vector{rows, longest})};
}

Tensor stringToHashBucketFast(const Tensor& input, int64_t numBuckets) {
  constexpr std::string_view kOp = "stringToHashBucketFast";
  checkDType(kOp, "input", input, DType::String);
  if (numBuckets < 1) fail(kOp, "the number of buckets must be at least 1, but is {}", numBuckets);
  checkCount(kOp, "the last bucket's number", numBuckets - 1);
  return runtime::fromHost(kOp, DType::Int32, input.shape(), [&](Word* words) {
    for (const std::string& text : input.strings()) {
      *words++ = static_cast<Word>(util::Fingerprint64(text.data(), text.size()) % numBuckets);
    }
  });
}

Tensor staticRegexReplace(const Tensor& input, std::string_view pattern, std::string_view rewrite,
                          bool replaceGlobal) {
  return replaceRegex(input, pattern, rewrite, GroupMark::Dollar, replaceGlobal);
}

}  // namespace pentad::string

pentad::Tensor pentad::ops::replaceRegex(const Tensor& input, std::string_view pattern,
                                         std::string_view rewrite, GroupMark mark, bool replaceGlobal) {
  using namespace string;
  constexpr std::string_view kOp = "staticRegexReplace";
  checkDType(kOp, "input", input, DType::String);
  const RE2 regex(std::string(pattern), RE2::Quiet);
  if (!regex.ok()) fail(kOp, "the pattern \"{}\" is not valid: {}", pattern, regex.error());
  const std::string replacement = mark == GroupMark::Dollar
                                      ? toRe2Rewrite(rewrite, regex.NumberOfCapturingGroups())
                                      : std::string(rewrite);
  if (std::string error; !regex.CheckRewriteString(replacement, &error)) {
    fail(kOp, "the replacement \"{}\" is not valid: {}", rewrite, error);
  }
  double textBytes = 0;
  for (const std::string& text : input.strings()) {
    textBytes += rewrittenBytes(text, regex, replacement, replaceGlobal);
  }
  checkStringBytes(kOp, input.size(), textBytes);
  std::vector<std::string> strings = input.strings();
  for (std::string& text : strings) replaceMatches(text, regex, replacement, replaceGlobal);
  return Tensor::fromStrings(std::move(strings), input.shape());
}
