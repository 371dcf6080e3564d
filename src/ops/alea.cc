#include "ops/alea.h"

#include <cmath>
#include <locale>
#include <random>

#include "base/text.h"
#include "ops/format.h"
#include "runtime/apply.h"

namespace pentad {
namespace {

/// JavaScript hashes a seed's UTF-16 code units.
std::u16string toUtf16(std::string_view op, const std::string& text) {
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  const std::u8string bytes(text.begin(), text.end());
  std::u16string units(bytes.size(), 0);
  std::mbstate_t state{};
  const char8_t* read = nullptr;
  char16_t* written = nullptr;
  const auto result = std::use_facet<Converter>(std::locale::classic())
                          .in(state, bytes.data(), bytes.data() + bytes.size(), read, units.data(),
                              units.data() + units.size(), written);
  if (result != Converter::ok) fail(op, "the seed is not valid UTF-8");
  units.resize(written - units.data());
  return units;
}

/// Alea's running hash. It is defined by double arithmetic, rounding included.
class Mash {
 public:
  uint32_t operator()(std::u16string_view text) {
    for (char16_t unit : text) {
      const double scaled = 0.02519603282416938 * (state_ + unit);
      const double folded = (scaled - std::floor(scaled)) * std::floor(scaled);
      state_ = std::floor(folded) + (folded - std::floor(folded)) * 0x1p32;
    }
    return static_cast<uint32_t>(static_cast<uint64_t>(state_));
  }

 private:
  double state_ = 0xefc8249d;
};

}  // namespace

Seed::Seed(double number) : text_(ops::numberText(number)) {}

ops::Alea::Alea(std::string_view op, const Seed& seed) {
  if (!seed.text()) {
    runtime::forbidReplay();
    thread_local std::random_device entropy;
    for (uint32_t& word : state_) word = entropy();
    return;
  }
  const std::u16string key = toUtf16(op, *seed.text());
  Mash mash;
  for (uint32_t& word : state_) word = mash(u" ");
  for (uint32_t& word : state_) word -= mash(key);
}

}  // namespace pentad
