// Winograd's method over tiles of the image: one matrix product for each point, a block of tiles at a time.
#include <atomic>

#include "base/parallel.h"
#include "cpu/contraction/conv.h"
#include "cpu/contraction/packing.h"
#include "cpu/contraction/panel_kernels.h"
#include "cpu/contraction/subkernels.h"
#include "cpu/contraction/winograd.h"

namespace pentad::cpu {
namespace {

/// A block's transformed input stays in the L2 cache while every panel of the filter passes over it.
constexpr int64_t kBlockWords = 40 << 10;
constexpr int64_t kMinBlockTiles = 24;

class TileWinogradConv {
 public:
  TileWinogradConv(const ir::ConvShape& shape, int variant, const std::optional<ir::Map>& epilogue)
      : shape_(shape),
        tiling_(shape, variant),
        variant_(kWinogradVariants[variant]),
        tiles_(tileCount(shape, variant_)),
        panelWidth_(choosePanelWidth(tiles_, shape.outChannels, sharesTiles(poolSize()) ? 1 : poolSize())),
        tileRows_(tileShapes().rowsForColumns(panelWidth_)),
        filters_{{}, variant_.points() * shape.inChannels, shape.outChannels, {shape.outChannels, 1}},

        epilogue_(epilogue, true) {}

  bool operator()(const Operands& operands) const {
    const Panels panels = Panels::ofCopy(filters_, panelWidth_, transformedFilter(operands));
    // A few blocks are made equal, and many are made of whole register tiles.
    const int64_t unit = tiles_ < 16 * tileRows_ ? 1 : tileRows_;
    const int64_t units = divideRoundingUp(tiles_, unit);
    const int64_t panelCount = divideRoundingUp(shape_.outChannels, panelWidth_);
    const int64_t blockTiles =
        std::max(kMinBlockTiles, kBlockWords / (variant_.points() * (shape_.inChannels + panelWidth_)));

    const int64_t threads = availableThreads();

    const int64_t tileBlocks =
        std::min(divideRoundingUp(tiles_, tileRows_),
                 roundUp(divideRoundingUp(tiles_, blockTiles), sharesTiles(threads) ? threads : 1));
    const int64_t columnBlocks = sharesTiles(threads) ? 1 : std::min(panelCount, threads);
    std::atomic<bool> isFinite = true;
    parallelFor(tileBlocks * columnBlocks, [&](int64_t task) {
      const auto tileAt = [&](int64_t index) { return std::min(tiles_, units * index / tileBlocks * unit); };
      const auto columnAt = [&](int64_t index) {
        return std::min(shape_.outChannels, panelCount * index / columnBlocks * panelWidth_);
      };
      const int64_t tile = task % tileBlocks;
      const int64_t column = task / tileBlocks;
      if (!runBlock({tileAt(tile), tileAt(tile + 1), columnAt(column), columnAt(column + 1)}, operands,
                    panels)) {
        isFinite = false;
      }
    });
    return isFinite;
  }

 private:
  using Corner = WinogradTiling::Corner;

  struct Block {
    int64_t tileBegin, tileEnd, columnBegin, columnEnd;
  };

  /// With few tiles, threads share the filter's columns, though each then transforms the whole input.
  bool sharesTiles(int64_t threads) const {
    return tiles_ >= threads * kMinBlockTiles || shape_.outChannels <= 2 * tiles_;
  }

  /// Made a panel at a time, so that no second copy of the whole is needed.
  std::shared_ptr<device::Block> transformedFilter(const Operands& operands) const {
    const int64_t columns = shape_.outChannels;
    const device::Buffer::Key key{"winograd tiles",
                                  {tiling_.variantIndex(), panelWidth_, shape_.inChannels, columns}};
    return derivedWeights<device::Block>(operands, key, [&] {
      device::Block transformed(filters_.rows * columns);
      const int64_t rows = ir::tapCount(shape_.window) * shape_.inChannels;
      const FilterTransform transform(variant_);
      parallelFor(divideRoundingUp(columns, panelWidth_), [&](int64_t index) {
        const int64_t column = index * panelWidth_;
        const int64_t width = std::min(panelWidth_, columns - column);
        const device::Scratch panel(rows * width);
        copyStrided(operands.input(1) + column, {rows, width}, {columns, 1}, panel.data<float>());
        transform(panel.data<float>(), shape_.inChannels * width,
                  transformed.data<float>() + column * filters_.rows);
      });
      return transformed;
    });
  }

