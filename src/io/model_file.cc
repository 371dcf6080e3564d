#include "io/model_file.h"

#include "io/errors.h"
#include "io/json.h"
#include "io/keras/keras.h"
#include "pentad/tensor_files.h"

namespace pentad {
namespace io {
namespace {

constexpr std::string_view kWeightsFile = "weights.bin";

}  // namespace

struct ModelFile::Document : JsonDocument {
  using JsonDocument::JsonDocument;
};

ModelFile::ModelFile(std::string_view source, std::string_view text)
    : document_(std::make_unique<Document>(source, text)) {
  Json& json = document_->root;
  // What Keras's to_json and TF.js's toJSON give: a topology without weights.
  if (json.contains("class_name")) json = Json::object({{"modelTopology", std::move(json)}});
  const Json& topology = member(json, "modelTopology");
  if (!topology.is_object()) fail(source, "this is not a TF.js model: it has no modelTopology");
  if (topology.contains("node")) return;

  format_ = ModelFormat::Layers;
  kerasVersion_ = textOf(member(topology, "keras_version"));
  keras::normalize(json);
}

ModelFile::~ModelFile() = default;

Config ModelFile::root() const {
  return {&document_->root, "model"};
}

void ModelFile::save(const std::string& folder, const std::vector<Weight>& weights) const {
  Json specs = Json::array();
  for (const auto& [name, value] : weights) {
    specs.push_back({{"name", name}, {"shape", value.shape()}, {"dtype", toString(value.dtype())}});
  }
  Json json = document_->root;
  json["weightsManifest"] =
      Json::array({{{"paths", Json::array({kWeightsFile})}, {"weights", std::move(specs)}}});
  if (format_ == ModelFormat::Layers) {
    Json& topology = json["modelTopology"];
    topology = {{"keras_version", kerasVersion_}, {"model_config", std::move(topology)}};
  }
  const std::string text = toText(json);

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

std::map<std::string, Tensor> loadWeights(const std::string& path) {
  const std::string file = io::modelJsonPath(path);
  return io::attributeErrors(file, [&] {
    const io::JsonDocument document(file, io::readFile(file, kMaxJsonBytes));
    const Config root(&document.root, "weightsManifest");
    const Config manifest = root.isList() ? root : root["weightsManifest"];
    if (!manifest.isList()) fail(file, "the file has no weights manifest");
    std::map<std::string, Tensor> weights;
    for (auto& [name, value] : io::readWeights(manifest, file).weights) weights.emplace(name, value);
    return weights;
  });
}

}  // namespace pentad
