// TF.js's weight files: a manifest lists groups, and a group's weights follow one another across its shards.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/files.h"
#include "pentad/config.h"

namespace pentad::io {

struct Weight {
  std::string name;
  Tensor value;
};

struct StoredWeights {
  /// In the manifest's order, without an optimizer's state.
  std::vector<Weight> weights;
  int64_t bytes = 0;
};

/// Reads the shards that lie beside the manifest's file.
StoredWeights readWeights(const Config& manifest, const std::string& manifestPath);
/// Reads all the shards from one piece of memory.
StoredWeights readWeights(const Config& manifest, std::span<const std::byte> data);

/// Writes a tensor as a shard holds it, unquantised.
void writeWeight(const Tensor& value, ByteSink write);

}  // namespace pentad::io
