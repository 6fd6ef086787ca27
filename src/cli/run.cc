#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <future>
#include <optional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/feeder.h"
#include "cli/run_station.h"
#include "cli/video_flags.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/stop.h"
#include "io/files.h"
#include "pipeline/loading/threads.h"

namespace foveal::cli {
namespace {

/// How long a stop waits for the reading to end. A camera is told that its session is over.
constexpr std::chrono::milliseconds kLiveStopTimeout{2'000};
constexpr std::chrono::milliseconds kFileStopTimeout{200};

struct RunCommand {
  RecipeFlags recipe;
  std::vector<Address> inputs;
  std::string raw;
  std::string draw;
  std::string output;
  RecordFlags records;
  SourceOptions sources;
};

SourceOptions checked_sources(const RunCommand& command) {
  SourceOptions sources = command.sources;
  sources.raw = command.raw.empty() ? std::nullopt : std::optional(RawFormat::parse(command.raw));
  video::validate(sources.video);
  sources.video.stop = &stop::is_requested();
  require(sources.frames >= 0, "--frames cannot be {}", sources.frames);
  require(sources.seconds.value_or(1) > 0, "--seconds must be above 0");
  require(sources.reconnect.value_or(0) >= 0, "--reconnect must be 0 or more seconds, or inf");
  return sources;
}

/// Few frames get all the threads among them, and so does each camera's one frame in flight.
int max_streams(const InputList& inputs, const SourceOptions& sources, const RunOptions& run) {
  std::error_code unknown;
  const bool has_many_frames = sources.raw
                                   ? std::filesystem::file_size(inputs.all.front().shown(),
                                                                unknown) > sources.raw->frame_size()
                                   : inputs.videos > 0;
  const bool is_unbounded = inputs.are_live ? run.streams > 0 : has_many_frames;
  return is_unbounded ? INT_MAX
                      : static_cast<int>(std::min<std::size_t>(inputs.all.size(), INT_MAX));
}

/// Each decoder takes a thread from the budget, up to half of it. Of under four threads, the model
/// cannot spare one for a decoder that mostly waits.
void leave_threads_for(int decoders, Recipe& recipe) {
  const int budget = resolve_threads(read_settings(recipe.keys().main));
  if (decoders > 0 && budget >= 4) {
    recipe.set("run.threads", std::to_string(budget - std::min(decoders, budget / 2)));
  }
}

/// A frame that waits grows old, so the queue holds only enough to ride out a hiccup.
void shorten_queue(std::size_t sources, const RunOptions& run, Recipe& recipe) {
  if (!recipe.get("engine.queue")) {
    recipe.set("engine.queue", std::to_string(std::max<std::size_t>(2 * sources, run.batch)));
  }
}

void hint_at_flags(const Description& recipe, const FileSaver& saver) {
  const std::vector<Column> columns = recipe.columns();
  if (recipe.labels.empty() && std::ranges::count(columns, "label", &Column::key) > 0) {
    console().note("the model names no classes, so they go by number; --labels FILE names them");
  }
  if (const auto image = std::ranges::find(columns, Column::Kind::image, &Column::kind);
      image != columns.end() && saver.folders().empty()) {
    console().note(fmt::format("--output DIR saves the {}s", image->name));
  }
}

std::unique_ptr<DrawnVideo> open_video(const std::string& path, const InputList& inputs) {
  require(!inputs.are_live || inputs.all.size() == 1, "--draw {} takes one live source, not {}",
          path, inputs.all.size());
  for (const InputSpec& input : inputs.all) {
    refuse_to_overwrite(path, {input.shown()});
  }
  return std::make_unique<DrawnVideo>(path);
}

void require_only_station_flags(const RunCommand& command, const Recipe& recipe) {
  const SourceOptions& sources = command.sources;
  const RecordFlags& records = command.records;
  const std::string files =
      command.raw + command.draw + command.output + records.yolo + records.coco + records.resume;
  require(!has_table(recipe.keys().main, "source") ||
              (files.empty() && !sources.seconds && !sources.reconnect &&
               sources.video.ffmpeg.empty() && sources.video.timeout == video::Options().timeout),
          "of the flags for inputs and outputs, a recipe's own sources take only --frames; the "
          "others need an INPUT");
}

int run(const RunCommand& command, bool json) {
  stop::take_signals();
  Recipe recipe = command.recipe.load();
  SourceOptions sources = checked_sources(command);
  if (command.inputs.empty()) {
    require_only_station_flags(command, recipe);
    return run_station(recipe, sources.frames, json);
  }
  const bool draws_video = video::names_video_file(command.draw);
  require(!draws_video || command.records.resume.empty(),
          "--resume cannot add to a video; give --draw a folder");
  FileSaver saver(draws_video ? "" : command.draw, command.output);
  const InputList inputs = list_inputs(command.inputs, sources.raw.has_value(), saver.folders());

  const std::unique_ptr video = draws_video ? open_video(command.draw, inputs) : nullptr;
  const RunOptions stated = read_settings(recipe.keys().main).run;
  const int decoders = std::min(inputs.videos, inputs.are_live ? inputs.videos : 1);
  sources.video.threads = resolve_threads(read_settings(recipe.keys().main));
  leave_threads_for(decoders, recipe);
  if (inputs.are_live) {
    shorten_queue(inputs.all.size(), stated, recipe);
  }
  Engine engine(recipe, max_streams(inputs, sources, stated));
  sources.reading = engine.description().reading.options;
  Records records(command.records, engine.description(), inputs, sources.raw.has_value(), [&] {
    return identity_of(recipe, engine.description(),
                       {command.draw, command.output, command.records.yolo});
  });
  const std::vector were_ok = records.take_over(inputs);
  Reporter reporter(engine.description(), inputs, json, sources.raw.has_value());
  reporter.add_earlier(were_ok);
  Feeder feeder(engine, sources, saver, video.get(), records, reporter);
  stop::begin_work(stop::describe_in_flight);
  // On a thread of its own, since a read may not return for as long as a pipe's writer likes.
  std::atomic<bool> has_fed_all = false;
  std::future feeding = std::async(std::launch::async, [&] {
    std::optional failure = error_of([&] { feeder.feed(inputs); });
    has_fed_all = !stop::is_requested();
    stop::request();
    if (failure) {
      throw Error(*failure);
    }
  });
  stop::await_request();
  engine.close();
  feeder.finish();
  engine.drain();
  if (const std::optional error = video ? error_of([&] { video->finish(); }) : std::nullopt) {
    reporter.add_error(*error);
  }
  const bool is_interrupted = stop::cause() != 0 || console().has_failed();
  const bool is_feeder_blocked =
      is_interrupted && feeding.wait_for(inputs.are_live ? kLiveStopTimeout : kFileStopTimeout) ==
                            std::future_status::timeout;
  if (!is_feeder_blocked) {
    feeding.get();
  }
  hint_at_flags(engine.description(), saver);
  const int status = reporter.finish(engine.status(), decoders);
  // Files that were left out must not look like a run that went well.
  const bool is_cut_short = console().is_closed() || (!inputs.are_live && !has_fed_all);
  records.finish(is_cut_short);
  if (status == 0 && is_cut_short) {
    stop::die_of(console().is_closed() ? SIGPIPE : stop::cause());
  }
  if (is_feeder_blocked) {
    std::_Exit(status);
  }
  return status;
}

}  // namespace

Action declare_run(Flags& flags) {
  const auto command = std::make_shared<RunCommand>();
  SourceOptions& sources = command->sources;
  flags.add_recipe(command->recipe);
  flags.add_thresholds(command->recipe);
  flags.add({"INPUT", "", &command->inputs,
             "Images, folders, - for standard input, videos, rtsp:// addresses or /dev/videoN; "
             "default: the recipe's sources"});
  flags.add({"--draw", "DIR", &command->draw,
             "Save each image with its result drawn on it; FILE.mp4 saves a video"});
  flags.add({"-o,--output", "DIR", &command->output,
             "Save masks as PNG and raw outputs as .npy; default: the --draw folder"});
  flags.add({"--yolo", "DIR", &command->records.yolo, "Save the detections as YOLO label files"});
  flags.add({"--coco", "FILE", &command->records.coco, "Save them as a COCO JSON file"});
  flags.add({"--resume", "FILE", &command->records.resume,
             "Keep the results in this file, and skip the images that it has already"});
  flags.add_raw(command->raw);
  flags.add({"--frames", "N", &sources.frames, "Take at most this many from each file or video"});
  flags.add({"--seconds", "S", &sources.seconds, "Take at most this much of each video"});
  flags.add({"--reconnect", "S", &sources.reconnect,
             "Try a live source for this long; default: for ever once it has worked"});
  add_video_flags(flags, sources.video);
  return [command](bool json) { return run(*command, json); };
}

}  // namespace foveal::cli
