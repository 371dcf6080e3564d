#include "vulkan/shaders/contraction.h"

#include <algorithm>

#include "vulkan/shaders/elementwise.h"

namespace pentad::vulkan {
namespace {

/// A group makes rows x columns results, and each of its threads blocks of 4 x 4 among them.
struct Tile {
  int64_t rows, columns, depth;
  int64_t rowBlocks, columnBlocks;
  double speed;  ///< Relative, on a full card.
};

constexpr Tile kTiles[] = {
    {128, 128, 8, 2, 2, 1.0},
    {128, 64, 16, 2, 1, 0.85},
    {64, 64, 16, 1, 1, 0.7},
    {128, 32, 16, 1, 1, 0.6},
};

/// Groups that keep the largest cards' arithmetic busy.
constexpr int64_t kBusyGroups = 256;

int64_t tileCount(const Contraction& job, const Tile& tile) {
  return job.batches * divideRoundingUp(job.rows, tile.rows) * divideRoundingUp(job.columns, tile.columns);
}

const Tile& chooseTile(const Contraction& job) {
  // Very deep products fill the card by splitting their depth.
  const int64_t splits = divideRoundingUp(job.depth, 1024);
  const auto time = [&](const Tile& tile) {
    return std::max(tileCount(job, tile) * splits, kBusyGroups) * tile.rows * tile.columns / tile.speed;
  };
  return *std::min_element(std::begin(kTiles), std::end(kTiles),
                           [&](const Tile& a, const Tile& b) { return time(a) < time(b); });
}

// Moves one factor, $0, from memory through registers to shared memory. A side is a row or a column.
constexpr std::string_view kFactorStage = R"(
const int WORDS_$0 = SIDES_$0 * TILE_DEPTH;
const int LOADS_$0 = (WORDS_$0 / WIDTH_$0 + THREADS - 1) / THREADS;
shared vec4 tile$0[2][TILE_DEPTH][SIDES_$0 / 4 + 1];
vec4 fetched$0[LOADS_$0];

// The side and depth, within the tile, of one of this thread's loads. False if there is none.
bool slot$0(int index, out int side, out int depth) {
  uint first = (gl_LocalInvocationIndex + index * THREADS) * WIDTH_$0;
  side = int(ALONG_DEPTH_$0 ? first / TILE_DEPTH : first % SIDES_$0);
  depth = int(ALONG_DEPTH_$0 ? first % TILE_DEPTH : first / SIDES_$0);
  return WORDS_$0 % (THREADS * WIDTH_$0) == 0 || first < WORDS_$0;
}
void fetch$0(int batch, int firstSide, int sideCount, int firstDepth, int endDepth) {
  [[unroll]] for (int index = 0; index < LOADS_$0; ++index) {
    int side, depth;
    bool isMine = slot$0(index, side, depth);
    // Sides past the edge repeat the last one, for results that are never stored.
    side = min(firstSide + side, sideCount - (ALONG_DEPTH_$0 ? 1 : WIDTH_$0));
    fetched$0[index] = vec4(0.0);
    if (isMine && firstDepth + depth < endDepth) fetched$0[index] = load$0(batch, side, firstDepth + depth, WIDTH_$0);
  }
}
void share$0(int page) {
  [[unroll]] for (int index = 0; index < LOADS_$0; ++index) {
    int side, depth;
    if (!slot$0(index, side, depth)) continue;
    if (WIDTH_$0 == 4 && !ALONG_DEPTH_$0) {
      tile$0[page][depth][side >> 2] = fetched$0[index];
    } else {
      [[unroll]] for (int lane = 0; lane < WIDTH_$0; ++lane) {
        tile$0[page][depth + lane][side >> 2][side & 3] = fetched$0[index][lane];
      }
    }
  }
})";

// While one page of shared memory is multiplied, the next is on its way from memory.
constexpr std::string_view kTiledProduct = R"(
const int THREAD_ROWS = SIDES_Left / (4 * ROW_BLOCKS), THREAD_COLUMNS = SIDES_Right / (4 * COLUMN_BLOCKS);
vec4 sums[ROW_BLOCKS * 4][COLUMN_BLOCKS];

void multiplyPage(int page, int threadRow, int threadColumn) {
  [[$0]] for (int depth = 0; depth < TILE_DEPTH; ++depth) {
    [[unroll]] for (int i = 0; i < ROW_BLOCKS; ++i) {
      vec4 left = tileLeft[page][depth][threadRow + i * THREAD_ROWS];
      [[unroll]] for (int j = 0; j < COLUMN_BLOCKS; ++j) {
        vec4 right = tileRight[page][depth][threadColumn + j * THREAD_COLUMNS];
        [[unroll]] for (int lane = 0; lane < 4; ++lane) {
          sums[4 * i + lane][j] = fma(vec4(left[lane]), right, sums[4 * i + lane][j]);
        }
      }
    }
  }
}

void runGroup(int group) {
  int part = group, firstColumn = peel(part, columnTiles) * SIDES_Right;
  int firstRow = peel(part, rowTiles) * SIDES_Left, batch = peel(part, batches);
  int firstDepth = part * depthPerPart, endDepth = min(firstDepth + depthPerPart, depthCount);
  // Every 32 threads form a patch of 4 x 8, which reads the fewest words of shared memory.
  uint thread = gl_LocalInvocationIndex;
  int threadRow = int(thread / (4 * THREAD_COLUMNS) * 4 + thread / 8 % 4);
  int threadColumn = int(thread / 32 % (THREAD_COLUMNS / 8) * 8 + thread % 8);

  [[unroll]] for (int i = 0; i < ROW_BLOCKS * 4; ++i) {
    [[unroll]] for (int j = 0; j < COLUMN_BLOCKS; ++j) sums[i][j] = vec4(0.0);
  }
  fetchLeft(batch, firstRow, rowCount, firstDepth, endDepth);
  fetchRight(batch, firstColumn, columnCount, firstDepth, endDepth);
  for (int depth = firstDepth, page = 0; depth < endDepth; depth += TILE_DEPTH, page ^= 1) {
    shareLeft(page);
    shareRight(page);
    barrier();
    fetchLeft(batch, firstRow, rowCount, depth + TILE_DEPTH, endDepth);
    fetchRight(batch, firstColumn, columnCount, depth + TILE_DEPTH, endDepth);
    multiplyPage(page, threadRow, threadColumn);
  }

  [[unroll]] for (int i = 0; i < ROW_BLOCKS * 4; ++i) {
    int row = firstRow + (threadRow + i / 4 * THREAD_ROWS) * 4 + i % 4;
    [[unroll]] for (int j = 0; j < COLUMN_BLOCKS; ++j) {
      int column = firstColumn + (threadColumn + j * THREAD_COLUMNS) * 4;
      uvec4 values = words(sums[i][j]);
      [[dont_unroll]] for (int lane = 0; lane < 4; lane += WIDTH, values = values.yzwx) {
        if (row < rowCount && column + lane < columnCount) deliver(part, batch, row, column + lane, values);
      }
    }
  }
})";

