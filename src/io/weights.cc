#include "io/weights.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "io/errors.h"
#include "io/numbers.h"
#include "runtime/apply.h"

namespace pentad::io {
namespace {

/// Converted weights pass through a buffer that stays in the cache.
constexpr int64_t kChunkBytes = 64 << 10;
constexpr int64_t kTypicalStringBytes = 32;

/// Shards, or a piece of memory, as one run of bytes.
class Shards {
 public:
  explicit Shards(std::span<const std::byte> memory) : memory_(memory), ends_{std::ssize(memory)} {}

  explicit Shards(std::vector<std::string> paths) : paths_(std::move(paths)) {
    for (const std::string& path : paths_) ends_.push_back(size() + fileSize(path));
  }

  int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  /// Throws unless there are this many bytes.
  void require(int64_t end) const {
    if (end <= size()) return;
    if (paths_.empty()) {
      fail("the weight data is short", "it has {} bytes, and needs at least {}", size(), end);
    }
    // Only the last shard may be smaller than the others.
    int64_t largest = 0;
    for (size_t shard = 0; shard < paths_.size(); ++shard) largest = std::max(largest, sizeOf(shard));
    size_t culprit = 0;
    while (culprit + 1 < paths_.size() && sizeOf(culprit) == largest) ++culprit;
    fail(paths_[culprit], "the shard is short: it has {} bytes, and the weights need at least {} more",
         sizeOf(culprit), end - size());
  }

  void read(int64_t offset, std::span<std::byte> target) const {
    require(offset + std::ssize(target));
    if (paths_.empty()) {
      std::copy_n(memory_.begin() + offset, target.size(), target.begin());
      return;
    }
    while (!target.empty()) {
      const size_t shard = std::upper_bound(ends_.begin(), ends_.end(), offset) - ends_.begin();
      const int64_t count = std::min<int64_t>(std::ssize(target), ends_[shard] - offset);
      readFilePart(paths_[shard], offset - (ends_[shard] - sizeOf(shard)), target.first(count));
      target = target.subspan(count);
      offset += count;
    }
  }

 private:
  int64_t sizeOf(size_t shard) const { return ends_[shard] - (shard == 0 ? 0 : ends_[shard - 1]); }

