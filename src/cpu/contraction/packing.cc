#include "cpu/contraction/packing.h"

#include <algorithm>

#include "cpu/contraction/panel_kernels.h"
#include "cpu/contraction/subkernels.h"

namespace pentad::cpu {
namespace {

std::shared_ptr<device::Block> pack(const Matrices& matrices, int64_t width, const float* data) {
  // Repeated matrices are packed only once.
  const ir::Dims batch = ir::distinctDims(matrices.batch, matrices.strides);
  auto block = std::make_shared<device::Block>(product(batch) * matrices.rows * matrices.columns);
  float* target = block->data<float>();
  const auto packPanels = [&](int64_t firstColumn, int64_t count, int64_t columns) {
    if (count == 0 || columns == 0) return;
    ir::Dims dims = batch;
    dims.insert(dims.end(), {count, matrices.rows, columns});
    ir::Strides strides = matrices.strides;
    strides.insert(strides.end() - 2, columns * matrices.columnStride());
    copyStrided(data + firstColumn * matrices.columnStride(), dims, std::move(strides), target);
    target += product(dims);
  };
  const int64_t wholePanels = matrices.columns / width;
  packPanels(0, wholePanels, width);
  packPanels(wholePanels * width, 1, matrices.columns % width);
  return block;
}

}  // namespace

int64_t Matrices::offsetOf(int64_t matrix) const {
  int64_t offset = 0;
  for (size_t axis = batch.size(); matrix > 0; matrix /= batch[axis]) {
    --axis;
    offset += matrix % batch[axis] * strides[axis];
  }
  return offset;
}

Panels Panels::inPlace(const Matrices& matrices, int64_t width, const float* data) {
  return {matrices, width, data};
}

Panels Panels::ofCopy(const Matrices& matrices, int64_t width, std::shared_ptr<device::Block> copy) {
  Panels panels(matrices, width, nullptr);
  panels.copy_ = std::move(copy);
  panels.wholeColumns_ = matrices.columns / width * width;
  for (size_t axis = 0; axis < matrices.batch.size(); ++axis) {
    if (matrices.strides[axis] != 0) panels.distinctMatrices_ *= matrices.batch[axis];
  }
  return panels;
}

Panels Panels::packed(const Matrices& matrices, int64_t width, const float* data, device::Buffer* owner) {
  const auto make = [&] { return pack(matrices, width, data); };
  if (owner == nullptr || matrices.batch.size() > 1) return ofCopy(matrices, width, make());
  const device::Buffer::Key key{
      "panels",
      {data - owner->data<float>(), width, matrices.rows, matrices.columns, matrices.rowStride(),
       matrices.columnStride(), product(matrices.batch), matrices.strides[0]}};
  return ofCopy(matrices, width, std::static_pointer_cast<device::Block>(owner->derived(key, make)));
}

Panel Panels::at(int64_t matrix, int64_t firstColumn) const {
  if (!copy_) {
    return {data_ + matrices_.offsetOf(matrix) + firstColumn * matrices_.columnStride(),
            matrices_.rowStride()};
  }
  int64_t position = 0;
  for (size_t axis = matrices_.batch.size(), distinct = 1; matrix > 0; matrix /= matrices_.batch[axis]) {
    if (matrices_.strides[--axis] == 0) continue;
    position += matrix % matrices_.batch[axis] * distinct;
    distinct *= matrices_.batch[axis];
  }
  const int64_t narrow = matrices_.columns - wholeColumns_;
  const float* packed = copy_->data<float>();
  if (firstColumn < wholeColumns_) {
    return {packed + (position * wholeColumns_ + firstColumn) * matrices_.rows, width_};
  }
  return {packed + (distinctMatrices_ * wholeColumns_ + position * narrow) * matrices_.rows, narrow};
}

int64_t choosePanelWidth(int64_t rows, int64_t columns, int64_t threads) {
  const TileShapes shapes = tileShapes();
  const int64_t vectors = divideRoundingUp(columns, shapes.lanes);
  // A tile costs its multiplications or its loads, whichever are more, and a little for each load besides.
  const auto panelCost = [&](int64_t width) {
    if (width == 0) return int64_t{0};
    const int64_t tileRows = shapes.rowsForVectors[width];
    const int64_t loads = tileRows + width;
    const int64_t tiles = divideRoundingUp(rows, tileRows);
    const int64_t products = std::max(rows, tiles * (tileRows - 1)) * width;
    return 8 * std::max(products, tiles * loads) + tiles * loads;
  };
  const auto cost = [&](int64_t width) {
    const int64_t whole = vectors / width;
    const int64_t last = panelCost(vectors % width);
    const int64_t panels = divideRoundingUp(vectors, width);
    if (threads == 1) return whole * panelCost(width) + last;
    // The last thread has the most panels, but one of them may be narrow.
    const int64_t most = divideRoundingUp(panels, threads) * panelCost(width);
    return panels % threads == 1 && last > 0 ? most - panelCost(width) + last : most;
  };
  int64_t best = std::min(vectors, shapes.maxVectors);
  for (int64_t width = best - 1; width > 1; --width) {
    if (cost(width) < cost(best)) best = width;
  }

  return best * shapes.lanes;
}

}  // namespace pentad::cpu
