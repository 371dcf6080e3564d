#include "message.h"

#include <algorithm>

#include "pentad/movement.h"

namespace pentad::node {

void MessageReader::refuse() {
  throw Error("pentad: a message to the addon is malformed");
}

Shape MessageReader::shape() {
  const std::span<const double> lengths = list();
  Shape shape(lengths.size());
  std::transform(lengths.begin(), lengths.end(), shape.begin(), toInteger);
  return shape;
}

DType MessageReader::dtype() {
  const int32_t code = integer();
  if (code < 0 || code > static_cast<int>(DType::String)) throw Error("pentad: unknown dtype");
  return static_cast<DType>(code);
}

Tensor MessageReader::tensor() {
  const Tensor& stored = handles_->get(integer());
  MessageReader atShape = *this;
  const std::span<const double> lengths = list();
  const Shape& storedShape = stored.shape();
  if (std::equal(lengths.begin(), lengths.end(), storedShape.begin(), storedShape.end())) return stored;
  return reshape(stored, atShape.shape());
}

std::vector<Tensor> MessageReader::tensors() {
  std::vector<Tensor> tensors;
  for (int32_t left = integer(); left > 0; --left) tensors.push_back(tensor());
  return tensors;
}

size_t wordCount(std::span<const Tensor> tensors) {
  size_t count = 1;
  for (const Tensor& tensor : tensors) count += 3 + tensor.rank();
  return count;
}

void writeTensors(std::span<const Tensor> tensors, HandleTable& handles, std::span<double> words) {
  auto word = words.begin();
  *word++ = tensors.size();
  for (const Tensor& tensor : tensors) {
    *word++ = handles.add(tensor);
    *word++ = static_cast<int>(tensor.dtype());
    *word++ = tensor.rank();
    word = std::copy(tensor.shape().begin(), tensor.shape().end(), word);
  }
}

}  // namespace pentad::node
