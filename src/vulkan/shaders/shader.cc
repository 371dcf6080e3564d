#include "vulkan/shaders/shader.h"

#include <bit>

namespace pentad::vulkan {
namespace {

/// The words of a GLSL Divisor: Granlund and Montgomery's multiplier and shift, exact below 2^31.
std::array<Word, 4> encodeDivisor(int64_t value) {
  const auto divisor = static_cast<uint64_t>(value);
  const auto shift = static_cast<Word>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return {static_cast<Word>(divisor), static_cast<Word>(multiplier), shift, 0};
}

constexpr std::string_view kMain = R"(
void main() {
  int group = int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x);
  if (group < groupCount) runGroup(group);
})";

}  // namespace

void Shader::constant(std::string_view name, int64_t value) {
  constants_ += formatText("const int {} = {};\n", name, value);
}

void Shader::flag(std::string_view name, bool value) {
  constants_ += formatText("const bool {} = {};\n", name, value);
}

void Shader::number(std::string_view name, int64_t value) {
  argument("int", name, std::array{static_cast<Word>(value)}, 1);
}

void Shader::real(std::string_view name, float value) {
  argument("float", name, std::array{std::bit_cast<Word>(value)}, 1);
}

void Shader::triple(std::string_view name, const Triple& values) {
  const std::vector<Word> words(values.begin(), values.end());
  argument("ivec3", name, words, 4);
}

void Shader::divisor(std::string_view name, int64_t value) {
  argument("Divisor", name, encodeDivisor(value), 4);
}

void Shader::grid(std::string_view name, const Triple& lengths) {
  std::vector<Word> words;
  for (int64_t length : lengths) {
    for (Word word : encodeDivisor(length)) words.push_back(word);
  }
  argument("Grid", name, words, 4);
}

void Shader::constantGrid(std::string_view name, const Triple& lengths) {
  const auto literal = [](int64_t length) {
    const std::array<Word, 4> words = encodeDivisor(length);
    return formatText("Divisor({}, {}u, {})", words[0], words[1], words[2]);
  };
  constants_ += formatText("const Grid {} = Grid({}, {}, {});\n", name, literal(lengths[0]),
                           literal(lengths[1]), literal(lengths[2]));
}

void Shader::source(std::string_view name, const Region& region) {
  pointer("Source", name, region, Access::Read);
}

void Shader::target(std::string_view name, const Region& region, Access access) {
  pointer("Target", name, region, access);
}

void Shader::add(std::string_view glsl, std::initializer_list<std::string_view> pieces) {
  for (size_t mark = glsl.find('$'); mark != std::string_view::npos; mark = glsl.find('$')) {
    code_ += glsl.substr(0, mark);
    code_ += std::data(pieces)[glsl[mark + 1] - '0'];
    glsl.remove_prefix(mark + 2);
  }
  add(glsl);
}

Dispatch Shader::finish(int64_t groups) {
  number("groupCount", groups);
  dispatch_.groups = groups;
  dispatch_.source = formatText("{}layout(std140, binding = 0) uniform Arguments {{\n{}}};\n{}{}\n",
                                constants_, members_, code_, kMain);
  return std::move(dispatch_);
}

void Shader::argument(std::string_view type, std::string_view name, std::span<const Word> words,
                      int alignment) {
  members_ += formatText("  {} {};\n", type, name);
  std::vector<Word>& arguments = dispatch_.arguments;
  arguments.resize(roundUp(arguments.size(), alignment));
  arguments.insert(arguments.end(), words.begin(), words.end());
}

void Shader::pointer(std::string_view type, std::string_view name, const Region& region, Access access) {
  constexpr std::array<Word, 2> kAddress{};
  argument(type, name, kAddress, kAddress.size());
  dispatch_.pointers.push_back({dispatch_.arguments.size() - kAddress.size(), region, access});
}

}  // namespace pentad::vulkan