constexpr std::string_view kDeliverResult = R"(
void deliver(int part, int batch, int row, int column, uvec4 values) {
  int position = resultPosition(batch, row, column);
  if (position >= 0) storeResult(position, values);
})";

constexpr std::string_view kDeliverPart = R"(
void deliver(int part, int batch, int row, int column, uvec4 values) {
  store(partials, ((part * batches.value + batch) * rowCount + row) * columnCount + column, values, WIDTH);
})";

/// Defines the operands, and `locateResult`, which splits a position in [batches, rows, columns].
void defineForFold(Shader& shader, const Contraction& job) {
  // Terms and finish both need them, and share a shader unless the fold is split.
  if (shader.declares("resultRows")) return;
  job.defineOperands(shader);
  shader.divisor("resultRows", job.rows);
  shader.divisor("resultColumns", job.columns);
  shader.add(R"(
void locateResult(int position, out int batch, out int row, out int column) {
  column = peel(position, resultColumns);
  row = peel(position, resultRows);
  batch = position;
})");
}

/// A sum for each result that ends in the step's epilogue. It has no terms yet.
Fold foldOfResults(const Lowering& step, const Contraction& job, int width) {
  const auto defineFinish = [&step, &job, width](Shader& shader) {
    defineForFold(shader, job);
    defineEpilogue(shader, step, width);
    shader.add(kDeliverResult);
    shader.add(R"(
void finish(int position, uvec4 value) {
  int batch, row, column;
  locateResult(position, batch, row, column);
  deliver(0, batch, row, column, value);
})");
  };
  return {.count = job.batches * job.rows * job.columns, .width = width, .defineFinish = defineFinish};
}

