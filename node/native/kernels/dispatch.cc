// Lists the kernel table for JavaScript, and runs its rows.
#include "addon.h"
#include "kernels/call.h"

namespace pentad::node {
namespace {

const std::vector<Kernel>& table() {
  static const std::vector<Kernel> kernels = [] {
    std::vector<Kernel> all;
    for (const auto part : {arithmeticKernels(), arrayKernels(), networkKernels(), irregularKernels()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return kernels;
}

Napi::Value listKernels(const Napi::CallbackInfo& info) {
  Napi::Array rows = Napi::Array::New(info.Env());
  for (const Kernel& kernel : table()) {
    Napi::Object row = Napi::Object::New(info.Env());
    row.Set("name", kernel.name);
    row.Set("returnsList", kernel.many != nullptr);
    rows.Set(rows.Length(), row);
  }
  return rows;
}

/// Gives a name its index, and forgets any names from there on.
Napi::Value defineField(const Napi::CallbackInfo& info) {
  std::vector<std::string>& names = Addon::of(info.Env()).fieldNames();
  names.resize(info[1].As<Napi::Number>().Uint32Value());
  names.push_back(info[0].As<Napi::String>());
  return {};
}

Napi::Value runKernel(const Napi::CallbackInfo& info) {
  Addon& addon = Addon::of(info.Env());
  MessageReader message = addon.message();
  const Kernel& kernel = table().at(message.integer());
  const Call call(kernel.name, message, addon.fieldNames());
  return kernel.one ? addon.reply(info.Env(), kernel.one(call)) : addon.reply(info.Env(), kernel.many(call));
}

}  // namespace

void exportKernels(Napi::Object exports) {
  exportFunction<listKernels>(exports, "listKernels");
  exportFunction<defineField>(exports, "defineField");
  exportFunction<runKernel>(exports, "runKernel");
}

}  // namespace pentad::node
