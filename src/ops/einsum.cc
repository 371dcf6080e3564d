#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"
#include "pentad/reductions.h"

namespace pentad {
namespace {

using namespace ops;

constexpr std::string_view kOp = "einsum";
constexpr std::string_view kEllipsis = "...";

/// One character for each axis. The axes of an ellipsis are labelled 1, 2, ... from the last, so that they
/// line up as broadcasting needs.
using Labels = std::string;

bool isEllipsisAxis(char label) {
  return label <= kMaxRank;
}

bool has(const Labels& labels, char label) {
  return labels.find(label) != Labels::npos;
}

Labels keepIf(const Labels& labels, FunctionRef<bool(char)> keeps) {
  Labels kept;
  for (char label : labels) {
    if (keeps(label) && !has(kept, label)) kept += label;
  }
  return kept;
}

/// The labels of one operand's or the result's subscripts, with any ellipsis taking `ellipsisRank` axes.
Labels parseLabels(std::string_view subscripts, int64_t ellipsisRank) {
  const size_t ellipsis = subscripts.find(kEllipsis);
  Labels labels;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const char letter = subscripts[i];
    if (i == ellipsis) {
      for (int64_t axis = ellipsisRank; axis > 0; --axis) labels += static_cast<char>(axis);
      i += kEllipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels += letter;
    } else {
      fail(kOp, "the subscripts \"{}\" may hold only letters and one \"...\"", subscripts);
    }
  }
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Labels parseOutput(std::optional<std::string_view> subscripts, const std::vector<Labels>& inputs) {
  Labels all;
  for (const Labels& labels : inputs) all += labels;
  const int64_t ellipsisRank = std::ssize(keepIf(all, [](char label) { return isEllipsisAxis(label); }));
  if (!subscripts) {
    Labels unique = keepIf(
        all, [&](char label) { return !isEllipsisAxis(label) && all.find(label) == all.rfind(label); });
    std::sort(unique.begin(), unique.end());
    return parseLabels(kEllipsis, ellipsisRank) + unique;
  }
  Labels output = parseLabels(*subscripts, ellipsisRank);
  for (char label : output) {
    if (!has(all, label)) fail(kOp, "the output has the label {}, which is in no input", label);
    if (output.find(label) != output.rfind(label)) fail(kOp, "the output repeats the label {}", label);
  }
  return output;
}

Equation parse(std::string_view written, const std::vector<Tensor>& operands) {
  std::string text(written);
  std::erase_if(text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  const size_t arrow = text.find("->");
  if (arrow != text.rfind("->")) {
    fail(kOp, "the equation \"{}\" must have exactly one arrow, or none", written);
  }
  std::string_view inputs = std::string_view(text).substr(0, arrow);
  const size_t expected = std::count(inputs.begin(), inputs.end(), ',') + 1;
  if (expected != operands.size()) {
    fail(kOp, "Expected {} input tensors, received {}", expected, operands.size());
  }

  Equation equation;
  for (const Tensor& operand : operands) {
    checkReal(kOp, "an operand", operand);
    const std::string_view subscripts = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(subscripts.size() + 1, inputs.size()));
    const int64_t letters = std::ssize(parseLabels(subscripts, 0));
    equation.inputs.push_back(parseLabels(subscripts, operand.rank() - letters));
    if (equation.inputs.back().size() != operand.rank()) {
      fail(kOp, "the subscripts \"{}\" do not fit an input shaped {}", subscripts, toString(operand.shape()));
    }
  }
  std::optional<std::string_view> output;
  if (arrow != std::string::npos) output = std::string_view(text).substr(arrow + 2);
  equation.output = parseOutput(output, equation.inputs);
  return equation;
}

/// A tensor whose elements lie in the order of its distinct labels. Its own shape plays no part.
struct Term {
  Tensor values;
  Labels labels;
};

class Contraction {
 public:
  Contraction(const Equation& equation, const std::vector<Tensor>& operands) : output_(equation.output) {
    lengths_.fill(-1);
    for (size_t i = 0; i < operands.size(); ++i) noteLengths(equation.inputs[i], operands[i].shape());
    for (size_t i = 0; i < operands.size(); ++i) terms_.push_back(termOf(equation.inputs[i], operands[i]));
  }

  Tensor evaluate() {
    const auto isEmpty = [](const Term& term) { return term.values.size() == 0; };
    const Shape shape = shapeOf(output_);
    checkedSize(kOp, shape);
    if (std::any_of(terms_.begin(), terms_.end(), isEmpty)) return sumOfNothing(shape);
    Term result = takeTerm(0);
    while (!terms_.empty()) {
      const Term next = takeTerm(cheapestPartner(result));
      result = multiply(sumOut(result, next.labels), sumOut(next, result.labels));
    }
    return arrange(sumOut(result, {}), output_, shape);
  }

 private:
  int64_t lengthOf(char label) const { return lengths_[static_cast<unsigned char>(label)]; }

  Shape shapeOf(const Labels& labels) const {
    Shape shape;
    for (char label : labels) shape.push_back(lengthOf(label));
    return shape;
  }

  int64_t sizeOf(const Labels& labels) const { return product(shapeOf(labels)); }

