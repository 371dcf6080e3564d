#include "models/graph/protobuf.h"

#include <resolv.h>

#include "base/shape.h"
#include "base/text.h"
#include "io/numbers.h"
#include "pentad/creation.h"
#include "pentad/movement.h"
#include "runtime/apply.h"

namespace pentad {
namespace {

struct DataType {
  std::string_view name;
  int number;
  io::NumberType stored;
  std::string_view field;  ///< Where a TensorProto lists values of this type.

  DType dtype() const { return stored.kind == 'S' ? DType::String : stored.dtype(); }
};

constexpr DataType kDataTypes[] = {
    {"DT_FLOAT", 1, {'f', 4}, "floatVal"},
    {"DT_DOUBLE", 2, {'f', 8}, "doubleVal"},
    {"DT_INT32", 3, {'i', 4}, "intVal"},
    {"DT_UINT8", 4, {'u', 1}, "intVal"},
    {"DT_INT16", 5, {'i', 2}, "intVal"},
    {"DT_INT8", 6, {'i', 1}, "intVal"},
    {"DT_STRING", 7, {'S', 0}, "stringVal"},
    {"DT_COMPLEX64", 8, {'c', 8}},
    {"DT_INT64", 9, {'i', 8}, "int64Val"},
    {"DT_BOOL", 10, {'b', 1}, "boolVal"},
    {"DT_UINT16", 17, {'u', 2}, "intVal"},
    {"DT_COMPLEX128", 18, {'c', 16}},
    {"DT_HALF", 19, {'f', 2}},
    {"DT_UINT32", 22, {'u', 4}, "uint32Val"},
    {"DT_UINT64", 23, {'u', 8}, "uint64Val"},
};

const DataType* findDataType(const Config& value) {
  const bool isNamed = value.isText() && value.text().starts_with("DT_");
  for (const DataType& type : kDataTypes) {
    if (isNamed ? type.name == value.text() : type.number == value.integer(0)) return &type;
  }
  return nullptr;
}

/// Bytes are base64, or from early converters a list of numbers.
std::string bytesOf(const Config& value) {
  std::string bytes;
  if (!value.isText()) {
    for (int64_t byte : value.integers()) bytes.push_back(static_cast<char>(byte));
    return bytes;
  }
  std::string encoded(value.text());
  encoded.resize(roundUp(std::ssize(encoded), 4), '=');
  bytes.resize(encoded.size() + 1);
  const int length = b64_pton(encoded.c_str(), reinterpret_cast<unsigned char*>(bytes.data()), bytes.size());
  if (length < 0) fail("attribute", "'{:.40}' is not base64", value.text());
  bytes.resize(length);
  return bytes;
}

/// The field that is set in an AttrValue or its list. Early converters wrote out the empty lists too.
Config payloadOf(const Config& value) {
  for (std::string_view field : {"i", "f", "b", "s", "type", "shape", "func", "tensor"}) {
    Config payload = value[field];
    if (payload.isList() ? !payload.items().empty() : !payload.isNull()) return payload;
  }
  return {};
}

Tensor listedValues(const DataType& type, const Config& values) {
  if (type.dtype() != DType::String) return flatten(values.tensor(type.dtype()));
  std::vector<std::string> strings;
  for (const Config& value : values.items()) strings.push_back(bytesOf(value));
  const Shape shape{std::ssize(strings)};
  return Tensor::fromStrings(std::move(strings), shape);
}

}  // namespace

Config Attributes::operator[](std::string_view name) const {
  const Config value = attr_[name];
  const Config list = value["list"];
  return payloadOf(list.isNull() ? value : list).renamed(name);
}

std::string Attributes::text(std::string_view name, std::string_view fallback) const {
  const Config value = attr_[name]["s"];
  return value.isNull() ? std::string(fallback) : bytesOf(value);
}

std::vector<std::string> Attributes::texts(std::string_view name) const {
  std::vector<std::string> texts;
  for (const Config& value : attr_[name]["list"]["s"].items()) texts.push_back(bytesOf(value));
  return texts;
}

DType Attributes::dtype(std::string_view name, DType fallback) const {
  const Config value = attr_[name]["type"];
  if (value.isNull()) return fallback;
  const DataType* type = findDataType(value);
  if (type == nullptr) fail(name, "the dtype {} is not supported", value.isText() ? value.text() : "given");
  return type->dtype();
}

std::optional<Shape> Attributes::shape(std::string_view name) const {
  return models::graph::shapeOf(attr_[name]["shape"]);
}

namespace models::graph {

std::optional<DType> dtypeOf(const Config& dataType) {
  const DataType* type = findDataType(dataType);
  return type ? std::optional(type->dtype()) : std::nullopt;
}

std::optional<Shape> shapeOf(const Config& tensorShape) {
  if (tensorShape.isNull() || tensorShape["unknownRank"].flag()) return std::nullopt;
  Shape shape;
  for (const Config& dim : tensorShape["dim"].items()) shape.push_back(std::max(dim["size"].integer(0), -1));
  return shape;
}

Tensor inlineValuesOf(const Config& tensor) {
  const DataType* type = findDataType(tensor["dtype"]);
  if (type == nullptr) return {};
  const Shape shape = shapeOf(tensor["tensorShape"]).value_or(Shape());
  const int64_t size = checkedSize("value", shape);
  if (size == 0) return zeros(shape, type->dtype());

  const std::string content = bytesOf(tensor["tensorContent"]);
  if (!content.empty() && std::ssize(content) == size * type->stored.bytes) {
    return runtime::fromHost("value", type->dtype(), shape, [&](Word* words) {
      io::decodeNumbers("value", type->stored, std::as_bytes(std::span(content)), words);
    });
  }
  if (type->field.empty() || tensor[type->field].items().empty()) return {};
  const Tensor values = listedValues(*type, tensor[type->field]);
  return reshape(values, values.size() == 1 ? Shape() : shape);
}

}  // namespace models::graph
}  // namespace pentad
