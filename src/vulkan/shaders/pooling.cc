#include "vulkan/shaders/windows.h"

namespace pentad::vulkan {
namespace {

using Kind = ir::Pool::Kind;

// `pixel` is negative for a term that does not count, and `values` then come from pixel 0.
constexpr std::string_view kTerm = R"(
uvec4 term(int position, int index) {
  int row = position, channel = peel(row, channels), pixel = $0;
  int element = max(pixel, 0) * channels.value + channel;
  vec4 values = loadFloats(x, element, WIDTH);
  uvec4 terms = $1;
  return pixel < 0 ? uvec4(IDENTITY) : terms;
})";

constexpr std::string_view kTapsInside = R"(
float tapsInside(int outputPixel) {
  ivec3 corner = peel(outputPixel, outputGrid) * lengthsOf(strides) - padBefore, slack = lengthsOf(dilations) - 1;
  ivec3 first = quotient(max(-corner, 0) + slack, dilations);
  ivec3 end = min(quotient(max(lengthsOf(inputGrid) - corner, 0) + slack, dilations), lengthsOf(tapGrid));
  ivec3 counts = max(end - first, 0);
  return max(float((VOLUMETRIC ? counts.x : 1) * counts.y * counts.z), 1.0);
})";

/// A fold over the windows of a pool, or backward over the windows that hold each input.
class WindowFold : public Fold {
 public:
  WindowFold(const ir::Pool& pool, bool isBackward, const Region& x)
      : Fold{.count =
                 pool.batch * pool.channels * (isBackward ? ir::inputPixels : ir::outputPixels)(pool.window),
             .extent = isBackward ? product(reachOf(pool.window)) : ir::tapCount(pool.window),
             .neighbours = pool.channels},
        pool_(pool),
        isBackward_(isBackward),
        x_(x) {
    width = widthFor(count * extent, {pool.channels}, {x});
    unrolls = isWorthUnrolling(count, extent);
  }

  /// `terms` is an expression within kTerm, and may read `earlier`, which is aligned.
  void run(Lowering& step, std::string_view terms, const Region& earlier, const Region& output,
           std::string_view result = "value") {
    defineTerm = [&](Shader& shader) {
      declare(shader);
      shader.source("x", x_);
      shader.source("earlier", earlier);
      shader.add(kTerm, {isBackward_ ? "tappingPixel(row, index).x" : "tappedPixel(row, index)", terms});
    };
    defineFinish = [&](Shader& shader) {
      declare(shader);
      storeTo(output, result)(shader);
    };
    runFold(step, *this);
  }

 private:
  void declare(Shader& shader) const {
    if (shader.declares("channels")) return;
    shader.divisor("channels", pool_.channels);
    shader.divisor("pixelsPerImage", ir::inputPixels(pool_.window));
    defineWindow(shader, pool_.window, unrolls);
    shader.add(kTapsInside);
    shader.add("uvec4 placeInImage(int pixel) { return uvec4(peel(pixel, pixelsPerImage)); }");
  }

  const ir::Pool& pool_;
  bool isBackward_;
  Region x_;
};

void findLargest(Lowering& step, const ir::Pool& pool, const Region& x, const Region& output) {
  WindowFold fold(pool, false, x);
  fold.opcode = ir::Opcode::Maximum;
  fold.run(step, "mix(uvec4(IDENTITY), words(values), greaterThan(values, vec4(-INFINITY)))", x, output);
}

/// Finds the largest value, and then the least position that holds it.
void locateLargest(Lowering& step, const ir::Pool& pool, const Region& x, const Region& output) {
  WindowFold fold(pool, false, x);
  const Region largest = step.scratch(fold.count);
  findLargest(step, pool, x, largest);
  fold.opcode = ir::Opcode::Minimum;
  fold.type = ir::Type::Int;
  fold.run(step,
           "mix(uvec4(IDENTITY), placeInImage(pixel), equal(values, loadFloats(earlier, position, WIDTH)))",
           largest, output, "mix(value, uvec4(-1), equal(value, uvec4(IDENTITY)))");
}

}  // namespace

void lower(Lowering& step, const ir::Pool& pool) {
  const Region x = step.inputs[0], y = step.outputs[0];
  if (pool.kind == Kind::Max) return findLargest(step, pool, x, y);
  if (pool.kind == Kind::ArgMax) return locateLargest(step, pool, x, y);
  WindowFold(pool, false, x)
      .run(step, "words(values)", x, y,
           "words(divide(uintBitsToFloat(value), tapsInside(quotient(position, channels))))");
}

void lower(Lowering& step, const ir::PoolGrad& grad) {
  const ir::Pool& pool = grad.pool;
  const Region dy = step.inputs[0], dx = step.outputs[0];
  WindowFold fold(pool, true, dy);
  if (pool.kind == Kind::Average) return fold.run(step, "words(values / tapsInside(max(pixel, 0)))", dy, dx);
  const Region winners = step.scratch(pool.batch * ir::outputPixels(pool.window) * pool.channels);
  locateLargest(step, pool, step.inputs[1], winners);
  fold.run(step, "mix(uvec4(0), words(values), equal(load(earlier, element, WIDTH), placeInImage(row)))",
           winners, dx);
}

}  // namespace pentad::vulkan
