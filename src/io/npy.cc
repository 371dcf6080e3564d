// NumPy's .npy format: a magic number, a Python dictionary that describes the array, and its elements.
#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "io/errors.h"
#include "io/numbers.h"
#include "io/strings.h"
#include "pentad/tensor_files.h"
#include "runtime/apply.h"

namespace pentad {
namespace {

constexpr std::string_view kOp = "decodeNpy";
constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionBytes = 2;
constexpr size_t kAlignment = 64;

struct Header {
  io::NumberType type;  ///< Or with the kind 'S' or 'U', a string of that many bytes.
  bool isBigEndian = false;
  bool isFortranOrder = false;
  Shape shape;
};

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The dictionary's text from the start of one value on.
std::string_view valueOf(std::string_view dictionary, std::string_view key) {
  const size_t position = dictionary.find(key);
  if (position == std::string_view::npos) fail(kOp, "the header has no '{}'", key);
  return skip(dictionary.substr(position + key.size()), "'\": \t");
}

/// Reads a count from the front of `text`, and removes it.
std::optional<int> takeCount(std::string_view& text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || count < 0) return std::nullopt;
  text.remove_prefix(end - text.data());
  return count;
}

void readType(std::string_view descr, Header& header) {
  descr = descr.substr(0, std::min<size_t>(descr.find_first_of("'\""), 16));
  header.isBigEndian = descr.starts_with('>');
  std::string_view rest = skip(descr, "<>|=");
  const char kind = rest.empty() ? '?' : rest[0];
  rest.remove_prefix(rest.empty() ? 0 : 1);
  const int count = takeCount(rest).value_or(0);
  const bool isString = (kind == 'S' || kind == 'U') && count > 0 && count <= INT32_MAX / 4;
  header.type = {kind, isString && kind == 'U' ? 4 * count : count};
  if (!rest.empty() || !(isString || header.type.isValid())) {
    fail(kOp, "the dtype '{}' is not supported", descr);
  }
}

Header parseHeader(std::string_view dictionary) {
  Header header{};
  readType(valueOf(dictionary, "descr"), header);
  header.isFortranOrder = valueOf(dictionary, "fortran_order").starts_with("True");
  std::string_view lengths = skip(valueOf(dictionary, "shape"), "( ");
  while (!lengths.starts_with(')')) {
    const std::optional<int> length = takeCount(lengths);
    if (!length || header.shape.size() == kMaxRank) fail(kOp, "the header's shape is malformed or too large");
    header.shape.push_back(*length);
    lengths = skip(lengths, "L, ");
  }
  return header;
}

/// The elements in row-major order and little-endian.
std::vector<std::byte> inNativeLayout(const Header& header, std::span<const std::byte> data) {
  std::vector<std::byte> result(data.begin(), data.end());
  const int64_t width = header.type.bytes;
  if (header.isFortranOrder) {
    const std::vector<int64_t> strides = contiguousStrides(header.shape);
    for (int64_t source = 0; source * width < std::ssize(data); ++source) {
      int64_t target = 0;
      int64_t rest = source;
      for (size_t axis = 0; axis < strides.size(); ++axis) {
        target += rest % header.shape[axis] * strides[axis];
        rest /= header.shape[axis];
      }
      std::copy_n(&data[source * width], width, &result[target * width]);
    }
  }
  if (header.isBigEndian && header.type.kind != 'S') {
    int64_t unit = width;
    if (header.type.kind == 'U') unit = sizeof(char32_t);
    if (header.type.kind == 'c') unit = width / 2;
    for (auto start = result.begin(); start != result.end(); start += unit) std::reverse(start, start + unit);
  }
  return result;
}

template <typename Text>
Text unpadded(std::span<const std::byte> bytes) {
  Text text(bytes.size() / sizeof(typename Text::value_type), 0);
  std::memcpy(text.data(), bytes.data(), bytes.size());
  text.erase(text.find_last_not_of(typename Text::value_type{0}) + 1);
  return text;
}

Tensor decodeElements(const Header& header, std::span<const std::byte> data) {
  const io::NumberType type = header.type;
  if (type.isValid()) {
    return runtime::fromHost(kOp, type.dtype(), header.shape,
                             [&](Word* words) { io::decodeNumbers(kOp, type, data, words); });
  }
  std::vector<std::string> strings;
  strings.reserve(data.size() / type.bytes);
  for (; !data.empty(); data = data.subspan(type.bytes)) {
    const std::span<const std::byte> element = data.first(type.bytes);
    strings.push_back(type.kind == 'S' ? unpadded<std::string>(element)
                                       : io::toUtf8(kOp, unpadded<std::u32string>(element)));
  }
  return Tensor::fromStrings(std::move(strings), header.shape);
}

std::vector<std::byte> encodeHeader(std::string_view descr, const Shape& shape) {
  std::string lengths;
  for (int64_t length : shape) lengths += formatText("{},", length);
  std::string dictionary =
      formatText("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", descr, lengths);
  const size_t prefixBytes = kMagic.size() + kVersionBytes + sizeof(uint16_t);
  dictionary.resize(roundUp(prefixBytes + dictionary.size() + 1, kAlignment) - prefixBytes, ' ');
  dictionary.back() = '\n';

  std::string header(kMagic);
  header += {1, 0, static_cast<char>(dictionary.size() % 256), static_cast<char>(dictionary.size() / 256)};
  header += dictionary;
  const auto bytes = std::as_bytes(std::span(header));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> encodeNumbers(const Tensor& x) {
  constexpr std::string_view kDescrByDType[] = {"<f4", "<i4", "|b1", "<c8"};
  std::vector<std::byte> file = encodeHeader(kDescrByDType[static_cast<int>(x.dtype())], x.shape());
  file.resize(file.size() + x.byteSize());
  x.copyTo(std::span(file).last(x.byteSize()));
  return file;
}

std::vector<std::byte> encodeStrings(const Tensor& x) {
  size_t width = 1;
  for (const std::string& text : x.strings()) width = std::max(width, text.size());
  std::vector<std::byte> file = encodeHeader(formatText("|S{}", width), x.shape());
  for (const std::string& text : x.strings()) {
    file.resize(file.size() + width);
    std::memcpy(&file[file.size() - width], text.data(), text.size());
  }
  return file;
}

}  // namespace

Tensor decodeNpy(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  const size_t lengthStart = kMagic.size() + kVersionBytes;
  if (!text.starts_with(kMagic) || text.size() < lengthStart + sizeof(uint32_t)) {
    fail(kOp, "this is not an .npy file");
  }
  const size_t lengthBytes = text[kMagic.size()] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  uint32_t headerBytes = 0;
  std::memcpy(&headerBytes, &file[lengthStart], lengthBytes);
  const size_t headerStart = lengthStart + lengthBytes;
  if (headerBytes > file.size() - headerStart) fail(kOp, "the file ends inside its header");

  const Header header = parseHeader(text.substr(headerStart, headerBytes));
  const std::span<const std::byte> data = file.subspan(headerStart + headerBytes);
  const int64_t needed = checkedSize(kOp, header.shape) * header.type.bytes;
  if (needed > std::ssize(data)) {
    fail(kOp, "the file is short: shape {} needs {} bytes, but there are {}", toString(header.shape), needed,
         data.size());
  }
  return io::attributeErrors(kOp, [&] {
    if (!header.isFortranOrder && !header.isBigEndian) return decodeElements(header, data.first(needed));
    return decodeElements(header, inNativeLayout(header, data.first(needed)));
  });
}

std::vector<std::byte> encodeNpy(const Tensor& x) {
  return io::attributeErrors(
      "encodeNpy", [&] { return x.dtype() == DType::String ? encodeStrings(x) : encodeNumbers(x); });
}

}  // namespace pentad
