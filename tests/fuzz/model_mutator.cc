// Changes a model's JSON value by value, so that nearly every input gets past the parser.
#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <random>

#include "io/json.h"
#include "models/graph/call.h"
#include "models/layers/call.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maxSize);

namespace pentad::fuzz {
namespace {

using io::Json;

constexpr int64_t kIntegers[] = {0,        0,          1,         1,         -1,
                                 -1,       2,          -2,        3,         4,
                                 5,        7,          31,        32,        33,
                                 -33,      255,        65'536,    1'000'001, 46'341,
                                 1 << 30,  -(1 << 30), INT32_MAX, INT32_MIN, int64_t{1} << 32,
                                 INT64_MAX};
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kReals[] = {0.5,
                             -0.5,
                             1,
                             0.999999,
                             1e-40,
                             3e9,
                             -3e9,
                             3e38,
                             kInfinity,
                             -kInfinity,
                             std::numeric_limits<double>::quiet_NaN()};

struct ModelInput {
  ModelInput(const uint8_t* data, size_t size) {
    const uint8_t* end = std::find(data, data + size, 0);
    json = Json::parse(data, end, nullptr, /*allow_exceptions=*/false);
    if (end != data + size) weights.assign(end + 1, data + size);
  }

  /// Returns the size, or 0 if it does not fit.
  size_t write(uint8_t* data, size_t maxSize) const {
    const std::string text = io::toText(json) + '\0' + weights;
    if (text.size() > maxSize) return 0;
    std::copy(text.begin(), text.end(), data);
    return text.size();
  }

  Json json;
  std::string weights;
};

/// A value, with the key of the nearest member that holds it.
struct Place {
  Json* value;
  std::string_view key;
};

void listPlaces(Json& value, std::string_view key, std::vector<Place>& places) {
  places.push_back({&value, key});
  if (value.is_array()) {
    for (Json& item : value) listPlaces(item, key, places);
  } else if (value.is_object()) {
    for (auto& [name, child] : value.get_ref<Json::object_t&>()) listPlaces(child, name, places);
  }
}

std::vector<Place> placesIn(Json& json) {
  std::vector<Place> places;
  listPlaces(json, "", places);
  return places;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  bool oneIn(size_t count) { return below(count) == 0; }

  void changeWeight(std::string& weights) {
    if (weights.size() < sizeof(uint32_t)) return;
    const uint32_t word = oneIn(4) ? std::bit_cast<uint32_t>(static_cast<float>(pick(kReals)))
                                   : static_cast<uint32_t>(pick(kIntegers));
    std::memcpy(&weights[below(weights.size() / sizeof(word)) * sizeof(word)], &word, sizeof(word));
  }

  void changeValue(Json& json) {
    const std::vector<Place> places = placesIn(json);
    Place place = pick(places);
    // Numbers are few among the values, and are what most often goes wrong.
    for (int tries = oneIn(2) ? 8 : 0; tries > 0 && !isNumber(*place.value); --tries) place = pick(places);
    Json& value = *place.value;
    if (oneIn(16)) {
      value = pick(std::vector<Json>{nullptr, Json::array(), Json::array({value}), *pick(places).value});
    } else if (isNumber(value)) {
      changeNumber(value);
    } else if (value.is_boolean()) {
      value = !value.get<bool>();
    } else if (value.is_string()) {
      value = otherText(place, places);
    } else if (value.is_structured() && !value.empty()) {
      changeItems(value);
    }
  }

  /// Takes a value, or one more member, from the same kind of place in another model.
  void graft(Json& json, Json& donor) {
    const Place place = pick(placesIn(json));
    const Json& other = *pickWithKey(placesIn(donor), place.key).value;
    if (place.value->is_object() && other.is_object() && !other.empty()) {
      const auto member = std::next(other.begin(), below(other.size()));
      (*place.value)[member.key()] = member.value();
    } else if (place.value->is_array() && other.is_object()) {
      place.value->push_back(other);
    } else {
      *place.value = other;
    }
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  template <typename Range>
  std::ranges::range_value_t<Range> pick(const Range& range) {
    return range[below(std::size(range))];
  }

  Place pickWithKey(const std::vector<Place>& places, std::string_view key) {
    std::vector<Place> alike;
    std::copy_if(places.begin(), places.end(), std::back_inserter(alike),
                 [&](const Place& place) { return place.key == key; });
    return pick(alike.empty() ? places : alike);
  }

  /// Protocol buffers write their integers as text.
  static bool isNumber(const Json& value) {
    const std::string_view text = io::textOf(value);
    return value.is_number() || (!text.empty() && text.find_first_not_of("-0123456789") == text.npos);
  }

  void changeNumber(Json& value) {
    if (oneIn(8)) {
      value = formatText("{}", pick(kReals));
    } else {
      value = oneIn(2) ? static_cast<int64_t>(below(9)) - 1 : pick(kIntegers);
    }
  }

  std::string otherText(const Place& place, const std::vector<Place>& places) {
    using namespace models::graph;
    using namespace models::layers;
    if (place.key == "op") {
      const auto family =
          pick(std::array{arrayOps(), controlOps(), irregularOps(), mathOps(), networkOps(), resourceOps()});
      return std::string(pick(family).name);
    }
    if (place.key == "class_name") {
      const auto family =
          pick(std::array{attentionClasses(), coreClasses(), mergeClasses(), normalizationClasses(),
                          pointwiseClasses(), recurrentClasses(), spatialClasses()});
      return std::string(pick(family).name);
    }
    if (place.key == "dtype" && oneIn(2)) {
      return pick(std::array{"float32", "int32", "bool", "string", "complex64", "uint8", "int64"});
    }
    if (place.key == "type") {
      return pick(std::array{"DT_FLOAT", "DT_INT32", "DT_BOOL", "DT_STRING", "DT_COMPLEX64"});
    }
    std::string text(io::textOf(*pickWithKey(places, oneIn(2) ? "name" : place.key).value));
    if (oneIn(4)) return oneIn(2) ? "^" + text : formatText("{}:{}", text, below(3));
    if (!oneIn(4)) return text;
    text = io::textOf(*place.value);
    const size_t length = text.size();
    text.resize(length + 8);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), length, text.size()));
    return text;
  }

  void changeItems(Json& holder) {
    const auto item = std::next(holder.begin(), below(holder.size()));
    if (holder.is_object() || oneIn(3)) {
      holder.erase(item);
    } else if (oneIn(2)) {
      holder.insert(item, Json(*item));
    } else {
      item->swap(holder[below(holder.size())]);
    }
  }

  std::mt19937 random_;
};

}  // namespace
}  // namespace pentad::fuzz

using pentad::fuzz::ModelInput;
using pentad::fuzz::Mutator;

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize, unsigned seed) {
  Mutator mutator(seed);
  ModelInput model(data, size);
  if (model.json.is_discarded() || mutator.oneIn(64)) return LLVMFuzzerMutate(data, size, maxSize);
  do {
    if (mutator.oneIn(4)) {
      mutator.changeWeight(model.weights);
    } else {
      mutator.changeValue(model.json);
    }
  } while (mutator.oneIn(3));
  return model.write(data, maxSize);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* otherData,
                                            size_t otherSize, uint8_t* result, size_t maxSize,
                                            unsigned seed) {
  ModelInput model(data, size);
  ModelInput donor(otherData, otherSize);
  if (model.json.is_discarded() || donor.json.is_discarded()) return 0;
  Mutator(seed).graft(model.json, donor.json);
  return model.write(result, maxSize);
}
