// What a layer's lowering is given, and the tables of lowerings.
#pragma once

#include <span>

#include "base/text.h"
#include "models/layers/layer.h"

namespace pentad::models::layers {

/// A tensor, and perhaps a mask over its leading axes that is false at the steps to skip.
struct Masked {
  Tensor value;
  Tensor mask;
};

using Results = std::vector<Masked>;

/// What stateful recurrent layers keep from one run to the next.
struct Memory {
  std::mutex mutex;
  std::map<const Layer*, std::vector<Tensor>> states;
};

/// One run of a model.
struct Run {
  const Weights& weights;
  Memory& memory;
  /// Where Keras 3 and TF.js disagree on what a layer means, the file's origin decides.
  bool isKeras3 = false;
  /// Only shapes matter, and nothing may be read or kept.
  bool isDryRun = false;
  bool foundBadWeight = false;
  int64_t recurrentSteps = 0;
};

class Call final : public LayerCall {
 public:
  Call(const Layer& layer, Run& run, const Results& given, bool isTraining);

  const Tensor& operator[](size_t index) const;
  /// The first input, as float32.
  Tensor x() const;
  /// x, which must have this rank.
  Tensor x(int rank) const;
  Tensor mask() const { return masks.empty() ? Tensor() : masks[0]; }

  Tensor weight(std::string_view name) const override;
  /// The weight in this shape, from which its own may differ only by axes of length one.
  Tensor weight(std::string_view name, const Shape& shape) const;

  /// y plus the weight "bias" along its last axis, unless `use_bias` is off.
  Tensor addBias(const Tensor& y) const;
  /// Applies the activation that a setting names.
  Tensor activate(const Tensor& y, std::string_view key = "activation",
                  std::string_view fallback = "linear") const;

  bool isChannelsFirst() const { return config["data_format"].text("") == "channels_first"; }
  /// The N in a class name such as ConvND.
  int spatialRank() const;
  /// A setting with one positive number for all spatial axes, or one for each.
  std::vector<int64_t> perAxis(std::string_view key, int64_t fallback = 0) const;

  const Layer& layer;
  Run& run;
};

/// A class's name and its lowering.
struct LayerClass {
  using Single = Tensor (*)(const Call&);
  using General = Results (*)(const Call&);
  enum Mask : uint8_t { DropsMask, KeepsMask };

  constexpr LayerClass(std::string_view name, Single single, Mask mask = DropsMask)
      : name(name), single(single), mask(mask) {}
  constexpr LayerClass(std::string_view name, General general) : name(name), general(general) {}

  std::string_view name;
  Single single = nullptr;
  General general = nullptr;
  Mask mask = DropsMask;
};

/// Null for a class that is not built in.
const LayerClass* findClass(std::string_view name);

std::span<const LayerClass> attentionClasses();
std::span<const LayerClass> augmentationClasses();
std::span<const LayerClass> coreClasses();
std::span<const LayerClass> mergeClasses();
std::span<const LayerClass> normalizationClasses();
std::span<const LayerClass> pointwiseClasses();
std::span<const LayerClass> recurrentClasses();
std::span<const LayerClass> spatialClasses();

Results apply(const Layer& layer, Run& run, const Results& inputs, bool training);

/// Runs as much of a model as the fetches need.
Results runModel(const Layer& model, Run& run, const Results& inputs, const std::vector<Port>& fetches,
                 bool training);

using Activation = Tensor (*)(const Tensor&);
/// Null for a name that is not known.
Activation findActivation(std::string_view name);

/// Contracts x's last axis with the first of a matrix.
Tensor contractLastAxis(const Tensor& x, const Tensor& matrix);

/// x over its length along these axes, which counts as at least the root of `epsilon`.
Tensor l2Normalize(const Tensor& x, const Axes& axes, double epsilon);

/// A setting's axes, counted from the front and in ascending order.
Axes axesOf(const Config& setting, int rank, int fallback = -1);

/// The shape, as short as it can be, that has x's lengths along these axes and broadcasts along the rest.
Shape shapeAlong(const Tensor& x, const Axes& axes);

}  // namespace pentad::models::layers
