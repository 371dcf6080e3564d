#include "models/layers/call.h"

#include <algorithm>
#include <unordered_map>

#include "ops/checks.h"
#include "ops/lowering.h"
#include "pentad/elementwise.h"
#include "pentad/matmul.h"
#include "pentad/movement.h"
#include "pentad/reductions.h"

namespace pentad::models::layers {
namespace {

/// A user's layer passes a mask on to each result that still has the mask's axes.
Results applyCustom(const Call& call) {
  Results results;
  const Tensor mask = call.mask();
  for (const Tensor& value : (*call.layer.custom)(call)) {
    const bool fits = mask.defined() && value.rank() > mask.rank() &&
                      std::equal(mask.shape().begin(), mask.shape().end(), value.shape().begin());
    results.push_back({value, fits ? mask : Tensor()});
  }
  return results;
}

Results lower(const Call& call) {
  const LayerClass* builtIn = call.layer.builtIn;
  if (call.layer.custom) return applyCustom(call);
  if (builtIn == nullptr) fail(call.layer.className, "the class is not supported");
  if (builtIn->general != nullptr) return builtIn->general(call);
  return {{builtIn->single(call), builtIn->mask == LayerClass::KeepsMask ? call.mask() : Tensor()}};
}

/// How often each invocation's results are read on the way to the fetches.
std::vector<int> countReaders(const Wiring& wiring, const std::vector<Port>& fetches) {
  std::vector<int> readers(wiring.invocations.size());
  for (const Port& fetch : fetches) ++readers[fetch.invocation];
  for (auto index = wiring.order.rbegin(); index != wiring.order.rend(); ++index) {
    if (readers[*index] == 0) continue;
    for (const Port& input : wiring.invocations[*index].inputs) ++readers[input.invocation];
  }
  return readers;
}

}  // namespace

Results apply(const Layer& layer, Run& run, const Results& inputs, bool training) {
  try {
    if (layer.isModel()) return runModel(layer, run, inputs, layer.wiring.outputs, training);
    return lower(Call(layer, run, inputs, training));
  } catch (const Error& error) {
    fail(formatText("layer '{}'", layer.name), "{}", error.what());
  }
}

Results runModel(const Layer& model, Run& run, const Results& inputs, const std::vector<Port>& fetches,
                 bool training) {
  const Wiring& wiring = model.wiring;
  if (inputs.size() != wiring.inputs.size()) {
    fail(model.className, "needs {} inputs, but got {}", wiring.inputs.size(), inputs.size());
  }
  std::vector<Results> values(wiring.invocations.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].value.defined()) values[wiring.inputs[index]] = {inputs[index]};
  }

  std::vector<int> readers = countReaders(wiring, fetches);
  const auto take = [&](const std::vector<Port>& ports) {
    Results taken;
    for (const auto& [index, output] : ports) {
      const Invocation& source = wiring.invocations[index];
      const std::string_view name = model.parts[source.layer].name;
      if (source.isInput && values[index].empty()) fail(formatText("input '{}'", name), "was not given");
      if (output >= std::ssize(values[index])) {
        fail(formatText("layer '{}'", name), "has no result {}", output);
      }
      taken.push_back(values[index][output]);
      if (--readers[index] == 0) values[index].clear();
    }
    return taken;
  };
  for (int index : wiring.order) {
    const Invocation& invocation = wiring.invocations[index];
    if (readers[index] == 0 || invocation.isInput) continue;
    values[index] = apply(model.parts[invocation.layer], run, take(invocation.inputs),
                          training && !invocation.neverTrains);
  }
  return take(fetches);
}

Call::Call(const Layer& layer, Run& run, const Results& given, bool isTraining) : layer(layer), run(run) {
  config = layer.config;
  training = isTraining;
  for (const Masked& input : given) {
    inputs.push_back(input.value);
    masks.push_back(input.mask);
  }
}

const Tensor& Call::operator[](size_t index) const {
  if (index >= inputs.size()) fail(layer.className, "has only {} inputs, and needs more", inputs.size());
  return inputs[index];
}

