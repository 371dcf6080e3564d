// The settings and measurements of pentad/engine.h.
#include "addon.h"
#include "pentad/engine.h"
#include "pentad/gpu.h"

namespace pentad::node {
namespace {

using Info = Napi::CallbackInfo;

int firstInteger(const Info& info) {
  return info[0].As<Napi::Number>();
}

Napi::Value describeMemory(const Info& info) {
  Addon::of(info.Env());
  const MemoryUsage usage = memoryUsage();
  Napi::Object result = Napi::Object::New(info.Env());
  result.Set("bytesInUse", usage.bytesInUse);
  result.Set("bytesPooled", usage.bytesPooled);
  return result;
}

Napi::Value describeGpuUsage(const Info& info) {
  const GpuUsage usage = gpuUsage();
  Napi::Object result = Napi::Object::New(info.Env());
  result.Set("kernels", usage.kernels);
  result.Set("cpuFallbacks", usage.cpuFallbacks);
  result.Set("bytesUploaded", usage.bytesUploaded);
  return result;
}

Napi::Value finishPendingWork(const Info& info) {
  Addon::of(info.Env());
  synchronize();
  return {};
}

Napi::Value profileKernels(const Info& info) {
  const Napi::Env env = info.Env();
  Addon::of(env);
  const std::vector<KernelProfile> kernels = profile([&] {
    info[0].As<Napi::Function>().Call({});
    Addon::of(env);
  });
  Napi::Array rows = Napi::Array::New(env, kernels.size());
  for (uint32_t i = 0; i < kernels.size(); ++i) {
    Napi::Object row = Napi::Object::New(env);
    row.Set("name", kernels[i].name);
    row.Set("detail", kernels[i].detail);
    row.Set("milliseconds", kernels[i].milliseconds);
    row.Set("flops", kernels[i].flops);
    row.Set("bytes", kernels[i].bytes);
    rows.Set(i, row);
  }
  return rows;
}

}  // namespace

void exportSettings(Napi::Object exports) {
  const auto add = [&](const char* name, auto function) {
    exports.Set(name, Napi::Function::New(exports.Env(), function, name));
  };
  add("setEvalMode", [](const Info& info) { setEvalMode(static_cast<EvalMode>(firstInteger(info))); });
  add("evalMode",
      [](const Info& info) { return Napi::Number::New(info.Env(), static_cast<int>(evalMode())); });
  add("setThreadCount", [](const Info& info) { setThreadCount(firstInteger(info)); });
  add("threadCount", [](const Info& info) { return Napi::Number::New(info.Env(), threadCount()); });
  add("setDevice", [](const Info& info) { setDevice(info[0].As<Napi::String>().Utf8Value()); });
  add("deviceName", [](const Info& info) { return Napi::String::New(info.Env(), deviceName()); });
  exportFunction<finishPendingWork>(exports, "synchronize");
  exportFunction<describeMemory>(exports, "memoryUsage");
  exportFunction<describeGpuUsage>(exports, "gpuUsage");
  exportFunction<profileKernels>(exports, "profile");
}

}  // namespace pentad::node
