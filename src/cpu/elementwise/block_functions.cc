#include "cpu/elementwise/block_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/block_functions.cc"
#include <hwy/foreach_target.h>

#include "cpu/elementwise/arithmetic-inl.h"
#include "cpu/elementwise/basic-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;

template <typename V>
HWY_INLINE V loadAs(const Word* words) {
  return load(reinterpret_cast<const hn::TFromV<V>*>(words));
}

template <auto function, typename Result, typename V, typename... Rest>
HWY_INLINE Words applyAt(Result (*)(V, Rest...), const Word* a, [[maybe_unused]] const Word* b,
                         [[maybe_unused]] const Word* c) {
  if constexpr (sizeof...(Rest) == 0) {
    return hn::BitCast(kWords, function(loadAs<V>(a)));
  } else if constexpr (sizeof...(Rest) == 1) {
    return hn::BitCast(kWords, function(loadAs<V>(a), loadAs<V>(b)));
  } else {
    return hn::BitCast(kWords, function(loadAs<V>(a), loadAs<V>(b), loadAs<V>(c)));
  }
}

template <auto function, bool kUnrolls>
void runBlock(const Stream& first, const Stream& second, const Stream& third, Word* results, int64_t count) {
  auto [a, aStep] = first;
  auto [b, bStep] = second;
  auto [c, cStep] = third;
  if constexpr (kUnrolls && kLanes > 1) {
    for (; count >= 2 * kLanes; count -= 2 * kLanes, results += 2 * kLanes) {
      const Words lower = applyAt<function>(function, a, b, c);
      const Words upper = applyAt<function>(function, a + kLanes, b + kLanes, c + kLanes);
      store(lower, results);
      store(upper, results + kLanes);
      a += aStep * 2 * kLanes;
      b += bStep * 2 * kLanes;
      c += cStep * 2 * kLanes;
    }
  }
  for (; count > 0; count -= kLanes, results += kLanes) {
    storeFirst(applyAt<function>(function, a, b, c), results, count);
    a += aStep * kLanes;
    b += bStep * kLanes;
    c += cStep * kLanes;
  }
}

/// For functions that are short or hot. The others are compiled only once, to keep the library small.
template <auto function>
constexpr BlockFunction kUnrolled = runBlock<function, true>;
template <auto function>
constexpr BlockFunction kCompact = runBlock<function, false>;

using ByType = std::array<BlockFunction, 2>;

template <auto forFloats, auto forInts>
constexpr ByType kEither = {kUnrolled<forFloats>, kUnrolled<forInts>};

/// For an opcode that takes one type, or that only moves words.
constexpr ByType only(BlockFunction function) {
  return {function, function};
}

