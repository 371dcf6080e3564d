// What ops need of the runtime: to record primitives, and to make and read values on the host.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/shape.h"
#include "ir/primitives.h"
#include "pentad/tensor.h"

namespace pentad::runtime {

/// A primitive's input: a tensor's words from `offset` on. The tensor's shape and dtype play no part.
struct Argument {
  Argument(const Tensor& tensor, int64_t offset = 0) : tensor(&tensor), offset(offset) {}
  const Tensor* tensor;
  int64_t offset;
};

struct ResultType {
  DType dtype;
  Shape shape;
};

/// Records a primitive, or runs it at once. `op` leads the error for a result that is too large.
/// An empty result records nothing. Otherwise no argument may be empty, and none may hold strings.
/// A Map's axes are merged here.
Tensor apply(std::string_view op, ir::Primitive primitive, std::span<const Argument> arguments,
             ResultType result);

inline Tensor apply(std::string_view op, ir::Primitive primitive, std::initializer_list<Argument> arguments,
                    ResultType result) {
  return apply(op, std::move(primitive), std::span(arguments.begin(), arguments.size()), std::move(result));
}

/// apply, for a primitive whose several outputs are all empty or all not.
std::vector<Tensor> applyMany(std::string_view op, ir::Primitive primitive,
                              std::span<const Argument> arguments, std::vector<ResultType> results);

/// A new tensor over the same words, at no cost: a reshape, a bool as an int32, or a complex64 as float32
/// pairs. The word count must not change. Strings can only be reshaped.
Tensor alias(const Tensor& tensor, DType dtype, Shape shape);

/// A ready tensor whose words `fill` writes.
Tensor fromHost(std::string_view op, DType dtype, Shape shape, FunctionRef<void(Word*)> fill);

/// Computes the tensor if it is pending. The words live as long as it does.
std::span<const Word> hostWords(const Tensor& tensor);

/// hostWords as float for float32 and complex64, or as int32_t for int32 and bool.
template <typename T>
std::span<const T> hostValues(const Tensor& tensor) {
  static_assert(sizeof(T) == sizeof(Word));
  const std::span<const Word> words = hostWords(tensor);
  return {reinterpret_cast<const T*>(words.data()), words.size()};
}

/// Whether hostWords would return without computing, downloading or throwing.
bool isReady(const Tensor& tensor);

/// Tells a capture in progress on this thread that calling its function again would not do the same:
/// it drew unseeded random numbers, assigned a variable or read a clock.
void forbidReplay();

/// Tells a capture in progress on this thread that it holds only while a test, made on demand, is true.
void replayOnlyWhile(FunctionRef<std::function<bool()>()> makeIsUnchanged);

/// While one exists, compile()d functions on this thread are really called, so that a tape sees their ops.
class SuspendReplay {
 public:
  SuspendReplay();
  ~SuspendReplay();
  SuspendReplay(const SuspendReplay&) = delete;
  SuspendReplay& operator=(const SuspendReplay&) = delete;
};

}  // namespace pentad::runtime
