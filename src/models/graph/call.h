// What a graph op's lowering is given, and the tables of lowerings.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/text.h"
#include "pentad/config.h"

namespace pentad::models::graph {

struct Node;
class Run;

/// A tensor list, tensor array or hash table.
struct Resource {
  virtual ~Resource() = default;
};

/// What flows along an edge. One that holds nothing is dead: it comes from a branch that was not taken.
struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}
  explicit Value(std::shared_ptr<Resource> resource) : resource(std::move(resource)) {}

  bool isLive() const { return tensor.defined() || resource != nullptr; }

  Tensor tensor;
  std::shared_ptr<Resource> resource;
};

using Results = std::vector<Value>;

/// One run of one node. Asking for an input that it lacks throws.
struct Call {
  const Node& node;
  const Attributes& attributes;
  Run& run;
  std::vector<Value> inputs;

  size_t size() const { return inputs.size(); }
  Value& value(size_t index);
  const Tensor& operator[](size_t index) const;
  /// The inputs from `first` on, less `leftOut` at the end.
  std::vector<Tensor> tensors(size_t first = 0, size_t leftOut = 0) const;

  // These read an input's values, which computes them.
  double number(size_t index) const;
  int integer(size_t index) const;
  std::vector<int64_t> integers(size_t index) const;
  Axes axes(size_t index) const;

  Config attribute(std::string_view name) const { return attributes[name]; }
  bool flag(std::string_view name, bool fallback = false) const { return attributes[name].flag(fallback); }
  /// A text attribute in lower case.
  std::string keyword(std::string_view name, std::string_view fallback = {}) const;
  bool isChannelsFirst() const { return keyword("data_format").starts_with("nc"); }
};

/// An op's name and its lowering, in whichever form is shortest.
struct Op {
  using Unary = Tensor (*)(const Tensor&);
  using Binary = Tensor (*)(const TensorLike&, const TensorLike&);
  using Single = Tensor (*)(const Call&);
  using General = Results (*)(Call&);

  constexpr Op(std::string_view name, Unary lowering) : name(name), lowering(lowering) {}
  constexpr Op(std::string_view name, Binary lowering) : name(name), lowering(lowering) {}
  constexpr Op(std::string_view name, Single lowering) : name(name), lowering(lowering) {}
  constexpr Op(std::string_view name, General lowering) : name(name), lowering(lowering) {}

  Results operator()(Call& call) const;

  std::string_view name;
  std::variant<Unary, Binary, Single, General> lowering;
};

/// Null for an op that is not built in.
const Op* findOp(std::string_view name);

std::span<const Op> arrayOps();
std::span<const Op> controlOps();
std::span<const Op> irregularOps();
std::span<const Op> mathOps();
std::span<const Op> networkOps();
std::span<const Op> resourceOps();

/// Whether a fused op can have this step among its `fused_ops`.
bool isFusedStep(std::string_view name);

inline Results toResults(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

}  // namespace pentad::models::graph
