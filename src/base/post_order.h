#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace pentad {

/// Orders numbered items after those that they depend on. It does not recurse, so any depth will do.
class PostOrder {
 public:
  using Dependencies = std::vector<std::vector<int>>;

  /// `describe` names an item in the error for a cycle.
  PostOrder(const Dependencies& dependencies, std::function<std::string(int)> describe)
      : dependencies_(dependencies), describe_(std::move(describe)), states_(dependencies.size()) {}

  /// Appends `root` and all that it depends on, unless they are there already.
  void visit(int root);
  void visitAll();
  const std::vector<int>& items() const { return items_; }

 private:
  enum class State : uint8_t { New, OnPath, Done };

  const Dependencies& dependencies_;
  std::function<std::string(int)> describe_;
  std::vector<State> states_;
  std::vector<int> items_;
};

}  // namespace pentad
