#include "models/graph/call.h"

#include <unordered_map>

#include "io/strings.h"
#include "models/graph/graph.h"

namespace pentad::models::graph {
namespace {

void checkInput(const Call& call, size_t index) {
  if (index >= call.size()) fail(call.node.op, "has only {} inputs, and needs more", call.size());
}

/// An input that holds a setting, such as a shape.
const Tensor& settingAt(const Call& call, size_t index, int64_t fewest) {
  const int64_t size = call[index].size();
  if (size < fewest) fail(call.node.op, "input {} needs a value, but is empty", index);
  if (size > kMaxModelIterations) {
    fail(call.node.op, "input {} lists {} numbers, and the limit is {}", index, size, kMaxModelIterations);
  }
  return call[index];
}

}  // namespace

Value& Call::value(size_t index) {
  checkInput(*this, index);
  return inputs[index];
}

const Tensor& Call::operator[](size_t index) const {
  checkInput(*this, index);
  if (!inputs[index].tensor.defined()) {
    fail(node.op, "input {} needs a tensor, but is a list or a table", index);
  }
  return inputs[index].tensor;
}

std::vector<Tensor> Call::tensors(size_t first, size_t leftOut) const {
  std::vector<Tensor> tensors;
  for (size_t index = first; index + leftOut < size(); ++index) tensors.push_back((*this)[index]);
  return tensors;
}

double Call::number(size_t index) const {
  return settingAt(*this, index, 1).data<double>().front();
}

int Call::integer(size_t index) const {
  return settingAt(*this, index, 1).data<int32_t>().front();
}

std::vector<int64_t> Call::integers(size_t index) const {
  const Axes numbers = axes(index);
  return {numbers.begin(), numbers.end()};
}

Axes Call::axes(size_t index) const {
  return settingAt(*this, index, 0).data<int32_t>();
}

std::string Call::keyword(std::string_view name, std::string_view fallback) const {
  return io::toLowerCase(attributes.text(name, fallback));
}

Results Op::operator()(Call& call) const {
  if (const auto* unary = std::get_if<Unary>(&lowering)) return {(*unary)(call[0])};
  if (const auto* binary = std::get_if<Binary>(&lowering)) return {(*binary)(call[0], call[1])};
  if (const auto* single = std::get_if<Single>(&lowering)) return {(*single)(call)};
  return std::get<General>(lowering)(call);
}

const Op* findOp(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const Op*> byName;
    for (const auto family :
         {arrayOps(), controlOps(), irregularOps(), mathOps(), networkOps(), resourceOps()}) {
      for (const Op& op : family) byName.emplace(op.name, &op);
    }
    return byName;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

}  // namespace pentad::models::graph
