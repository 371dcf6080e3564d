// What loading and saving models need from native code.
#include <sys/file.h>

#include <cerrno>

#include "addon.h"
#include "pentad/keras.h"

namespace pentad::node {
namespace {

Napi::Value normalize(const Napi::CallbackInfo& info) {
  return Napi::String::New(info.Env(), normalizeLayersModel(info[0].As<Napi::String>().Utf8Value()));
}

/// Takes the exclusive lock on an open file, which lasts until that is closed or its process dies.
/// Returns false only if another holds it: a file system without locks is not a reason to wait.
Napi::Value tryLock(const Napi::CallbackInfo& info) {
  const bool isBusy = flock(info[0].As<Napi::Number>(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return Napi::Boolean::New(info.Env(), !isBusy);
}

}  // namespace

void exportModelFiles(Napi::Object exports) {
  exportFunction<normalize>(exports, "normalizeLayersModel");
  exportFunction<tryLock>(exports, "tryLock");
}

}  // namespace pentad::node
