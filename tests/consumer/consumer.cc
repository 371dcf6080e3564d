// Touches each library that Pentad links, and fails if a result is wrong.
#include <pentad/pentad.h>

int main() {
  using namespace pentad;
  const Model model = loadModel(ModelArtifacts{R"({"modelTopology": {"node": [
      {"name": "x", "op": "Placeholder"}, {"name": "y", "op": "Square", "input": ["x"]}]}})"});
  const Tensor image = decodeImage(encodePng(fill({2, 2, 1}, 3)));
  return sum(model.predict(image)).item() == 36 ? 0 : 1;
}
