#include "pentad/tensor_files.h"

#include "models/file_contents.h"
#include "support/reference.h"

namespace pentad::test {
namespace {

using namespace std::string_literals;

TEST_F(ModelFolder, WeightsInEveryEncoding) {
  struct Encoding {
    std::string spec, bytes;
    Tensor expected;
  };
  const Encoding encodings[] = {
      {"'dtype': 'float32', 'quantization': {'dtype': 'float16'}", packed<uint16_t>({0xc100, 0x0001, 0x7c00}),
       tensor({-2.5, 0x1p-24, INFINITY})},
      {"'dtype': 'float32', 'quantization': {'dtype': 'uint8', 'min': -1, 'scale': 0.5}", "\0\1\xff"s,
       tensor({-1, -0.5, 126.5})},
      {"'dtype': 'float32', 'quantization': {'dtype': 'uint16', 'min': 1, 'scale': 2, 'original_dtype': "
       "'float32'}",
       packed<uint16_t>({0, 300}), tensor({1, 601})},
      {"'dtype': 'int32', 'quantization': {'dtype': 'uint8', 'min': -1, 'scale': 0.7}", "\0\1\4"s,
       tensor({-1, 0, 2}, DType::Int32)},
      {"'dtype': 'bool'", "\2\0"s, tensor({true, false})},
      {"'dtype': 'string'", "\2\0\0\0hi\0\0\0\0"s, tensor1d(std::vector<std::string>{"hi", ""})},
      {"'dtype': 'complex64'", packed<float>({1, 2}), complex(tensor1d({1}), tensor1d({2}))},
      {"'dtype': 'int32'", "", zeros({0}, DType::Int32)},
  };
  // A bare manifest, with a group for each weight.
  std::string groups;
  for (size_t index = 0; index < std::size(encodings); ++index) {
    write(std::to_string(index), encodings[index].bytes);
    groups +=
        formatText("{0}{{'paths': ['{1}'], 'weights': [{{'name': '{1}', 'shape': [{2}], {3}}}]}}",
                   index == 0 ? "" : ", ", index, encodings[index].expected.size(), encodings[index].spec);
  }
  const NamedTensors weights = loadWeights(write("manifest.json", json("[" + groups + "]")));
  for (size_t index = 0; index < std::size(encodings); ++index) {
    expectEqual(weights.at(std::to_string(index)), encodings[index].expected);
  }
}

Tensor npy(const std::string& descr, const std::string& rest, const std::string& data) {
  const std::string header = "{'descr': '" + descr + "', " + rest + "}\n";
  return decodeNpy(
      bytesOf("\x93NUMPY\2\0"s + packed<uint32_t>({static_cast<uint32_t>(header.size())}) + header + data));
}

TEST(TensorFiles, Npy) {
  const std::string pair = "'fortran_order': False, 'shape': (2,), ";
  expectEqual(npy("<f8", pair, packed<double>({1.5, -2})), tensor({1.5, -2}));
  expectEqual(npy("<f2", pair, packed<uint16_t>({0x3c00, 0xc000})), tensor({1, -2}));
  expectEqual(npy("<i8", pair, packed<int64_t>({-7, 9})), tensor({-7, 9}, DType::Int32));
  expectEqual(npy(">i2", pair, "\1\0\xff\xfe"s), tensor({256, -2}, DType::Int32));
  expectEqual(npy("<U2", pair, packed<char32_t>({U'é', 0, U'a', U'b'})),
              tensor1d(std::vector<std::string>{"é", "ab"}));
  expectEqual(npy("|u1", "'shape': (2L, 3L), 'fortran_order': True", "\1\2\3\4\5\xff"),
              tensor({{1, 3, 5}, {2, 4, 255}}, DType::Int32));
  for (const Tensor& x : {scalar(1.5), zeros({0, 2}), tensor({true, false}), fill({2, 1}, "text"),
                          fft(complex(ones({2}), ones({2})))}) {
    expectEqual(decodeNpy(encodeNpy(x)), x);
  }
  expectError([&] { npy("<i8", pair, packed<int64_t>({1, int64_t{1} << 31})); }, "does not fit an int32");
  expectError([&] { npy("<f4", pair, "1234567"); }, "the file is short");
  expectError([&] { npy("|O", pair, ""); }, "the dtype '|O' is not supported");
  expectError([&] { npy("<f4", "'fortran_order': False, 'shape': (-1,)", ""); }, "malformed");
  expectError([&] { decodeNpy(bytesOf("\x93NUMPY\1\0\xff\xff{}  "s)); }, "ends inside its header");
}

TEST(TensorFiles, Json) {
  expectEqual(decodeJsonTensor("\xef\xbb\xbf[[1, 2.0],\r\n[3e0, \"NaN\"]]"), tensor({{1, 2}, {3, NAN}}));
  expectEqual(decodeJsonTensor("[16777217, 2.0]", DType::Int32), tensor({16777217, 2}, DType::Int32));
  expectEqual(decodeJsonTensor("[[], []]"), zeros({2, 0}));
  expectEqual(decodeJsonTensor("\"[\\\"\""), scalar("[\""));
  for (const char* text : {"[[1], [2, 3]]", "[[1], 2]", "[1, [2]]", "[[], [[]]]", "[[], [1]]"}) {
    expectError([&] { decodeJsonTensor(text); }, "ragged");
  }
  for (const char* text : {"[false, 0.25, 7]", "[0.25, true]"}) {
    expectError([&] { decodeJsonTensor(text); }, "mix bools with another kind");
  }
  expectEqual(decodeJsonTensor("[false, 0.25]", DType::Float32), tensor({0, 0.25}));
  expectError([] { decodeJsonTensor("[{}]"); }, "got a JSON object");
  expectError([] { decodeJsonTensor("[1] 2"); }, "invalid JSON");
  expectError([] { decodeJsonTensor(std::string(33, '[') + std::string(33, ']')); }, "limit of rank 32");
  expectError([] { decodeJsonTensor("[1, null]"); }, "needs a number");
  expectError([] { decodeJsonTensor("[0.5]", DType::Int32); }, "needs a whole number");
}

}  // namespace
}  // namespace pentad::test
