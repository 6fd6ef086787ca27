#include <algorithm>
#include <climits>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/saver.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/stopwatch.h"
#include "engine/json.h"
#include "engine/ordered_engine.h"
#include "foveal/simd.h"
#include "io/folders.h"
#include "io/raw.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

struct RunCommand {
  RecipeFlags recipe;
  std::vector<std::string> inputs;
  std::string raw;
  std::string draw;
  std::string output;
};

struct Input {
  std::string path;
  /// How much of the path is the folder that was given.
  std::size_t folder_length;
};

struct Inputs {
  std::vector<Input> files;
  std::size_t passed_over = 0;
};

Inputs find_inputs(const RunCommand& command, const Saver& saver) {
  require(std::ranges::count(command.inputs, "-") <= 1, "standard input can be read only once");
  Inputs inputs;
  for (const std::string& given : command.inputs) {
    if (given != "-") {
      saver.require_apart_from(given);
    }
    if (std::error_code absent; !fs::is_directory(given, absent)) {
      inputs.files.push_back({given, given.rfind('/') + 1});
      continue;
    }
    FolderListing listing = list_folder(given, {!command.raw.empty(), saver.folders()});
    inputs.passed_over += listing.passed_over;
    inputs.files.reserve(inputs.files.size() + listing.files.size());
    for (std::string& file : listing.files) {
      const std::size_t folder_length = file.find_first_not_of('/', given.size());
      inputs.files.push_back({std::move(file), folder_length});
    }
  }
  if (inputs.files.empty()) {
    fail(ErrorCode::bad_image, "there are no images in {}; other files: {}", command.inputs.front(),
         inputs.passed_over);
  }
  return inputs;
}

/// Prints outcomes as they are delivered, and keeps the totals.
class Reporter {
 public:
  Reporter(const Description& recipe, const Inputs& inputs, bool json, bool frames)
      : recipe_(recipe), total_(frames ? 0 : inputs.files.size()) {
    if (!json) {
      const auto length = [](const Input& input) { return input.path.size(); };
      const std::size_t longest = length(std::ranges::max(inputs.files, {}, length));
      console().print(table_.emplace(recipe, longest + (frames ? 5 : 0)).heading());
    }
    console().progress(0, total_);
  }

  void add(const Source& source, const Outcome& outcome) {
    console().print(table_ ? table_->rows(source, outcome)
                           : json_line(source, outcome, recipe_.settings));
    if (const auto* error = std::get_if<Error>(&outcome)) {
      console().note(fmt::format("error: {}", naming(source.path, *error).what()));
      status_ = std::max(status_, exit_status(error->code()));
      ++failed_;
    }
    console().progress(++done_, total_);
  }

  /// Prints the summary, and returns the exit status.
  int finish(std::size_t passed_over) {
    std::string text =
        fmt::format("{} in {:.2f} s", counted(done_, "image"), stopwatch_.lap() / 1e3);
    text += failed_ > 0 ? fmt::format(", {} failed", failed_) : "";
    text +=
        passed_over > 0 ? fmt::format(", {} passed over", counted(passed_over, "other file")) : "";
    console().note(fmt::format("{} ({} on {}, {}, {})", text, recipe_.backend, recipe_.device,
                               simd_target(), counted(recipe_.settings.run.threads, "thread")));
    return status_;
  }

 private:
  const Description& recipe_;
  std::optional<Table> table_;
  Stopwatch stopwatch_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  int status_ = 0;
};

using Read = decltype(Job::read);

/// Calls `submit(frame number, read)` for each frame of a headerless file, and for its error.
template <class Submit>
void read_frames(const std::string& path, const RawFormat& format, double max_megapixels,
                 const Submit& submit) {
  std::optional<RawReader> reader;
  for (std::size_t number = 0;; ++number) {
    std::optional<Image> frame;
    try {
      frame = (reader ? *reader : reader.emplace(path, format, max_megapixels)).next();
    } catch (const Error& error) {
      return submit(number, [error](const Settings&) -> Frame { throw error; });
    }
    if (!frame) {
      return;
    }
    submit(number, [image = *frame](const Settings&) { return image; });
  }
}

/// A single frame gets all the threads to itself.
int count_frames(const Inputs& inputs, const std::optional<RawFormat>& raw) {
  std::error_code unknown;
  if (raw && fs::file_size(inputs.files.front().path, unknown) >
                 buffer_size(raw->spec, raw->stride, raw->rows)) {
    return INT_MAX;
  }
  return static_cast<int>(std::min<std::size_t>(inputs.files.size(), INT_MAX));
}

void hint_at_flags(const Settings& settings, const Saver& saver) {
  if (settings.labels.empty() && settings.decode.type != DecodeType::raw) {
    console().note("the model names no classes, so they go by number; --labels FILE names them");
  }
  if (settings.decode.type == DecodeType::segment && saver.folders().empty()) {
    console().note("--output DIR saves the masks");
  }
}

int run(const RunCommand& command, bool json) {
  const Recipe recipe = command.recipe.load();
  const auto raw =
      command.raw.empty() ? std::nullopt : std::optional(RawFormat::parse(command.raw));
  Saver saver(command.draw, command.output);
  const Inputs inputs = find_inputs(command, saver);
  // Declared first, so that it outlives the jobs that an exception leaves in the engine.
  std::optional<Reporter> reporter;
  OrderedEngine engine(recipe, count_frames(inputs, raw), Duty::produce);
  reporter.emplace(engine.description(), inputs, json, raw.has_value());

  for (const Input& input : inputs.files) {
    const auto submit = [&](std::optional<std::size_t> frame, Read read) {
      console().check();
      const auto source = std::make_shared<Source>(Source{input.path, frame});
      const std::string name = saver.claim_name(input.path.substr(input.folder_length), *source);
      engine.submit(
          {std::move(read),
           [&saver, source, name](const Frame& image, const Result& result) {
             saver.save(name, image, result, *source);
           },
           [&reporter, source](const Outcome& outcome) { reporter->add(*source, outcome); },
           {},
           {},
           *source});
    };
    if (raw) {
      read_frames(input.path, *raw, engine.description().settings.input.max_megapixels, submit);
    } else {
      submit({}, [&input](const Settings& settings) { return read_frame(input.path, settings); });
    }
  }
  engine.drain();
  hint_at_flags(engine.description().settings, saver);
  return reporter->finish(inputs.passed_over);
}

}  // namespace

Action declare_run(Flags& flags) {
  const auto command = std::make_shared<RunCommand>();
  flags.add_recipe(command->recipe);
  flags.add({"INPUT", "", &command->inputs, "Images, folders, or - for standard input", kRequired});
  flags.add({"--draw", "DIR", &command->draw, "Save each image with its result drawn on it"});
  flags.add({"-o,--output", "DIR", &command->output,
             "Save masks as PNG and raw outputs as .npy; default: the --draw folder"});
  flags.add_raw(command->raw);
  return [command](bool json) { return run(*command, json); };
}

}  // namespace foveal::cli