constexpr ByType functionsOf(Opcode opcode) {
  using F = basic::Typed<float>;
  using I = basic::Typed<int32_t>;
  // clang-format off
  switch (opcode) {
    case Opcode::Abs:        return kEither<F::abs, I::abs>;
    case Opcode::Neg:        return kEither<F::neg, I::neg>;
    case Opcode::Sign:       return kEither<F::sign, I::sign>;
    case Opcode::Relu:       return kEither<F::relu, I::relu>;
    case Opcode::Relu6:      return kEither<F::relu6, I::relu6>;
    case Opcode::Ceil:       return only(kUnrolled<math::ceil>);
    case Opcode::Floor:      return only(kUnrolled<math::floor>);
    case Opcode::Round:      return only(kUnrolled<math::round>);
    case Opcode::Sqrt:       return only(kCompact<basic::sqrt>);
    case Opcode::Rsqrt:      return only(kCompact<basic::rsqrt>);
    case Opcode::Exp:        return only(kUnrolled<math::exp>);
    case Opcode::Expm1:      return only(kCompact<math::expm1>);
    case Opcode::Log:        return only(kCompact<math::log>);
    case Opcode::Log1p:      return only(kCompact<math::log1p>);
    case Opcode::Sin:        return only(kCompact<math::sin>);
    case Opcode::Cos:        return only(kCompact<math::cos>);
    case Opcode::Tan:        return only(kCompact<math::tan>);
    case Opcode::Asin:       return only(kCompact<math::asin>);
    case Opcode::Acos:       return only(kCompact<math::acos>);
    case Opcode::Atan:       return only(kCompact<math::atan>);
    case Opcode::Sinh:       return only(kCompact<math::sinh>);
    case Opcode::Cosh:       return only(kCompact<math::cosh>);
    case Opcode::Tanh:       return only(kUnrolled<math::tanh>);
    case Opcode::Asinh:      return only(kCompact<math::asinh>);
    case Opcode::Acosh:      return only(kCompact<math::acosh>);
    case Opcode::Atanh:      return only(kCompact<math::atanh>);
    case Opcode::Erf:        return only(kCompact<math::erf>);
    case Opcode::Sigmoid:    return only(kUnrolled<math::sigmoid>);
    case Opcode::Softplus:   return only(kCompact<math::softplus>);
    case Opcode::Elu:        return only(kUnrolled<math::elu>);
    case Opcode::ToInt:      return only(kUnrolled<basic::toInt>);
    case Opcode::ToFloat:    return only(kUnrolled<basic::toFloat>);
    case Opcode::Add:        return kEither<Sum<float>::combine, Sum<int32_t>::combine>;
    case Opcode::Sub:        return kEither<F::sub, I::sub>;
    case Opcode::Mul:        return kEither<Product<float>::combine, Product<int32_t>::combine>;
    case Opcode::FloorDiv:   return {kCompact<math::floorDiv>, kCompact<math::intFloorDiv>};
    case Opcode::Mod:        return {kCompact<math::mod>, kCompact<math::intMod>};
    case Opcode::Pow:        return {kCompact<math::pow>, kCompact<math::intPow>};
    case Opcode::Maximum:    return kEither<Maximum<float>::combine, Maximum<int32_t>::combine>;
    case Opcode::Minimum:    return kEither<Minimum<float>::combine, Minimum<int32_t>::combine>;
    case Opcode::Equal:      return kEither<F::equal, I::equal>;
    case Opcode::NotEqual:   return kEither<F::notEqual, I::notEqual>;
    case Opcode::Less:       return kEither<F::less, I::less>;
    case Opcode::LessEqual:  return kEither<basic::floatLessEqual, basic::intLessEqual>;
    case Opcode::Div:        return only(kCompact<basic::divide>);
    case Opcode::Atan2:      return only(kCompact<math::atan2>);
    case Opcode::Prelu:      return only(kUnrolled<basic::prelu>);
    case Opcode::Step:       return only(kUnrolled<basic::step>);
    case Opcode::BitwiseAnd: return only(kUnrolled<basic::bitwiseAnd>);
    case Opcode::BitwiseOr:  return only(kUnrolled<basic::bitwiseOr>);
    case Opcode::BitwiseXor: return only(kUnrolled<basic::bitwiseXor>);
    case Opcode::Select:     return only(kUnrolled<basic::select>);
    case Opcode::Clip:       return kEither<F::clip, I::clip>;
  }
  // clang-format on
  return {};
}

constexpr BlockFunctions tabulate() {
  BlockFunctions table{};
  for (int opcode = 0; opcode < ir::kOpcodeCount; ++opcode) {
    table[opcode] = functionsOf(static_cast<Opcode>(opcode));
  }
  return table;
}

const BlockFunctions* functionTable() {
  static constexpr BlockFunctions kTable = tabulate();
  return &kTable;
}

}  // namespace
}  // namespace pentad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::cpu {

HWY_EXPORT(functionTable);

const BlockFunctions& blockFunctions() {
  return *HWY_DYNAMIC_DISPATCH(functionTable)();
}

void applyScalar(ir::Opcode opcode, ir::Type type, Word scalar, std::span<Word> values) {
  std::array<Word, kSplatWords> copies;
  copies.fill(scalar);
  const Stream splat{copies.data(), 0};
  const BlockFunction function = blockFunctions()[static_cast<int>(opcode)][static_cast<int>(type)];
  function({values.data(), 1}, splat, splat, values.data(), std::ssize(values));
}

}  // namespace pentad::cpu
#endif
