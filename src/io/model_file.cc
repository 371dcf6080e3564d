#include "io/model_file.h"

#include "io/errors.h"
#include "io/json.h"
#include "io/keras/keras.h"
#include "pentad/tensor_files.h"

namespace pentad {
namespace io {
namespace {

constexpr std::string_view kWeightsFile = "weights.bin";

/// Parses UTF-8, or the UTF-16 with a byte-order mark that Windows's tools save.
Json parseFileText(std::string_view source, std::string_view text) {
  if (std::ssize(text) > kMaxJsonBytes) {
    fail(source, "the JSON has {} bytes, and the limit is {}", text.size(), kMaxJsonBytes);
  }
  const bool isBigEndian = text.starts_with("\xfe\xff");
  if (!isBigEndian && !text.starts_with("\xff\xfe")) return parseJson(source, text);
  std::u16string units;
  for (size_t index = 2; index + 1 < text.size(); index += 2) {
    const auto first = static_cast<uint8_t>(text[index]);
    const auto second = static_cast<uint8_t>(text[index + 1]);
    units.push_back(isBigEndian ? first << 8 | second : second << 8 | first);
  }
  return parseJson(source, toUtf8(source, units));
}

}  // namespace

struct ModelFile::Document {
  Json json;
};

ModelFile::ModelFile(std::string_view source, std::string_view text)
    : document_(std::make_unique<Document>(Document{parseFileText(source, text)})) {
  Json& json = document_->json;
  // What Keras's to_json and TF.js's toJSON give: a topology without weights.
  if (json.contains("class_name")) json = Json::object({{"modelTopology", std::move(json)}});
  const Json& topology = member(json, "modelTopology");
  if (!topology.is_object()) fail(source, "this is not a TF.js model: it has no modelTopology");
  if (topology.contains("node")) return;

  format_ = ModelFormat::Layers;
  kerasVersion_ = textOf(member(topology, "keras_version"));
  attributeErrors(source, [&] { keras::normalize(json); });
}

ModelFile::~ModelFile() = default;

Config ModelFile::root() const {
  return {&document_->json, "model"};
}

void ModelFile::save(const std::string& folder, const std::vector<Weight>& weights) const {
  Json specs = Json::array();
  for (const auto& [name, value] : weights) {
    specs.push_back({{"name", name}, {"shape", value.shape()}, {"dtype", toString(value.dtype())}});
  }
  Json json = document_->json;
  json["weightsManifest"] =
      Json::array({{{"paths", Json::array({kWeightsFile})}, {"weights", std::move(specs)}}});
  if (format_ == ModelFormat::Layers) {
    Json& topology = json["modelTopology"];
    topology = {{"keras_version", kerasVersion_}, {"model_config", std::move(topology)}};
  }
  // Rewriting a name can split a character.
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);

  StagedFile shard(formatText("{}/{}", folder, kWeightsFile), [&](ByteSink write) {
    for (const Weight& weight : weights) writeWeight(weight.value, write);
  });
  StagedFile model(folder + "/model.json", [&](ByteSink write) { write(std::as_bytes(std::span(text))); });
  shard.commit();
  model.commit();
}

std::string modelJsonPath(const std::string& path) {
  if (!isFolder(path)) return path;
  return path + (path.ends_with('/') ? "model.json" : "/model.json");
}

}  // namespace io

Tensor decodeJsonTensor(std::string_view text, std::optional<DType> dtype) {
  const io::Json json = io::parseFileText("decodeJsonTensor", text);
  return Config(&json, "decodeJsonTensor").tensor(dtype);
}

std::map<std::string, Tensor> loadWeights(const std::string& path) {
  const std::string file = io::modelJsonPath(path);
  const io::Json json = io::parseFileText(file, io::readFile(file, kMaxJsonBytes));
  const Config root(&json, "weightsManifest");
  const Config manifest = root.isList() ? root : root["weightsManifest"];
  if (!manifest.isList()) fail(file, "the file has no weights manifest");
  io::StoredWeights stored = io::attributeErrors(file, [&] { return io::readWeights(manifest, file); });
  std::map<std::string, Tensor> weights;
  for (auto& [name, value] : stored.weights) weights.emplace(std::move(name), std::move(value));
  return weights;
}

}  // namespace pentad
