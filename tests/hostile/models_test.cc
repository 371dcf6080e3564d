// Small models that ask for much, or that are malformed in ways that no converter writes.
#include "models/file_contents.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

/// A Const node that has one value throughout.
std::string constant(const std::string& name, int length, const std::string& value) {
  return formatText(
      "{{'name': '{}', 'op': 'Const', 'attr': {{'value': {{'tensor': {{{}, "
      "'tensorShape': {{'dim': [{{'size': {}}}]}}}}}}}}}}",
      name, value, length);
}

/// A functional model that applies `inner` to its input, and then again to the result.
std::string twice(const std::string& name, const std::string& inner, int firstNode) {
  return formatText(
      "'class_name': 'Model', 'config': {{'name': '{0}', 'input_layers': [['in', 0, 0]], "
      "'output_layers': [['inner', {3}, 0]], 'layers': ["
      "{{'class_name': 'InputLayer', 'name': 'in', 'config': {{'name': 'in'}}}}, "
      "{{'name': 'inner', 'inbound_nodes': [[['in', 0, 0]], [['inner', {2}, 0]]], {1}}}]}}",
      name, inner, firstNode, firstNode + 1);
}

/// A model that calls the layer 2 ^ depth times.
std::string doubled(const std::string& layer, int depth) {
  std::string model = layer;
  for (int level = 0; level < depth; ++level) model = twice(std::to_string(level), model, level == 0 ? 0 : 1);
  return json("{'modelTopology': {" + model + "}}");
}

TEST(HostileModels, NestingCannotMultiplyWorkWithoutEnd) {
  const std::string relu = "'class_name': 'ReLU', 'config': {'name': 'r'}";
  expectEqual(load(doubled(relu, 3)).predict(tensor({-1, 2})), tensor({0, 2}));
  expectError([&] { load(doubled(relu, 40)); }, "would call more than 1000000 layers");
  expectError([&] { load(doubled(relu, 70)); }, "nested more than 200 deep");

  const std::string wide =
      "'class_name': 'Model', 'config': {'name': 'wide', 'input_layers': [['in', 0, 0]], "
      "'layers': [{'class_name': 'InputLayer', 'config': {'name': 'in'}}], "
      "'output_layers': [" +
      listOf(200, "['in', 0, 0]") + "]}";
  expectError([&] { load(doubled(wide, 17)); }, "more than 10000000 values between layers");
}

TEST(HostileJson, AZeroByteCannotHideWhatFollows) {
  const std::string zero(1, '\0');
  const std::string graph = graphOf("{'name': 'y', 'op': 'Neg', 'input': ['x']}");
  expectError([&] { decodeJsonTensor("1" + zero + "7" + zero); }, "a zero byte at position 1");
  expectError([&] { decodeJsonTensor("[1]" + zero + "[2]"); }, "a zero byte at position 3");
  expectError([&] { load(graph + zero + graph); }, "a zero byte");
  expectError([&] { load(graph + graph); }, "more text follows its end");
  expectError([&] { decodeJsonTensor(zero); }, "invalid JSON");

  expectEqual(decodeJsonTensor("[1, 2]" + zero + zero), tensor({1, 2}));
  EXPECT_EQ(load(graph + "\n" + zero).predict(scalar(2)).item(), -2);
}

