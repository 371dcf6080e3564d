// Brings class names and settings to the dialect of keras.h.
#include "base/text.h"
#include "io/errors.h"
#include "io/keras/keras.h"
#include "io/names.h"
#include "pentad/keras.h"

namespace pentad::io::keras {
namespace {

constexpr Rename kLayerClasses[] = {
    {"AtrousConvolution1D", "Conv1D"},
    {"AtrousConvolution2D", "Conv2D"},
    {"AvgPool1D", "AveragePooling1D"},
    {"AvgPool2D", "AveragePooling2D"},
    {"AvgPool3D", "AveragePooling3D"},
    {"BatchNormalizationV1", "BatchNormalization"},
    {"BatchNormalizationV2", "BatchNormalization"},
    {"Convolution1D", "Conv1D"},
    {"Convolution2D", "Conv2D"},
    {"Convolution2DTranspose", "Conv2DTranspose"},
    {"Convolution3D", "Conv3D"},
    {"Convolution3DTranspose", "Conv3DTranspose"},
    {"Deconv2D", "Conv2DTranspose"},
    {"Deconvolution2D", "Conv2DTranspose"},
    {"GlobalAvgPool1D", "GlobalAveragePooling1D"},
    {"GlobalAvgPool2D", "GlobalAveragePooling2D"},
    {"GlobalAvgPool3D", "GlobalAveragePooling3D"},
    {"GlobalMaxPool1D", "GlobalMaxPooling1D"},
    {"GlobalMaxPool2D", "GlobalMaxPooling2D"},
    {"GlobalMaxPool3D", "GlobalMaxPooling3D"},
    {"MaxPool1D", "MaxPooling1D"},
    {"MaxPool2D", "MaxPooling2D"},
    {"MaxPool3D", "MaxPooling3D"},
    {"SeparableConvolution2D", "SeparableConv2D"},
    {"SyncBatchNormalization", "BatchNormalization"},
    {"UnifiedGRU", "GRU"},
    {"UnifiedLSTM", "LSTM"},
};

constexpr Rename kInitializerClasses[] = {
    {"IdentityInitializer", "Identity"},
    {"LecunNormal", "LeCunNormal"},
    {"LecunUniform", "LeCunUniform"},
    {"OrthogonalInitializer", "Orthogonal"},
};

constexpr Rename kActivations[] = {
    {"hard_silu", "hard_swish"},
    {"silu", "swish"},
    {"softmax_v2", "softmax"},
};

constexpr Rename kDTypes[] = {
    {"bfloat16", "float32"},      {"float16", "float32"},
    {"float64", "float32"},       {"mixed_bfloat16", "float32"},
    {"mixed_float16", "float32"}, {"int8", "int32"},
    {"int16", "int32"},           {"int64", "int32"},
    {"uint8", "int32"},           {"uint16", "int32"},
    {"uint32", "int32"},
};

void renameValue(Json& value, std::span<const Rename> table) {
  const std::string_view renamed = lookUp(table, textOf(value));
  if (!renamed.empty()) value = renamed;
}

void renameKey(Json& config, const char* from, const char* to) {
  if (!config.contains(from)) return;
  config[to] = std::move(config[from]);
  config.erase(from);
}

/// Where a Python value is kept inside the object that Keras wraps it in, or null for any other object.
Json* wrappedValue(Json& value) {
  const std::string_view wrapper = classOf(value);
  if (wrapper == "__tuple__" || wrapper == "TensorShape") {
    return value.contains("items") ? &value["items"] : &value["config"]["value"];
  }
  if (wrapper == "__numpy__" || wrapper == "__tensor__") return &value["config"]["value"];
  if (wrapper == "__keras_tensor__") return &value["config"]["keras_history"];
  if (wrapper == "DTypePolicy" || wrapper == "FloatDTypePolicy" || wrapper == "Policy") {
    return &value["config"]["name"];
  }
  if (wrapper == "function" && member(value, "config").is_string()) return &value["config"];
  return nullptr;
}

void unwrapValues(Json& value) {
  if (!value.is_structured()) return;
  for (Json& child : value) unwrapValues(child);
  if (Json* inner = wrappedValue(value)) value = Json(std::move(*inner));
}

void normalizeRegularizer(Json& regularizer) {
  const std::string_view name = classOf(regularizer);
  if (name != "L1" && name != "L2") return;
  const char* key = name == "L1" ? "l1" : "l2";
  Json config = {{"l1", 0}, {"l2", 0}};
  config[key] = member(member(regularizer, "config"), key);
  regularizer = {{"class_name", "L1L2"}, {"config", std::move(config)}};
}

/// Renames a layer's class, and those of its regularizers and initializers.
void normalizeClassNames(Json& layer) {
  renameValue(layer["class_name"], kLayerClasses);
  Json& config = layer["config"];
  if (!config.is_object()) return;
  // TF.js keeps layers and initializers in one table, where Identity is an initializer.
  if (classOf(layer) == "Identity") {
    layer["class_name"] = "Activation";
    config["activation"] = "linear";
  }
  for (const auto& [key, value] : config.items()) {
    if (key.ends_with("_regularizer")) normalizeRegularizer(value);
    if (key.ends_with("_initializer") && value.contains("class_name")) {
      renameValue(value["class_name"], kInitializerClasses);
    }
  }
}

/// Settings that mean the same in every class.
void normalizeCommonSettings(Json& config, Writer writer) {
  for (const auto& [key, value] : config.items()) {
    if (key == "dtype") renameValue(value, kDTypes);
    if (key.ends_with("activation")) {
      renameValue(value, kActivations);
      if (writer == Writer::Keras3 && value == "hard_sigmoid") value = "hard_sigmoid_v3";
      if (classOf(value) == "LeakyReLU") normalizeConfigs(value, writer);
    }
  }
  renameKey(config, "batch_shape", "batch_input_shape");
}

void normalizeClassSettings(std::string_view name, Json& config, bool isKeras3) {
  if (name == "LeakyReLU") renameKey(config, "negative_slope", "alpha");
  if (name == "UpSampling2D" && isKeras3 && member(config, "interpolation") == "bilinear") {
    config["half_pixel_centers"] = true;
  }
  if (isKeras3 && (name == "CenterCrop" || name == "GlobalAveragePooling1D" || name == "Resizing")) {
    config["keras3"] = true;
  }
  if (name == "BatchNormalization" || name == "Softmax") {
    const Json& axis = member(config, "axis");
    if (axis.is_array() && axis.size() == 1) config["axis"] = Json(axis[0]);
  }
  if (name == "SeparableConv2D") {
    for (const char* unused : {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}) {
      config.erase(unused);
    }
  }
  if (name == "Bidirectional" && config.contains("backward_layer")) {
    constexpr std::string_view kPrefix = "forward_";
    Json& innerName = config["layer"]["config"]["name"];
    if (textOf(innerName).starts_with(kPrefix)) innerName = textOf(innerName).substr(kPrefix.size());
  }
}

void normalizeModel(Json& model, Writer writer) {
  Json& config = model["config"];
  if (config.is_array()) config = {{"layers", std::move(config)}};
  const Json& list = member(config, "layers");
  if (!list.is_array()) fail(kOp, "a {} model has no list of layers", classOf(model));
  for (Json& layer : config["layers"]) normalizeConfigs(layer, writer);

  if (classOf(model) != "Sequential") {
    normalizeCalls(config, writer == Writer::Keras3);
    normalizeConnections(config, writer == Writer::Keras3);
    return;
  }
  // A model that was built by calling it records its input's shape only here.
  const Json& shape = config.contains("build_input_shape")
                          ? config["build_input_shape"]
                          : member(member(model, "build_config"), "input_shape");
  if (list.empty() || !shape.is_array() || shape.empty()) return;
  Json& first = config["layers"][0]["config"];
  if (!member(first, "batch_input_shape").is_null()) return;
  first["batch_input_shape"] = shape;
  first["batch_input_shape"][0] = nullptr;
}

Writer writerOf(const Json& topology) {
  const std::string_view version = textOf(member(topology, "keras_version"));
  if (version.starts_with("tfjs-layers")) return Writer::Tfjs;
  return version.starts_with("3.") ? Writer::Keras3 : Writer::Keras2;
}

}  // namespace

void normalizeConfigs(Json& layer, Writer writer) {
  if (classOf(layer).empty() || !member(layer, "config").is_structured()) {
    fail(kOp, "every layer and model needs a class_name and a config; is this a graph model?");
  }
  if (writer != Writer::Tfjs) normalizeClassNames(layer);
  Json& config = layer["config"];
  checkNameLength("a layer", textOf(member(layer, "name")));
  checkNameLength("a layer", textOf(member(config, "name")));
  if (config.is_object()) normalizeCommonSettings(config, writer);
  if (isModel(layer)) {
    normalizeModel(layer, writer);
    return;
  }
  normalizeClassSettings(classOf(layer), config, writer == Writer::Keras3);

  for (const char* key : {"layer", "backward_layer", "cell"}) {
    if (member(config, key).contains("class_name")) normalizeConfigs(config[key], writer);
  }
  if (classOf(layer) == "StackedRNNCells") {
    for (Json& cell : config["cells"]) normalizeConfigs(cell, writer);
  }
}

void normalize(Json& modelJson) {
  try {
    Json& model = modelJson["modelTopology"];
    const Writer writer = writerOf(model);
    if (!member(model, "model_config").is_null()) model = Json(std::move(model["model_config"]));
    unwrapValues(model);
    normalizeConfigs(model, writer);
    if (writer != Writer::Tfjs && modelJson.contains("weightsManifest")) {
      normalizeWeightNames(model, modelJson["weightsManifest"]);
    }
  } catch (const Json::exception& error) {
    fail(kOp, "the model is malformed: {}", error.what());
  }
}

}  // namespace pentad::io::keras

std::string pentad::normalizeLayersModel(std::string_view modelJson) {
  return io::attributeErrors(io::keras::kOp, [&] {
    io::JsonDocument document(io::keras::kOp, modelJson);
    io::keras::normalize(document.root);
    return io::toText(document.root);
  });
}
