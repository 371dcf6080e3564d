// pentad::capture for JavaScript functions. node/src/replay/capture.ts is the other side.
#include "addon.h"
#include "pentad/compile.h"

namespace pentad::node {
namespace {

using Recording = Napi::External<Captured>;

/// Takes the arguments from the message, and three functions. `call` receives the arguments as a reply, and
/// writes its results to the message. `cleanUp` then releases every handle that the call made, so that none
/// counts as a kept intermediate. `keep` receives the recording, if it can be replayed.
Napi::Value captureCall(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  Addon& addon = Addon::of(env);
  const auto function = [&](const std::vector<Tensor>& arguments) {
    const Napi::Value reply = addon.reply(env, arguments);
    info[0].As<Napi::Function>().Call({reply.IsEmpty() ? env.Undefined() : reply});
    std::vector<Tensor> results = addon.message().tensors();
    info[1].As<Napi::Function>().Call({});
    Addon::of(env);
    return results;
  };
  Captured captured = capture(function, addon.message().tensors());
  const std::vector<Tensor> outputs = std::move(captured.outputs);
  if (captured.replay) {
    const auto destroy = [](Napi::Env, Captured* recording) { delete recording; };
    info[2].As<Napi::Function>().Call({Recording::New(env, new Captured(std::move(captured)), destroy)});
  }
  return addon.reply(env, outputs);
}

/// Takes the arguments from the message, and then the list of those that the step updates.
/// Returns null if the recording is out of date.
Napi::Value replay(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  const Captured& recording = *info[0].As<Recording>().Data();
  if (!recording.replay || !recording.isCurrent()) return info.Env().Null();
  MessageReader message = addon.message();
  const std::vector<Tensor> arguments = message.tensors();
  std::vector<int64_t> updated;
  for (const double number : message.list()) updated.push_back(toInteger(number));
  return addon.reply(info.Env(), recording.replayStep(arguments, updated));
}

/// Frees a recording's plan and constants without waiting for the garbage collector.
Napi::Value dropRecording(const Napi::CallbackInfo& info) {
  Addon::of(info.Env());
  *info[0].As<Recording>().Data() = {};
  return {};
}

}  // namespace

void exportCaptures(Napi::Object exports) {
  exportFunction<captureCall>(exports, "capture");
  exportFunction<replay>(exports, "replay");
  exportFunction<dropRecording>(exports, "dropRecording");
}

}  // namespace pentad::node
