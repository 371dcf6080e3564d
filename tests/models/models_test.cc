// The model API, its files and its refusals. The scripts beside this compare every op and layer with TF.js.
#include "pentad/model.h"

#include <thread>

#include "models/file_contents.h"
#include "pentad/pentad.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

using testing::ElementsAre;

// Both compute relu(x * w), with w = [[1, 2], [3, -4]] in two shards.
const std::string kWeights = packed<float>({1, 2, 3, -4});
const std::string kGraph = json(R"({"modelTopology": {"node": [
    {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}, "shape": {"shape": {"dim": [{"size": -1}, {"size": "2"}]}}}},
    {"name": "w", "op": "Const", "attr": {"value": {"tensor": {"tensorShape": {"dim": [{"size": 2}, {"size": 2}]}}}}},
    {"name": "hidden", "op": "MatMul", "input": ["x", "w"]},
    {"name": "y", "op": "Relu", "input": ["hidden"]}], "versions": {}},
  "userDefinedMetadata": {"signature": {"inputs": {"features": {"name": "x:0"}}, "outputs": {"scores": {"name": "y:0"}}}},
  "weightsManifest": [{"paths": ["a", "b.bin"], "weights": [{"name": "w", "shape": [2, 2], "dtype": "float32"}]}]})");
const std::string kLayers =
    sequenceOf("[null, 2]",
               "{'class_name': 'Dense', 'config': {'name': 'hidden', 'units': 2, 'use_bias': false}}, "
               "{'class_name': 'ReLU', 'config': {'name': 'scores'}}",
               "{'name': 'hidden/kernel', 'shape': [2, 2], 'dtype': 'float32'}");

class ModelFiles : public ModelFolder {
 protected:
  Model writeAndLoad(const std::string& text) const {
    write("a", kWeights.substr(0, 10));
    write("b.bin", kWeights.substr(10));
    write("model.json", text);
    return loadModel(folder);
  }
};

TEST(Model, RunsByNameWithAnyBatch) {
  for (const std::string& text : {kGraph, kLayers}) {
    const Model model = load(text, kWeights);
    EXPECT_EQ(model.inputs()[0].shape, (Shape{-1, 2}));
    expectEqual(model.predict(tensor({{1, 1}, {1, 0}})), tensor({{4, 0}, {1, 2}}));
    const NamedTensors results = model.execute({{"x", ones({1, 2}, DType::Int32)}}, {"hidden", "scores"});
    expectEqual(results.at("hidden"), tensor2d({4, -2}, {1, 2}));
    expectEqual(results.at("scores"), tensor2d({4, 0}, {1, 2}));

    expectError([&] { model.predict(ones({1, 3})); }, "needs shape [-1,2], but got [1,3]");
    expectError([&] { model.predict(fill({1, 2}, "a")); }, "needs float32, but got string");
    expectError([&] { model.predict(std::vector<Tensor>()); }, "needs 1 inputs");
    expectError([&] { model.execute({}); }, "was not given");
    expectError([&] { model.execute({{"x", ones({1, 2})}}, {"absent"}); }, "named 'absent'");
  }
  EXPECT_EQ(load(kLayers, kWeights).outputs()[0].shape, (Shape{-1, 2}));
  expectEqual(load(kGraph, kWeights).execute({{"hidden", tensor({-1, 5})}}).at("scores"), tensor({0, 5}));
  expectError([] { loadLayersModel(ModelArtifacts{kGraph}); }, "this is a graph model");
  expectError([] { loadGraphModel(ModelArtifacts{kLayers}); }, "this is a layers model");
}

TEST(Model, ServesManyThreads) {
  const Model model = load(kGraph, kWeights);
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&model, thread] {
      for (int call = 0; call < 60; ++call) {
        const int64_t batch = 1 + call % 20 * 10;
        EXPECT_EQ(sum(model.predict(fill({batch, 2}, thread))).item(), 4 * thread * batch);
      }
    });
  }
}

TEST_F(ModelFiles, WeightsAreReplacedTrainedAndSaved) {
  const Tensor x = tensor({{1, 0}, {0, 1}});
  const Tensor target = tensor({{2, 3}, {4, 5}});
  for (const std::string& text : {kGraph, kLayers}) {
    const Model model = writeAndLoad(text);
    expectEqual(model.predict(x), tensor({{1, 2}, {3, 0}}));
    model.weight(model.weights()[0].name()).assign(ones({2, 2}));
    expectEqual(model.predict(x), ones({2, 2}));

    Optimizer optimizer = train::sgd(0.25);
    for (int step = 0; step < 30; ++step) {
      optimizer.minimize([&] { return sum(square(model.predict(x) - target)); });
    }
    expectClose(model.predict(x), target);
    model.save(folder + "/new/copy");
    expectEqual(loadModel(folder + "/new/copy/model.json").predict(x), model.predict(x));
  }
}

