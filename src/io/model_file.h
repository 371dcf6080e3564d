#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/weights.h"
#include "pentad/model.h"

namespace pentad::io {

/// A parsed model.json, with a layers model brought to the dialect of keras/keras.h.
class ModelFile {
 public:
  /// `source` names the file in errors.
  ModelFile(std::string_view source, std::string_view text);
  ~ModelFile();

  Config root() const;
  ModelFormat format() const { return format_; }
  /// Keras 3 gives some layers a meaning that they do not have in TF.js.
  bool isKeras3() const { return kerasVersion_.starts_with("3."); }

  /// Writes model.json with these weights in weights.bin.
  void save(const std::string& folder, const std::vector<Weight>& weights) const;

 private:
  struct Document;
  std::unique_ptr<Document> document_;
  ModelFormat format_ = ModelFormat::Graph;
  std::string kerasVersion_;
};

/// `path`, or the model.json in it if it is a folder.
std::string modelJsonPath(const std::string& path);

}  // namespace pentad::io
