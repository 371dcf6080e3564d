#include "ops/format.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ostream>

#include "ops/lowering.h"

namespace pentad {
namespace {

using ops::numberText;

/// An axis longer than this shows only its ends.
constexpr int64_t kLongestShown = 20;
constexpr int64_t kShownAtEachEnd = 3;
constexpr int64_t kGap = -1;
/// An empty tensor with more empty lists than this shows as one.
constexpr int64_t kMostEmptyLists = 1000;

/// The number to seven decimal places.
std::string roundedText(double value) {
  if (value == std::trunc(value) || std::isnan(value)) return numberText(value);
  // A float times 1e7 is exact as a double, so ties go away from zero just as they do in JavaScript.
  return numberText(std::round(value * 1e7) / 1e7);
}

/// The length of UTF-8 text in JavaScript, which counts UTF-16 units.
size_t displayLength(std::string_view text) {
  size_t length = 0;
  for (unsigned char byte : text) length += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
  return length;
}

/// The indices to show along an axis, with kGap where some are left out.
std::vector<int64_t> shownIndices(int64_t length) {
  std::vector<int64_t> indices;
  for (int64_t index = 0; index < length; ++index) {
    if (length > kLongestShown && index == kShownAtEachEnd) {
      indices.push_back(kGap);
      index = length - kShownAtEachEnd;
    }
    indices.push_back(index);
  }
  return indices;
}

bool hasTooManyEmptyLists(const Shape& shape) {
  const auto firstEmpty = std::find(shape.begin(), shape.end(), 0);
  int64_t lists = 1;
  for (auto length = shape.begin(); length != firstEmpty; ++length) {
    lists *= std::ssize(shownIndices(*length));
  }
  return firstEmpty != shape.end() && lists > kMostEmptyLists;
}

class Formatter {
 public:
  explicit Formatter(const Tensor& x) : x_(x), strides_(contiguousStrides(x.shape())) {
    if (x.dtype() != DType::String) words_ = runtime::hostWords(x);
    if (x.rank() == 0) return;
    columns_ = shownIndices(x.shape().back());
    widths_.resize(columns_.size());
    if (x.rank() > 1) measureColumns();
  }

  std::vector<std::string> lines() const {
    if (hasTooManyEmptyLists(x_.shape())) return {"[]"};
    if (x_.rank() > 0) return block(0, 0);
    if (x_.dtype() == DType::String) return x_.strings();
    if (x_.dtype() == DType::Float32) return {numberText(numberAt(0))};
    return {cell(0)};
  }

 private:
  double numberAt(int64_t word) const { return ops::fromWord(words_[word], x_.dtype()); }

  std::string cell(int64_t position) const {
    if (x_.dtype() == DType::String) return formatText("'{}'", x_.strings()[position]);
    if (x_.dtype() == DType::Bool) return words_[position] != 0 ? "true" : "false";
    if (x_.dtype() != DType::Complex64) return roundedText(numberAt(position));
    return formatText("{} + {}j", roundedText(numberAt(2 * position)),
                      roundedText(numberAt(2 * position + 1)));
  }

  /// Rows that are left out count toward the widths too.
  void measureColumns() {
    for (int64_t first = 0; first < x_.size(); first += x_.shape().back()) {
      for (size_t column = 0; column < columns_.size(); ++column) {
        if (columns_[column] == kGap) continue;
        widths_[column] = std::max(widths_[column], displayLength(cell(first + columns_[column])));
      }
    }
  }

  std::string row(int64_t first) const {
    std::string text = "[";
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (column > 0) text += ", ";
      const std::string value = columns_[column] == kGap ? "..." : cell(first + columns_[column]);
      text += value;
      text.append(widths_[column] - std::min(widths_[column], displayLength(value)), ' ');
    }
    return text + "]";
  }

  /// The lines for the axes from `axis` on. The blank lines between blocks are newlines within a line.
  std::vector<std::string> block(int axis, int64_t first) const {
    const int rank = x_.rank() - axis;
    if (rank == 1) return {row(first)};
    const int64_t length = x_.shape()[axis];
    if (length == 0) return {" []"};

    std::vector<std::string> lines;
    for (int64_t index : shownIndices(length)) {
      if (index == kGap) {
        lines.emplace_back("...");
        continue;
      }
      for (std::string& line : block(axis + 1, first + index * strides_[axis])) {
        lines.push_back(std::move(line));
      }
      if (rank > 2 && index < length - 1) lines.back() += "," + std::string(rank - 2, '\n');
    }

    // TF.js treats a lone line as both the first and the last, so it gets a comma and an indent.
    const size_t last = lines.size() - 1;
    for (size_t line = 0; line <= last; ++line) {
      if (rank == 2 && (line < last || line == 0)) lines[line] += ',';
      if (line == 0) lines[line].insert(0, 1, '[');
      if (line > 0 || line == last) lines[line].insert(0, 1, ' ');
    }
    lines.back() += ']';
    return lines;
  }

  const Tensor& x_;
  std::vector<int64_t> strides_;
  std::span<const Word> words_;
  std::vector<int64_t> columns_;
  std::vector<size_t> widths_;
};

}  // namespace

std::string ops::numberText(double value) {
  if (std::isnan(value)) return "NaN";
  if (value == 0) return "0";
  if (value < 0) return "-" + numberText(-value);
  if (std::isinf(value)) return "Infinity";

  // fmt chooses the same digits, but writes an exponent outside [1e-4, 1e16).
  std::string text = formatText("{}", value);
  const size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  const int exponent = std::stoi(text.substr(mark + 1));
  std::string digits = text.substr(0, mark);
  if (exponent < -6 || exponent > 20) return formatText("{}e{:+}", digits, exponent);
  std::erase(digits, '.');
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  digits.resize(exponent + 1, '0');
  return digits;
}

std::string ops::format(const Tensor& x, bool verbose) {
  checkDefined("toString", "x", x);
  std::string text = "Tensor";
  if (verbose) {
    text += formatText("\n  dtype: {}\n  rank: {}\n  shape: {}\n  values:", toString(x.dtype()), x.rank(),
                       toString(x.shape()));
  }
  for (const std::string& line : Formatter(x).lines()) text.append("\n    ").append(line);
  return text;
}

void print(const Tensor& x, bool verbose) {
  const std::string text = ops::format(x, verbose) + '\n';
  std::fwrite(text.data(), 1, text.size(), stdout);
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) {
  return stream << ops::format(x, false);
}

}  // namespace pentad
