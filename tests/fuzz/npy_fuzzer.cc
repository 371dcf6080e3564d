// The input is an .npy file. Whatever is read must survive being written and read again.
#include "checks.h"
#include "inputs.h"
#include "pentad/tensor_files.h"

using namespace pentad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  fuzz::succeedsOrNames("input.npy", fuzz::MayBeLarge::No, [&] {
    const TensorInfo input{"x", size % 2 == 0 ? DType::Int32 : DType::Float32, Shape{-1, -1}};
    const Tensor x = cli::decodeInput("input.npy", file, input, {});
    const std::vector<std::byte> written = encodeNpy(x);
    const Tensor again = decodeNpy(written);
    fuzz::require(again.shape() == x.shape() && encodeNpy(again) == written, "Writing changes the tensor");
  });
  return 0;
}
