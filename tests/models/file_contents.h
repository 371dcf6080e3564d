// Models and other files, written out in tests.
#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/files.h"
#include "pentad/model.h"

namespace pentad::test {

inline std::span<const std::byte> bytesOf(std::string_view text) {
  return std::as_bytes(std::span(text));
}

template <typename Number>
std::string packed(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

/// Single quotes stand for double ones.
inline std::string json(std::string text) {
  std::replace(text.begin(), text.end(), '\'', '"');
  return text;
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const size_t position = text.find(json(std::string(from)));
  EXPECT_NE(position, std::string::npos) << from;
  return text.replace(position, from.size(), json(std::string(to)));
}

/// The item, `count` times, with commas between.
inline std::string listOf(int count, const std::string& item) {
  std::string list = item;
  for (int index = 1; index < count; ++index) list.append(",").append(item);
  return list;
}

inline Model load(const std::string& text, const std::string& weights = "", const LoadOptions& options = {}) {
  return loadModel(ModelArtifacts{text, bytesOf(weights)}, options);
}

/// A graph with the input "x". `more` goes into its topology.
inline std::string graphOf(const std::string& nodes, const std::string& more = "") {
  return json("{'modelTopology': {'node': [{'name': 'x', 'op': 'Placeholder'}, " + nodes + "]" + more + "}}");
}

/// A Sequential model with the input "x".
inline std::string sequenceOf(const std::string& shape, const std::string& layers,
                              const std::string& weights = "") {
  return json("{'modelTopology': {'class_name': 'Sequential', 'config': [{'class_name': 'InputLayer', " +
              ("'config': {'name': 'x', 'batch_input_shape': " + shape + "}}, " + layers) +
              "]}, 'weightsManifest': [{'paths': ['a', 'b.bin'], 'weights': [" + weights + "]}]}");
}

/// A folder that is removed, with its parent, when the test ends.
class ModelFolder : public testing::Test {
 protected:
  ~ModelFolder() override { std::filesystem::remove_all(root_); }

  std::string write(const std::string& name, std::string_view contents) const {
    io::writeFile(folder + "/" + name, bytesOf(contents));
    return folder + "/" + name;
  }

 private:
  const std::string root_ = formatText("{}pentad-models-{}", testing::TempDir(), getpid());

 protected:
  const std::string folder = root_ + "/mon modèle";
};

}  // namespace pentad::test