  std::span<const std::byte> memory_;
  std::vector<std::string> paths_;
  std::vector<int64_t> ends_;
};

/// Where a numeric weight is, and how it is stored.
struct Entry {
  size_t index;  ///< Among the results.
  Shape shape;
  DType dtype;
  NumberType stored;
  bool isScaled = false;  ///< Each value is min + scale * what is stored.
  double scale = 1;
  double min = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};

NumberType typeNamed(std::string_view name) {
  constexpr std::pair<std::string_view, NumberType> kTypes[] = {
      {"float32", {'f', 4}}, {"int32", {'i', 4}},   {"bool", {'b', 1}},  {"complex64", {'c', 8}},
      {"float16", {'f', 2}}, {"float64", {'f', 8}}, {"uint8", {'u', 1}}, {"uint16", {'u', 2}},
      {"uint32", {'u', 4}},  {"int64", {'i', 8}},
  };
  for (const auto& [known, type] : kTypes) {
    if (known == name) return type;
  }
  fail("dtype", "'{}' is not supported", name);
}

void readEncoding(const Config& spec, Entry& entry) {
  entry.stored = typeNamed(spec["dtype"].text("float32"));
  entry.dtype = entry.stored.dtype();
  const Config quantization = spec["quantization"];
  if (quantization.isNull()) return;

  const std::string_view name = quantization["dtype"].text();
  entry.stored = typeNamed(name);
  entry.isScaled = name == "uint8" || name == "uint16";
  const bool isKnown = entry.dtype == DType::Float32 ? entry.isScaled || name == "float16"
                                                     : entry.isScaled && entry.dtype == DType::Int32;
  if (!isKnown) fail("quantization", "cannot store {} as {}", toString(entry.dtype), name);
  if (!entry.isScaled) return;
  entry.scale = quantization["scale"].number();
  entry.min = quantization["min"].number();
  const double max = entry.min + entry.scale * (name == "uint8" ? UINT8_MAX : UINT16_MAX);
  if (std::isnan(max)) fail("quantization", "its range is not a number");
}

Word dequantize(const Entry& entry, int level) {
  const double value = level * entry.scale + entry.min;
  if (entry.dtype == DType::Float32) return std::bit_cast<Word>(static_cast<float>(value));
  const double rounded = std::fmin(std::fmax(std::floor(value + 0.5), INT32_MIN), INT32_MAX);
  return static_cast<Word>(static_cast<int32_t>(rounded));
}

void decodeChunk(const Entry& entry, std::span<const std::byte> bytes, Word* words) {
  if (!entry.isScaled) return decodeNumbers("data", entry.stored, bytes, words);
  if (entry.stored.bytes == 2) {
    return convertEach<uint16_t>(bytes, words, [&](uint16_t level) { return dequantize(entry, level); });
  }
  std::array<Word, 256> table;
  for (int level = 0; level < table.size(); ++level) table[level] = dequantize(entry, level);
  convertEach<uint8_t>(bytes, words, [&](uint8_t level) { return table[level]; });
}

Tensor readNumbers(const Shards& shards, const Entry& entry) {
  return runtime::fromHost("data", entry.dtype, entry.shape, [&](Word* words) {
    if (entry.stored.isNative()) {
      return shards.read(entry.offset, std::as_writable_bytes(std::span(words, entry.bytes / sizeof(Word))));
    }
    std::vector<std::byte> chunk;
    for (int64_t done = 0; done < entry.bytes; done += kChunkBytes) {
      chunk.resize(std::min(kChunkBytes, entry.bytes - done));
      shards.read(entry.offset + done, chunk);
      decodeChunk(entry, chunk, words + done / entry.stored.bytes);
    }
  });
}

/// Each string follows its length. Moves `offset` past the last.
Tensor readStrings(const Shards& shards, const Shape& shape, int64_t& offset) {
  const int64_t count = checkedSize("shape", shape);
  shards.require(offset + count * int64_t{sizeof(uint32_t)});
  // Bytes from `offset` on, read ahead so that a vocabulary does not take two reads for each word.
  std::string buffer;
  std::string_view ahead;
  const int64_t readAhead = std::min(kChunkBytes, count * kTypicalStringBytes);
  const auto take = [&](int64_t length) {
    if (length > std::ssize(ahead)) {
      shards.require(offset + length);
      buffer.resize(std::max(length, std::min(readAhead, shards.size() - offset)));
      shards.read(offset, std::as_writable_bytes(std::span(buffer)));
      ahead = buffer;
    }
    offset += length;
    return std::exchange(ahead, ahead.substr(length)).substr(0, length);
  };
  std::vector<std::string> strings(count);
  for (std::string& text : strings) {
    uint32_t length = 0;
    std::memcpy(&length, take(sizeof(length)).data(), sizeof(length));
    text = take(length);
  }
  return Tensor::fromStrings(std::move(strings), shape);
}

std::string describe(const Weight& weight) {
  return formatText("weight '{}'", weight.name);
}

/// Appends a group's weights, which start at `offset`, and returns where they end.
int64_t readGroup(const Config& group, const Shards& shards, int64_t offset, std::vector<Weight>& weights) {
  std::vector<Entry> entries;
  for (const Config& spec : group["weights"].items()) {
    Weight weight{std::string(spec["name"].text())};
    const bool isWanted = spec["group"].text("model") != "optimizer";
    attributeErrors(describe(weight), [&] {
      Entry entry{weights.size(), spec["shape"].integers()};
      if (spec["dtype"].text("") == "string") {
        weight.value = readStrings(shards, entry.shape, offset);
        return;
      }
      readEncoding(spec, entry);
      entry.bytes = checkedSize("shape", entry.shape) * entry.stored.bytes;
      entry.offset = std::exchange(offset, offset + entry.bytes);
      if (isWanted) entries.push_back(std::move(entry));
    });
    if (isWanted) weights.push_back(std::move(weight));
  }
  shards.require(offset);
  parallelFor(std::ssize(entries), [&](int64_t index) {
    Weight& weight = weights[entries[index].index];
    weight.value = attributeErrors(describe(weight), [&] { return readNumbers(shards, entries[index]); });
  });
  return offset;
}

}  // namespace

StoredWeights readWeights(const Config& manifest, const std::string& manifestPath) {
  StoredWeights stored;
  std::set<std::string> listed;
  for (const Config& group : manifest.items()) {
    std::vector<std::string> paths;
    for (const Config& path : group["paths"].items()) {
      paths.push_back(pathBeside(manifestPath, path.text()));
      // Otherwise a small manifest could make one shard fill all memory.
      if (!listed.insert(paths.back()).second) fail(manifestPath, "lists the shard '{}' twice", path.text());
    }
    const Shards shards(std::move(paths));
    readGroup(group, shards, 0, stored.weights);
    stored.bytes += shards.size();
  }
  return stored;
}

StoredWeights readWeights(const Config& manifest, std::span<const std::byte> data) {
  StoredWeights stored{.bytes = std::ssize(data)};
  const Shards shards(data);
  int64_t offset = 0;
  for (const Config& group : manifest.items()) offset = readGroup(group, shards, offset, stored.weights);
  return stored;
}

void writeWeight(const Tensor& value, ByteSink write) {
  if (value.dtype() == DType::Bool) {
    std::vector<std::byte> bytes(value.byteSize());
    value.copyTo(bytes);
    write(bytes);
  } else if (value.dtype() == DType::String) {
    for (const std::string& text : value.strings()) {
      const auto length = static_cast<uint32_t>(text.size());
      write(std::as_bytes(std::span(&length, 1)));
      write(std::as_bytes(std::span(text)));
    }
  } else {
    write(std::as_bytes(runtime::hostWords(value)));
  }
}

}  // namespace pentad::io
