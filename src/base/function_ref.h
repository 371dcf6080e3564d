#pragma once

#include <type_traits>

namespace pentad {

template <typename Signature>
class FunctionRef;

/// A borrowed callable that never allocates, for parameters only.
template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <typename Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Args...>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* target, Args... args) -> Result {
          return (*static_cast<const Callable*>(target))(static_cast<Args&&>(args)...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, static_cast<Args&&>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace pentad
