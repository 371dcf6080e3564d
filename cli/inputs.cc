#include "inputs.h"

#include <algorithm>
#include <filesystem>

#include "io/errors.h"
#include "io/files.h"
#include "io/strings.h"
#include "pentad/codecs.h"
#include "pentad/creation.h"
#include "pentad/elementwise.h"
#include "pentad/image.h"
#include "pentad/movement.h"
#include "pentad/random.h"
#include "pentad/tensor_files.h"
#include "runtime/apply.h"

namespace pentad::cli {
namespace {

namespace fs = std::filesystem;

/// What a made-up input has along a free axis other than the batch.
constexpr int64_t kFreeLength = 256;
/// A model's word alone makes up no more values than this, for all its inputs together.
constexpr int64_t kMaxGuessedElements = 1 << 26;

constexpr std::string_view kExtensions[] = {".npy", ".json", ".jpg", ".jpeg",
                                            ".png", ".gif",  ".bmp", ".webp"};

/// A graph's input goes by its name with or without ":0". Any other name is left for the model to judge.
TensorInfo inputNamed(const Model& model, const std::string& name) {
  for (const TensorInfo& input : model.inputs()) {
    if (input.name == name || input.name == name + ":0" || input.name + ":0" == name) return input;
  }
  return {name};
}

/// Gives each VALUE or NAME=VALUE an input. Those without a name take the remaining inputs in order.
std::map<std::string, std::string> assignToInputs(const Model& model,
                                                  const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> assigned;
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    std::error_code ignored;
    if (equals == std::string::npos || fs::exists(argument, ignored)) {
      unnamed.push_back(argument);
      continue;
    }
    const std::string name = inputNamed(model, argument.substr(0, equals)).name;
    if (!assigned.emplace(name, argument.substr(equals + 1)).second) {
      fail(argument, "that input is given twice");
    }
  }
  auto input = model.inputs().begin();
  for (const std::string& argument : unnamed) {
    while (input != model.inputs().end() && assigned.contains(input->name)) ++input;
    if (input == model.inputs().end()) {
      fail(argument, "one input too many: the model has {}", model.inputs().size());
    }
    assigned.emplace(input->name, argument);
  }
  return assigned;
}

std::vector<fs::path> filesIn(const std::string& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string extension = io::toLowerCase(entry.path().extension());
    const bool isKnown =
        std::find(std::begin(kExtensions), std::end(kExtensions), extension) != std::end(kExtensions);
    if (isKnown && !entry.is_directory() && !entry.path().filename().string().starts_with('.')) {
      files.push_back(entry);
    }
  }
  if (files.empty()) fail(folder, "the folder holds no .npy, JSON or image file");
  std::sort(files.begin(), files.end());
  return files;
}

/// What an input asks of an image. -1 leaves a length free.
struct ImageLayout {
  int64_t height = -1;
  int64_t width = -1;
  int64_t channels = 3;
  /// Takes [height, width, channels] to the input's layout.
  Tensor (*arrange)(const Tensor&) = [](const Tensor& image) { return expandDims(image); };
  bool isChannelsFirst = false;
};

ImageLayout layoutOf(const TensorInfo& input) {
  if (!input.shape || input.shape->empty()) return {};
  const Shape& shape = *input.shape;
  const auto isDepth = [](int64_t length) { return length >= 1 && length <= 4; };
  if (shape.size() == 4 && isDepth(shape[3])) return {shape[1], shape[2], shape[3]};
  if (shape.size() == 4 && isDepth(shape[1])) {
    return {shape[2], shape[3], shape[1],
            [](const Tensor& image) { return expandDims(transpose(image, {2, 0, 1})); }, true};
  }
  if (shape.size() == 4 && shape[3] < 0) return {shape[1], shape[2]};
  if (shape.size() == 3 && isDepth(shape[2])) return {shape[0], shape[1], shape[2], clone};
  if (shape.size() == 3) {
    return {shape[1], shape[2], 1, [](const Tensor& image) { return transpose(image, {2, 0, 1}); }, true};
  }
  fail(formatText("input '{}'", input.name), "has shape {}, which no image fits", toString(shape));
}

/// A GIF decodes to RGB whatever is asked for.
Tensor withChannels(Tensor image, int64_t channels) {
  if (image.shape()[2] == channels) return image;
  if (channels < 3) image = image::rgbToGrayscale(image);
  return channels % 2 == 0 ? pad(image, {{0, 0}, {0, 0}, {0, 1}}, 255) : image;
}

Tensor readImage(std::span<const std::byte> file, const TensorInfo& input, const InputOptions& options) {
  const ImageLayout layout = layoutOf(input);
  const bool mayShrink = options.resize && layout.height > 0 && layout.width > 0;
  Tensor image = decodeImage(file, {.channels = static_cast<int>(layout.channels),
                                    .expandAnimations = false,
                                    .sufficientSide = mayShrink ? std::max(layout.height, layout.width) : 0});
  image = withChannels(image, layout.channels);
  const image::Size given{image.shape()[0], image.shape()[1]};
  const image::Size needed{layout.height < 0 ? given[0] : layout.height,
                           layout.width < 0 ? given[1] : layout.width};
  if (given != needed && !options.resize) {
    fail(formatText("input '{}'", input.name),
         "needs {}x{} pixels, but the image has {}x{}; --resize stretches it to fit", needed[1], needed[0],
         given[1], given[0]);
  }
  if (given != needed) image = image::resizeBilinear(image, needed, {.halfPixelCenters = true});

  const DType dtype = input.dtype.value_or(DType::Float32);
  const PixelRange range = pixelRangeFor(dtype, options);
  image = image / (255 / (range.high - range.low)) + range.low;
  return layout.arrange(dtype == DType::Int32 ? cast(round(image), dtype) : image);
}

