// The input is a JSON tensor. Reading it from the text and from a parsed copy must give the same.
#include "checks.h"
#include "inputs.h"
#include "io/json.h"
#include "pentad/tensor_files.h"

using namespace pentad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  constexpr std::optional<DType> kDTypes[] = {std::nullopt, DType::Float32,   DType::Int32,
                                              DType::Bool,  DType::Complex64, DType::String};
  const std::optional<DType> dtype = kDTypes[size % std::size(kDTypes)];

  std::vector<std::byte> fromText;
  fuzz::succeedsOrNames("input.json", fuzz::MayBeLarge::No, [&] {
    fromText = encodeNpy(cli::decodeInput("input.json", file, {"x", dtype}, {}));
  });
  std::vector<std::byte> fromDocument;
  fuzz::succeedsOrNames("document", fuzz::MayBeLarge::No, [&] {
    const io::JsonDocument document("document", file);
    fromDocument = encodeNpy(Config(&document.root, "document").tensor(dtype));
  });
  fuzz::require(fromText.empty() || fromText == fromDocument, "The two readers disagree");
  return 0;
}
