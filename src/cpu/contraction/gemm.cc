#include "cpu/contraction/gemm.h"

#include <algorithm>

#include "base/parallel.h"
#include "cpu/contraction/panel_kernels.h"
#include "cpu/movement/plane.h"
#include "cpu/work.h"

namespace pentad::cpu {
namespace {

/// A pass keeps a panel of B in the L1 cache, and a block of A in the L2.
constexpr int64_t kPassDepth = 384;
constexpr int64_t kDotPassDepth = 4096;
constexpr int64_t kL1Words = 6 << 10;
constexpr int64_t kBlockWords = 40 << 10;
constexpr int64_t kMaxBlockColumns = 1024;
/// Multiplications that repay giving work to another thread.
constexpr int64_t kMinTaskWork = 48 << 10;
/// With fewer rows than this, fetching B takes longer than multiplying by it.
constexpr int64_t kRowsToHideFetch = 48;

/// Fetching B from the L3 cache takes as long as multiplying this many rows by it.
constexpr int64_t kRowsOfFetchTime = 8;

/// With fewer rows than this, each task does better to gather its own panels of B as it comes to them.
constexpr int64_t kRowsToRepayPacking = 256;

/// The size of equal parts that are no larger than `limit`.
int64_t evenPart(int64_t total, int64_t limit) {
  return divideRoundingUp(total, divideRoundingUp(total, std::max<int64_t>(limit, 1)));
}

}  // namespace

Gemm::Method Gemm::chooseMethod(const GemmShape& shape) {
  const int64_t lanes = tileShapes().lanes;
  const int64_t columns = shape.b.columns;
  if (shape.aStep == 1 && lanes > 1) {
    constexpr int64_t kSumOfLanesCost = 5;
    const int64_t dotsCost =
        columns * (shape.segments * divideRoundingUp(shape.depth, lanes) + kSumOfLanesCost);
    const int64_t tilesCost = divideRoundingUp(columns, lanes) * shape.segments * shape.depth;
    const bool sparesTranspose = shape.rows <= 4 && shape.b.columnStride() != 1;
    if (4 * dotsCost < 3 * tilesCost || sparesTranspose) return Method::Dots;
  }
  return shape.rows <= 2 && shape.b.columnStride() == 1 && columns >= 8 * lanes ? Method::Rows
                                                                                : Method::Tiles;
}

Gemm::Gemm(GemmShape shape, const std::optional<ir::Map>& epilogue)
    : shape_(std::move(shape)), method_(chooseMethod(shape_)), epilogue_(epilogue, method_ == Method::Tiles) {
  const int64_t columns = shape_.b.columns;
  if (method_ == Method::Tiles) {
    panelWidth_ = columnUnit_ =
        choosePanelWidth(shape_.rows, columns, sharesRows(poolSize()) ? 1 : poolSize());
    rowUnit_ = tileShapes().rowsForColumns(panelWidth_);
  } else {
    panelWidth_ = 1;
    columnUnit_ = method_ == Method::Dots ? 24 : 64;
    rowUnit_ = kMaxTileRows;
  }
  const int64_t passDepth = method_ == Method::Dots ? kDotPassDepth : kPassDepth;
  depthPerPass_ = evenPart(shape_.depth, passDepth);
  segmentsPerPass_ = depthPerPass_ < shape_.depth ? 1 : evenPart(shape_.segments, passDepth / shape_.depth);

  // Where B is cheap to read again, smaller blocks keep the rows of both A and C near from panel to panel.
  const int64_t depth = segmentsPerPass_ * depthPerPass_;
  const bool isBSmall =
      shape_.b.rows * columns <= kL1Words && columns > panelWidth_ && method_ == Method::Tiles;
  const int64_t rows = isBSmall ? kBlockWords / 2 / (depth + columns)
                                : kBlockWords / std::max(depth, std::min(columns, kPassDepth));
  maxBlockRows_ = roundUp(std::max(rows, kRowsToHideFetch), rowUnit_);
}

/// Threads share the rows where they can, so that each finds its own in its cache. With few rows they
/// share the columns, so that each fetches only its part of B.
bool Gemm::sharesRows(int64_t threads) const {
  return shape_.rows >= std::min(threads * kRowsToHideFetch, shape_.b.columns);
}

Panels Gemm::panelsOf(const Operands& operands) const {
  const Matrices& b = shape_.b;
  const float* data = operands.input(1);
  const bool isReadable =
      method_ == Method::Dots ? b.rowStride() == 1 || b.rows == 1 : b.columnStride() == 1 || b.columns == 1;
  const bool isInOrder = method_ != Method::Tiles || b.rowStride() <= panelWidth_;
  if (isReadable && isInOrder) return Panels::inPlace(b, panelWidth_, data);

  device::Buffer* buffer = operands.buffers[1];
  if (buffer != nullptr && buffer->noteReuse()) return Panels::packed(b, panelWidth_, data, buffer);
  const bool isUsedOften = shape_.rows > kRowsToRepayPacking;
  const bool isReadInPlace = method_ == Method::Tiles
                                 ? !isUsedOften || (isReadable && b.rows * b.rowStride() <= kL1Words)
                                 : isReadable;
  return isReadInPlace ? Panels::inPlace(b, panelWidth_, data)
                       : Panels::packed(b, panelWidth_, data, nullptr);
}

void Gemm::run(const Operands& operands, FunctionRef<void(const TableRequest&)> fillTable) const {
  const Panels panels = panelsOf(operands);
  const BoundStages stages(epilogue_, operands);
  const int64_t matrices = product(shape_.b.batch);
  const int64_t columns = shape_.b.columns;
  const int64_t rowUnits = divideRoundingUp(shape_.rows, rowUnit_);
  const int64_t columnUnits = divideRoundingUp(columns, columnUnit_);
  int64_t rowBlocks = divideRoundingUp(shape_.rows, maxBlockRows_);
  int64_t columnBlocks = divideRoundingUp(columns, kMaxBlockColumns);

  const int64_t work = matrices * std::max(rowUnits * rowUnit_, kRowsOfFetchTime) * shape_.b.rows *
                       roundUp(columns, method_ == Method::Dots ? 1 : 8);
  const int64_t threads = std::clamp<int64_t>(work / kMinTaskWork, 1, availableThreads());
  if (matrices < 4 * threads) {
    const bool dividesRows = columnUnits < threads || sharesRows(threads);
    int64_t& blocks = dividesRows ? rowBlocks : columnBlocks;
    blocks = std::min(roundUp(blocks, threads), dividesRows ? rowUnits : columnUnits);
  }

  const auto runTasks = [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task % rowBlocks;
      const int64_t column = task / rowBlocks % columnBlocks;
      const auto rowAt = [&](int64_t index) {
        // A few blocks are made equal, and many are made of whole tiles.
        if (rowBlocks <= threads) return shape_.rows * index / rowBlocks;
        return std::min(shape_.rows, rowUnits * index / rowBlocks * rowUnit_);
      };
      const auto columnAt = [&](int64_t index) {
        return std::min(columns, columnUnits * index / columnBlocks * columnUnit_);
      };
      const Block block{task / (rowBlocks * columnBlocks), rowAt(row), rowAt(row + 1), columnAt(column),
                        columnAt(column + 1)};
      runBlock(block, {operands, panels, stages, fillTable});
    }
  };
  const int64_t tasks = matrices * rowBlocks * columnBlocks;
  const int64_t batches = threads == 1 ? 1 : std::min(tasks, 16 * threads);
  parallelFor(batches,
              [&](int64_t index) { runTasks(tasks * index / batches, tasks * (index + 1) / batches); });
}

