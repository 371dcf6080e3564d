// Random Maps, pads, concats, gathers and scatters against plain loops.
#include <algorithm>
#include <numeric>

#include "cpu/elementwise/map_evaluator.h"
#include "device/memory.h"
#include "harness.h"

namespace pentad::cpu {
namespace {

using ir::Opcode;

using Movement = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(Cpu, Movement, testing::ValuesIn(Movement::targets()), Movement::nameOf);

Words randomWords(Dice& dice, int64_t count) {
  Words words(count);
  for (Word& word : words) word = dice.word();
  return words;
}

ir::Dims randomDims(Dice& dice, int64_t rank, int64_t maxSize) {
  while (true) {
    ir::Dims dims(rank);
    for (int64_t& length : dims) {
      length = dice.oneOf({1, 2, 2, 3, 3, 4, 5, 8, 13, 24, 37, 64, 130, 300, 1100, 9001});
    }
    if (std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies()) <= maxSize) return dims;
  }
}

/// Steps to the next index in row-major order.
void advance(ir::Dims& index, const ir::Dims& dims) {
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (++index[axis] < dims[axis]) return;
    index[axis] = 0;
  }
}

/// A Map with its inputs, and the offset of each one's first word.
struct MapCase {
  ir::Map map;
  std::vector<Words> inputs;
  std::vector<int64_t> offsets;

  void addInput(Dice& dice, const ir::Strides& strides) {
    int64_t lowest = 0, highest = 0;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      (strides[axis] < 0 ? lowest : highest) += strides[axis] * (map.dims[axis] - 1);
    }
    map.inputs.push_back(strides);
    inputs.push_back(randomWords(dice, highest - lowest + 1));
    offsets.push_back(-lowest);
  }

  /// A view that may be permuted, broadcast, sliced and reversed.
  void addRandomInput(Dice& dice) {
    std::vector<size_t> order(map.dims.size());
    std::iota(order.rbegin(), order.rend(), 0);
    const bool permutes = dice.between(0, 2) == 0, broadcasts = dice.flip(), slices = dice.between(0, 2) == 0;
    for (size_t i = 0; permutes && i < order.size(); ++i) std::swap(order[i], order[dice.between(0, i)]);
    ir::Strides strides(order.size());
    int64_t stride = slices ? dice.oneOf({1, 1, 2, 3, 4}) : 1;
    for (const size_t axis : order) {
      if (broadcasts && dice.flip()) continue;
      strides[axis] = slices && dice.flip() ? -stride : stride;
      stride *= map.dims[axis] + (slices ? dice.between(0, 1) : 0);
    }
    addInput(dice, strides);
  }

  void addRandomCode(Dice& dice, int64_t instructions, int64_t outputs) {
    const auto anyRegister = [&] {
      return static_cast<ir::Register>(dice.between(0, map.inputs.size() + map.code.size() - 1));
    };
    for (int64_t i = 0; i < instructions; ++i) {
      constexpr Opcode kChoices[] = {Opcode::Add, Opcode::Sub, Opcode::BitwiseXor};
      map.code.push_back({kChoices[dice.between(0, 2)], ir::Type::Int, {anyRegister(), anyRegister(), 0}});
    }
    map.outputs.push_back(map.inputs.size() + map.code.size() - 1);
    for (int64_t i = 1; i < outputs; ++i) map.outputs.push_back(anyRegister());
  }

  std::vector<Input> arguments() const {
    std::vector<Input> arguments;
    arguments.reserve(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) arguments.emplace_back(inputs[i], offsets[i]);
    return arguments;
  }

  std::vector<Words> expected() const {
    std::vector<Words> outputs(map.outputs.size());
    ir::Dims index(map.dims.size());
    Words registers;
    for (int64_t left = product(map.dims); left > 0; --left, advance(index, map.dims)) {
      registers.clear();
      for (size_t i = 0; i < inputs.size(); ++i) {
        registers.push_back(
            inputs[i][std::inner_product(index.begin(), index.end(), map.inputs[i].begin(), offsets[i])]);
      }
      for (const auto& [opcode, type, operands] : map.code) {
        const Word a = registers[operands[0]], b = registers[operands[1]];
        registers.push_back(opcode == Opcode::Add ? a + b : opcode == Opcode::Sub ? a - b : a ^ b);
      }
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(registers[map.outputs[i]]);
    }
    return outputs;
  }
};

