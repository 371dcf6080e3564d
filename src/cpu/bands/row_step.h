// A step seen as work on rows of images, so that it can be run on some rows at a time.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cpu/image/resize.h"
#include "cpu/work.h"
#include "ir/program.h"

namespace pentad::cpu {

struct ImageRows {
  int64_t images, rows;
  bool operator==(const ImageRows&) const = default;
};

class RowStep {
 public:
  /// Empty unless each output row needs only nearby input rows, and comes out the same in any slice.
  /// A step with no window has no rows of its own, and takes its reader's, `wanted`.
  static std::optional<RowStep> of(const ir::Step& step, const ir::Program& program,
                                   std::optional<ImageRows> wanted);

  const ir::Step& step() const { return *step_; }
  ImageRows outputRows() const { return {images_, window_.output}; }
  int64_t outputRowWords() const { return outputRowWords_; }

  ImageRows inputRows(size_t input) const { return {images_, input == 0 ? window_.input : window_.output}; }
  /// Zero for an input that all rows share, such as a filter.
  int64_t inputRowWords(size_t input) const { return inputs_[input].rowWords; }
  /// Whether a row of that input is all the words up to the next, and no others.
  bool readsWholeRows(size_t input) const { return inputs_[input].isWhole; }
  RowRange rowsRead(size_t input, RowRange output) const;

  /// The step for those rows of one image, with each input starting at rowsRead. Not for a Resize.
  ir::Step slice(RowRange output) const;
  /// Only for a Resize, whose slices cannot be stated as steps.
  const Resizer* resizer() const { return resizer_.get(); }

 private:
  struct Input {
    int64_t rowWords;
    bool isWhole;
  };

  bool setWindow(int64_t images, const ir::Window& window, int64_t channels);
  bool setPadding(const ir::Pad& pad);
  void addMapInputs(const ir::Map& map, size_t first);

  const ir::Step* step_ = nullptr;
  int64_t images_ = 1;
  ir::WindowAxis window_;  ///< From the first input's rows to the output's.
  std::vector<Input> inputs_;
  int64_t outputRowWords_ = 0;
  std::shared_ptr<const Resizer> resizer_;
};

}  // namespace pentad::cpu
