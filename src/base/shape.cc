#include "base/shape.h"

#include "base/text.h"

namespace pentad {

int64_t checkedSize(std::string_view op, const Shape& shape) {
  if (shape.size() > kMaxRank) fail(op, "rank {} is past the limit of {}", shape.size(), kMaxRank);
  // Zero lengths are left out of the limit, so that no partial product of an empty shape can overflow.
  int64_t nonZeroProduct = 1;
  bool isEmpty = false;
  for (int64_t length : shape) {
    if (length < 0) fail(op, "shape {} has a negative length", toString(shape));
    if (length == 0) {
      isEmpty = true;
    } else if (__builtin_mul_overflow(nonZeroProduct, length, &nonZeroProduct) ||
               nonZeroProduct > kMaxElements) {
      fail(op, "shape {} is past the limit of {} elements", toString(shape), kMaxElements);
    }
  }
  return isEmpty ? 0 : nonZeroProduct;
}

std::vector<int64_t> contiguousStrides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace pentad