TEST_P(Movement, StridedCopies) {
  for (int trial = 0; trial < 500; ++trial) {
    MapCase test{{randomDims(dice, dice.between(1, 5), trial % 8 == 0 ? 100000 : 8000)}};
    test.addRandomInput(dice);
    test.addRandomCode(dice, 0, 1);
    ASSERT_TRUE(areSame(run(test.map, test.arguments(), product(test.map.dims)), test.expected()[0]))
        << testing::PrintToString(test.map.dims) << testing::PrintToString(test.map.inputs);
  }
}

TEST_P(Movement, TranspositionsOfEveryShape) {
  for (const int64_t rows : {2, 3, 4, 5, 7, 8, 17, 32, 70, 256, 1500}) {
    for (const int64_t columns : {2, 3, 4, 5, 7, 8, 17, 32, 70, 256, 1500}) {
      if (rows * columns > 70000) continue;
      MapCase test{{{2, rows, columns}}};
      test.addInput(dice, {rows * columns, 1, rows});
      test.addRandomCode(dice, 0, 1);
      ASSERT_TRUE(areSame(run(test.map, test.arguments(), 2 * rows * columns), test.expected()[0]))
          << rows << "x" << columns;
    }
  }
}

TEST_P(Movement, ProgramsOverStridedInputs) {
  for (int trial = 0; trial < 250; ++trial) {
    const bool isLongest = trial % 25 == 0;
    MapCase test{{randomDims(dice, dice.between(1, 4), isLongest ? 3000 : 25000)}};
    for (int64_t i = isLongest ? ir::kMaxMapInputs : dice.between(1, 4); i > 0; --i) {
      test.addRandomInput(dice);
    }
    test.addRandomCode(dice, isLongest ? ir::kMaxMapInstructions : dice.between(1, 7),
                       isLongest ? 40 : dice.between(1, 3));
    const std::vector<int64_t> sizes(test.map.outputs.size(), product(test.map.dims));
    ASSERT_TRUE(runMany(test.map, test.arguments(), sizes) == test.expected())
        << testing::PrintToString(test.map.dims) << testing::PrintToString(test.map.inputs);
  }
}

TEST_P(Movement, AProgramEqualsItsInstructionsRunOneByOne) {
  constexpr Opcode kChoices[] = {Opcode::Abs,     Opcode::Neg,     Opcode::Relu,  Opcode::Relu6, Opcode::Sqrt,
                                 Opcode::Tanh,    Opcode::Add,     Opcode::Sub,   Opcode::Mul,   Opcode::Div,
                                 Opcode::Maximum, Opcode::Minimum, Opcode::Prelu, Opcode::Step};
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t rows = dice.between(2, 12), columns = dice.oneOf({24, 100, 300}), size = rows * columns;
    ir::Map program{{rows, columns}, {{columns, 1}, {0, 1}, {1, 0}, {0, 0}}};
    std::vector<Words> values;
    values.reserve(program.inputs.size());
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      values.push_back(dice.smallNumbers(size, ir::Type::Float));
    }
    const auto stridesOf = [&](size_t value) {
      return program.inputs[value < program.inputs.size() ? value : 0];
    };
    const auto anyValue = [&] {
      return ir::Register(dice.flip() ? values.size() - 1 : dice.between(0, values.size() - 1));
    };
    for (int64_t left = dice.between(2, 10); left > 0; --left) {
      const Opcode opcode = kChoices[dice.word() % std::size(kChoices)];
      const ir::Register isBinary = ir::arity(opcode) - 1, a = anyValue(), b = isBinary * anyValue();
      program.code.push_back({opcode, ir::Type::Float, {a, b, 0}});
      if (left == 1 || dice.between(0, 3) == 0) program.outputs.push_back(values.size());
      const ir::Map single{
          program.dims, {stridesOf(a), stridesOf(b)}, {{opcode, ir::Type::Float, {0, isBinary, 0}}}, {2}};
      values.push_back(run(single, {values[a], values[b]}, size));
    }
    const std::vector<Words> results =
        runMany(program, {values.begin(), values.begin() + 4}, std::vector(program.outputs.size(), size));
    for (size_t i = 0; i < results.size(); ++i) {
      std::vector<double> expected(size);
      std::transform(values[program.outputs[i]].begin(), values[program.outputs[i]].end(), expected.begin(),
                     asFloat);
      ASSERT_TRUE(areClose(results[i], expected, 0)) << trial;
    }
  }
}

