// A tile of results in registers. Compiled once for each target, so include it after hwy/foreach_target.h.
#if defined(PENTAD_CPU_CONTRACTION_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_CPU_CONTRACTION_TILE_INL_H
#undef PENTAD_CPU_CONTRACTION_TILE_INL_H
#else
#define PENTAD_CPU_CONTRACTION_TILE_INL_H
#endif

#include "cpu/contraction/epilogue.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {

inline constexpr int kVectorRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

/// pointer + stride, hidden from the optimiser, which would keep each multiple of the stride on the stack.
template <typename T>
HWY_INLINE T* stepped(T* pointer, int64_t stride) {
  pointer += stride;
  asm("" : "+r"(pointer));
  return pointer;
}

/// The parts of a Stage.
enum class Formula { Bias, Scale, Affine, Floor, Clamp, Prelu, Slopes, Gate };

/// Where a tile belongs.
struct TilePlace {
  float* target;
  int64_t rowStride;
  int64_t row, column;    ///< In the whole result.
  int64_t rows, columns;  ///< How many there is room for. Only a tile's last vector may be cut short.
  bool accumulates = false;
};

template <int kVectors>
HWY_NOINLINE void finishRowByRow(const Floats* values, Stages stages, TilePlace place);

/// Consecutive rows of a result. Every loop over it is unrolled, or it could not stay in registers.
template <int kRows, int kVectors>
struct Tile {
  Floats at[kRows][kVectors];

  HWY_INLINE void clear() {
#pragma GCC unroll 32
    for (int index = 0; index < kRows * kVectors; ++index) {
      at[index / kVectors][index % kVectors] = splat(0.0f);
    }
  }

  /// Sets every row to `values`.
  HWY_INLINE void start(const float* values) {
#pragma GCC unroll 32
    for (int vector = 0; vector < kVectors; ++vector) {
      const Floats value = load(values + vector * kLanes);
#pragma GCC unroll 32
      for (int row = 0; row < kRows; ++row) at[row][vector] = value;
    }
  }

  /// Applies the stages and stores the tile.
  HWY_INLINE void finish(Stages stages, const TilePlace& place) {
    if (HWY_LIKELY(place.rows >= kRows)) return finishWhole(stages, place);
    Floats values[kRows * kVectors];
#pragma GCC unroll 32
    for (int index = 0; index < kRows * kVectors; ++index) {
      values[index] = at[index / kVectors][index % kVectors];
    }
    finishRowByRow<kVectors>(values, stages, place);
  }

  /// For a place with room for every row. With few products in a sum, each instruction here counts.
  HWY_INLINE void finishWhole(Stages stages, const TilePlace& place) {
    if (HWY_UNLIKELY(place.accumulates)) add(place.target, place.rowStride);
    for (const Stage& stage : stages) {
      if (HWY_UNLIKELY(stage.scale)) {
        const float* scale = stage.scale.at(place.column);
        stage.bias ? update<Formula::Affine>(scale, stage.bias.at(place.column))
                   : update<Formula::Scale>(scale);
      } else if (HWY_UNLIKELY(stage.bias)) {
        update<Formula::Bias>(stage.bias.at(place.column));
      }
      if (HWY_UNLIKELY(stage.residual != nullptr)) {
        add(stage.residual + place.row * stage.residualStride + place.column, stage.residualStride);
      }
      activate(stage, place.column);
    }
    storeTo(place.target, place.rowStride, place.columns);
  }

 private:
  HWY_INLINE void add(const float* source, int64_t rowStride) {
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row, source = stepped(source, rowStride)) {
#pragma GCC unroll 32
      for (int vector = 0; vector < kVectors; ++vector) {
        at[row][vector] = hn::Add(at[row][vector], load(source + vector * kLanes));
      }
    }
  }

  HWY_INLINE void storeTo(float* target, int64_t rowStride, int64_t columns) const {
    constexpr int kLast = kVectors - 1;
    if (HWY_LIKELY(columns >= kVectors * kLanes)) {
#pragma GCC unroll 32
      for (int row = 0; row < kRows; ++row, target = stepped(target, rowStride)) {
#pragma GCC unroll 32
        for (int vector = 0; vector < kVectors; ++vector) store(at[row][vector], target + vector * kLanes);
      }
      return;
    }
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row, target = stepped(target, rowStride)) {
#pragma GCC unroll 32
      for (int vector = 0; vector < kLast; ++vector) store(at[row][vector], target + vector * kLanes);
      storeFirst(at[row][kLast], target + kLast * kLanes, columns - kLast * kLanes);
    }
  }

  HWY_INLINE void activate(const Stage& stage, int64_t column) {
    using enum Stage::Activation;
    if (HWY_LIKELY(stage.activation == Clamp)) return update<Formula::Clamp>(&stage.low, &stage.high);
    if (stage.activation == None) return;
    if (stage.activation == Floor) return update<Formula::Floor>(&stage.low);
    if (stage.activation == Prelu) return update<Formula::Prelu>(stage.first.at(column));
    if (stage.activation == Slopes) return update<Formula::Slopes>(stage.first.at(column), &stage.low);
    update<Formula::Gate>(stage.first.at(column), stage.second.at(column));
  }

  template <Formula kFormula>
  static HWY_INLINE Floats compute(Floats x, Floats a, Floats b) {
    using enum Formula;
    const Floats zero = splat(0.0f);
    if constexpr (kFormula == Bias) return hn::Add(x, a);
    if constexpr (kFormula == Scale) return hn::Mul(x, a);
    if constexpr (kFormula == Affine) return hn::MulAdd(x, a, b);
    if constexpr (kFormula == Floor) return atLeast(x, a);
    if constexpr (kFormula == Clamp) return atMost(atLeast(x, a), b);
    if constexpr (kFormula == Prelu) return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(x, a), x);
    if constexpr (kFormula == Slopes) return hn::MulAdd(atMost(x, zero), hn::Mul(a, b), atLeast(x, zero));
    return hn::Mul(hn::Mul(x, b), atMost(atLeast(hn::Add(x, a), zero), splat(6.0f)));
  }

  template <Formula kFormula>
  HWY_INLINE void update(const float* first, const float* second = nullptr) {
    using enum Formula;
    constexpr bool kHasBounds = kFormula == Floor || kFormula == Clamp;
#pragma GCC unroll 32
    for (int vector = 0; vector < kVectors; ++vector) {
      const Floats a = kHasBounds ? splat(*first) : load(first + vector * kLanes);
      Floats b = a;
      if constexpr (kFormula == Clamp || kFormula == Slopes) b = splat(*second);
      if constexpr (kFormula == Affine || kFormula == Gate) b = load(second + vector * kLanes);
#pragma GCC unroll 32
      for (int row = 0; row < kRows; ++row) at[row][vector] = compute<kFormula>(at[row][vector], a, b);
    }
  }
};

template <int kVectors>
HWY_NOINLINE void finishRowByRow(const Floats* values, Stages stages, TilePlace place) {
  for (int64_t row = 0; row < place.rows; ++row, ++place.row, place.target += place.rowStride) {
    Tile<1, kVectors> tile;
#pragma GCC unroll 32
    for (int vector = 0; vector < kVectors; ++vector) tile.at[0][vector] = *values++;
    tile.finishWhole(stages, place);
  }
}

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
