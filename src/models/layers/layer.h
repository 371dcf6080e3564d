// A layers model as a tree of plain data. It borrows from the model's JSON.
#pragma once

#include "io/names.h"
#include "models/network.h"

namespace pentad::models::layers {

struct LayerClass;

/// One result of one invocation.
struct Port {
  int invocation = 0;
  int output = 0;
};

/// One use of one of a model's layers, or one of its inputs.
struct Invocation {
  int layer = 0;
  bool isInput = false;
  std::vector<Port> inputs;
  bool neverTrains = false;
};

struct Wiring {
  std::vector<Invocation> invocations;
  std::vector<int> order;  ///< Each after those that it reads.
  std::vector<int> inputs;
  std::vector<Port> outputs;
};

struct Layer {
  std::string_view className;
  std::string_view name;
  Config config;
  /// What the names of its weights begin with.
  std::string scope;
  bool trainable = true;
  /// For the backward half of a Bidirectional that shares the forward half's config.
  bool isFlipped = false;

  /// Both are null for a class that is not supported.
  const LayerClass* builtIn = nullptr;
  std::shared_ptr<const LayerFunction> custom;

  /// A model's layers, what a wrapper wraps, or a recurrent layer's cells.
  std::vector<Layer> parts;
  Wiring wiring;
  /// How many layers one call of it calls, itself included.
  int64_t callCount = 1;
  /// How many values those layers take and give.
  int64_t valueCount = 0;

  bool isModel() const { return io::isModelClass(className); }
};

/// Reads a topology in the dialect of io/keras/keras.h.
Layer readModel(const Config& topology, const Weights& weights);

}  // namespace pentad::models::layers