/// Lets a file hold one example without its batch axis, and whole numbers as floats.
Tensor adapt(Tensor x, const TensorInfo& input) {
  if (input.shape && std::ssize(*input.shape) == x.rank() + 1) x = expandDims(x);
  if (input.dtype != DType::Int32 || x.dtype() != DType::Float32) return x;
  Tensor whole = cast(x, DType::Int32);
  return whole.data<double>() == x.data<double>() ? whole : x;
}

bool startsAsJsonList(std::string_view text) {
  constexpr std::string_view kSpacesAndByteOrderMarks(" \t\r\n\xef\xbb\xbf\xfe\xff\0", 10);
  const size_t first = text.find_first_not_of(kSpacesAndByteOrderMarks);
  return first < text.size() && text[first] == '[';
}

Tensor readInput(const std::string& path, const TensorInfo& input, const InputOptions& options) {
  const std::string contents = io::readFile(path, path.ends_with(".json") ? kMaxJsonBytes : INT64_MAX);
  return decodeInput(path, contents, input, options);
}

Shape parseShape(const std::string& lengths) {
  try {
    return decodeJsonTensor(lengths.starts_with('[') ? lengths : "[" + lengths + "]", DType::Int32)
        .data<int64_t>();
  } catch (const Error&) {
    fail("--shape", "needs lengths such as 1,224,224,3, but got '{}'", lengths);
  }
}

/// Adds its size to `guessedElements`.
Shape guessShape(const TensorInfo& input, int64_t& guessedElements) {
  Shape shape = input.shape.value_or(Shape());
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (shape.size() >= 4 && shape.back() < 0) {
    const ImageLayout layout = shape.size() == 4 ? layoutOf(input) : ImageLayout();
    if (!layout.isChannelsFirst) shape.back() = layout.channels;
  }
  std::replace_if(shape.begin(), shape.end(), [](int64_t length) { return length < 0; }, kFreeLength);
  const std::string name = formatText("input '{}'", input.name);
  guessedElements += checkedSize(name, shape);
  if (guessedElements > kMaxGuessedElements) {
    fail(name, "shape {} is too large to make up unasked; --shape asks for it", toString(shape));
  }
  return shape;
}

}  // namespace

std::vector<Example> listExamples(const Model& model, const InputOptions& options) {
  const InputFiles given = assignToInputs(model, options.files);
  std::vector<Example> examples;
  for (const auto& [input, path] : given) {
    if (!io::isFolder(path)) continue;
    const std::vector<fs::path> files = filesIn(path);
    if (examples.empty()) {
      for (const fs::path& file : files) examples.push_back({file.filename(), given});
    }
    if (files.size() != examples.size()) {
      fail(path, "the folder has {} files, but another has {}", files.size(), examples.size());
    }
    for (size_t index = 0; index < files.size(); ++index) examples[index].files[input] = files[index];
  }
  if (examples.empty()) examples.push_back({"", given});
  return examples;
}

Tensor decodeInput(const std::string& path, std::string_view contents, const TensorInfo& input,
                   const InputOptions& options) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(contents));
  return io::attributeErrors(path, [&] {
    if (contents.starts_with("\x93NUMPY") || path.ends_with(".npy")) return adapt(decodeNpy(bytes), input);
    if (path.ends_with(".json") || startsAsJsonList(contents)) {
      return adapt(decodeJsonTensor(contents, input.dtype), input);
    }
    return readImage(bytes, input, options);
  });
}

NamedTensors readInputs(const Model& model, const InputFiles& files, const InputOptions& options) {
  NamedTensors inputs;
  for (const auto& [name, path] : files) inputs[name] = readInput(path, inputNamed(model, name), options);
  return inputs;
}

NamedTensors completeInputs(const Model& model, NamedTensors given, const InputOptions& options) {
  const std::map<std::string, std::string> shapes = assignToInputs(model, options.shapes);
  for (const auto& [name, lengths] : shapes) {
    const auto isNamed = [&wanted = name](const TensorInfo& input) { return input.name == wanted; };
    if (std::none_of(model.inputs().begin(), model.inputs().end(), isNamed)) {
      fail("--shape", "the model has no input named '{}'", name);
    }
  }
  int64_t guessedElements = 0;
  for (const TensorInfo& input : model.inputs()) {
    if (given.contains(input.name)) continue;
    const Shape shape =
        shapes.contains(input.name) ? parseShape(shapes.at(input.name)) : guessShape(input, guessedElements);
    const DType dtype = input.dtype.value_or(DType::Float32);
    // Integers may be indices, of which only zero is sure to be valid.
    given[input.name] = dtype == DType::Float32 ? randomUniform(shape, 0, 1, dtype, 1) : zeros(shape, dtype);
  }
  return given;
}

void computeAll(const NamedTensors& tensors) {
  for (const auto& [name, value] : tensors) {
    if (value.dtype() != DType::String) runtime::hostWords(value);
  }
}

PixelRange pixelRangeFor(DType dtype, const InputOptions& options) {
  return options.scale.value_or(PixelRange{0, dtype == DType::Int32 ? 255.0 : 1.0});
}

}  // namespace pentad::cli
