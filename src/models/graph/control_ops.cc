// Sources, identities, branches, loops and checks.
#include <algorithm>
#include <cstdio>

#include "io/strings.h"
#include "models/graph/executor.h"
#include "models/graph/protobuf.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/gradients.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"
#include "runtime/apply.h"

namespace pentad::models::graph {
namespace {

Tensor constant(const Call& call) {
  if (call.node.weight) return call.node.weight->value();
  const Config proto = call.attribute("value");
  const Tensor values = inlineValuesOf(proto);
  if (!values.defined()) fail("Const", "the weights manifest has no value for it");
  return broadcastTo(values, shapeOf(proto["tensorShape"]).value_or(Shape()));
}

Results passFirst(Call& call) {
  Results results;
  results.push_back(std::move(call.value(0)));
  return results;
}

Results passAll(Call& call) {
  return std::move(call.inputs);
}

/// As in TensorFlow, a scalar is true unless it is zero, and any other tensor unless it is empty.
bool isTrue(const Tensor& condition) {
  return condition.size() == 1 ? condition.item<bool>() : condition.size() > 0;
}

Results switchOn(Call& call) {
  Results results(2);
  results[isTrue(call[1]) ? 1 : 0] = std::move(call.value(0));
  return results;
}

Results merge(Call& call) {
  const auto live = std::find_if(call.inputs.begin(), call.inputs.end(), std::mem_fn(&Value::isLive));
  Results results;
  results.push_back(std::move(*live));
  results.emplace_back(scalar(live - call.inputs.begin(), DType::Int32));
  return results;
}

Results branch(Call& call) {
  const Config function = call.attribute(isTrue(call[0]) ? "then_branch" : "else_branch");
  call.inputs.erase(call.inputs.begin());
  return call.run.callFunction(function, std::move(call.inputs));
}

Results loop(Call& call) {
  const Config condition = call.attribute("cond");
  const Config body = call.attribute("body");
  Results state = std::move(call.inputs);
  while (true) {
    const Results verdict = call.run.callFunction(condition, state);
    if (verdict.size() != 1) {
      fail(call.node.op, "its condition has {} results, and needs one", verdict.size());
    }
    if (!isTrue(verdict[0].tensor)) return state;
    state = call.run.callFunction(body, std::move(state));
  }
}

Results callFunction(Call& call) {
  return call.run.callFunction(call.attribute("f"), std::move(call.inputs));
}

/// The first few values of each input but the first.
std::string quoteDetails(const Call& call) {
  std::string text;
  for (const Tensor& detail : call.tensors(1)) {
    const int64_t count = std::clamp<int64_t>(call.attribute("summarize").integer(3), 0, detail.size());
    const Tensor first = slice(flatten(detail), 0, count);
    if (detail.dtype() == DType::String) {
      for (const std::string& word : first.strings()) text += " " + word;
    } else {
      for (float number : first.data<float>()) text += formatText(" {}", number);
    }
  }
  return text;
}

Tensor printDetails(const Call& call) {
  runtime::forbidReplay();
  const std::string line = io::printable(call.attributes.text("message") + quoteDetails(call));
  std::fprintf(stderr, "%s\n", line.c_str());
  return call[0];
}

Results assertTrue(Call& call) {
  if (!all(call[0]).item<bool>()) fail("Assert", "the model's assertion failed:{}", quoteDetails(call));
  return {};
}

Tensor checkNumerics(const Call& call) {
  if (all(isFinite(call[0])).item<bool>()) return call[0];
  fail("CheckNumerics", "the tensor holds NaN or infinity: {}", call.attributes.text("message"));
}

constexpr Op kOps[] = {
    {"Const", constant},
    {"Placeholder", [](const Call&) -> Tensor { fail("Placeholder", "this input was not given"); }},
    {"PlaceholderWithDefault", passFirst},
    {"NoOp", [](Call&) { return Results(); }},
    {"Identity", passFirst},
    {"IdentityN", passAll},
    {"Snapshot", passFirst},
    {"StopGradient", stopGradient},
    {"PreventGradient", stopGradient},
    {"FakeQuantWithMinMaxVars", passFirst},

    // The schedule gives these their meaning.
    {"Enter", passFirst},
    {"Exit", passFirst},
    {"LoopCond", passFirst},
    {"NextIteration", passFirst},
    {"Merge", merge},
    {"Switch", switchOn},

    {"If", branch},
    {"StatelessIf", branch},
    {"While", loop},
    {"StatelessWhile", loop},
    {"PartitionedCall", callFunction},
    {"StatefulPartitionedCall", callFunction},

    {"Assert", assertTrue},
    {"CheckNumerics", checkNumerics},
    {"Print", printDetails},
};

}  // namespace

std::span<const Op> controlOps() {
  return kOps;
}

}  // namespace pentad::models::graph