TEST(HostileModels, EscapesCannotHideNesting) {
  const std::string deep(300, '[');
  expectError([&] { load(R"(["\\", )" + deep); }, "nested more than 200 deep");
  expectError([&] { load(R"(["\")" + deep + R"("])"); }, "has no modelTopology");
}

TEST(HostileModels, RecurrentStepsAreCountedOverAllCells) {
  const std::string cells =
      listOf(11, "{'class_name': 'SimpleRNNCell', 'config': {'name': 'c', 'units': 1}}");
  const Model model = load(
      sequenceOf("null",
                 "{'class_name': 'RNN', 'config': {'name': 'r', 'cell': {'class_name': 'StackedRNNCells', "
                 "'config': {'cells': [" +
                     cells + "]}}}}"));
  expectError([&] { model.predict(zeros({1, 1'000'000, 1})); }, "more than 10000000 recurrent steps");
  expectError([&] { model.predict(zeros({1, 1'000'001, 1})); }, "needs from 1 to 1000000 steps");
}

TEST(HostileModels, NamesThatWeightsRepeatAreShort) {
  const std::string name(1025, 'n');
  expectError(
      [&] { load(sequenceOf("[null, 1]", "{'class_name': 'ReLU', 'config': {'name': '" + name + "'}}")); },
      "has 1025 bytes, and the limit is 1024");
  const std::string call =
      "{'name': 'y', 'op': 'PartitionedCall', 'attr': {'f': {'func': {'name': '" + name + "'}}}}";
  expectError(
      [&] { load(graphOf(call, ", 'library': {'function': [{'signature': {'name': '" + name + "'}}]}")); },
      "has 1025 bytes, and the limit is 1024");
}

TEST(HostileModels, LoadingMakesNothingOfAClaimedSize) {
  const Model strings =
      load(graphOf(constant("words", INT32_MAX, "'dtype': 'DT_STRING', 'stringVal': ['']")));
  EXPECT_EQ(strings.opCounts().at("Const"), 1);

  const std::string wrong =
      sequenceOf("[null, 2000000000]", "{'class_name': 'Dense', 'config': {'name': 'd'}}");
  const Model model = load(replaced(wrong, "'name': 'x'", "'name': 'x', 'dtype': 'string'"));
  EXPECT_EQ(model.outputs()[0].shape, std::nullopt);
}

TEST(HostileModels, AHugeSettingIsRefused) {
  const Model model = load(graphOf(constant("shape", 1'000'001, "'dtype': 'DT_INT32', 'intVal': [1]") +
                                   ", {'name': 'y', 'op': 'Reshape', 'input': ['x', 'shape']}"));
  expectError([&] { model.predict(scalar(1)); }, "input 1 lists 1000001 numbers");
}

TEST(HostileModels, RunsCannotShareAList) {
  const std::string initializer = json(
      "{'initializerSignature': {'outputs': {'array': {'resourceId': 1}}}, 'modelInitializer': {'node': [" +
      constant("size", 1, "'dtype': 'DT_INT32', 'intVal': [1]") +
      ", {'name': 'array', 'op': 'TensorArrayV3', 'input': ['size']}]}, ");
  expectError([&] { load(initializer + graphOf("{'name': 'y', 'op': 'Neg', 'input': ['x']}").substr(1)); },
              "its output 'array' is a list");
}

TEST(HostileModels, PrintedTextCannotSteerTheTerminal) {
  const Model model =
      load(graphOf("{'name': 'y', 'op': 'Print', 'input': ['x'], 'attr': {'message': {'s': [27, 10, 194, "
                   "155, 195, 169]}}}"));
  testing::internal::CaptureStderr();
  model.predict(scalar(1));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "\\x1b\\x0a\\x9bé\n");
}

TEST(HostileModels, ErrorsStayShortAndNameTheWeight) {
  EXPECT_THAT([] { load("[\"" + std::string(10'000, 'a')); },
              testing::ThrowsMessage<Error>(
                  testing::Truly([](const std::string& text) { return text.size() < 400; })));
  const std::string model = sequenceOf("null", "{'class_name': 'ReLU', 'config': {}}",
                                       "{'name': 'w', 'shape': [], 'dtype': 'int64'}");
  expectError([&] { load(model, packed<int64_t>({INT64_MAX})); },
              "model.json: weight 'w': data: the integer");
}

TEST_F(ModelFolder, AShardIsReadOnlyOnce) {
  write("a", "1234");
  write("manifest.json", json("[{'paths': ['a']}, {'paths': ['./a']}]"));
  expectError([&] { loadWeights(folder + "/manifest.json"); }, "lists the shard './a' twice");
}

}  // namespace
}  // namespace pentad::test
