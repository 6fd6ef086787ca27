#include "cli/feeder.h"

#include <atomic>
#include <csignal>
#include <future>

#include "cli/console.h"
#include "core/fail.h"
#include "io/image_reader.h"
#include "io/video/live.h"
#include "pipeline/reading.h"

namespace foveal::cli {
namespace {

std::atomic<bool> live_run_is_over = false;

/// A second signal of a kind ends the process at once.
void end_live_run_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { live_run_is_over = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

Feeder::Feeder(OrderedEngine& engine, Saver& saver, Reporter& reporter, FeedOptions options)
    : engine_(engine),
      saver_(saver),
      reporter_(reporter),
      options_(std::move(options)),
      reading_(reading_of(engine.description().settings)) {}

void Feeder::feed(const RunInputs& inputs) {
  if (inputs.are_live) {
    return feed_live(inputs);
  }
  for (const RunInput& input : inputs.all) {
    console().check();
    if (options_.raw) {
      feed_raw(input, claim_names(input), *options_.raw);
    } else if (input.medium) {
      feed_video(input, claim_names(input), *input.medium);
    } else {
      feed_images(input);
    }
  }
}

Feeder::Names Feeder::claim_names(const RunInput& input, bool has_frames) {
  std::string stem = input.path == "-" ? "stdin" : input.path.substr(input.folder_length);
  stem = video::is_live(input.medium) ? video::file_stem_of(input.path)
                                      : std::filesystem::path(stem).replace_extension().string();
  return {input.shown(), saver_.claim_name(stem, has_frames)};
}

bool Feeder::takes_frame(std::size_t number) const {
  return options_.frames == 0 || std::cmp_less(number, options_.frames);
}

void Feeder::feed_images(const RunInput& input) {
  ImageReader reader(input.path, reading_);
  Names names;
  for (std::size_t number = 0; takes_frame(number); ++number) {
    console().check();
    Stopwatch stopwatch;
    ImageReader::Decode decode = reader.next();
    if (!decode) {
      return;
    }
    // Pages and an animation's frames have been decoded by now.
    const double read_ms = reader.has_several() ? stopwatch.lap() : 0;
    if (number == 0) {
      names = claim_names(input, reader.has_several());
    }
    auto read = [decode = std::move(decode)](const Settings& settings) {
      return decode(reduction_for(settings.preprocess, settings.reduce));
    };
    const Source source{input.path, reader.has_several() ? std::optional(number) : std::nullopt};
    engine_.submit(job_for(source, names, std::move(read), read_ms));
  }
}

void Feeder::feed_raw(const RunInput& input, const Names& names, const RawFormat& format) {
  std::optional<RawReader> reader;
  for (std::size_t number = 0; takes_frame(number); ++number) {
    console().check();
    const Source source{names.source, number};
    std::optional<Image> frame;
    if (const std::optional error = error_of([&] {
          frame = (reader ? *reader : reader.emplace(input.path, format, reading_.max_megapixels))
                      .next();
        })) {
      return in_turn(false, [=, why = *error](Reporter& reporter) { reporter.add(source, why); });
    }
    if (!frame) {
      return;
    }
    engine_.submit(job_for(source, names, [image = *frame](const Settings&) { return image; }));
  }
}

void Feeder::feed_video(const RunInput& input, const Names& names, video::Medium medium) {
  if (medium == video::Medium::file) {
    video::Reader reader(input.path, medium, options_.video, reading_);
    return feed_frames(names, false, [&] { return reader.next(); });
  }
  const auto on_outage = [&](const Error& error) {
    in_turn(true, [=, source = Source{names.source}](Reporter& reporter) {
      reporter.add_outage(source, error);
    });
  };
  video::LiveReader reader(input.path, medium, options_.video, reading_, options_.reconnect,
                           on_outage);
  feed_frames(names, true, [&] { return reader.next(); });
}

void Feeder::feed_live(const RunInputs& inputs) {
  options_.video.stop = &live_run_is_over;
  end_live_run_on_signals();
  // Any other error than a source's own ends the whole run.
  const auto or_end_all = [](const std::function<void()>& work) {
    std::optional error = error_of(work);
    if (error) {
      live_run_is_over = true;
    }
    return error;
  };
  std::vector<std::future<std::optional<Error>>> readers;
  std::optional failure = or_end_all([&] {
    for (const RunInput& input : inputs.all) {
      readers.push_back(
          std::async(std::launch::async, or_end_all, [this, &input, names = claim_names(input)] {
            feed_video(input, names, input.medium.value_or(video::Medium::rtsp));
          }));
    }
  });
  for (auto& reader : readers) {
    const std::optional error = reader.get();
    failure = failure ? failure : error;
  }
  if (failure) {
    throw Error(*failure);
  }
}

void Feeder::feed_frames(const Names& names, bool is_live,
                         const std::function<std::optional<video::VideoFrame>()>& next) {
  for (std::size_t number = 0; takes_frame(number); ++number) {
    console().check();
    Source source{names.source, number};
    std::optional<video::VideoFrame> frame;
    if (const std::optional error = error_of([&] { frame = next(); })) {
      return in_turn(is_live, [=, why = *error](Reporter& reporter) { reporter.add(source, why); });
    }
    if (!frame || (options_.seconds && frame->time >= *options_.seconds)) {
      return;
    }
    if (!frame->left_out.empty()) {
      tell_of_unjudged(names.source, frame->left_out);
    }
    if (!frame->loss.empty()) {
      in_turn(is_live, [=, why = Error(ErrorCode::dropped, frame->loss)](Reporter& reporter) {
        reporter.add(source, why);
      });
      continue;
    }
    source.time = frame->time;
    Job job = job_for(
        source, names, [stored = *frame](const Settings&) { return stored.upright(); }, frame->ms);
    job.when_full = is_live ? WhenFull::drop_oldest : WhenFull::wait;
    engine_.submit(std::move(job));
  }
}

void Feeder::tell_of_unjudged(const std::string& video, const std::string& what) {
  const Error error(ErrorCode::bad_image, fmt::format("{}: {}", video, what));
  if (reading_.is_judged) {
    in_turn(false, [=](Reporter& reporter) { reporter.add({video}, error); });
  } else {
    warn(error.what());
  }
}

Job Feeder::job_for(Source source, const Names& names, decltype(Job::read) read, double read_ms) {
  // It gains the names of the files that are saved.
  const auto shared = std::make_shared<Source>(source);
  return {.read = std::move(read),
          .finish = [&saver = saver_, shared, name = names.files](
                        const Frame& frame,
                        const Result& result) { saver.save(name, frame, result, *shared); },
          .deliver =
              [&reporter = reporter_, shared, read_ms](Outcome outcome) {
                if (auto* result = std::get_if<Result>(&outcome)) {
                  result->ms.read += read_ms;
                }
                reporter.add(*shared, outcome);
              },
          .source = std::move(source)};
}

void Feeder::in_turn(bool is_live, std::function<void(Reporter&)> report) {
  engine_.submit({
      .read = [](const Settings&) -> Frame { throw Error(ErrorCode::dropped, "it has no frame"); },
      .deliver = [&reporter = reporter_,
                  report = std::move(report)](const Outcome&) { report(reporter); },
      // Urgent jobs have a queue of their own, so this one takes no frame's place.
      .request = {.urgent = is_live},
      .when_full = is_live ? WhenFull::drop_oldest : WhenFull::wait,
  });
}

}  // namespace foveal::cli
