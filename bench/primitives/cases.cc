// Every primitive, on inputs that fit the L1 cache, that fit the last level, and that fit none.
#include "cases.h"

#include <pentad/pentad.h>

namespace pentad::bench {
namespace {

using Op = std::function<Tensor(const Inputs&)>;
using Adapter = std::function<void(Inputs&)>;

class CaseList {
 public:
  /// One case for each list of input shapes.
  void add(const std::string& name, const std::vector<std::vector<Shape>>& sizes, const Op& op,
           const Adapter& adapt = {}) {
    for (const std::vector<Shape>& shapes : sizes) cases_.push_back({name, shapes, op, adapt});
  }

  /// One case for each shape, of an op with one input.
  void addUnary(const std::string& name, const std::vector<Shape>& shapes,
                const std::function<Tensor(const Tensor&)>& op) {
    for (const Shape& shape : shapes) add(name, {{shape}}, [op](const Inputs& in) { return op(in[0]); });
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  std::vector<Case> cases_;
};

/// Indices into the first axis of the first input, in place of the second.
void withIndices(Inputs& in) {
  in[1] = randomUniformInt(in[1].shape(), 0, in[0].shape()[0], 1);
}

void addRankFive(CaseList& list) {
  const std::vector<Shape> shapes = {
      {2, 2, 2, 2, 2}, {4, 8, 16, 16, 8}, {3, 17, 31, 33, 19}, {8, 16, 64, 64, 32}};
  const auto add = [&](const std::string& name, const std::function<Tensor(const Tensor&)>& op) {
    list.addUnary("rank5/" + name, shapes, op);
  };
  add("transpose", [](const Tensor& x) { return transpose(x, {0, 4, 1, 2, 3}); });
  add("transposeBack", [](const Tensor& x) { return transpose(x, {0, 2, 3, 4, 1}); });
  add("transposeAll", [](const Tensor& x) { return transpose(x); });
  add("transposeOuter", [](const Tensor& x) { return transpose(x, {3, 1, 0, 2, 4}); });
  add("pad", [](const Tensor& x) { return pad(x, {{0, 0}, {1, 1}, {1, 1}, {1, 1}, {0, 0}}); });
  add("mirrorPad", [](const Tensor& x) {
    return mirrorPad(x, {{0, 0}, {1, 1}, {1, 1}, {1, 1}, {0, 0}}, MirrorMode::Reflect);
  });
  add("tile", [](const Tensor& x) { return tile(x, {1, 1, 2, 1, 1}); });
  add("reverse", [](const Tensor& x) { return reverse(x, {1, 3}); });
  add("reverseLast", [](const Tensor& x) { return reverse(x, 4); });
  add("slice", [](const Tensor& x) { return slice(x, {0, 1, 1, 1, 0}); });
  add("mean", [](const Tensor& x) { return mean(x, {1, 2, 3}); });
  add("sumLast", [](const Tensor& x) { return sum(x, 4); });
  add("sumApart", [](const Tensor& x) { return sum(x, {1, 3}); });
  add("maxFirst", [](const Tensor& x) { return max(x, 0); });
  add("sumOfSquares", [](const Tensor& x) { return sum(square(x)); });
  add("square", [](const Tensor& x) { return square(x); });
  add("chain", [](const Tensor& x) { return x.mul(1.5).add(0.25).square().sub(x).abs().relu(); });
}

void addMaps(CaseList& list) {
  const std::vector<Shape> sizes = {{1003}, {300007}};
  list.addUnary("map/exp", sizes, [](const Tensor& x) { return exp(x); });
  list.addUnary("map/log", sizes, [](const Tensor& x) { return log(abs(x)); });
  list.addUnary("map/tanh", sizes, [](const Tensor& x) { return tanh(x); });
  list.addUnary("map/elu", sizes, [](const Tensor& x) { return elu(x); });
  list.addUnary("map/erf", sizes, [](const Tensor& x) { return erf(x); });
  list.addUnary("map/sin", sizes, [](const Tensor& x) { return sin(x); });
  list.addUnary("map/cube", sizes, [](const Tensor& x) { return pow(x, 3); });
  list.addUnary("map/pow", sizes, [](const Tensor& x) { return pow(abs(x), 0.75); });
  list.addUnary("map/swish", sizes, [](const Tensor& x) { return x * sigmoid(x); });
  list.addUnary("map/hardSwish", sizes, [](const Tensor& x) { return x * relu6(x + 3) / 6; });
  list.add("map/broadcast",
           {{{9, 11, 24}, {24}},
            {{257, 255, 3}, {3}},
            {{257, 255, 3}, {257, 255, 1}},
            {{113, 111, 24}, {24}},
            {{113, 111, 24}, {113, 111, 1}},
            {{5, 29, 27, 1152}, {5, 1, 1, 1152}},
            {{4001, 1}, {4003}}},
           [](const Inputs& in) { return in[0] * in[1]; });
  list.add("map/batchNorm", {{{1, 113, 111, 24}, {24}, {24}}},
           [](const Inputs& in) { return batchNorm(in[0], in[1], in[2], {.varianceEpsilon = 2}); });
  list.addUnary("map/plusTransposed", {{33, 33}, {517, 517}, {4096, 4096}},
                [](const Tensor& x) { return x + transpose(x); });
}

void addMovement(CaseList& list) {
  list.addUnary("move/transpose",
                {{31, 33}, {65535, 3}, {3, 65535}, {511, 517}, {1024, 1024}, {4001, 4003}, {4096, 4096}},
                [](const Tensor& x) { return transpose(x); });
  list.addUnary("move/flipChannels", {{257, 255, 3}}, [](const Tensor& x) { return reverse(x, 2); });
  list.addUnary("move/depthToSpace", {{1, 129, 127, 12}}, [](const Tensor& x) { return depthToSpace(x, 2); });
  list.addUnary("move/padChannels", {{7, 9, 24}, {65, 63, 24}},
                [](const Tensor& x) { return pad(x, {{0, 0}, {0, 0}, {0, 4}}); });
  list.add("move/concat",
           {{{31, 5}, {31, 9}},
            {{65535, 1}, {65535, 1}},
            {{65535, 3}, {65535, 1}},
            {{4001, 24}, {4001, 40}},
            {{100003, 70}, {100003, 58}}},
           [](const Inputs& in) { return concat(in, 1); });
  list.addUnary("move/eye", {{31}, {517}, {4001}}, [](const Tensor& x) { return eye(x.size()); });
  const std::vector<std::vector<Shape>> lookups = {
      {{101, 9}, {57}}, {{10007}, {100003}}, {{10007, 3}, {100003}}, {{50021, 129}, {100003}}};
  list.add("move/gather", lookups, [](const Inputs& in) { return gather(in[0], in[1]); }, withIndices);
  list.add(
      "move/scatter", lookups,
      [](const Inputs& in) { return unsortedSegmentSum(in[2], in[1], in[0].shape()[0]); },
      [](Inputs& in) {
        withIndices(in);
        in.push_back(gather(in[0], in[1]));
      });
}

void addAxes(CaseList& list) {
  const std::vector<Shape> splits = {{31, 33, 1},    {100003, 3, 1}, {30011, 10, 1},
                                     {301, 1001, 1}, {1, 100003, 3}, {1, 3137, 96},
                                     {1, 301, 1001}, {10007, 9, 3},  {1, 16000057, 1}};
  list.addUnary("axis/sum", splits, [](const Tensor& x) { return sum(x, 1); });
  list.addUnary("axis/max", splits, [](const Tensor& x) { return max(x, 1); });
  list.addUnary("axis/argMax", splits, [](const Tensor& x) { return argMax(x, 1); });
  list.addUnary("axis/cumsum", splits, [](const Tensor& x) { return cumsum(x, 1); });
  list.addUnary("axis/softmax", {{64, 10}, {100003, 2}, {14003, 21}, {3001, 91}, {301, 1001}, {317, 50257}},
                [](const Tensor& x) { return softmax(x); });
  list.addUnary("axis/top5", {{1, 1001}, {30011, 10}, {301, 1001}, {1, 4000037}},
                [](const Tensor& x) { return topk(x, 5).values; });
  list.addUnary("axis/sort", {{1, 1001}, {1, 300007}},
                [](const Tensor& x) { return topk(x, x.size()).values; });
  list.add(
      "axis/searchSorted", {{{1, 101}, {1, 1003}}, {{1, 10007}, {1, 300007}}},
      [](const Inputs& in) { return searchSorted(in[0], in[1]); },
      [](Inputs& in) { in[0] = cumsum(abs(in[0]), 1) / in[0].size(); });
  list.add(
      "axis/fft", {{{1, 400}}, {{301, 512}}, {{301, 509}}, {{1, 1000003}}},
      [](const Inputs& in) { return fft(in[0]); }, [](Inputs& in) { in[0] = complex(in[0], in[0]); });
}

void addImages(CaseList& list) {
  const std::vector<Shape> images = {{1, 9, 11, 8},     {1, 257, 255, 1}, {1, 257, 255, 3},
                                     {1, 113, 111, 24}, {64, 26, 26, 32}, {4, 147, 149, 64}};
  const WindowOptions halving{.strides = 2}, same{.pad = Padding::Same};
  list.addUnary("image/maxPool2", images, [=](const Tensor& x) { return maxPool(x, 2, halving); });
  list.addUnary("image/avgPool3", images, [=](const Tensor& x) { return avgPool(x, 3, same); });
  const auto doubled = [](const Tensor& x) { return image::Size{2 * x.shape()[1], 2 * x.shape()[2]}; };
  list.addUnary("image/bilinear", images,
                [=](const Tensor& x) { return image::resizeBilinear(x, doubled(x)); });
  list.addUnary("image/nearest", images,
                [=](const Tensor& x) { return image::resizeNearestNeighbor(x, doubled(x)); });
  list.addUnary("image/shrink", {{1, 721, 1279, 3}},
                [](const Tensor& x) { return image::resizeBilinear(x, {512, 512}); });
  list.addUnary("image/rotate", {{1, 9, 11, 3}, {1, 257, 255, 3}},
                [](const Tensor& x) { return image::rotateWithOffset(x, 0.3); });
  list.add(
      "image/cropAndResize", {{{1, 721, 1279, 3}, {4, 4}}},
      [](const Inputs& in) { return image::cropAndResize(in[0], in[1], in[2], {191, 193}); },
      [](Inputs& in) { in = {in[0], abs(in[1]), zeros({4}, DType::Int32)}; });

  const Adapter withHalvedGradient = [=](Inputs& in) { in.push_back(maxPool(in[0], 2, halving)); };
  for (const Shape& shape : images) {
    list.add(
        "image/maxPoolGrad", {{shape}},
        [=](const Inputs& in) { return maxPoolGrad(in[1], in[0], 2, halving); }, withHalvedGradient);
    list.add(
        "image/avgPoolGrad", {{shape}},
        [=](const Inputs& in) { return avgPoolGrad(in[1], in[0], 2, halving); }, withHalvedGradient);
    list.add(
        "image/bilinearGrad", {{shape}},
        [](const Inputs& in) { return image::resizeBilinearGrad(in[0], in[1]); }, withHalvedGradient);
  }
}

void addContractions(CaseList& list) {
  list.add("contract/matMul",
           {{{31, 33}, {33, 29}},
            {{1, 1279}, {1279, 1001}},
            {{255, 257}, {257, 251}},
            {{12, 197, 65}, {12, 65, 197}},
            {{2047, 2049}, {2049, 2043}}},
           [](const Inputs& in) { return matMul(in[0], in[1]); });
  const WindowOptions same{.pad = Padding::Same};
  const std::vector<std::vector<Shape>> layers = {{{1, 9, 11, 8}, {3, 3, 8, 8}},
                                                  {{1, 225, 223, 3}, {3, 3, 3, 24}},
                                                  {{1, 57, 55, 24}, {1, 1, 24, 144}},
                                                  {{4, 57, 55, 128}, {3, 3, 128, 128}},
                                                  {{4, 35, 33, 96}, {5, 5, 96, 160}}};
  const Op convolve = [=](const Inputs& in) { return conv2d(in[0], in[1], same); };
  const Adapter withGradient = [=](Inputs& in) { in.push_back(convolve(in)); };
  list.add("contract/conv", layers, convolve);
  list.add(
      "contract/convInputGrad", layers,
      [=](const Inputs& in) { return conv2DBackpropInput(in[0].shape(), in[2], in[1], same); }, withGradient);
  list.add(
      "contract/convFilterGrad", layers,
      [=](const Inputs& in) { return conv2DBackpropFilter(in[0], in[2], in[1].shape(), same); },
      withGradient);
  list.add(
      "contract/depthwise",
      {{{1, 9, 11, 8}, {3, 3, 8, 1}}, {{1, 57, 55, 144}, {3, 3, 144, 1}}, {{8, 113, 111, 72}, {5, 5, 72, 1}}},
      [=](const Inputs& in) { return depthwiseConv2d(in[0], in[1], same); });
  list.add("contract/conv3d", {{{8, 15, 17, 19, 8}, {3, 3, 3, 8, 16}}},
           [=](const Inputs& in) { return conv3d(in[0], in[1], same); });
}

}  // namespace

std::vector<Case> allCases() {
  CaseList list;
  addRankFive(list);
  addMaps(list);
  addMovement(list);
  addAxes(list);
  addImages(list);
  addContractions(list);
  return list.take();
}

}  // namespace pentad::bench
