// Tensors from nested JSON lists.
#include <bit>

#include "io/errors.h"
#include "io/json.h"
#include "io/json_text.h"
#include "pentad/config.h"
#include "pentad/tensor_files.h"
#include "runtime/apply.h"

namespace pentad {
namespace {

using io::Json;

DType dtypeOf(const Json& element) {
  if (element.is_string()) return DType::String;
  return element.is_boolean() ? DType::Bool : DType::Float32;
}

/// Takes the lists and elements in order. It keeps only the elements, so text needs no parsed copy.
class TensorBuilder {
 public:
  TensorBuilder(std::string_view name, std::optional<DType> dtype)
      : name_(name), dtype_(dtype), infersDType_(!dtype) {}

  void beginList() {
    if (counts_.size() == shape_.size()) {
      if (isRankKnown_) failRagged();
      if (shape_.size() == kMaxRank) fail(name_, "the lists are nested past the limit of rank {}", kMaxRank);
      shape_.push_back(kUnknown);
    }
    countItem();
    counts_.push_back(0);
  }

  void endList() {
    int64_t& length = shape_[counts_.size() - 1];
    if (length != kUnknown && length != counts_.back()) failRagged();
    length = counts_.back();
    counts_.pop_back();
    isRankKnown_ = true;
  }

  void add(const Json& value) {
    if (value.is_array()) return addList(value);
    if (counts_.size() != shape_.size()) failRagged();
    countItem();
    isRankKnown_ = true;
    if (!dtype_) dtype_ = dtypeOf(value);
    // Text among numbers may spell NaN, and numberOf refuses any other.
    if (infersDType_ && value.is_boolean() != (dtype_ == DType::Bool)) {
      fail(name_, "the values mix bools with another kind, so their dtype must be given");
    }
    if (dtype_ == DType::String) {
      strings_.emplace_back(io::textOf(name_, value));
      return;
    }
    words_.push_back(wordOf(value));
    if (dtype_ == DType::Complex64) words_.push_back(0);
  }

  Tensor finish() && {
    if (dtype_ == DType::String) return Tensor::fromStrings(std::move(strings_), shape_);
    return runtime::fromHost(name_, dtype_.value_or(DType::Float32), shape_,
                             [&](Word* target) { std::copy(words_.begin(), words_.end(), target); });
  }

 private:
  static constexpr int64_t kUnknown = -1;

  void addList(const Json& list) {
    beginList();
    for (const Json& item : list) add(item);
    endList();
  }

  void countItem() {
    if (!counts_.empty()) ++counts_.back();
  }

  Word wordOf(const Json& value) const {
    if (dtype_ == DType::Int32) return static_cast<Word>(io::integerOf(name_, value));
    const double number = io::numberOf(name_, value);
    return dtype_ == DType::Bool ? Word{number != 0} : std::bit_cast<Word>(static_cast<float>(number));
  }

  [[noreturn]] void failRagged() const {
    fail(name_, "the nested lists are ragged: those at one depth must have one length");
  }

  std::string_view name_;
  std::optional<DType> dtype_;
  bool infersDType_;
  Shape shape_;
  bool isRankKnown_ = false;
  std::vector<int64_t> counts_;  ///< The items so far in each list that is open.
  std::vector<Word> words_;
  std::vector<std::string> strings_;
};

constexpr std::string_view kOp = "decodeJsonTensor";

/// Hands what the parser reads to a builder.
struct Reader final : Json::json_sax_t {
  explicit Reader(std::optional<DType> dtype) : builder(kOp, dtype) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool start_array(size_t /*length*/) override {
    builder.beginList();
    return true;
  }
  bool end_array() override {
    builder.endList();
    return true;
  }
  bool start_object(size_t /*length*/) override { fail(kOp, "needs values or lists, but got a JSON object"); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    io::failToParse(kOp, error);
  }
  // These come only inside an object, or from a binary format.
  bool key(std::string& /*key*/) override { return false; }
  bool end_object() override { return false; }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }

  bool add(const Json& value) {
    builder.add(value);
    return true;
  }

  TensorBuilder builder;
};

}  // namespace

Tensor decodeJsonTensor(std::string_view text, std::optional<DType> dtype) {
  return io::attributeErrors(kOp, [&] {
    std::string converted;
    Reader reader(dtype);
    Json::sax_parse(io::jsonAsUtf8(kOp, text, converted), &reader);
    return std::move(reader.builder).finish();
  });
}

Tensor Config::tensor(std::optional<DType> dtype) const {
  TensorBuilder builder(name_, dtype);
  builder.add(io::jsonAt(json_));
  return std::move(builder).finish();
}

}  // namespace pentad
