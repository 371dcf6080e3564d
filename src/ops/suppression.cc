#include <algorithm>
#include <cmath>

#include "ops/lowering.h"
#include "pentad/creation.h"
#include "pentad/image.h"

namespace pentad::image {
namespace {

using namespace ops;

struct Box {
  /// From two opposite corners, in either order.
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  double area() const { return (bottom - top) * (right - left); }

  double top, left, bottom, right;
};

double intersectionOverUnion(const Box& a, const Box& b) {
  const double height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const double width = std::min(a.right, b.right) - std::max(a.left, b.left);
  if (height <= 0 || width <= 0) return 0;
  return height * width / (a.area() + b.area() - height * width);
}

struct Candidate {
  double score;
  int32_t index;
  int32_t compared = 0;  ///< How many of the selected boxes its score already reflects.

  /// Of equal scores, the earlier box is the better.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

class Selection {
 public:
  Selection(std::string_view op, const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
            SuppressionOptions options, double softNmsSigma = 0)
      : options_(options), softNmsSigma_(softNmsSigma) {
    checkRank(op, "scores", scores, 1);
    checkDefined(op, "boxes", boxes);
    if (boxes.shape() != Shape{scores.size(), 4}) {
      fail(op, "boxes must have shape [{},4] to go with scores, but has {}", scores.size(),
           toString(boxes.shape()));
    }
    if (maxOutputSize < 0) fail(op, "maxOutputSize must not be negative, but is {}", maxOutputSize);
    checkFraction(op, "iouThreshold", options.iouThreshold);
    checkFraction(op, "softNmsSigma", softNmsSigma);
    const Tensor corners = toFloat(op, boxes, "boxes");
    const Tensor floatScores = toFloat(op, scores, "scores");
    select(runtime::hostValues<float>(corners), runtime::hostValues<float>(floatScores), maxOutputSize);
  }

  std::vector<int32_t> indices;
  std::vector<float> scores;

 private:
  void select(std::span<const float> corners, std::span<const float> allScores, int64_t maxOutputSize) {
    // A heap orders only as many candidates as are looked at.
    std::vector<Candidate> heap;
    for (size_t i = 0; i < allScores.size(); ++i) {
      if (allScores[i] > options_.scoreThreshold) heap.push_back({allScores[i], static_cast<int32_t>(i)});
    }
    std::make_heap(heap.begin(), heap.end());
    while (std::ssize(indices) < maxOutputSize && !heap.empty()) {
      std::pop_heap(heap.begin(), heap.end());
      const Candidate best = heap.back();
      heap.pop_back();
      const Box box(&corners[size_t{4} * best.index]);
      const std::optional<double> score = scoreAfterOverlaps(best, box);
      if (score == best.score) {
        boxes_.push_back(box);
        indices.push_back(best.index);
        scores.push_back(static_cast<float>(best.score));
      } else if (score > options_.scoreThreshold) {
        heap.push_back({*score, best.index, static_cast<int32_t>(boxes_.size())});
        std::push_heap(heap.begin(), heap.end());
      }
    }
  }

  /// Nothing if a selected box suppresses the candidate outright.
  std::optional<double> scoreAfterOverlaps(const Candidate& candidate, const Box& box) const {
    double score = candidate.score;
    for (int64_t i = std::ssize(boxes_) - 1; i >= candidate.compared && score > options_.scoreThreshold;
         --i) {
      const double overlap = intersectionOverUnion(box, boxes_[i]);
      if (overlap >= options_.iouThreshold) return std::nullopt;
      if (softNmsSigma_ > 0 && overlap > 0) score *= std::exp(-0.5 / softNmsSigma_ * overlap * overlap);
    }
    return score;
  }

  SuppressionOptions options_;
  double softNmsSigma_;
  std::vector<Box> boxes_;
};

}  // namespace

Tensor nonMaxSuppression(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                         SuppressionOptions options) {
  return tensor(Selection("nonMaxSuppression", boxes, scores, maxOutputSize, options).indices);
}

ScoredSelection nonMaxSuppressionWithScore(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                                           SuppressionOptions options, double softNmsSigma) {
  const Selection selection("nonMaxSuppressionWithScore", boxes, scores, maxOutputSize, options,
                            softNmsSigma);
  return {tensor(selection.indices), tensor(selection.scores)};
}

PaddedSelection nonMaxSuppressionPadded(const Tensor& boxes, const Tensor& scores, int64_t maxOutputSize,
                                        SuppressionOptions options, bool padToMaxOutputSize) {
  Selection selection("nonMaxSuppressionPadded", boxes, scores, maxOutputSize, options);
  const Tensor valid = integer(std::ssize(selection.indices));
  if (padToMaxOutputSize) selection.indices.resize(std::min(maxOutputSize, scores.size()));
  return {tensor(selection.indices), valid};
}

}  // namespace pentad::image
