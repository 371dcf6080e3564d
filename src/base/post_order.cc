#include "base/post_order.h"

#include "base/text.h"

namespace pentad {

void PostOrder::visit(int root) {
  struct Visit {
    int item;
    size_t next = 0;
  };
  if (states_[root] == State::Done) return;
  std::vector<Visit> path{{root}};
  states_[root] = State::OnPath;
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next == dependencies_[visit.item].size()) {
      states_[visit.item] = State::Done;
      items_.push_back(visit.item);
      path.pop_back();
      continue;
    }
    const int dependency = dependencies_[visit.item][visit.next++];
    if (states_[dependency] == State::OnPath) {
      fail(describe_(dependency), "is in a cycle: it depends on its own output");
    }
    if (states_[dependency] == State::Done) continue;
    states_[dependency] = State::OnPath;
    path.push_back({dependency});
  }
}

void PostOrder::visitAll() {
  for (int item = 0; item < std::ssize(states_); ++item) visit(item);
}

}  // namespace pentad