TEST(Model, TrainingDropsValuesAndLearnsStatistics) {
  const Model model =
      load(sequenceOf("[null, 1]",
                      "{'class_name': 'BatchNormalization', 'config': {'name': 'n', 'momentum': 0.5, "
                      "'center': false, 'scale': false, 'epsilon': 0}}, "
                      "{'class_name': 'Dropout', 'config': {'name': 'd', 'rate': 0.5}}",
                      "{'name': 'n/moving_mean', 'shape': [1]}, {'name': 'n/moving_variance', 'shape': [1]}"),
           packed<float>({0, 1}));
  EXPECT_FALSE(model.weight("n/moving_mean").trainable());
  const Tensor y = model.predictInTraining({tile(tensor2d({1, 7}, {2, 1}), {100, 1})})[0];
  EXPECT_THAT(unique(round(abs(flatten(y)))).values.data(), testing::UnorderedElementsAre(0, 2));
  expectClose(model.weight("n/moving_mean"), tensor1d({2}));
  expectClose(model.weight("n/moving_variance"), tensor1d({5}));
}

/// A functional model whose output is its layer "y".
std::string functionalOf(const std::string& version, const std::string& layers, const std::string& inputs,
                         const std::string& weights = "") {
  return json("{'modelTopology': {'keras_version': '" + version +
              "', 'class_name': 'Functional', 'config': {'layers': [" + layers + "], 'input_layers': [" +
              inputs + "], 'output_layers': [['y', 0, 0]]}}, " +
              "'weightsManifest': [{'paths': ['a'], 'weights': [" + weights + "]}]}");
}

std::string inputOf(const std::string& name, const std::string& shape) {
  return "{'class_name': 'InputLayer', 'config': {'name': '" + name + "', 'batch_shape': " + shape + "}}";
}

std::string callOf(const std::string& className, const std::string& config, const std::string& args,
                   const std::string& kwargs = "") {
  return ", {'class_name': '" + className + "', 'config': {" + config + "}, 'inbound_nodes': [{'args': [" +
         args + "], 'kwargs': {" + kwargs + "}}]}";
}

TEST(Model, OnlyKeras2CanKeepACallOutOfTraining) {
  const std::string layers = inputOf("x", "[null, 1]") + callOf("Dropout", "'name': 'y', 'rate': 0.5",
                                                                "['x', 0, 0]", "'training': false");
  const auto valuesInTraining = [&](const std::string& version) {
    const Model model = load(functionalOf(version, layers, "['x', 0, 0]"));
    return unique(flatten(model.predictInTraining({ones({200, 1})})[0])).values.data();
  };
  EXPECT_THAT(valuesInTraining("2.15.0"), ElementsAre(1));
  EXPECT_THAT(valuesInTraining("3.8.0"), testing::UnorderedElementsAre(0, 2));
}

TEST(Model, AMaskGivenByHandIsRefused) {
  const auto maskedBy = [](const std::string& mask) {
    const std::string layers =
        inputOf("x", "[null, 4]") + ", " + inputOf("keep", "[null, 4]") +
        callOf("Embedding", "'name': 'e', 'input_dim': 3, 'output_dim': 1, 'mask_zero': true",
               "['x', 0, 0]") +
        callOf("NotEqual", "'name': 'own'", "['x', 0, 0], 0") +
        callOf("NotEqual", "'name': 'otherValue'", "['x', 0, 0], 1") +
        callOf("NotEqual", "'name': 'otherInput'", "['keep', 0, 0], 0") +
        callOf("LogicalAnd", "'name': 'both'", "['own', 0, 0], ['keep', 0, 0]") +
        callOf("GlobalAveragePooling1D", "'name': 'y'", "['e', 0, 0]", "'mask': ['" + mask + "', 0, 0]");
    return load(functionalOf("3.8.0", layers, "['x', 0, 0], ['keep', 0, 0]",
                             "{'name': 'e/embeddings', 'shape': [3, 1]}"),
                packed<float>({0, 2, 4}));
  };
  EXPECT_EQ(maskedBy("own").predict({tensor2d({1, 2, 0, 0}, {1, 4}), ones({1, 4})})[0].item(), 3);
  for (const char* mask : {"keep", "otherValue", "otherInput", "both"}) {
    expectError([&] { maskedBy(mask); }, "layer 'y' is given a mask by hand");
  }
}