  bool runBlock(const Block& block, const Operands& operands, const Panels& panels) const {
    const int64_t tiles = block.tileEnd - block.tileBegin;
    const int64_t points = variant_.points();
    const int64_t channels = shape_.inChannels;
    const int64_t tileWords = roundUp(channels, tileShapes().lanes);
    const int64_t inputStride = pointStrideFor(tiles * tileWords);
    const int64_t productStride = pointStrideFor(tiles * panelWidth_);
    const int64_t tableWords = (tiles + kMaxTileRows) * static_cast<int64_t>(sizeof(float*) / sizeof(Word));
    const device::Scratch scratch(points * (inputStride + productStride) + tableWords);
    float* inputs = scratch.data<float>();
    float* products = inputs + points * inputStride;
    const auto table = reinterpret_cast<const float**>(products + points * productStride);

    for (int64_t tile = 0; tile < tiles + kMaxTileRows; ++tile) {
      table[tile] = inputs + std::min(tile, tiles - 1) * tileWords;
    }
    tiling_.forEach(block.tileBegin, block.tileEnd, [&](int64_t tile, const Corner& corner) {
      tiling_.transformInput(corner, operands.input(0), inputs + tile * tileWords, inputStride);
    });

    bool isFinite = true;
    const BoundStages stages(epilogue_, operands);
    PanelProduct product{
        .table = table, .rows = tiles, .segments = 1, .depth = channels, .aStep = 1, .cStride = panelWidth_};
    OutputTile output{.pointStride = productStride,
                      .imageWidth = shape_.window[2].output,
                      .channels = shape_.outChannels,
                      .result = epilogue_.target(operands),
                      .bias = stages.initial(),
                      .stages = stages.stages()};
    for (int64_t column = block.columnBegin; column < block.columnEnd; column += panelWidth_) {
      const Panel panel = panels.at(0, column);
      product.columns = output.columns = std::min(panelWidth_, block.columnEnd - column);
      product.bStride = panel.rowStride;
      product.upcomingStep = upcomingStepFor(panel.rowStride, divideRoundingUp(tiles, tileRows_));
      const int64_t pointWords = channels * panel.rowStride;
      for (int64_t point = 0; point < points; ++point) {
        product.aOffset = point * inputStride;
        product.b = panel.data + point * pointWords;
        product.upcoming = product.b + pointWords;
        product.c = products + point * productStride;
        multiplyPanel(product);
      }
      output.firstColumn = column;
      tiling_.forEach(block.tileBegin, block.tileEnd, [&](int64_t tile, const Corner& corner) {
        output.products = products + tile * panelWidth_;
        output.firstPixel = tiling_.pixelOf(corner);
        output.height = tiling_.heightOf(corner);
        output.width = tiling_.widthOf(corner);
        isFinite &= transformOutputTile(tiling_.variantIndex(), output);
      });
    }
    finishEpilogue(block, operands);
    return isFinite;
  }

  /// Interprets the rest of the epilogue over each run of tiles that lie side by side.
  void finishEpilogue(const Block& block, const Operands& operands) const {
    const int64_t imageWidth = shape_.window[2].output;
    for (int64_t tile = block.tileBegin; tile < block.tileEnd;) {
      const Corner corner = tiling_.cornerOf(tile);
      const int64_t width = std::min(imageWidth - corner.x, (block.tileEnd - tile) * variant_.x.outputs());
      for (int64_t y = 0; y < tiling_.heightOf(corner); ++y) {
        const int64_t first = tiling_.pixelOf(corner) + y * imageWidth;
        epilogue_.finish(operands, first, first + width, block.columnBegin, block.columnEnd);
      }
      tile += divideRoundingUp(width, variant_.x.outputs());
    }
  }

  ir::ConvShape shape_;
  WinogradTiling tiling_;
  WinogradVariant variant_;
  int64_t tiles_;
  int64_t panelWidth_, tileRows_;
  Matrices filters_;

  Epilogue epilogue_;
};

}  // namespace

WinogradKernel prepareTileWinograd(const ir::ConvShape& shape, int variant,
                                   const std::optional<ir::Map>& epilogue) {
  return TileWinogradConv(shape, variant, epilogue);
}

}  // namespace pentad::cpu
