#include "addon.h"

#include <utility>

namespace pentad::node {
namespace {

template <typename T>
std::span<T> elementsOf(const Napi::Value& typedArray) {
  const std::span<std::byte> bytes = bytesOf(typedArray);
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// JavaScript's constructors throw when memory runs out.
template <typename T>
Napi::Value newTypedArray(Napi::Env env, const char* constructor, size_t length) {
  const Napi::Value array =
      env.Global().Get(constructor).As<Napi::Function>().New({Napi::Number::New(env, length)});
  if (elementsOf<T>(array).size() != length) {
    throw Error(std::string("pentad: ") + constructor + " has been replaced");
  }
  return array;
}

Napi::Value attach(const Napi::CallbackInfo& info) {
  Addon::of(info.Env()).attach(info);
  return {};
}

Napi::Value deliverReleases(const Napi::CallbackInfo& info) {
  Addon::of(info.Env());
  return {};
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  env.SetInstanceData(new Addon);
  exportFunction<attach>(exports, "attach");
  exportFunction<deliverReleases>(exports, "deliverReleases");
  exportImages(exports);
  exportModelFiles(exports);
  exportCaptures(exports);
  exportKernels(exports);
  exportSettings(exports);
  exportTransfers(exports);
  return exports;
}

}  // namespace

Addon& Addon::of(Napi::Env env) {
  Addon& addon = *env.GetInstanceData<Addon>();
  if (addon.released_.empty()) return addon;
  const size_t count = std::exchange(addon.released_[0], 0);
  for (size_t i = 1; i <= count && i < addon.released_.size(); ++i) addon.handles_.remove(addon.released_[i]);
  return addon;
}

void Addon::attach(const Napi::CallbackInfo& info) {
  words_ = elementsOf<double>(info[0]);
  released_ = elementsOf<int32_t>(info[1]);
  scratch_ = bytesOf(info[2]);
  sharedArrays_.clear();
  for (size_t i = 0; i < 3; ++i) sharedArrays_.push_back(Napi::Persistent(info[i].As<Napi::Object>()));
}

Napi::Value Addon::reply(Napi::Env env, std::span<const Tensor> tensors) {
  const size_t count = wordCount(tensors);
  if (count <= words_.size()) {
    writeTensors(tensors, handles_, words_);
    return {};
  }
  const Napi::Value longReply = newTypedArray<double>(env, "Float64Array", count);
  writeTensors(tensors, handles_, elementsOf<double>(longReply));
  return longReply;
}

std::span<std::byte> bytesOf(const Napi::Value& typedArray) {
  void* data = nullptr;
  if (napi_get_typedarray_info(typedArray.Env(), typedArray, nullptr, nullptr, &data, nullptr, nullptr) !=
      napi_ok) {
    throw Napi::TypeError::New(typedArray.Env(), "pentad: expected a typed array");
  }
  return {static_cast<std::byte*>(data), typedArray.As<Napi::TypedArray>().ByteLength()};
}

Napi::Value copyToJavaScript(Napi::Env env, std::span<const std::byte> bytes) {
  const Napi::Value array = newTypedArray<std::byte>(env, "Uint8Array", bytes.size());
  std::copy(bytes.begin(), bytes.end(), bytesOf(array).begin());
  return array;
}

NODE_API_MODULE(pentad, initialize)

}  // namespace pentad::node
