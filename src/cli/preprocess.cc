#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/tensors.h"
#include "core/text.h"
#include "foveal/simd.h"
#include "io/raw.h"
#include "ops/plan.h"
#include "pipeline/settings.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

Image read_input(const PreprocessCommand& command, const ReadOptions& options) {
  if (command.raw.empty()) {
    return read_image(command.input, options);
  }
  RawReader reader(command.input, RawFormat::parse(command.raw), options.max_megapixels);
  const std::optional<Image> first = reader.next();
  if (!first || reader.next()) {
    fail(ErrorCode::bad_image, "{} holds more than one frame of {}; check --raw, or cut one out",
         command.input, command.raw);
  }
  return *first;
}

/// The same pixels before they are normalised.
void write_picture(const fs::path& path, const Image& frame, const PreprocessOptions& options) {
  const Tensor pixels = Preprocessor(ops::as_pixels(options, DType::u8, Layout::nhwc)).run(frame);
  const ImageSpec spec{ops::pixel_format(options.channels), static_cast<int>(pixels.shape()[2]),
                       static_cast<int>(pixels.shape()[1])};
  write_image(path, ImageView::over(spec, static_cast<const std::uint8_t*>(pixels.view().data),
                                    pixels.bytes().size()));
}

double median_ms(Preprocessor& preprocessor, const Image& frame, const Tensor& out, int repeat) {
  std::vector<double> times(repeat);
  Stopwatch stopwatch;
  for (double& time : times) {
    preprocessor.run(frame, out);
    time = stopwatch.lap();
  }
  std::ranges::nth_element(times, times.begin() + repeat / 2);
  return times[repeat / 2];
}

}  // namespace

int preprocess(const PreprocessCommand& command, bool json) {
  const std::string extension = lowercase(fs::path(command.output).extension().string());
  require(extension == ".npy" || extension == ".png", "the output must end in .npy or .png: {}",
          command.output);
  std::error_code absent;
  require(!fs::equivalent(command.input, command.output, absent),
          "the output would overwrite the input {}", command.input);
  const Recipe recipe = command.recipe.load();
  const PreprocessOptions options = recipe.preprocess_options();
  const Image frame = read_input(command, recipe.read_options());

  Preprocessor preprocessor(options, resolve(recipe.keys().main).run.threads);
  const Tensor tensor = preprocessor.run(frame);
  if (extension == ".npy") {
    write_npy(command.output, tensor);
  } else {
    write_picture(command.output, frame, options);
  }

  const Rect placed = preprocessor.geometry(frame.size()).placed;
  Json line{{"source", command.input},
            {"width", frame.width},
            {"height", frame.height},
            {"output", command.output},
            {"dtype", name(tensor.dtype())},
            {"shape", tensor.shape()},
            {"resized", {placed.width, placed.height}},
            {"offset", {placed.x, placed.y}},
            {"simd", simd_target()}};
  std::string text =
      fmt::format("{}: {} {}, from {}x{} resized to {}x{} and placed at ({}, {})\n",
                  printable(command.output), name(tensor.dtype()), describe(tensor.shape()),
                  frame.width, frame.height, placed.width, placed.height, placed.x, placed.y);
  if (command.repeat > 0) {
    const double ms = median_ms(preprocessor, frame, tensor, command.repeat);
    line["ms"] = {{"preprocess", rounded(ms, 4)}};
    text += fmt::format("{:.3f} ms, the median of {} runs with {}\n", ms, command.repeat,
                        simd_target());
  }
  console().print(json ? to_line(line) : text);
  return 0;
}

}  // namespace foveal::cli