TEST_F(ModelFiles, NestedModelsMayNameTheirLayersAlike) {
  const auto nested = [](const std::string& name, const std::string& layer) {
    return "{'class_name': 'Sequential', 'config': {'name': '" + name + "', 'layers': [" + layer + "]}}";
  };
  const std::string block =
      nested("block", "{'class_name': 'Dense', 'config': {'name': 'fc', 'units': 1, 'use_bias': false}}");
  const Model model = load(sequenceOf("[null, 1]", nested("encoder", block) + ", " + nested("decoder", block),
                                      "{'name': 'encoder/block/fc/kernel', 'shape': [1, 1]}, "
                                      "{'name': 'decoder/block/fc/kernel', 'shape': [1, 1]}"),
                           packed<float>({2, 3}));
  EXPECT_EQ(model.weight("decoder/block/fc/kernel").item(), 3);
  EXPECT_EQ(model.predict(ones({1, 1})).item(), 6);
  model.save(folder);
  EXPECT_EQ(loadModel(folder).predict(ones({1, 1})).item(), 6);
}

TEST_F(ModelFiles, SavingReplacesLinksAndKeepsModes) {
  namespace fs = std::filesystem;
  const Model model = load(kLayers, kWeights);
  fs::create_directories(folder);
  for (const std::string name : {"model.json", "weights.bin"}) {
    fs::create_symlink(write("../" + name, "not the model's"), folder + "/" + name);
  }
  model.save(folder);
  EXPECT_EQ(io::readFile(folder + "/../model.json"), "not the model's");
  EXPECT_EQ(io::readFile(folder + "/../weights.bin"), "not the model's");
  expectEqual(loadModel(folder).predict(ones({1, 2})), tensor2d({4, 0}, {1, 2}));

  const fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder + "/weights.bin", ownerOnly);
  model.save(folder);
  EXPECT_EQ(fs::status(folder + "/weights.bin").permissions(), ownerOnly);
}

TEST(Model, ErfcKeepsItsDigitsFarIntoTheTail) {
  const Model model = load(graphOf("{'name': 'y', 'op': 'Erfc', 'input': ['x']}"));
  for (const double x : {-1.0, 0.0, 0.5, 4.0, 9.0}) {
    EXPECT_NEAR(model.predict(scalar(x)).item() / std::erfc(x), 1, 1e-5) << x;
  }
}

TEST(Model, SeededNodesEachContinueTheirOwnSequence) {
  const std::string graph = graphOf(
      "{'name': 's', 'op': 'Shape', 'input': ['x']}, "
      "{'name': 'a', 'op': 'RandomUniform', 'input': ['s'], 'attr': {'seed': {'i': 42}, 'seed2': {'i': 1}}}, "
      "{'name': 'b', 'op': 'RandomUniform', 'input': ['s'], 'attr': {'seed': {'i': 42}, 'seed2': {'i': 2}}}");
  const auto threeRuns = [](const Model& model) {
    std::vector<Tensor> draws(3);
    for (Tensor& draw : draws) draw = concat(model.predict(std::vector{zeros({2})}));
    return concat(draws);
  };
  const Model model = load(graph);
  const Tensor draws = threeRuns(model);
  EXPECT_EQ(unique(draws).values.size(), 12);
  expectEqual(threeRuns(load(graph)), draws);
  model.resetStates();
  expectEqual(threeRuns(model), draws);
}

Model augmentation(const std::string& name, const std::string& settings) {
  return load(
      sequenceOf("[null, null, null, 1]",
                 "{'class_name': 'Random" + name + "', 'config': {'name': 'a', " + settings + "}}", ""),
      "");
}

