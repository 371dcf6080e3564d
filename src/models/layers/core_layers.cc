// Dense layers, embeddings, and layers that change shapes or masks.
#include <algorithm>

#include "models/layers/call.h"
#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

int64_t batchOf(const Call& c) {
  ops::checkRank(c.layer.className, "input", c[0], 1, kMaxRank);
  return c[0].shape()[0];
}

Tensor dense(const Call& c) {
  const Tensor x = c.x();
  const Tensor kernel = c.weight("kernel", {x.shape().back(), c.config["units"].integer()});
  return c.activate(c.addBias(contractLastAxis(x, kernel)));
}

/// The bias is stored in a shape that broadcasts.
Tensor einsumDense(const Call& c) {
  const Tensor y = einsum(c.config["equation"].text(), c.x(), c.weight("kernel"));
  return c.activate(c.config["bias_axes"].text("").empty() ? y : y + c.weight("bias"));
}

Results embed(const Call& c) {
  const Tensor table =
      c.weight("embeddings", {c.config["input_dim"].integer(), c.config["output_dim"].integer()});
  return {
      {gather(table, cast(c[0], DType::Int32)), c.config["mask_zero"].flag() ? notEqual(c[0], 0) : Tensor()}};
}

Tensor encodeCategories(const Call& c) {
  const int count = c.config["num_tokens"].integer();
  // Unlike oneHot, a gather refuses tokens that are out of range.
  Tensor tokens = gather(range(0, count, 1, DType::Int32), cast(c[0], DType::Int32));
  const std::string_view mode = c.config["output_mode"].text("multi_hot");
  if (mode == "one_hot") {
    if (tokens.rank() > 1 && tokens.shape().back() == 1) tokens = squeeze(tokens, -1);
    return oneHot(tokens, count, 1, 0, DType::Float32);
  }
  return cast(denseBincount(tokens, {}, count, mode == "multi_hot"), DType::Float32);
}

Results maskSteps(const Call& c) {
  const Tensor mask = any(notEqual(c.x(), c.config["mask_value"].number(0)), -1);
  return {{where(expandDims(mask, -1), c.x(), 0), mask}};
}

Tensor flattenExamples(const Call& c) {
  const int64_t batch = batchOf(c);
  const Tensor x = toChannelsLast(c[0], c.isChannelsFirst() && c[0].rank() > 1);
  return reshape(x, {batch, product(std::span(x.shape()).subspan(1))});
}

Tensor reshapeExamples(const Call& c) {
  const int64_t batch = batchOf(c);
  Shape shape = c.config["target_shape"].integers();
  // One example settles a free length, even where the batch is empty.
  const auto free = std::find(shape.begin(), shape.end(), -1);
  if (free != shape.end()) {
    *free = 1;
    *free = product(std::span(c[0].shape()).subspan(1)) / std::max<int64_t>(checkedSize("Reshape", shape), 1);
  }
  shape.insert(shape.begin(), batch);
  return reshape(c[0], shape);
}

Tensor permute(const Call& c) {
  Axes order{0};
  for (int64_t axis : c.config["dims"].integers()) order.push_back(static_cast<int>(axis));
  return transpose(c[0], order);
}

/// Runs the wrapped layer once, with every step as an example of its own.
Tensor distributeOverTime(const Call& c) {
  ops::checkRank("TimeDistributed", "input", c[0], 3, kMaxRank);
  const int64_t batch = c[0].shape()[0];
  const int64_t steps = c[0].shape()[1];
  Shape shape(c[0].shape().begin() + 1, c[0].shape().end());
  shape[0] *= batch;
  const Results results = apply(c.layer.parts[0], c.run, {{reshape(c[0], shape)}}, c.training);
  if (results.size() != 1 || results[0].value.rank() == 0) {
    fail("TimeDistributed", "needs a layer with one result");
  }
  shape = results[0].value.shape();
  shape[0] = steps;
  shape.insert(shape.begin(), batch);
  return reshape(results[0].value, shape);
}

constexpr LayerClass kClasses[] = {
    {"CategoryEncoding", encodeCategories},
    {"Dense", dense, LayerClass::KeepsMask},
    {"EinsumDense", einsumDense},
    {"Embedding", embed},
    {"Flatten", flattenExamples},
    {"InputLayer", [](const Call& c) { return c[0]; }, LayerClass::KeepsMask},
    {"Masking", maskSteps},
    {"Permute", permute},
    {"RepeatVector",
     [](const Call& c) { return tile(expandDims(c[0], 1), {1, c.config["n"].integer(), 1}); }},
    {"Reshape", reshapeExamples},
    {"TimeDistributed", distributeOverTime, LayerClass::KeepsMask},
};

}  // namespace

std::span<const LayerClass> coreClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
