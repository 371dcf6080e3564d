// Trains a 3-D convolutional network to tell which way a dot moves in a short, noisy video.
// No single frame gives the answer, so the filters must learn to look along time.
#include <pentad/pentad.h>

#include <cstdio>
#include <cstdlib>

using namespace pentad;

namespace {

constexpr int kFrames = 6;
constexpr int kSide = 10;
constexpr int kDirections = 4;

struct Examples {
  Tensor clips;       // [count, frames, height, width, 1]
  Tensor directions;  // int32 [count]: right, left, down or up
};

Examples makeExamples(int count, int seed) {
  const Tensor directions = randomUniformInt({count}, 0, kDirections, seed);
  const Tensor starts = randomUniformInt({count, 1, 2}, 0, kSide, seed + 1);
  const Tensor velocities = tensor2d({{0, 1}, {0, -1}, {1, 0}, {-1, 0}}).gather(directions).expandDims(1);
  const Tensor times = range(0, kFrames).expandDims(1);
  const Tensor places = (starts + velocities * times) % kSide;  // [count, frames, 2]

  const Tensor pixels = (places * tensor1d({kSide, 1})).sum(-1).toInt();
  const Tensor dots = oneHot(pixels, kSide * kSide).reshape({count, kFrames, kSide, kSide, 1});
  return {dots + randomNormal(dots.shape(), 0, 0.1, DType::Float32, seed + 2), directions};
}

Variable randomWeights(const Shape& shape, double spread, const char* name) {
  return variable(truncatedNormal(shape, 0, spread, DType::Float32, name), true, name);
}

struct Network {
  Variable filter1 = randomWeights({3, 3, 3, 1, 12}, 0.25, "filter1");
  Variable bias1 = variable(zeros({12}));
  Variable filter2 = randomWeights({2, 2, 2, 12, 16}, 0.15, "filter2");
  Variable bias2 = variable(zeros({16}));
  Variable dense = randomWeights({16, kDirections}, 0.3, "dense");

  Tensor logits(const Tensor& clips) const {
    const Tensor motion = relu(conv3d(clips, filter1, {.pad = Padding::Same}) + bias1);
    const Tensor pooled = maxPool3d(motion, 2, {.strides = 2});
    const Tensor features = relu(conv3d(pooled, filter2) + bias2).max({1, 2, 3});
    return features.matMul(dense);
  }
};

}  // namespace

int main() {
  constexpr int kTrainingCount = 512;
  constexpr int kBatchSize = 32;
  const Examples training = makeExamples(kTrainingCount, 10);
  const Examples heldOut = makeExamples(256, 20);
  const Network network;
  Optimizer optimizer = train::adam(0.01);

  for (int epoch = 1; epoch <= 30; ++epoch) {
    Tensor loss;
    for (int first = 0; first < kTrainingCount; first += kBatchSize) {
      const Tensor clips = training.clips.slice(first, kBatchSize);
      const Tensor labels = training.directions.slice(first, kBatchSize).oneHot(kDirections).toFloat();
      loss = optimizer.minimize([&] { return losses::softmaxCrossEntropy(labels, network.logits(clips)); });
    }
    const float accuracy = mean(network.logits(heldOut.clips).argMax(1) == heldOut.directions).item();
    std::printf("epoch %d: loss %.3f, held-out accuracy %.1f%%\n", epoch, loss.item(), 100 * accuracy);
    if (accuracy >= 0.97) return EXIT_SUCCESS;
  }
  return EXIT_FAILURE;
}