TEST(Model, AugmentsImagesOnlyInTraining) {
  const struct {
    std::string name, settings;
    std::vector<float> expected;
  } kCases[] = {
      {"Brightness", "'factor': [0.5, 0.5], 'value_range': [0, 10]", {6, 7, 8, 9, 10, 10, 10, 10, 10}},
      {"Contrast", "'factor': [0.5, -0.5]", {3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7}},
      {"Rotation", "'factor': [0.25, 0.25], 'interpolation': 'nearest'", {3, 6, 9, 2, 5, 8, 1, 4, 7}},
      {"Translation",
       "'height_factor': [0.34, 0.34], 'width_factor': 0, 'fill_mode': 'constant', 'interpolation': "
       "'nearest'",
       {0, 0, 0, 1, 2, 3, 4, 5, 6}},
      {"Zoom", "'height_factor': [-0.5, -0.5]", {3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7}},
      {"Height", "'factor': [-0.5, -0.5]", {4, 5, 6}},
      {"Width", "'factor': [-0.5, -0.5]", {2, 5, 8}},
  };
  const Tensor x = reshape(range(1, 10), {1, 3, 3, 1});
  for (const auto& [name, settings, expected] : kCases) {
    SCOPED_TRACE(name);
    const Model model = augmentation(name, settings);
    expectEqual(model.predict(x), x);
    expectClose(flatten(model.predictInTraining({x})[0]), tensor(expected));
  }
}

TEST(Model, FlipsEachImageByItself) {
  const Tensor images = tile(reshape(range(1, 5), {1, 2, 2, 1}), {200, 1, 1, 1});
  const auto firstPixels = [&](const std::string& mode) {
    const Tensor flipped = augmentation("Flip", "'mode': '" + mode + "'").predictInTraining({images})[0];
    return unique(flatten(slice(flipped, 0, {-1, 1, 1, 1}))).values.data();
  };
  EXPECT_THAT(firstPixels("horizontal"), testing::UnorderedElementsAre(1, 2));
  EXPECT_THAT(firstPixels("vertical"), testing::UnorderedElementsAre(1, 3));
  EXPECT_THAT(firstPixels("horizontal_and_vertical"), testing::UnorderedElementsAre(1, 2, 3, 4));
}

TEST(Model, AStatefulLayerRemembersUntilReset) {
  const Model model = load(
      sequenceOf("[1, null, 1]",
                 "{'class_name': 'SimpleRNN', 'config': {'name': 'r', 'units': 1, "
                 "'stateful': true, 'use_bias': false, 'activation': 'linear'}}",
                 "{'name': 'r/kernel', 'shape': [1, 1]}, {'name': 'r/recurrent_kernel', 'shape': [1, 1]}"),
      packed<float>({1, 1}));
  for (int total : {3, 6, 9}) EXPECT_EQ(model.predict(ones({1, 3, 1})).item(), total);
  model.resetStates();
  EXPECT_EQ(model.predict(ones({1, 3, 1})).item(), 3);
}

TEST(Model, ListsAllThatIsUnsupportedUntilItIsRegistered) {
  const std::string graph = graphOf(
      "{'name': 'a', 'op': 'Scale', 'input': ['x'], 'attr': {'by': {'f': 3}, 'note': {'s': [104, 105]}}}, "
      "{'name': 'b', 'op': 'Halve', 'input': ['a']}");
  const std::string layers =
      sequenceOf("[null, 1]",
                 "{'class_name': 'Shift', 'config': {'name': 's', 'times': 2}}, "
                 "{'class_name': 'Activation', 'config': {'name': 'a', 'activation': 'wobble'}}",
                 "{'name': 's/amount', 'shape': []}");
  expectError([&] { load(graph); }, "not supported: the op Halve; the op Scale");
  expectError([&] { load(layers, kWeights); }, "the activation wobble; the layer class Shift");
  EXPECT_THAT(load(graph, "", {.allowUnsupported = true}).unsupported(),
              ElementsAre("the op Halve", "the op Scale"));

  registerOp("Halve",
             [](const std::vector<Tensor>& inputs, const Attributes&) { return std::vector{inputs[0] / 2}; });
  registerOp("Scale", [](const std::vector<Tensor>& inputs, const Attributes& attributes) {
    EXPECT_EQ(attributes.text("note"), "hi");
    return std::vector{inputs[0] * attributes["by"].number()};
  });
  registerLayer("Shift", [](const LayerCall& call) {
    return std::vector{call.inputs[0] + call.weight("amount") * call.config["times"].integer()};
  });
  EXPECT_EQ(load(graph).predict(scalar(4)).item(), 6);
  EXPECT_EQ(load(replaced(layers, "wobble", "linear"), kWeights).predict(ones({1, 1})).item(), 3);
}

