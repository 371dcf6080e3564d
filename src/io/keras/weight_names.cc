// Keras names a weight by the path of scopes that it was built in. Loaders know it by its layer.
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "io/keras/keras.h"

namespace pentad::io::keras {
namespace {

/// Real paths have a handful of scopes, and the search for a layer among them is quadratic.
constexpr size_t kMaxScopes = 32;

/// The layers that may have weights of their own.
using LayersByName = std::map<std::string_view, const Json*>;

void indexLayers(const Json& layer, LayersByName& index) {
  const Json& config = member(layer, "config");
  const Json& wrapped = member(config, "layer");
  const bool holdsLayers = isModel(layer) || isModel(wrapped);
  if (!holdsLayers && classOf(layer) != "InputLayer") index.emplace(textOf(member(config, "name")), &layer);
  if (isModel(wrapped)) indexLayers(wrapped, index);
  if (!isModel(layer)) return;
  for (const Json& inner : member(config, "layers")) indexLayers(inner, index);
}

bool hasOneCell(const Json& layer) {
  const std::string_view type = classOf(layer);
  if (type == "RNN") return classOf(member(member(layer, "config"), "cell")) != "StackedRNNCells";
  return type == "GRU" || type == "LSTM" || type == "SimpleRNN" || type == "ConvLSTM2D";
}

/// `scopes` is the rest of the path after the layer's name. It begins and ends with a slash.
std::string nameInLayer(const Json& layer, std::string_view scopes, std::string_view weight) {
  const std::string_view type = classOf(layer);
  const Json& config = member(layer, "config");
  std::string name(textOf(member(config, "name")));
  const Json& wrapped = member(config, "layer");

  if (type == "Bidirectional" && scopes != "/") {
    name += scopes.starts_with("/backward") ? "/backward_" : "/forward_";
    name += textOf(member(member(wrapped, "config"), "name"));
    scopes = "/";
  }
  if (hasOneCell(layer) || (type == "TimeDistributed" && classOf(wrapped) != "Bidirectional")) scopes = "/";
  const bool isDepthwise = type == "DepthwiseConv2D" || classOf(wrapped) == "DepthwiseConv2D";
  return name.append(scopes).append(isDepthwise && weight == "kernel" ? "depthwise_kernel" : weight);
}

struct Renaming {
  std::string name;
  std::string layerPath;  ///< The weight's path, up to the end of its layer's name.
};

Renaming renamingOf(std::string_view path, const LayersByName& index) {
  if (path.ends_with(":0")) path.remove_suffix(2);
  std::vector<size_t> slashes;
  for (size_t i = 0; i < path.size() && slashes.size() <= kMaxScopes; ++i) {
    if (path[i] == '/') slashes.push_back(i);
  }
  if (slashes.size() > kMaxScopes) return {std::string(path)};

  // A layer's own name may hold slashes, as DenseNet's do, so the longest match wins.
  for (size_t first = 0; first < slashes.size(); ++first) {
    const size_t begin = first == 0 ? 0 : slashes[first - 1] + 1;
    for (size_t last = slashes.size(); last-- > first;) {
      const auto found = index.find(path.substr(begin, slashes[last] - begin));
      if (found == index.end()) continue;
      const std::string_view scopes = path.substr(slashes[last], slashes.back() - slashes[last] + 1);
      return {nameInLayer(*found->second, scopes, path.substr(slashes.back() + 1)),
              std::string(path.substr(0, slashes[last]))};
    }
  }
  return {std::string(path)};
}

/// A manifest's entries and their layers' paths, by the name that they would get.
using Claims = std::multimap<std::string, std::pair<Json*, std::string>>;

Claims claimNames(const Json& model, Json& weightsManifest) {
  LayersByName index;
  indexLayers(model, index);
  Claims claims;
  for (Json& group : weightsManifest) {
    for (Json& weight : group["weights"]) {
      if (member(weight, "group") == "optimizer") continue;
      Renaming renaming = renamingOf(weight["name"].get_ref<const std::string&>(), index);
      claims.emplace(std::move(renaming.name), std::pair(&weight, std::move(renaming.layerPath)));
    }
  }
  return claims;
}

bool isContested(const Claims& claims, const std::string& name) {
  const auto [first, end] = claims.equal_range(name);
  return std::next(first) != end;
}

/// Names a layer by one of `paths` if that ends its own path through the models, as encoder/fc does.
void qualifyLayers(Json& layer, const std::string& outerPath, const std::set<std::string, std::less<>>& paths,
                   size_t depth = 0) {
  if (depth == kMaxScopes) return;
  Json& config = layer["config"];
  const std::string path = formatText("{}/{}", outerPath, textOf(member(config, "name")));
  if (isModel(layer)) {
    for (Json& inner : config["layers"]) qualifyLayers(inner, path, paths, depth + 1);
    return;
  }
  if (isModel(member(config, "layer"))) return qualifyLayers(config["layer"], path, paths, depth + 1);
  for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const auto found = paths.find(std::string_view(path).substr(slash + 1));
    if (found == paths.end()) continue;
    config["name"] = *found;
    return;
  }
}

}  // namespace

void normalizeWeightNames(Json& model, Json& weightsManifest) {
  Claims claims = claimNames(model, weightsManifest);
  // Layers of different nested models may share a name, and then only their paths tell them apart.
  std::set<std::string, std::less<>> contestedPaths;
  for (const auto& [name, claim] : claims) {
    if (isContested(claims, name)) contestedPaths.insert(claim.second);
  }
  if (!contestedPaths.empty()) {
    qualifyLayers(model, "", contestedPaths);
    claims = claimNames(model, weightsManifest);
  }
  for (const auto& [name, claim] : claims) {
    if (!isContested(claims, name)) (*claim.first)["name"] = name;
  }
}

}  // namespace pentad::io::keras