  void noteLengths(const Labels& labels, const Shape& shape) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& known = lengths_[static_cast<unsigned char>(labels[axis])];
      const bool broadcasts = isEllipsisAxis(labels[axis]);
      if (known < 0 || (broadcasts && known == 1)) known = shape[axis];
      if (known != shape[axis] && !(broadcasts && shape[axis] == 1)) {
        fail(kOp, "expected dimension {} at axis {} of the input shaped {}", known, axis, toString(shape));
      }
    }
  }

  /// Drops the axes that only broadcast, and takes the diagonal of those that share a label.
  Term termOf(const Labels& labels, const Tensor& operand) const {
    const ir::Strides strides = contiguousStrides(operand.shape());
    Term term{operand.dtype() == DType::Bool ? cast(operand, DType::Int32) : operand};
    View walk;
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (operand.shape()[axis] != lengthOf(labels[axis])) continue;
      if (has(term.labels, labels[axis])) {
        walk.strides[term.labels.find(labels[axis])] += strides[axis];
      } else {
        term.labels += labels[axis];
        walk.strides.push_back(strides[axis]);
      }
    }
    walk.dims = shapeOf(term.labels);
    if (product(walk.dims) != operand.size()) term.values = view(kOp, term.values, walk, walk.dims);
    return term;
  }

  /// Multiplying an empty term out could make huge zeros on the way.
  Tensor sumOfNothing(const Shape& shape) const {
    DType dtype = DType::Int32;
    for (const Term& term : terms_) dtype = upcastType(kOp, dtype, term.values.dtype());
    Tensor result = zeros(shape, dtype);
    for (const Term& term : terms_) result = withZeroGradient(detach(result), {result, term.values});
    return result;
  }

  Term takeTerm(size_t index) {
    Term term = std::move(terms_[index]);
    terms_.erase(terms_.begin() + index);
    return term;
  }

  /// Whether the result or a waiting term, other than `except`, has the label.
  bool isNeeded(char label, const Term* except = nullptr) const {
    const auto needs = [&](const Term& term) { return &term != except && has(term.labels, label); };
    return has(output_, label) || std::any_of(terms_.begin(), terms_.end(), needs);
  }

  /// The waiting term whose product with `left` is smallest.
  size_t cheapestPartner(const Term& left) const {
    std::vector<double> sizes;
    for (const Term& right : terms_) {
      double size = 1;
      for (char label : keepIf(left.labels + right.labels, [&](char l) { return isNeeded(l, &right); })) {
        size *= static_cast<double>(lengthOf(label));
      }
      sizes.push_back(size);
    }
    return std::min_element(sizes.begin(), sizes.end()) - sizes.begin();
  }

  Tensor arrange(const Term& term, const Labels& order, Shape shape) const {
    if (order == term.labels) return withShape(term.values, std::move(shape));
    Axes perm;
    for (char label : order) perm.push_back(static_cast<int>(term.labels.find(label)));
    return permuteAs(kOp, term.values, shapeOf(term.labels), perm, std::move(shape));
  }

  /// Sums over the labels that neither the term's partner nor anything later has.
  Term sumOut(const Term& term, const Labels& partner) const {
    const Labels kept =
        keepIf(term.labels, [&](char label) { return has(partner, label) || isNeeded(label); });
    if (kept == term.labels) return term;
    const Labels summed = keepIf(term.labels, [&](char label) { return !has(kept, label); });
    return {sum(arrange(term, kept + summed, {sizeOf(kept), sizeOf(summed)}), 1), kept};
  }

  struct Operand {
    Tensor matrices;
    bool transposed;
  };

  /// [batch, rows, columns], or its transpose if the term already lies that way.
  Operand asMatrices(const Term& term, const Labels& batch, const Labels& rows, const Labels& columns) const {
    const bool transposed = term.labels != batch + rows + columns && term.labels == batch + columns + rows;
    const Labels& outer = transposed ? columns : rows;
    const Labels& inner = transposed ? rows : columns;
    return {arrange(term, batch + outer + inner, {sizeOf(batch), sizeOf(outer), sizeOf(inner)}), transposed};
  }

  Term multiply(const Term& a, const Term& b) const {
    const Labels batch =
        keepIf(a.labels, [&](char label) { return has(b.labels, label) && isNeeded(label); });
    const Labels depth =
        keepIf(a.labels, [&](char label) { return has(b.labels, label) && !isNeeded(label); });
    const Labels rows = keepIf(a.labels, [&](char label) { return !has(b.labels, label); });
    const Labels columns = keepIf(b.labels, [&](char label) { return !has(a.labels, label); });
    const Operand left = asMatrices(a, batch, rows, depth);
    const Operand right = asMatrices(b, batch, depth, columns);
    if (depth.empty()) return {left.matrices * right.matrices, batch + rows + columns};
    return {matMul(left.matrices, right.matrices, left.transposed, right.transposed), batch + rows + columns};
  }

  Labels output_;
  std::array<int64_t, 128> lengths_{};
  std::vector<Term> terms_;  ///< Those that still wait to be multiplied in.
};

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  constexpr size_t kMaxOperands = 64;
  if (operands.size() > kMaxOperands) {
    fail(kOp, "got {} inputs, but the limit is {}", operands.size(), kMaxOperands);
  }
  return Contraction(parse(equation, operands), operands).evaluate();
}

}  // namespace pentad