TEST_P(Movement, RectanglesInPlace) {
  for (int trial = 0; trial < 200; ++trial) {
    MapCase test{{randomDims(dice, 2, 10000)}};
    const int64_t rows = test.map.dims[0], columns = test.map.dims[1];
    test.addInput(dice, {columns, 1});
    for (int i = 0; i < 3; ++i) test.addRandomInput(dice);
    test.addRandomCode(dice, 6, 2);
    std::reverse(test.map.outputs.begin(), test.map.outputs.end());
    const std::vector<Words> expected = test.expected();

    std::vector<const Word*> inputs;
    for (size_t i = 0; i < test.inputs.size(); ++i) {
      test.inputs[i].resize(test.inputs[i].size() + device::kSlackWords);
      inputs.push_back(test.inputs[i].data() + test.offsets[i]);
    }
    Words second(test.inputs[0].size());
    Word* const outputs[] = {test.inputs[0].data(), second.data()};
    const int64_t row = dice.between(0, rows), column = dice.between(0, columns);
    const MapEvaluator evaluator(test.map);
    evaluator.runRectangle(inputs, outputs, 0, row, column, columns);
    evaluator.runRectangle(inputs, outputs, row, rows, 0, columns);
    evaluator.runRectangle(inputs, outputs, 0, row, 0, column);
    for (int i = 0; i < 2; ++i) {
      ASSERT_TRUE(areSame(Words(outputs[i], outputs[i] + rows * columns), expected[i])) << trial;
    }
  }
}

TEST_P(Movement, Iota) {
  Words expected(50003);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(areSame(run(ir::Iota{std::ssize(expected)}, {}, expected.size()), expected));
}

TEST_P(Movement, Pads) {
  using Mode = ir::Pad::Mode;
  for (int trial = 0; trial < 240; ++trial) {
    ir::Pad pad{static_cast<Mode>(trial % 3), randomDims(dice, dice.between(1, 4), 20000)};
    const int64_t edge = pad.mode == Mode::Symmetric ? 1 : 0;
    ir::Dims padded;
    for (const int64_t length : pad.dims) {
      const int64_t most = dice.flip()                  ? 0
                           : pad.mode == Mode::Constant ? 3
                                                        : std::min<int64_t>(length - 1 + edge, 20);
      pad.before.push_back(dice.between(0, most));
      pad.after.push_back(dice.between(0, most));
      padded.push_back(pad.before.back() + length + pad.after.back());
    }
    const Words x = randomWords(dice, product(pad.dims)), fill = randomWords(dice, 1);
    Words expected;
    ir::Dims index(padded.size());
    for (int64_t left = product(padded); left > 0; --left, advance(index, padded)) {
      int64_t position = 0;
      bool isInside = true;
      for (size_t axis = 0; axis < padded.size(); ++axis) {
        const int64_t length = pad.dims[axis], i = index[axis] - pad.before[axis];
        isInside &= i >= 0 && i < length;
        position = position * length + (i < 0 ? -i - edge : i >= length ? 2 * length - 2 + edge - i : i);
      }
      expected.push_back(isInside || pad.mode != Mode::Constant ? x[position] : fill[0]);
    }
    const auto inputs = pad.mode == Mode::Constant ? std::vector<Input>{x, fill} : std::vector<Input>{x};
    ASSERT_TRUE(areSame(run(pad, inputs, expected.size()), expected)) << trial;
  }
}

