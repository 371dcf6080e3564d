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

/// Consecutive rows of a result. Every loop over it is unrolled, or it could not stay in registers.
template <int kRows, int kVectors>
struct Tile {
  Floats at[kRows][kVectors];

  HWY_INLINE void clear() {
#pragma GCC unroll 32
    for (int index = 0; index < kRows * kVectors; ++index)
      at[index / kVectors][index % kVectors] = splat(0.0f);
  }

  /// Rows past the first `rows` are left alone.
  HWY_INLINE void add(const float* source, int64_t rowStride, int64_t rows) {
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row, source += rowStride) {
      if (HWY_UNLIKELY(row >= rows)) break;
#pragma GCC unroll 32
      for (int vector = 0; vector < kVectors; ++vector) {
        at[row][vector] = hn::Add(at[row][vector], load(source + vector * kLanes));
      }
    }
  }

  /// `row` and `column` place the tile in the whole result.
  HWY_INLINE void apply(const TileOps& ops, int64_t row, int64_t column, int64_t rows) {
    using enum TileOp::Kind;
    for (const TileOp* op = ops.begin; op != ops.end; ++op) {
      switch (op->kind) {
        case Add:
          applyToAll<Add>(*op, ops, column);
          break;
        case Subtract:
          applyToAll<Subtract>(*op, ops, column);
          break;
        case Multiply:
          applyToAll<Multiply>(*op, ops, column);
          break;
        case Prelu:
          applyToAll<Prelu>(*op, ops, column);
          break;
        case Relu:
          applyToAll<Relu>(*op, ops, column);
          break;
        case Relu6:
          applyToAll<Relu6>(*op, ops, column);
          break;
        case Clip:
          applyToAll<Clip>(*op, ops, column);
          break;
        case HardSwish:
          applyToAll<HardSwish>(*op, ops, column);
          break;
        case ScaledHardSwish:
          applyToAll<ScaledHardSwish>(*op, ops, column);
          break;
        case AddRows:
          add(start(op->operand, ops) + row * op->operand.rowStride + column, op->operand.rowStride, rows);
          break;
      }
    }
  }

  /// Only the last vector of a row may be cut short by `columns`.
  HWY_INLINE void storeTo(float* target, int64_t rowStride, int64_t rows, int64_t columns) const {
    constexpr int kLast = kVectors - 1;
#pragma GCC unroll 32
    for (int row = 0; row < kRows; ++row, target += rowStride) {
      if (HWY_UNLIKELY(row >= rows)) break;
#pragma GCC unroll 32
      for (int vector = 0; vector < kLast; ++vector) store(at[row][vector], target + vector * kLanes);
      storeFirst(at[row][kLast], target + kLast * kLanes, columns - kLast * kLanes);
    }
  }

 private:
  static HWY_INLINE const float* start(const TileOp::Source& source, const TileOps& ops) {
    return reinterpret_cast<const float*>(ops.inputs[source.input]);
  }

  static HWY_INLINE Floats fetch(const TileOp::Source& source, const TileOps& ops, int64_t column) {
    return HWY_UNLIKELY(source.isScalar) ? splat(*start(source, ops)) : load(start(source, ops) + column);
  }

  static HWY_INLINE Floats relu6(Floats x) { return atMost(atLeast(x, splat(0.0f)), splat(6.0f)); }

  template <TileOp::Kind kKind>
  static HWY_INLINE Floats compute(Floats x, Floats operand, Floats second) {
    using enum TileOp::Kind;
    if constexpr (kKind == Add) return hn::Add(x, operand);
    if constexpr (kKind == Subtract) return hn::Sub(x, operand);
    if constexpr (kKind == Multiply) return hn::Mul(x, operand);
    if constexpr (kKind == Prelu) return hn::IfThenElse(hn::Lt(x, splat(0.0f)), hn::Mul(x, operand), x);
    if constexpr (kKind == Relu) return atLeast(x, splat(0.0f));
    if constexpr (kKind == Relu6) return relu6(x);
    if constexpr (kKind == Clip) return hn::IfThenElse(hn::Lt(x, operand), operand, atMost(x, second));
    if constexpr (kKind == HardSwish) return hn::Mul(x, relu6(hn::Add(x, operand)));
    return hn::Mul(x, hn::Mul(relu6(hn::Add(x, operand)), second));
  }

  template <TileOp::Kind kKind>
  HWY_INLINE void applyToAll(const TileOp& op, const TileOps& ops, int64_t column) {
#pragma GCC unroll 32
    for (int vector = 0; vector < kVectors; ++vector) {
      // The compiler drops whichever of these the operation does not use.
      const Floats operand = fetch(op.operand, ops, column + vector * kLanes);
      const Floats second = fetch(op.second, ops, column + vector * kLanes);
#pragma GCC unroll 32
      for (int row = 0; row < kRows; ++row)
        at[row][vector] = compute<kKind>(at[row][vector], operand, second);
    }
  }
};

}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
