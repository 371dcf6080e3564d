// Ops on sparse, ragged and string tensors.
#include "io/strings.h"
#include "models/graph/call.h"
#include "ops/string_tensors.h"
#include "pentad/elementwise.h"
#include "pentad/ragged.h"
#include "pentad/sparse.h"
#include "pentad/string_ops.h"

namespace pentad::models::graph {
namespace {

Results fillEmptyRows(Call& c) {
  const auto [indices, values, isEmpty, moves] = sparse::sparseFillEmptyRows(c[0], c[1], c[2], c[3]);
  return {indices, values, isEmpty, moves};
}

Results reshapeSparse(Call& c) {
  const auto [indices, shape] = sparse::sparseReshape(c[0], c[1], c[2]);
  return {indices, shape};
}

Results gatherRagged(Call& c) {
  const RaggedGathered gathered = raggedGather(c.tensors(0, 2), c[c.size() - 2], c[c.size() - 1]);
  Results results = toResults(gathered.outputNestedSplits);
  results.emplace_back(gathered.outputDenseValues);
  return results;
}

Results countRagged(Call& c) {
  const auto [splits, values] = raggedRange(c[0], c[1], c[2]);
  return {splits, values};
}

RowPartitionType partitionNamed(const std::string& name) {
  if (name == "first_dim_size") return RowPartitionType::FirstDimSize;
  if (name == "value_rowids") return RowPartitionType::ValueRowIds;
  if (name == "row_splits") return RowPartitionType::RowSplits;
  fail("row_partition_types", "'{}' is not supported", name);
}

Tensor raggedToDense(const Call& c) {
  std::vector<RowPartitionType> types;
  for (const std::string& name : c.attributes.texts("row_partition_types")) {
    types.push_back(partitionNamed(io::toLowerCase(name)));
  }
  return raggedTensorToTensor(c[0], c[1], c[2], c.tensors(3), types);
}

Results nGrams(Call& c) {
  const string::NGramOptions options{
      c.attributes.text("separator"),      c.attribute("ngram_widths").integers(),
      c.attributes.text("left_pad"),       c.attributes.text("right_pad"),
      c.attribute("pad_width").integer(0), c.flag("preserve_short_sequences")};
  const auto [grams, splits] = string::stringNGrams(c[0], c[1], options);
  return {grams, splits};
}

Results splitStrings(Call& c) {
  const auto [indices, values, shape] =
      string::stringSplit(c[0], c[1].item<std::string>(), c.flag("skip_empty", true));
  return {indices, values, shape};
}

Tensor replaceMatches(const Call& c) {
  return ops::replaceRegex(c[0], c.attributes.text("pattern"), c.attributes.text("rewrite"),
                           ops::GroupMark::Backslash, c.flag("replace_global", true));
}

constexpr Op kOps[] = {
    {"SparseFillEmptyRows", fillEmptyRows},
    {"SparseReshape", reshapeSparse},
    {"SparseSegmentMean", [](const Call& c) { return sparse::sparseSegmentMean(c[0], c[1], c[2]); }},
    {"SparseSegmentSum", [](const Call& c) { return sparse::sparseSegmentSum(c[0], c[1], c[2]); }},
    {"SparseToDense",
     [](const Call& c) { return sparseToDense(c[0], c[2], c.integers(1), cast(c[3], c[2].dtype())); }},

    {"RaggedGather", gatherRagged},
    {"RaggedRange", countRagged},
    {"RaggedTensorToTensor", raggedToDense},

    {"StaticRegexReplace", replaceMatches},
    {"StringNGrams", nGrams},
    {"StringSplit", splitStrings},
    {"StringToHashBucketFast",
     [](const Call& c) {
       return string::stringToHashBucketFast(c[0], c.attribute("num_buckets").integer());
     }},
};

}  // namespace

std::span<const Op> irregularOps() {
  return kOps;
}

}  // namespace pentad::models::graph
