// Ops on tensors of byte strings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pentad/tensor.h"

namespace pentad::string {

struct NGramOptions {
  std::string separator = " ";
  std::vector<int64_t> nGramWidths;
  std::string leftPad;
  std::string rightPad;
  int64_t padWidth = 0;                 ///< At most width - 1 pads are used, and -1 asks for that many.
  bool preserveShortSequences = false;  ///< A row too short for any n-gram gives one of all its words.
};

struct NGrams {
  Tensor nGrams;
  Tensor nGramsSplits;
};

/// The n-grams of each row of a ragged tensor of words.
NGrams stringNGrams(const Tensor& data, const Tensor& dataSplits, const NGramOptions& options);

/// A sparse [strings, most tokens] tensor.
struct Tokens {
  Tensor indices;
  Tensor values;
  Tensor shape;
};

/// Splits each string of a vector at any byte of `delimiter`, or into single bytes if that is empty.
Tokens stringSplit(const Tensor& input, std::string_view delimiter, bool skipEmpty = true);

/// FarmHash's 64-bit fingerprint of each string, modulo numBuckets, as in TensorFlow.
Tensor stringToHashBucketFast(const Tensor& input, int64_t numBuckets);

/// Replaces matches of an RE2 pattern. In `rewrite`, $1 to $9 stand for groups, $& for the whole match and $$
/// for a dollar sign.
Tensor staticRegexReplace(const Tensor& input, std::string_view pattern, std::string_view rewrite,
                          bool replaceGlobal = true);

}  // namespace pentad::string
