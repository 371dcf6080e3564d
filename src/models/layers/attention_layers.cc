#include <algorithm>
#include <cmath>

#include "models/layers/call.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/linalg.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/random.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

constexpr std::string_view kOp = "MultiHeadAttention";
constexpr double kMaskedScore = -1e9;

/// The input that the layer's `arguments` gives this name. Its value is undefined if there is none.
Masked argument(const Call& c, std::string_view name) {
  std::vector<std::string_view> names{"query", "value", "key"};
  if (c.config.has("arguments")) names.clear();
  for (const Config& each : c.config["arguments"].items()) names.push_back(each.text());
  const size_t index = std::find(names.begin(), names.end(), name) - names.begin();
  return index < std::min(names.size(), c.inputs.size()) ? Masked{c.inputs[index], c.masks[index]} : Masked();
}

/// The lengths of the axes that attention runs over, which are the last ones before the features.
struct Layout {
  Layout(const Call& c, const Tensor& x) {
    ops::checkRank(kOp, "input", x, 3, kMaxRank);
    const Config setting = c.config["attention_axes"];
    const int first = setting.items().empty() ? 1 : x.rank() - 1 - static_cast<int>(setting.items().size());
    if (!setting.items().empty()) {
      const Axes axes = axesOf(setting, x.rank());
      if (first < 1 || axes.front() != first || axes.back() != x.rank() - 2) {
        fail(kOp, "attention_axes {} are not supported: they must be the last before the features",
             toString(axes));
      }
    }
    outer.assign(x.shape().begin(), x.shape().begin() + first);
    steps.assign(x.shape().begin() + first, x.shape().end() - 1);
  }

  Shape outer, steps;
};

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Takes x's last axis, which stands for the lengths `from`, to one that stands for the lengths `to`.
Tensor project(const Call& c, std::string_view part, const Tensor& x, const Shape& from, const Shape& to) {
  const Tensor kernel = c.weight(formatText("{}/kernel", part), joined(from, to));
  const Tensor y = contractLastAxis(x, reshape(kernel, {product(from), product(to)}));
  return c.config["use_bias"].flag(true) ? y + flatten(c.weight(formatText("{}/bias", part), to)) : y;
}

/// [examples, heads, steps, depth].
Tensor splitHeads(const Call& c, std::string_view part, const Tensor& x, int64_t depth) {
  const Layout layout(c, x);
  const int64_t heads = c.config["num_heads"].integer();
  const Tensor y = project(c, part, cast(x, DType::Float32), {x.shape().back()}, {heads, depth});
  return transpose(reshape(y, {product(layout.outer), product(layout.steps), heads, depth}), {0, 2, 1, 3});
}

/// True where a query may attend to a key, in a shape that broadcasts to the scores'. Undefined if all may.
Tensor attentionMask(const Call& c, const Tensor& scores) {
  Tensor all;
  const auto require = [&](const Tensor& mask) {
    all = all.defined() ? logicalAnd(all, cast(mask, DType::Bool)) : cast(mask, DType::Bool);
  };
  for (std::string_view name : {"query", "value", "key"}) {
    const Tensor given = argument(c, formatText("{}_mask", name)).value;
    const Tensor mask = given.defined() ? given : argument(c, name).mask;
    const int axis = name == "query" ? 2 : 3;
    Shape shape{scores.shape()[0], 1, 1, 1};
    shape[axis] = scores.shape()[axis];
    if (mask.defined()) require(reshape(mask, shape));
  }
  if (const Tensor mask = argument(c, "attention_mask").value; mask.defined()) {
    require(mask.rank() == 3 ? expandDims(mask, 1) : mask);
  }
  if (c.config["use_causal_mask"].flag()) {
    require(linalg::bandPart(ones({scores.shape()[2], scores.shape()[3]}), -1, 0));
  }
  return all;
}

Results attend(const Call& c) {
  const Masked query = argument(c, "query");
  const Tensor value = argument(c, "value").value;
  if (!query.value.defined() || !value.defined()) fail(kOp, "needs a query and a value");
  const Tensor key = argument(c, "key").value.defined() ? argument(c, "key").value : value;
  const int keyDepth = c.config["key_dim"].integer();
  const int valueDepth = c.config["value_dim"].integer(keyDepth);

  const Tensor queries = splitHeads(c, "query", query.value, keyDepth) * (1 / std::sqrt(keyDepth));
  Tensor scores = matMul(queries, splitHeads(c, "key", key, keyDepth), false, true);
  const Tensor mask = attentionMask(c, scores);
  scores = softmax(mask.defined() ? where(mask, scores, kMaskedScore) : scores);
  // A query that may attend to nothing gets an even spread, but zeros where Keras 3 keeps the scores.
  const bool keepsScores = c.config["dropout"].number(0) > 0 || c.config["return_attention_scores"].flag();
  if (mask.defined() && c.run.isKeras3 && keepsScores) scores = where(mask, scores, 0);
  const double rate = c.training ? c.config["dropout"].number(0) : 0;
  const Tensor mixed =
      matMul(rate > 0 ? dropout(scores, rate) : scores, splitHeads(c, "value", value, valueDepth));

  const Layout layout(c, query.value);
  const int64_t heads = mixed.shape()[1];
  const Shape features = c.config["output_shape"].isNull() ? Shape{query.value.shape().back()}
                                                           : c.config["output_shape"].integers();
  const Tensor rows =
      reshape(transpose(mixed, {0, 2, 1, 3}), {mixed.shape()[0] * mixed.shape()[2], heads * valueDepth});
  const Tensor output = project(c, "attention_output", rows, {heads, valueDepth}, features);
  Results results{{reshape(output, joined(joined(layout.outer, layout.steps), features)), query.mask}};
  if (c.config["return_attention_scores"].flag()) {
    results.push_back(
        {reshape(scores, joined(joined(layout.outer, {heads}), joined(layout.steps, Layout(c, key).steps)))});
  }
  return results;
}

constexpr LayerClass kClasses[] = {{"MultiHeadAttention", attend}};

}  // namespace

std::span<const LayerClass> attentionClasses() {
  return kClasses;
}

}  // namespace pentad::models::layers