/// With few rows or columns, tiles would be mostly empty and have little to reuse.
void runAsFold(Lowering& step, const Contraction& job) {
  const bool rightHasQuadsOfColumns = !job.right.isAlongDepth && job.right.width == kQuad;
  Fold fold = foldOfResults(step, job, rightHasQuadsOfColumns ? job.resultWidth : 1);
  const Factor& larger = job.rows > job.columns ? job.left : job.right;
  fold.extent = job.depth;
  fold.neighbours = larger.isAlongDepth ? 1 : std::max(job.rows, job.columns);
  fold.defineTerm = [&](Shader& shader) {
    defineForFold(shader, job);
    shader.add(R"(
uvec4 term(int position, int depth) {
  int batch, row, column;
  locateResult(position, batch, row, column);
  return words(loadLeft(batch, row, depth, 1).x * loadRight(batch, column, depth, WIDTH));
})");
  };
  runFold(step, fold);
}

void defineFactorStage(Shader& shader, std::string_view name, const Factor& factor, int64_t sides) {
  shader.constant(formatText("SIDES_{}", name), sides);
  shader.constant(formatText("WIDTH_{}", name), factor.width);
  shader.flag(formatText("ALONG_DEPTH_{}", name), factor.isAlongDepth);
  shader.add(kFactorStage, {name});
}

void runTiled(Lowering& step, const Contraction& job) {
  constexpr int64_t kDepthWorthAPart = 64;
  // Fewer parts than this do not repay the dispatch that sums them.
  constexpr int64_t kFewestParts = 3;
  const Tile& tile = chooseTile(job);
  const int64_t tiles = tileCount(job, tile);
  const int64_t partsToFill = std::min(kBusyGroups / tiles, job.depth / kDepthWorthAPart);
  const int64_t wantedParts =
      std::max(partsToFill >= kFewestParts ? partsToFill : 1, divideRoundingUp(job.depth, kMaxLoopSteps));
  const int64_t depthPerPart = roundUp(divideRoundingUp(job.depth, wantedParts), tile.depth);
  const int64_t parts = divideRoundingUp(job.depth, depthPerPart);
  const Fold sumOfParts = foldOfResults(step, job, job.resultWidth);
  const Region partials = step.scratch(parts > 1 ? parts * sumOfParts.count : 0);

  Shader shader;
  shader.constant("WIDTH", job.resultWidth);
  shader.constant("TILE_DEPTH", tile.depth);
  shader.constant("ROW_BLOCKS", tile.rowBlocks);
  shader.constant("COLUMN_BLOCKS", tile.columnBlocks);
  shader.number("rowCount", job.rows);
  shader.number("columnCount", job.columns);
  shader.number("depthCount", job.depth);
  shader.number("depthPerPart", depthPerPart);
  shader.divisor("batches", job.batches);
  shader.divisor("rowTiles", divideRoundingUp(job.rows, tile.rows));
  shader.divisor("columnTiles", divideRoundingUp(job.columns, tile.columns));
  job.defineOperands(shader);
  defineFactorStage(shader, "Left", job.left, tile.rows);
  defineFactorStage(shader, "Right", job.right, tile.columns);
  if (parts > 1) {
    shader.target("partials", partials);
  } else {
    defineEpilogue(shader, step, job.resultWidth);
  }
  shader.add(parts > 1 ? kDeliverPart : kDeliverResult);
  // A software driver takes seconds to compile the unrolled loop, and gains nothing from it.
  shader.add(kTiledProduct, {step.features.isSoftware ? "dont_unroll" : "unroll"});
  step.dispatch(shader, tiles * parts);
  if (parts > 1) combineParts(step, sumOfParts, partials, parts);
}

}  // namespace

void runContraction(Lowering& step, const Contraction& contraction) {
  constexpr int64_t kFewestSides = 5, kFewestResults = 256;
  if (std::min(contraction.rows, contraction.columns) < kFewestSides ||
      contraction.rows * contraction.columns < kFewestResults) {
    return runAsFold(step, contraction);
  }
  runTiled(step, contraction);
}

}  // namespace pentad::vulkan