void Gemm::runBlock(const Block& block, const Run& run) const {
  const Operands& operands = run.operands;
  const Panels& panels = run.panels;
  const int64_t rows = block.rowEnd - block.rowBegin;

  const bool stepsRows = method_ == Method::Tiles && shape_.aStride != 0 && rows >= kRowsToEndOnATile;
  const int64_t listedRows = stepsRows ? kMaxTileRows : rows;
  const int64_t tableStride = listedRows + kMaxTileRows;
  const int64_t tableWords =
      segmentsPerPass_ * tableStride * static_cast<int64_t>(sizeof(float*) / sizeof(Word));
  const int64_t spareWords = shape_.copiesSegments ? rows * segmentsPerPass_ * shape_.depth : 0;
  const bool isBScattered = shape_.b.columnStride() != 1 && shape_.b.columns > 1;
  const bool gathersPanels = method_ == Method::Tiles && !panels.isPacked() &&
                             (isBScattered || (rows > 3 * rowUnit_ && shape_.b.rowStride() > panelWidth_ &&
                                               shape_.b.rows * shape_.b.rowStride() > kL1Words));
  const int64_t panelWords =
      gathersPanels ? roundUp(segmentsPerPass_ * depthPerPass_ * panelWidth_, kMaxLanes) : 0;
  const device::Scratch scratch(panelWords + tableWords + spareWords);
  const auto table = reinterpret_cast<const float**>(scratch.data() + panelWords);

  const int64_t cStride = shape_.groups * shape_.b.columns;
  const int64_t firstRow = block.matrix / shape_.groups * shape_.rows + block.rowBegin;
  const int64_t groupColumn = block.matrix % shape_.groups * shape_.b.columns;
  PanelProduct product{.table = table,
                       .aStride = stepsRows ? shape_.aStride : 0,
                       .tableStride = tableStride,
                       .rows = rows,
                       .aStep = shape_.aStep,
                       .cStride = cStride,
                       .firstRow = firstRow};

  const auto aimAt = [&](int64_t column, int64_t columns, int64_t firstDepth) {
    const Panel panel = panels.at(block.matrix, column);
    product.b = panel.data + firstDepth * panel.rowStride;
    product.bStride = panel.rowStride;
    product.columns = columns;
    product.firstColumn = groupColumn + column;
    product.c = epilogue_.target(operands) + firstRow * cStride + product.firstColumn;
  };
  const auto runPass = [&](int64_t firstDepth) {
    const int64_t passDepth = product.segments * product.depth;
    const bool isLastPass = firstDepth + passDepth == shape_.b.rows;
    product.accumulates = firstDepth > 0;
    if (method_ != Method::Tiles) {
      aimAt(block.columnBegin, block.columnEnd - block.columnBegin, firstDepth);
      if (method_ == Method::Rows) return multiplyByRows(product);
      product.bStride = panels.isPacked() ? shape_.b.rows : shape_.b.columnStride();
      return multiplyByDots(product);
    }
    product.initial = firstDepth == 0 ? run.stages.initial() : kNoBias;
    product.stages = isLastPass ? run.stages.stages() : Stages();
    const bool prefetches = panels.isPacked() && shape_.b.rows * shape_.b.columns > kL1Words;
    for (int64_t column = block.columnBegin; column < block.columnEnd; column += panelWidth_) {
      aimAt(column, std::min(panelWidth_, block.columnEnd - column), firstDepth);
      if (gathersPanels) {
        const Plane plane{passDepth, product.columns, product.bStride, shape_.b.columnStride(), panelWidth_};
        copyPlane(reinterpret_cast<const Word*>(product.b), plane, scratch.data());
        product.b = scratch.data<float>();
        product.bStride = panelWidth_;
      }
      const bool isLastPanel = column + panelWidth_ >= block.columnEnd;
      product.upcomingStep = 0;
      if (prefetches && !(isLastPanel && isLastPass)) {
        const Panel next = panels.at(block.matrix, isLastPanel ? block.columnBegin : column + panelWidth_);
        product.upcoming = next.data + (isLastPanel ? firstDepth + passDepth : firstDepth) * next.rowStride;
        product.upcomingStep = upcomingStepFor(next.rowStride, divideRoundingUp(rows, rowUnit_));
      }
      multiplyPanel(product);
    }
  };

  for (int64_t segment = 0; segment < shape_.segments; segment += segmentsPerPass_) {
    product.segments = std::min(segmentsPerPass_, shape_.segments - segment);
    run.fillTable({block.matrix, block.rowBegin, listedRows, segment, product.segments, table, tableStride,
                   scratch.data<float>() + panelWords + tableWords});
    for (const float** list = table; list < table + product.segments * tableStride; list += tableStride) {
      std::fill_n(list + listedRows, kMaxTileRows, list[listedRows - 1]);
    }
    for (int64_t depth = 0; depth < shape_.depth; depth += depthPerPass_) {
      product.depth = std::min(depthPerPass_, shape_.depth - depth);
      product.aOffset = depth * shape_.aStep;
      runPass(segment * shape_.depth + depth);
    }
  }
  epilogue_.finish(operands, firstRow, firstRow + rows, groupColumn + block.columnBegin,
                   groupColumn + block.columnEnd);
}

}  // namespace pentad::cpu
