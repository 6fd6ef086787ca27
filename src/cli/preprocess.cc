#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/tensors.h"
#include "core/text.h"
#include "foveal/simd.h"
#include "io/depth.h"
#include "io/files.h"
#include "io/json.h"
#include "io/raw.h"
#include "io/unicode.h"
#include "ops/device/preprocessor.h"
#include "pipeline/loading/threads.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/seen.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

struct PreprocessCommand {
  RecipeFlags recipe;
  std::string input;
  std::string raw;
  std::string output;
  int repeat = 0;
};

Frame read_input(const PreprocessCommand& command, const ReadPlan& reading) {
  if (command.raw.empty()) {
    return read_frame(command.input, reading);
  }
  RawReader reader(command.input, RawFormat::parse(command.raw), reading.options.max_megapixels);
  const std::optional<Image> first = reader.next();
  if (!first || reader.next()) {
    fail(ErrorCode::bad_image, "{} holds more than one frame of {}; check --raw, or cut one out",
         command.input, command.raw);
  }
  return with_depth(*first, reading.options);
}

double median_of(std::vector<double> times) {
  const auto middle = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

/// Adds the median to the JSON line, and returns it as text.
std::string time_on_cpu(Preprocessor& preprocessor, const Image& frame, const Tensor& out,
                        int repeat, Json& line) {
  std::vector<double> times(repeat);
  Stopwatch stopwatch;
  for (double& time : times) {
    preprocessor.run(frame, out);
    time = stopwatch.lap();
  }
  const double ms = median_of(times);
  line["ms"] = {{"preprocess", rounded(ms, 4)}};
  return fmt::format("{:.3f} ms, the median of {} runs with {}\n", ms, repeat, simd_target());
}

std::string time_on_device(const PreprocessOptions& options, const Image& frame, const Tensor& out,
                           int repeat, Json& line) {
  const std::unique_ptr queue = ops::device::open_queue(options.device);
  ops::device::Preprocessor preprocessor(options, *queue);
  const ops::Piece piece{frame, options.region};
  Geometry geometry;
  std::array<std::vector<double>, 3> times;
  // The first run allocates.
  for (int run = 0; run <= repeat; ++run) {
    Stopwatch stopwatch;
    const auto ms = preprocessor.run({&piece, 1}, out, {&geometry, 1}, stopwatch);
    if (run > 0) {
      times[0].push_back(ms.upload);
      times[1].push_back(ms.kernel);
      times[2].push_back(ms.download);
    }
  }
  const std::array ms{median_of(times[0]), median_of(times[1]), median_of(times[2])};
  line["ms"] = {{"upload", rounded(ms[0], 4)},
                {"preprocess", rounded(ms[1], 4)},
                {"download", rounded(ms[2], 4)}};
  return fmt::format(
      "upload {:.3f} ms, kernel {:.3f} ms, download {:.3f} ms: the medians of {} "
      "runs on {}\n",
      ms[0], ms[1], ms[2], repeat, printable(queue->description()));
}

int preprocess(const PreprocessCommand& command, bool json) {
  const std::string extension = lowercase(fs::path(command.output).extension().string());
  require(extension == ".npy" || extension == ".png", "the output must end in .npy or .png: {}",
          command.output);
  require(command.repeat >= 0 && command.repeat <= 10'000'000,
          "--repeat must be from 1 to 10000000, not {}", command.repeat);
  refuse_to_overwrite(command.output, {command.input});
  const Recipe recipe = command.recipe.load();
  const Settings settings = read_settings(recipe.keys().main);
  const PreprocessOptions options = recipe.preprocess_options();
  const Image frame =
      read_input(command, {recipe.read_options(), reduction_for(options, settings.input.reduce)})
          .pixels;

  const Pinning pinning(cpus_to_pin(settings));
  Preprocessor preprocessor(options, settings.run.threads);
  const Tensor tensor = preprocessor.run(frame);
  if (extension == ".npy") {
    write_npy(command.output, tensor);
  } else {
    write_image(command.output, seen_by_model(frame, options));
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
            {"device", name(options.device)},
            {"simd", simd_target()}};
  std::string text =
      fmt::format("{}: {} {}, from {}x{} resized to {}x{} and placed at ({}, {})\n",
                  printable(command.output), name(tensor.dtype()), describe(tensor.shape()),
                  frame.width, frame.height, placed.width, placed.height, placed.x, placed.y);
  if (command.repeat > 0) {
    text += options.device == Device()
                ? time_on_cpu(preprocessor, frame, tensor, command.repeat, line)
                : time_on_device(options, frame, tensor, command.repeat, line);
  }
  console().print(json ? json_text(line) + '\n' : text);
  return 0;
}

}  // namespace

Action declare_preprocess(Flags& flags) {
  const auto command = std::make_shared<PreprocessCommand>();
  flags.add({"INPUT", "", &command->input, "An image, or - for standard input", kRequired});
  flags.add({"-o,--output", "FILE", &command->output, "A .npy for the tensor, or a .png to look at",
             kRequired});
  flags.add({"--recipe", "FILE", &command->recipe.path, "A recipe, or a bare model file"});
  flags.add({"--repeat", "N", &command->repeat, "Rerun the kernel and print its median time"});
  flags.add_raw(command->raw);
  flags.add_overrides(command->recipe, "preprocess.device");
  return [command](bool json) { return preprocess(*command, json); };
}

}  // namespace foveal::cli
