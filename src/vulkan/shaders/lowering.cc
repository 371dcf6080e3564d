#include "vulkan/shaders/lowering.h"

#include <algorithm>

namespace pentad::vulkan {

Region Lowering::scratch(int64_t words) {
  checkAddressable(words);
  const int64_t begin = roundUp(scratchEnd_, ir::Plan::kAlignmentWords);
  scratchEnd_ = begin + roundUp(words, kQuad);
  schedule_.workspaceWords = std::max(schedule_.workspaceWords, scratchEnd_);
  return {Region::kWorkspace, begin, scratchEnd_, begin};
}

void Lowering::defineIndexCheck(Shader& shader, std::string_view op, std::string_view noun) {
  const int64_t begin = schedule_.checks.size() * IndexCheck::kReportWords;
  schedule_.checks.push_back({step_, op, noun});
  shader.target("report", {Region::kReports, begin, begin + IndexCheck::kReportWords, begin});
  shader.add(R"(
bool isInRange(int index, int count) {
  if (uint(index) < uint(count)) return true;
  if (atomicCompSwap(report.at[0], 0u, uint(count)) == 0u) report.at[1] = uint(index);
  return false;
})");
}

void Lowering::dispatch(Shader& shader, int64_t groups) {
  checkAddressable(groups);
  schedule_.dispatches.push_back(shader.finish(groups));
  schedule_.dispatches.back().step = step_;
}

int widthFor(int64_t count, std::initializer_list<int64_t> lengths, std::initializer_list<Region> regions) {
  const bool takesQuads =
      count >= kSmallJob &&
      std::all_of(lengths.begin(), lengths.end(), [](int64_t n) { return n % kQuad == 0; }) &&
      std::all_of(regions.begin(), regions.end(), [](const Region& r) { return r.isAligned(); });
  return takesQuads ? kQuad : 1;
}

}  // namespace pentad::vulkan
