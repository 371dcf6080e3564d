#pragma once

#include <napi.h>

#include <new>
#include <span>

#include "handle_table.h"
#include "message.h"

namespace pentad::node {

/// The addon's state for one JavaScript environment: the main thread or a worker.
class Addon {
 public:
  /// Also lets go of the handles that JavaScript has released since the last call, so that their values
  /// may be fused away.
  static Addon& of(Napi::Env env);

  /// Takes the arrays that node/src/message.ts shares. It is called again when the message array is replaced.
  void attach(const Napi::CallbackInfo& info);

  /// The message that JavaScript has just written.
  MessageReader message() const { return {words_, handles_}; }

  /// Hands tensors to JavaScript, where `takeTensors` collects them. A function returns this call's result.
  Napi::Value reply(Napi::Env env, std::span<const Tensor> tensors);
  Napi::Value reply(Napi::Env env, const Tensor& tensor) { return reply(env, {&tensor, 1}); }

  HandleTable& handles() { return handles_; }
  /// The names of kernels' inputs and attributes, which messages give by index.
  std::vector<std::string>& fieldNames() { return fieldNames_; }
  /// Where the values of tiny tensors cross over.
  std::span<std::byte> scratch() const { return scratch_; }

 private:
  HandleTable handles_;
  std::vector<std::string> fieldNames_;
  std::span<double> words_;
  std::span<int32_t> released_;  ///< A count, then that many handles.
  std::span<std::byte> scratch_;
  std::vector<Napi::ObjectReference> sharedArrays_;
};

/// The memory of any typed array or Buffer.
std::span<std::byte> bytesOf(const Napi::Value& typedArray);

/// A Uint8Array with a copy of the bytes. It throws if memory runs out, where Node-API's own would abort.
Napi::Value copyToJavaScript(Napi::Env env, std::span<const std::byte> bytes);

/// What a failure of `new` is called in JavaScript. The engine's own allocations begin with the same words.
inline constexpr const char* kOutOfMemory = "out of memory: an allocation failed";

using Export = Napi::Value (*)(const Napi::CallbackInfo&);

template <Export function>
Napi::Value namingOutOfMemory(const Napi::CallbackInfo& info) {
  try {
    return function(info);
  } catch (const std::bad_alloc&) {
    throw Error(kOutOfMemory);
  }
}

/// Adds a function to the addon's exports.
template <Export function>
void exportFunction(Napi::Object exports, const char* name) {
  exports.Set(name, Napi::Function::New<namingOutOfMemory<function>>(exports.Env(), name));
}

// Each of these adds one file's functions.
void exportImages(Napi::Object exports);
void exportModelFiles(Napi::Object exports);
void exportCaptures(Napi::Object exports);
void exportKernels(Napi::Object exports);
void exportSettings(Napi::Object exports);
void exportTransfers(Napi::Object exports);

}  // namespace pentad::node