TEST_F(ModelFiles, HowTheJsonWasSavedDoesNotMatter) {
  std::string windows;
  std::string utf16 = "\xff\xfe";
  for (char letter : kGraph) {
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    utf16 += {letter, '\0'};
  }
  for (const std::string& text :
       {"\xef\xbb\xbf" + windows, utf16,
        replaced(replaced(kGraph, "[2, 2]", "[2.0, 0.2E+1]"), "'type': 1", "'type': 1.0"),
        replaced(kGraph, "'name': 'y', 'op': 'Relu'", "'op': 'Relu', 'name': '\\u0079'"),
        replaced(replaced(kLayers, "'units': 2", "'units': 20e-1"), "[null, 2]", "[null, 2.0]")}) {
    expectEqual(writeAndLoad(text).predict(ones({1, 2})), tensor2d({4, 0}, {1, 2}));
  }
}

TEST_F(ModelFiles, FaultsNameTheFileAndTheCause) {
  write("../outside", kWeights);
  write("short", kWeights.substr(0, 5));
  std::filesystem::create_symlink("../outside", folder + "/link");
  const std::pair<std::string, std::string> faults[] = {
      {replaced(kGraph, "'a'", "'absent'"), "/absent: cannot read the shard"},
      {replaced(kGraph, "'b.bin'", "'short'"), "/short: the shard is short"},
      {replaced(kGraph, "'a'", "'short'"), "/short: the shard is short"},
      {replaced(kGraph, "'a'", "'.'"), "is not a regular file"},
      {replaced(kGraph, "'a'", "'a/../../outside'"), "leaves the model's folder"},
      {replaced(kGraph, "'a'", "'" + folder + "/../outside'"), "leaves the model's folder"},
      {replaced(kGraph, "'a'", "'link'"), "a link that leaves the model's folder"},
      {replaced(kGraph, "[2, 2]", "[4, 1]"),
       "weight 'w': has shape [4,1] in the manifest, but [2,2] in the graph"},
      {replaced(kGraph, "[2, 2]", "[2, -2]"), "weight 'w': shape"},
      {replaced(kGraph, "[2, 2]", "[2, 1e30]"), "weight 'w': shape"},
      {replaced(kGraph, "[2, 2]", "[40000, 40000]"), "the shard is short"},
      {replaced(kGraph, "'name': 'w', 'shape'", "'name': 'v', 'shape'"),
       "node 'w' (Const): the weights manifest"},
      {replaced(kGraph, "['x', 'w']", "['y', 'w']"), "is in a cycle"},
      {replaced(kGraph, "['x', 'w']", "['z', 'w']"), "its input 'z' is not in the graph"},
      {replaced(kLayers, "[2, 2]", "[4, 1]"),
       "weight 'hidden/kernel': has shape [4,1], but the layer needs [2,2]"},
      {replaced(kLayers, "hidden/kernel", "hidden/other"), "weight 'hidden/kernel': is not in the weights"},
      {replaced(kLayers, "'units': 2", "'units': 'two'"), "layer 'hidden': units: needs a number"},
      {kGraph.substr(0, 100), "invalid JSON"},
      {kGraph + "}", "invalid JSON: more text follows"},
      {"[]", "no modelTopology"},
      {std::string(1000, '['), "nested more than"},
  };
  for (const auto& fault : faults) {
    expectError([&] { writeAndLoad(fault.first); }, fault.second);
    expectError([&] { writeAndLoad(fault.first); }, folder + "/model.json: ");
  }
  std::filesystem::resize_file(write("huge.json", ""), kMaxJsonBytes + 1);
  expectError([&] { loadModel(folder + "/huge.json"); }, "the limit is");
  expectError([&] { load(kGraph, "abc"); }, "the weight data is short");
}

TEST(Model, ConstantsMayBeInTheGraph) {
  const Model model = load(graphOf(
      "{'name': 'a', 'op': 'Const', 'attr': {'value': {'tensor': {'dtype': 'DT_DOUBLE', 'doubleVal': [0.5], "
      "'tensorShape': {'dim': [{'size': 2}]}}}}}, "
      "{'name': 'b', 'op': 'Const', 'attr': {'value': {'tensor': {'dtype': 'DT_UINT8', 'tensorContent': "
      "'AQI=', "
      "'tensorShape': {'dim': [{'size': 2}]}}}}}, {'name': 'y', 'op': 'ClipByValue', 'input': ['x', 'a', "
      "'b']}"));
  expectEqual(model.predict(tensor({0, 9})), tensor({0.5, 2}));
}

}  // namespace
}  // namespace pentad::test