TEST_P(Movement, Concats) {
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t widest = dice.oneOf({1, 1, 4, 40, 30000});
    ir::Concat concat{dice.between(1, 30000 / widest), ir::Dims(dice.between(1, 11))};
    std::vector<Words> inputs;
    for (int64_t& width : concat.widths) {
      width = dice.between(1, widest);
      inputs.push_back(randomWords(dice, concat.rows * width));
    }
    Words expected;
    for (int64_t row = 0; row < concat.rows; ++row) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        const auto first = inputs[i].begin() + row * concat.widths[i];
        expected.insert(expected.end(), first, first + concat.widths[i]);
      }
    }
    ASSERT_TRUE(areSame(run(concat, {inputs.begin(), inputs.end()}, expected.size()), expected)) << trial;
  }
}

TEST_P(Movement, GathersAndScatters) {
  for (int trial = 0; trial < 100; ++trial) {
    const ir::Indexing indexing{"test",
                                dice.between(1, 2),
                                dice.between(1, 3),
                                randomDims(dice, dice.between(1, 2), 300),
                                dice.between(1, 400),
                                dice.oneOf({1, 2, 3, 8, 21, 70}),
                                dice.flip()};
    const auto& [op, batch, outer, extents, count, inner, skips] = indexing;
    const auto type = static_cast<ir::Type>(dice.flip());
    const ir::Scatter scatter{indexing, dice.flip(), type};
    const Words table = dice.smallNumbers(batch * outer * product(extents) * inner, type);
    const Words picks = dice.smallNumbers(batch * outer * count * inner, type);
    Words indices, gathered(picks.size()), scattered = table;
    for (int64_t pick = 0; pick < batch * count; ++pick) {
      int64_t row = 0;
      bool isBad = false;
      for (const int64_t extent : extents) {
        indices.push_back(skips ? dice.between(-1, extent) : dice.between(0, extent - 1));
        isBad |= indices.back() >= extent;
        row = row * extent + indices.back();
      }
      for (int64_t i = 0; !isBad && i < outer * inner; ++i) {
        const int64_t plane = pick / count * outer + i / inner;
        const int64_t inTable = (plane * product(extents) + row) * inner + i % inner;
        const int64_t inPicks = (plane * count + pick % count) * inner + i % inner;
        gathered[inPicks] = table[inTable];
        const Word old = scatter.adds ? scattered[inTable] : 0;
        scattered[inTable] =
            type == ir::Type::Int ? old + picks[inPicks] : asWord(asFloat(old) + asFloat(picks[inPicks]));
      }
    }
    ASSERT_TRUE(areSame(run(ir::Gather{indexing}, {table, indices}, picks.size()), gathered)) << trial;
    ASSERT_TRUE(areSame(run(scatter, {table, indices, picks}, table.size()), scattered)) << trial;
  }
}

TEST_P(Movement, IndicesOutOfRangeAreErrors) {
  const ir::Indexing indexing{"test", 1, 1, {4}, 100, 1};
  const Words table(4), picks(100);
  for (const Word bad : {4u, 0x80000000u, 0xffffffffu}) {
    for (const int position : {10, 99}) {
      Words indices(100);
      indices[position] = bad;
      EXPECT_THROW(run(ir::Gather{indexing}, {table, indices}, 100), Error);
      EXPECT_THROW(run(ir::Scatter{indexing}, {table, indices, picks}, 4), Error);
    }
  }
}

}  // namespace
}  // namespace pentad::cpu