Tensor Call::x() const {
  ops::checkRank(layer.className, "input", (*this)[0], 1, kMaxRank);
  return ops::toFloat(layer.className, (*this)[0], "input");
}

Tensor Call::x(int rank) const {
  ops::checkRank(layer.className, "input", (*this)[0], rank);
  return x();
}

Tensor Call::weight(std::string_view name) const {
  const auto found = run.weights.find(layer.scope + std::string(name));
  if (found != run.weights.end()) return found->second.value();
  run.foundBadWeight = true;
  fail(formatText("weight '{}{}'", layer.scope, name), "is not in the weights manifest");
}

Tensor Call::weight(std::string_view name, const Shape& shape) const {
  Tensor value = weight(name);
  if (value.shape() == shape) return value;
  Shape given = value.shape();
  Shape needed = shape;
  std::erase(given, 1);
  std::erase(needed, 1);
  if (given == needed) return reshape(value, shape);
  run.foundBadWeight = true;
  fail(formatText("weight '{}{}'", layer.scope, name), "has shape {}, but the layer needs {}",
       toString(value.shape()), toString(shape));
}

Tensor Call::addBias(const Tensor& y) const {
  return config["use_bias"].flag(true) ? y + weight("bias", {y.shape().back()}) : y;
}

Tensor Call::activate(const Tensor& y, std::string_view key, std::string_view fallback) const {
  const Config setting = config[key];
  if (setting["class_name"].text("") == "LeakyReLU") {
    return leakyRelu(y, setting["config"]["alpha"].number(0.3));
  }
  const Activation activation = findActivation(setting.text(fallback));
  if (activation == nullptr) fail(key, "'{}' is not supported", setting.text());
  return activation(y);
}

int Call::spatialRank() const {
  const size_t digit = layer.className.find_first_of("123");
  return digit == std::string_view::npos ? 2 : layer.className[digit] - '0';
}

std::vector<int64_t> Call::perAxis(std::string_view key, int64_t fallback) const {
  std::vector<int64_t> numbers = config[key].isNull() ? std::vector{fallback} : config[key].integers();
  if (numbers.size() == 1) numbers.resize(spatialRank(), int64_t{numbers[0]});
  if (std::ssize(numbers) != spatialRank() || *std::min_element(numbers.begin(), numbers.end()) < 1) {
    fail(key, "needs {} positive numbers, but is {}", spatialRank(), toString(numbers));
  }
  return numbers;
}

const LayerClass* findClass(std::string_view name) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const LayerClass*> byName;
    for (const auto family :
         {attentionClasses(), augmentationClasses(), coreClasses(), mergeClasses(), normalizationClasses(),
          pointwiseClasses(), recurrentClasses(), spatialClasses()}) {
      for (const LayerClass& each : family) byName.emplace(each.name, &each);
    }
    return byName;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

Tensor contractLastAxis(const Tensor& x, const Tensor& matrix) {
  if (x.rank() == 2) return matMul(x, matrix);
  Shape shape = x.shape();
  const int64_t depth = std::exchange(shape.back(), 1);
  const Tensor y = matMul(reshape(x, {product(shape), depth}), matrix);
  shape.back() = y.shape().back();
  return reshape(y, shape);
}

Tensor l2Normalize(const Tensor& x, const Axes& axes, double epsilon) {
  return x * rsqrt(maximum(sum(square(x), axes, true), epsilon));
}

Axes axesOf(const Config& setting, int rank, int fallback) {
  const std::vector<int64_t> axes = setting.isNull() ? std::vector<int64_t>{fallback} : setting.integers();
  return ops::checkedAxes("axis", Axes(axes.begin(), axes.end()), rank);
}

Shape shapeAlong(const Tensor& x, const Axes& axes) {
  if (axes.empty()) return {};
  Shape shape(x.rank() - axes.front(), 1);
  for (int axis : axes) shape[axis - axes.front()] = x.shape()[axis];
  return shape;
}

}  // namespace pentad::models::layers
