// Ops on tensor arrays, tensor lists and hash tables.
#include <algorithm>

#include "models/graph/executor.h"
#include "models/graph/resources.h"
#include "pentad/creation.h"

namespace pentad::models::graph {
namespace {

template <typename Kind>
Kind& resourceOf(const Call& c) {
  auto* resource = c.inputs.empty() ? nullptr : dynamic_cast<Kind*>(c.inputs[0].resource.get());
  if (resource == nullptr) fail(c.node.op, "its first input is not the kind of list or table that it needs");
  return *resource;
}

TensorList& listOf(const Call& c) {
  return resourceOf<TensorList>(c);
}

Tensor lengthOf(const Call& c) {
  return scalar(listOf(c).size(), DType::Int32);
}

// A tensor array changes in place. Its ops are kept in order by a value, the flow, that they pass along.

Results newArray(Call& c) {
  auto array = std::make_shared<TensorList>(c.attributes.dtype("dtype"), c.attributes.shape("element_shape"),
                                            c.integer(0));
  return {Value(std::move(array)), scalar(0)};
}

Results writeArray(Call& c) {
  listOf(c).set(c.integer(1), c[2]);
  return {scalar(0)};
}

Results scatterArray(Call& c) {
  listOf(c).scatter(c.integers(1), c[2]);
  return {scalar(0)};
}

Results splitArray(Call& c) {
  listOf(c).split(c[1], c.integers(2));
  return {scalar(0)};
}

// A tensor list is a value: an op that changes it gives a new one.

/// A scalar stands for an unknown rank.
std::optional<Shape> elementShapeOf(const Call& c, size_t index) {
  return index >= c.size() || c[index].rank() == 0 ? std::nullopt : std::optional(c.integers(index));
}

/// The list in the first input, copied only if something else still needs it as it is.
TensorList& ownList(Call& c) {
  const TensorList& list = listOf(c);
  if (c.inputs[0].resource.use_count() > 1) c.inputs[0].resource = std::make_shared<TensorList>(list);
  return listOf(c);
}

/// The list, knowing the elements' shape that a reading op is given.
const TensorList& listWithShape(const Call& c, size_t shapeIndex) {
  listOf(c).refineShape(elementShapeOf(c, shapeIndex));
  return listOf(c);
}

Results newList(const Call& c, int64_t size) {
  return {
      Value(std::make_shared<TensorList>(c.attributes.dtype("element_dtype"), elementShapeOf(c, 0), size))};
}

Results listFromRows(const Call& c, const std::vector<int64_t>& indices, size_t shapeIndex, int64_t size) {
  auto list =
      std::make_shared<TensorList>(c[0].dtype(), elementShapeOf(c, shapeIndex), std::max<int64_t>(size, 0));
  list->scatter(indices, c[0]);
  return {Value(std::move(list))};
}

Results listFromTensor(Call& c) {
  return listFromRows(c, firstIndices(c[0].rank() == 0 ? 0 : c[0].shape()[0]), 1, 0);
}

Results splitIntoList(Call& c) {
  auto list = std::make_shared<TensorList>(c[0].dtype(), elementShapeOf(c, 1), 0);
  list->split(c[0], c.integers(2));
  return {Value(std::move(list))};
}

Results setItem(Call& c) {
  ownList(c).set(c.integer(1), c[2]);
  return {c.inputs[0]};
}

Results pushBack(Call& c) {
  TensorList& list = ownList(c);
  list.set(list.size(), c[1]);
  return {c.inputs[0]};
}

Results popBack(Call& c) {
  TensorList& list = ownList(c);
  const Tensor last = listWithShape(c, 1).get(list.size() - 1);
  list.resize(list.size() - 1);
  return {c.inputs[0], last};
}

Results resizeList(Call& c) {
  ownList(c).resize(c.integer(1));
  return {c.inputs[0]};
}

Results concatList(Call& c) {
  return listOf(c).concat();
}

/// The initializer and the graph each have a node for a table, under one name.
Results table(Call& c) {
  const std::string shared = c.attributes.text("shared_name");
  const std::string name = shared.empty() ? std::string(c.node.name) : shared;
  return {Value(c.run.library.resource(name, [] { return std::make_shared<HashTable>(); }))};
}

Results importTable(Call& c) {
  resourceOf<HashTable>(c).import(c[1], c[2]);
  return {c.inputs[0]};
}

Tensor findInTable(const Call& c) {
  return resourceOf<HashTable>(c).find(c[1], c[2]);
}

Tensor sizeOfTable(const Call& c) {
  return scalar(resourceOf<HashTable>(c).size(), DType::Int32);
}

constexpr Op kOps[] = {
    {"TensorArrayV3", newArray},
    {"TensorArrayCloseV3", [](Call&) { return Results(); }},
    {"TensorArrayConcatV3", concatList},
    {"TensorArrayGatherV3", [](const Call& c) { return listOf(c).gather(c.integers(1)); }},
    {"TensorArrayReadV3", [](const Call& c) { return listOf(c).get(c.integer(1)); }},
    {"TensorArrayScatterV3", scatterArray},
    {"TensorArraySizeV3", lengthOf},
    {"TensorArraySplitV3", splitArray},
    {"TensorArrayWriteV3", writeArray},

    {"EmptyTensorList", [](Call& c) { return newList(c, 0); }},
    {"TensorListReserve", [](Call& c) { return newList(c, c.integer(1)); }},
    {"TensorListFromTensor", listFromTensor},
    {"TensorListScatter", [](Call& c) { return listFromRows(c, c.integers(1), 2, 0); }},
    {"TensorListScatterV2", [](Call& c) { return listFromRows(c, c.integers(1), 2, c.integer(3)); }},
    {"TensorListSplit", splitIntoList},
    {"TensorListConcat", concatList},
    {"TensorListConcatV2", concatList},
    {"TensorListGather", [](const Call& c) { return listWithShape(c, 2).gather(c.integers(1)); }},
    {"TensorListGetItem", [](const Call& c) { return listWithShape(c, 2).get(c.integer(1)); }},
    {"TensorListLength", lengthOf},
    {"TensorListStack",
     [](const Call& c) { return listWithShape(c, 1).gather(firstIndices(listOf(c).size())); }},
    {"TensorListPopBack", popBack},
    {"TensorListPushBack", pushBack},
    {"TensorListResize", resizeList},
    {"TensorListSetItem", setItem},

    {"HashTable", table},
    {"HashTableV2", table},
    {"InitializeTable", importTable},
    {"InitializeTableV2", importTable},
    {"LookupTableImport", importTable},
    {"LookupTableImportV2", importTable},
    {"LookupTableFind", findInTable},
    {"LookupTableFindV2", findInTable},
    {"LookupTableSize", sizeOfTable},
    {"LookupTableSizeV2", sizeOfTable},
};

}  // namespace

std::span<const Op> resourceOps() {
  return kOps;
}

}  // namespace pentad::models::graph
