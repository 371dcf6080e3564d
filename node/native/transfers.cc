// Copies values between JavaScript and the engine, and tells JavaScript when a read will not block.
#include <memory>
#include <mutex>

#include "addon.h"
#include "pentad/engine.h"

namespace pentad::node {
namespace {

/// The caller's typed array or, without one, the start of the scratch array.
std::span<std::byte> valuesOf(const Napi::CallbackInfo& info, const Addon& addon, size_t scratchBytes) {
  if (info.Length() > 0) return bytesOf(info[0]);
  return addon.scratch().first(std::min(scratchBytes, addon.scratch().size()));
}

Napi::Value write(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  MessageReader message = addon.message();
  const DType dtype = message.dtype();
  Shape shape = message.shape();
  const std::span<std::byte> bytes = valuesOf(info, addon, message.integer());
  return Napi::Number::New(info.Env(),
                           addon.handles().add(Tensor::fromBytes(bytes, std::move(shape), dtype)));
}

Napi::Value writeStrings(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  Shape shape = addon.message().shape();
  const auto values = info[0].As<Napi::Array>();
  std::vector<std::string> strings(values.Length());
  for (uint32_t i = 0; i < strings.size(); ++i) {
    const Napi::HandleScope scope(info.Env());
    const std::span<std::byte> bytes = bytesOf(values.Get(i));
    strings[i].assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return Napi::Number::New(info.Env(),
                           addon.handles().add(Tensor::fromStrings(std::move(strings), std::move(shape))));
}

Napi::Value read(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  const Tensor& tensor = addon.handles().get(addon.message().integer());
  tensor.copyTo(valuesOf(info, addon, tensor.byteSize()));
  return {};
}

Napi::Value readStrings(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  const Tensor tensor = addon.handles().get(addon.message().integer());
  const std::vector<std::string>& strings = tensor.strings();
  Napi::Array values = Napi::Array::New(info.Env(), strings.size());
  for (uint32_t i = 0; i < strings.size(); ++i) {
    const Napi::HandleScope scope(info.Env());
    values.Set(i, copyToJavaScript(info.Env(), std::as_bytes(std::span(strings[i]))));
  }
  return values;
}

Napi::Value submitHandle(const Napi::CallbackInfo& info) {
  submit(Addon::of(info.Env()).handles().get(info[0].As<Napi::Number>()));
  return {};
}

Napi::Value verifyHandle(const Napi::CallbackInfo& info) {
  verify(Addon::of(info.Env()).handles().get(info[0].As<Napi::Number>()));
  return {};
}

/// Lets any thread call a JavaScript function with a handle, for as long as its environment lives.
class Doorbell {
 public:
  static std::shared_ptr<Doorbell> open(const Napi::Function& listener) {
    Napi::Env env = listener.Env();
    auto doorbell = std::make_shared<Doorbell>();
    doorbell->function_ = Function::New(env, listener, "pentad.read", 0, 1);
    doorbell->function_.Unref(env);
    // Hooks run in reverse order, so this one precedes the destruction of the thread-safe function.
    env.AddCleanupHook([doorbell] {
      const std::lock_guard lock(doorbell->mutex_);
      doorbell->isOpen_ = false;
    });
    return doorbell;
  }

  /// Keeps the event loop alive until one more ring has been answered.
  void expectRing(Napi::Env env) {
    if (expected_++ == 0) function_.Ref(env);
  }

  void ring(Handle handle) {
    const std::lock_guard lock(mutex_);
    if (!isOpen_) return;
    rung_.push_back(handle);
    if (rung_.size() == 1) function_.NonBlockingCall(this);
  }

 private:
  static void answer(Napi::Env env, Napi::Function listener, std::nullptr_t*, Doorbell* doorbell) {
    if (env == nullptr) return;
    std::vector<Handle> rung;
    {
      const std::lock_guard lock(doorbell->mutex_);
      rung.swap(doorbell->rung_);
    }
    doorbell->expected_ -= rung.size();
    if (doorbell->expected_ == 0) doorbell->function_.Unref(env);
    // Node-API's own call is used since it fails quietly in a worker that is being ended.
    for (const Handle handle : rung) {
      napi_value argument = Napi::Number::New(env, handle);
      napi_call_function(env, env.Undefined(), listener, 1, &argument, nullptr);
    }
  }

  using Function = Napi::TypedThreadSafeFunction<std::nullptr_t, Doorbell, answer>;

  Function function_;
  size_t expected_ = 0;  ///< Used only by the JavaScript thread.
  std::mutex mutex_;
  std::vector<Handle> rung_;
  bool isOpen_ = true;
};

/// Returns a function that starts computing a handle's tensor. That returns a new handle to it, negated
/// if the tensor is ready. Otherwise the listener is called with that handle once it is.
Napi::Value makeWatcher(const Napi::CallbackInfo& outer) {
  const std::shared_ptr<Doorbell> doorbell = Doorbell::open(outer[0].As<Napi::Function>());
  return Napi::Function::New(outer.Env(), [doorbell](const Napi::CallbackInfo& info) -> Napi::Value {
    HandleTable& handles = Addon::of(info.Env()).handles();
    const Tensor tensor = handles.get(info[0].As<Napi::Number>());
    const Handle watched = handles.add(tensor);
    bool isReady = true;
    try {
      isReady = whenReady(tensor, [doorbell, watched] { doorbell->ring(watched); });
    } catch (...) {
      handles.remove(watched);
      throw;
    }
    if (!isReady) doorbell->expectRing(info.Env());
    return Napi::Number::New(info.Env(), isReady ? -watched : watched);
  });
}

}  // namespace

void exportTransfers(Napi::Object exports) {
  exportFunction<write>(exports, "write");
  exportFunction<writeStrings>(exports, "writeStrings");
  exportFunction<read>(exports, "read");
  exportFunction<readStrings>(exports, "readStrings");
  exportFunction<submitHandle>(exports, "submit");
  exportFunction<verifyHandle>(exports, "verify");
  exportFunction<makeWatcher>(exports, "makeWatcher");
}

}  // namespace pentad::node
