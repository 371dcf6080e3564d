// Which steps have shaders.
#include <algorithm>

#include "vulkan/shaders/lowering.h"
#include "vulkan/shaders/windows.h"

namespace pentad::vulkan {
namespace {

template <typename Primitive>
bool isSupported(const Primitive&, const Features&) {
  return Lowerable<Primitive>;
}

bool isSupported(const ir::Conv& conv, const Features&) {
  return canWalkForward(conv.shape.window);
}

bool isSupported(const ir::ConvFilterGrad& grad, const Features&) {
  return canWalkForward(grad.shape.window);
}

bool isSupported(const ir::ConvInputGrad& grad, const Features&) {
  return canWalkBackward(grad.shape.window);
}

bool isSupported(const ir::Pool& pool, const Features&) {
  return canWalkForward(pool.window);
}

bool isSupported(const ir::PoolGrad& grad, const Features&) {
  return canWalkBackward(grad.pool.window);
}

/// Its coordinates are fractions, whose numerators must fit in 32 bits.
bool isSupported(const ir::Resize& resize, const Features&) {
  return std::max(resize.inHeight * resize.outHeight, resize.inWidth * resize.outWidth) <= INT32_MAX / 4;
}

bool isSupported(const ir::ResizeGrad& grad, const Features& features) {
  return isSupported(grad.resize, features);
}

bool isSupported(const ir::Scatter& scatter, const Features& features) {
  return !scatter.adds || scatter.type == ir::Type::Int || features.addsFloatsAtomically;
}

}  // namespace

bool hasShaders(const ir::Step& step, const Features& features) {
  return std::visit([&](const auto& primitive) { return isSupported(primitive, features); }, step.primitive);
}

}  // namespace pentad::vulkan
