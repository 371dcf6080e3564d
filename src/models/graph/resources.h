#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "models/graph/call.h"

namespace pentad::models::graph {

/// A TensorList or a TensorArray. An element that was never set reads as zeros.
class TensorList final : public Resource {
 public:
  /// `elementShape` has -1 for each unknown length.
  TensorList(DType dtype, std::optional<Shape> elementShape, int64_t size);

  int64_t size() const { return std::ssize(elements_); }
  void resize(int64_t size);

  Tensor get(int64_t index) const;
  /// The list grows to hold the element.
  void set(int64_t index, const Tensor& element);

  /// These elements, along a new first axis.
  Tensor gather(const std::vector<int64_t>& indices) const;
  /// Sets these elements to the rows of a tensor.
  void scatter(const std::vector<int64_t>& indices, const Tensor& rows);

  /// All the elements joined along their first axis, and the length of each.
  Results concat() const;
  void split(const Tensor& joined, const std::vector<int64_t>& lengths);

  /// Fills in what is unknown of the elements' shape.
  void refineShape(const std::optional<Shape>& shape);

 private:
  Shape knownShape() const;

  DType dtype_;
  std::optional<Shape> elementShape_;
  std::optional<Shape> latestShape_;
  std::vector<Tensor> elements_;
};

/// Shared by all the runs of a model.
class HashTable final : public Resource {
 public:
  /// Replaces the contents.
  void import(const Tensor& keys, const Tensor& values);
  Tensor find(const Tensor& keys, const Tensor& fallback) const;
  int64_t size() const;

 private:
  struct Contents {
    std::unordered_map<std::string, int32_t> rowByKey;
    DType keyType = DType::String;
    Tensor values;
  };

  std::shared_ptr<const Contents> contents() const;

  mutable std::mutex mutex_;
  std::shared_ptr<const Contents> contents_ = std::make_shared<Contents>();
};

/// 0, 1, ..., count - 1.
std::vector<int64_t> firstIndices(int64_t count);

}  // namespace pentad::models::graph
