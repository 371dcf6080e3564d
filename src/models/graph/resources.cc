#include "models/graph/resources.h"

#include <algorithm>
#include <numeric>

#include "models/layout.h"
#include "ops/checks.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/indexing.h"
#include "pentad/model.h"
#include "pentad/movement.h"
#include "runtime/apply.h"

namespace pentad::models::graph {
namespace {

constexpr std::string_view kList = "TensorList";
constexpr std::string_view kTable = "HashTable";

void checkLength(int64_t length) {
  if (length < 0 || length > kMaxModelIterations) {
    fail(kList, "cannot hold {} elements: the limit is {}", length, kMaxModelIterations);
  }
}

/// Each key's bytes.
std::vector<std::string> keysOf(const Tensor& keys) {
  if (keys.dtype() == DType::String) return keys.strings();
  ops::checkReal(kTable, "keys", keys);
  std::vector<std::string> texts;
  for (const Word& word : runtime::hostWords(keys)) {
    texts.emplace_back(reinterpret_cast<const char*>(&word), sizeof(word));
  }
  return texts;
}

}  // namespace

std::vector<int64_t> firstIndices(int64_t count) {
  checkLength(count);
  std::vector<int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

TensorList::TensorList(DType dtype, std::optional<Shape> elementShape, int64_t size)
    : dtype_(dtype), elementShape_(std::move(elementShape)) {
  resize(size);
}

void TensorList::resize(int64_t size) {
  checkLength(size);
  elements_.resize(size);
}

void TensorList::refineShape(const std::optional<Shape>& shape) {
  if (!elementShape_) elementShape_ = shape;
  if (!shape || shape->size() != elementShape_->size()) return;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    if ((*elementShape_)[axis] < 0) (*elementShape_)[axis] = (*shape)[axis];
  }
}

Shape TensorList::knownShape() const {
  const auto isKnown = [](int64_t length) { return length >= 0; };
  if (elementShape_ && std::all_of(elementShape_->begin(), elementShape_->end(), isKnown)) {
    return *elementShape_;
  }
  if (!latestShape_) fail(kList, "no element has been set, and their shape is unknown");
  return *latestShape_;
}

Tensor TensorList::get(int64_t index) const {
  if (index < 0 || index >= size()) fail(kList, "has {} elements, so there is no element {}", size(), index);
  return elements_[index].defined() ? elements_[index] : zeros(knownShape(), dtype_);
}

void TensorList::set(int64_t index, const Tensor& element) {
  if (index < 0) fail(kList, "has no element {}", index);
  ops::checkDType(kList, "element", element, dtype_);
  if (index >= size()) resize(index + 1);
  elements_[index] = element;
  latestShape_ = element.shape();
}

Tensor TensorList::gather(const std::vector<int64_t>& indices) const {
  checkLength(std::ssize(indices));
  std::vector<Tensor> rows;
  rows.reserve(indices.size());
  for (int64_t index : indices) rows.push_back(get(index));
  if (!rows.empty()) return stack(rows);
  Shape shape = elementShape_.value_or(latestShape_.value_or(Shape()));
  std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{0});
  shape.insert(shape.begin(), 0);
  return zeros(shape, dtype_);
}

void TensorList::scatter(const std::vector<int64_t>& indices, const Tensor& rows) {
  checkLength(std::ssize(indices));
  if (rows.rank() == 0 || rows.shape()[0] != std::ssize(indices)) {
    fail(kList, "cannot set {} elements from a tensor of shape {}", indices.size(), toString(rows.shape()));
  }
  refineShape(Shape(rows.shape().begin() + 1, rows.shape().end()));
  if (indices.empty()) return;
  const std::vector<Tensor> elements = unstack(rows);
  for (size_t row = 0; row < indices.size(); ++row) set(indices[row], elements[row]);
}

Results TensorList::concat() const {
  std::vector<Tensor> parts;
  std::vector<int64_t> lengths;
  for (int64_t index = 0; index < size(); ++index) {
    parts.push_back(get(index));
    ops::checkRank(kList, "element", parts.back(), 1, kMaxRank);
    lengths.push_back(parts.back().shape()[0]);
  }
  if (parts.empty()) {
    Shape shape = gather({}).shape();
    if (shape.size() > 1) shape.erase(shape.begin() + 1);
    parts.push_back(zeros(shape, dtype_));
  }
  return {pentad::concat(parts), tensor(lengths, Shape{size()}, DType::Int32)};
}

void TensorList::split(const Tensor& joined, const std::vector<int64_t>& lengths) {
  checkLength(std::ssize(lengths));
  int64_t index = 0;
  for (const Tensor& part : pentad::split(joined, lengths)) set(index++, part);
}

void HashTable::import(const Tensor& keys, const Tensor& values) {
  runtime::forbidReplay();
  if (values.rank() == 0 || values.shape()[0] != keys.size()) {
    fail(kTable, "has {} keys, but values of shape {}", keys.size(), toString(values.shape()));
  }
  auto contents = std::make_shared<Contents>(Contents{{}, keys.dtype(), values});
  int32_t row = 0;
  for (std::string& key : keysOf(keys)) contents->rowByKey[std::move(key)] = row++;
  const std::lock_guard lock(mutex_);
  contents_ = std::move(contents);
}

std::shared_ptr<const HashTable::Contents> HashTable::contents() const {
  runtime::forbidReplay();
  const std::lock_guard lock(mutex_);
  return contents_;
}

int64_t HashTable::size() const {
  return std::ssize(contents()->rowByKey);
}

Tensor HashTable::find(const Tensor& keys, const Tensor& fallback) const {
  const std::shared_ptr<const Contents> table = contents();
  if (table->rowByKey.empty()) return broadcastTo(fallback, keys.shape());
  ops::checkDType(kTable, "keys", keys, table->keyType);
  std::vector<int32_t> rows;
  std::vector<int32_t> isFound;
  for (const std::string& key : keysOf(keys)) {
    const auto found = table->rowByKey.find(key);
    isFound.push_back(found != table->rowByKey.end());
    rows.push_back(isFound.back() ? found->second : 0);
  }
  const Tensor values = pentad::gather(table->values, tensor(rows, keys.shape()));
  return where(withTrailingAxes(tensor(isFound, keys.shape(), DType::Bool), values.rank()), values, fallback);
}

}  // namespace pentad::models::graph
