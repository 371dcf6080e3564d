#include "ops/string_tensors.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "runtime/apply.h"

namespace pentad::ops {
namespace {

constexpr int64_t kMaxStringBytes = int64_t{1} << 31;
/// What an empty string takes.
constexpr int64_t kBytesPerString = 32;

std::vector<std::string_view> poolOf(std::span<const Tensor> inputs) {
  std::vector<std::string_view> pool;
  for (const Tensor& input : inputs) pool.insert(pool.end(), input.strings().begin(), input.strings().end());
  return pool;
}

/// Cuts a list with a number for each string of the inputs into tensors of their shapes.
std::vector<Tensor> standInsFor(std::span<const Tensor> inputs, std::span<const int32_t> numbers) {
  std::vector<Tensor> standIns;
  for (const Tensor& input : inputs) {
    const std::span<const std::byte> bytes = std::as_bytes(numbers.first(input.size()));
    standIns.push_back(Tensor::fromBytes(bytes, input.shape(), DType::Int32));
    numbers = numbers.subspan(input.size());
  }
  return standIns;
}

}  // namespace

void checkStringBytes(std::string_view op, double count, double textBytes) {
  if (count * kBytesPerString + textBytes > kMaxStringBytes) {
    fail(op, "the result's strings are past the limit of {} bytes, with {} counted for each besides its text",
         kMaxStringBytes, kBytesPerString);
  }
}

Tensor copyStrings(std::string_view op, Shape shape, FunctionRef<std::string_view(int64_t)> stringAt) {
  const int64_t count = checkedSize(op, shape);
  double textBytes = 0;
  for (int64_t index = 0; index < count; ++index) {
    textBytes += stringAt(index).size();
    checkStringBytes(op, count, textBytes);
  }
  std::vector<std::string> strings;
  strings.reserve(count);
  for (int64_t index = 0; index < count; ++index) strings.emplace_back(stringAt(index));
  return Tensor::fromStrings(std::move(strings), std::move(shape));
}

Tensor moveStrings(std::string_view op, std::span<const Tensor> inputs,
                   FunctionRef<Tensor(const std::vector<Tensor>&)> move) {
  const std::vector<std::string_view> pool = poolOf(inputs);
  std::vector<int32_t> numbers(pool.size());
  std::iota(numbers.begin(), numbers.end(), 1);

  const Tensor moved = move(standInsFor(inputs, numbers));
  checkStringBytes(op, moved.size(), 0);
  const std::span<const int32_t> sources = runtime::hostValues<int32_t>(moved);
  return copyStrings(op, moved.shape(), [&](int64_t index) {
    return sources[index] == 0 ? std::string_view() : pool[sources[index] - 1];
  });
}

Tensor gatherStrings(const Tensor& table, const Tensor& indices, const ir::Indexing& indexing, Shape shape) {
  const std::vector<std::string>& strings = table.strings();
  const std::span<const int32_t> coordinates = runtime::hostValues<int32_t>(indices);
  return copyStrings(indexing.op, std::move(shape), [&](int64_t index) -> std::string_view {
    const int64_t pick = index / indexing.inner;
    int64_t place = pick / indexing.count;
    const int64_t batch = place / indexing.outer;
    size_t next = (batch * indexing.count + pick % indexing.count) * indexing.extents.size();
    for (const int64_t extent : indexing.extents) {
      const int32_t coordinate = coordinates[next++];
      if (coordinate < 0 || coordinate >= extent) return {};
      place = place * extent + coordinate;
    }
    return strings[place * indexing.inner + index % indexing.inner];
  });
}

std::vector<Tensor> rankStrings(std::span<const Tensor> inputs) {
  const std::vector<std::string_view> pool = poolOf(inputs);
  std::vector<std::string_view> sorted = pool;
  std::sort(sorted.begin(), sorted.end());
  std::vector<int32_t> ranks(pool.size());
  for (size_t index = 0; index < pool.size(); ++index) {
    ranks[index] = std::lower_bound(sorted.begin(), sorted.end(), pool[index]) - sorted.begin();
  }
  return standInsFor(inputs, ranks);
}

}  // namespace pentad::ops
