// Times the GPU's workloads. bench/gpu/beside_pytorch.py runs the same ones in PyTorch.
//
//   gpu_bench [PART_OF_A_NAME]
//
// Prints a tab-separated line for each: its name, the median milliseconds from the call to the finished
// result, and those of its kernels alone. With a name, it also lists the kernels.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/environment.h"
#include "gpu/mobilenet.h"
#include "pentad/pentad.h"

namespace pentad {
namespace {

using Step = std::function<Tensor()>;

struct Workload {
  std::string name;
  std::function<Step()> prepare;
};

/// Random values on the device. A short prime period spares the host from making gigabytes of them.
Tensor noise(const Shape& shape) {
  constexpr int64_t kPeriod = 1000003;
  int64_t size = 1;
  for (int64_t length : shape) size *= length;
  const Tensor repeated = tile(randomUniform({kPeriod}, -1, 1), {size / kPeriod + 1});
  return neg(reshape(slice(repeated, 0, size), shape));
}

Workload unary(const std::string& name, const Shape& shape, Tensor (*op)(const Tensor&)) {
  return {name, [=]() -> Step { return [op, x = noise(shape)] { return op(x); }; }};
}

Workload binary(const std::string& name, const Shape& first, const Shape& second,
                Tensor (*op)(const Tensor&, const Tensor&)) {
  return {name, [=]() -> Step { return [op, a = noise(first), b = noise(second)] { return op(a, b); }; }};
}

/// From an image on the host to logits on the host.
Step prepareMobileNet(int64_t batch) {
  const Shape shape = {batch, 224, 224, 3};
  const Tensor image = randomUniform(shape);
  std::vector<std::byte> pixels(image.byteSize());
  image.copyTo(pixels);
  const auto predict =
      compile([model = test::MobileNetV2()](const auto& inputs) { return std::vector{model(inputs[0])}; });
  return [=] {
    const Tensor logits = predict({Tensor::fromBytes(pixels, shape, DType::Float32)})[0];
    std::vector<std::byte> bytes(logits.byteSize());
    logits.copyTo(bytes);
    return logits;
  };
}

Tensor chain(const Tensor& x) {
  return relu(abs(sub(square(add(mul(x, scalar(1.5)), scalar(0.25))), x)));
}

std::vector<Workload> workloads() {
  using X = const Tensor&;
  const Shape big = {64, 16, 64, 64, 32};
  return {
      unary("square", big, [](X x) { return square(x); }),
      unary("transpose", big, [](X x) { return transpose(x, {0, 4, 1, 2, 3}); }),
      unary("pad", big, [](X x) { return pad(x, {{0, 0}, {1, 1}, {1, 1}, {1, 1}, {0, 0}}); }),
      unary("tile", big, [](X x) { return tile(x, {1, 1, 2, 1, 1}); }),
      unary("reverse", big, [](X x) { return reverse(x, {1, 3}); }),
      unary("slice", big, [](X x) { return slice(x, {0, 1, 1, 1, 0}); }),
      unary("mean", big, [](X x) { return mean(x, {1, 2, 3}); }),
      unary("chain", big, chain),
      unary("chain, small", {8, 16, 64, 64, 32}, chain),
      unary("softmax", {32768, 1024}, [](X x) { return softmax(x); }),
      unary("max pool", {64, 112, 112, 64}, [](X x) { return maxPool(x, 2, {.strides = 2}); }),
      binary("matmul 4096", {4096, 4096}, {4096, 4096}, [](X a, X b) { return matMul(a, b); }),
      binary("matmul 1024", {1024, 1024}, {1024, 1024}, [](X a, X b) { return matMul(a, b); }),
      binary("conv 3x3", {32, 56, 56, 128}, {3, 3, 128, 128},
             [](X x, X w) { return conv2d(x, w, {.pad = Padding::Same}); }),
      binary("conv 3x3 input gradient", {32, 56, 56, 128}, {3, 3, 128, 128},
             [](X dy, X w) { return conv2DBackpropInput(dy.shape(), dy, w, {.pad = Padding::Same}); }),
      binary("conv 3x3 filter gradient", {32, 56, 56, 128}, {32, 56, 56, 128},
             [](X x, X dy) { return conv2DBackpropFilter(x, dy, {3, 3, 128, 128}, {.pad = Padding::Same}); }),
      binary("conv 3x3x3", {4, 32, 32, 32, 64}, {3, 3, 3, 64, 64},
             [](X x, X w) { return conv3d(x, w, {.pad = Padding::Same}); }),
      binary("depthwise 3x3", {32, 112, 112, 96}, {3, 3, 96, 1},
             [](X x, X w) { return depthwiseConv2d(x, w, {.pad = Padding::Same}); }),
      {"MobileNetV2", [] { return prepareMobileNet(1); }},
      {"MobileNetV2 x32", [] { return prepareMobileNet(32); }},
  };
}

double medianOf(const std::function<double()>& measure) {
  constexpr int kWarmUps = 5, kRuns = 31;
  for (int run = 0; run < kWarmUps; ++run) measure();
  std::vector<double> times(kRuns);
  std::generate(times.begin(), times.end(), measure);
  std::sort(times.begin(), times.end());
  return times[kRuns / 2];
}

void report(const Workload& workload, bool listsKernels) {
  const Step step = workload.prepare();
  synchronize();
  const double total = medianOf([&] {
    const auto start = std::chrono::steady_clock::now();
    const Tensor result = step();
    synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  });
  std::vector<KernelProfile> kernels;
  const double inKernels = medianOf([&] {
    Tensor result;
    kernels = profile([&] { result = step(); });
    double sum = 0;
    for (const KernelProfile& kernel : kernels) sum += kernel.milliseconds;
    return sum;
  });
  std::printf("%s\t%.4f\t%.4f\n", workload.name.c_str(), total, inKernels);
  if (!listsKernels) return;
  for (const KernelProfile& kernel : kernels) {
    std::printf("  %.4f %s %s\n", kernel.milliseconds, kernel.name.c_str(), kernel.detail.c_str());
  }
}

}  // namespace
}  // namespace pentad

int main(int argc, char** argv) try {
  if (pentad::environmentVariable("PENTAD_DEVICE").empty()) pentad::setDevice("gpu");
  std::fprintf(stderr, "%s\n", pentad::deviceName().c_str());
  for (const pentad::Workload& workload : pentad::workloads()) {
    if (argc < 2 || workload.name.find(argv[1]) != std::string::npos) pentad::report(workload, argc > 1);
  }
} catch (const pentad::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
