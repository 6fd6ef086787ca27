#include "cli/feeder.h"

#include <future>

#include "cli/console.h"
#include "core/fail.h"
#include "core/stop.h"
#include "io/image_reader.h"
#include "io/video/live.h"
#include "pipeline/reading.h"

namespace foveal::cli {

Feeder::Feeder(OrderedEngine& engine, Saver& saver, Reporter& reporter, FeedOptions options)
    : engine_(engine),
      saver_(saver),
      reporter_(reporter),
      options_(std::move(options)),
      reading_(reading_of(engine.description().settings)) {
  options_.video.stop = &stop::is_requested();
}

void Feeder::feed(const RunInputs& inputs) {
  if (inputs.are_live) {
    return feed_live(inputs);
  }
  for (const RunInput& input : inputs.all) {
    if (stop::is_requested()) {
      return;
    }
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
  std::string stem = input.shown() == "-" ? "stdin" : input.shown().substr(input.folder_length);
  stem = video::is_live(input.medium) ? video::file_stem_of(input.address)
                                      : std::filesystem::path(stem).replace_extension().string();
  return {input.shown(), saver_.claim_name(stem, has_frames)};
}

bool Feeder::takes_frame(std::size_t number) const {
  return !stop::is_requested() && (options_.frames == 0 || std::cmp_less(number, options_.frames));
}

void Feeder::feed_images(const RunInput& input) {
  ImageReader reader(input.shown(), reading_);
  Names names;
  for (std::size_t number = 0; takes_frame(number); ++number) {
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
    const Source source{input.shown(), reader.has_several() ? std::optional(number) : std::nullopt};
    submit(source, names, std::move(read), read_ms);
  }
}

void Feeder::feed_raw(const RunInput& input, const Names& names, const RawFormat& format) {
  std::optional<RawReader> reader;
  for (std::size_t number = 0; takes_frame(number); ++number) {
    const Source source{names.source, number};
    std::optional<Image> frame;
    if (const std::optional error = error_of([&] {
          frame =
              (reader ? *reader : reader.emplace(input.shown(), format, reading_.max_megapixels))
                  .next();
        })) {
      return report(source, *error);
    }
    if (!frame) {
      return;
    }
    submit(source, names, [image = *frame](const Settings&) { return image; });
  }
}

void Feeder::feed_video(const RunInput& input, const Names& names, video::Medium medium) {
  if (medium == video::Medium::file) {
    video::Reader reader(input.address, medium, options_.video, reading_);
    return feed_frames(names, false, [&] { return reader.next(); });
  }
  const auto on_outage = [&](const Error& error) {
    engine_.post([&reporter = reporter_, source = Source{names.source}, error] {
      reporter.add_outage(source, error);
    });
  };
  video::LiveReader reader(input.address, medium, options_.video, reading_, options_.reconnect,
                           on_outage);
  feed_frames(names, true, [&] { return reader.next(); });
}

void Feeder::feed_live(const RunInputs& inputs) {
  if (engine_.description().settings.engine.deadline_ms > 0) {
    Console::shorten_pipe();
  }
  // Any other error than a source's own ends the whole run.
  const auto or_end_all = [](const std::function<void()>& work) {
    std::optional error = error_of(work);
    if (error) {
      stop::request();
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
    Source source{names.source, number};
    std::optional<video::VideoFrame> frame;
    if (const std::optional error = error_of([&] { frame = next(); })) {
      // The stop interrupts a read.
      return stop::is_requested() ? void() : report(source, *error);
    }
    if (!frame || (options_.seconds && frame->time >= *options_.seconds)) {
      return;
    }
    if (!frame->left_out.empty()) {
      tell_of_unjudged(names.source, frame->left_out);
    }
    if (!frame->loss.empty()) {
      report(source, {ErrorCode::dropped, frame->loss});
      continue;
    }
    source.time = frame->time;
    submit(
        source, names, [stored = *frame](const Settings&) { return stored.upright(); }, frame->ms,
        is_live ? std::optional(frame->arrived) : std::nullopt);
  }
}

void Feeder::tell_of_unjudged(const std::string& video, const std::string& what) {
  const Error error(ErrorCode::bad_image, fmt::format("{}: {}", video, what));
  if (reading_.is_judged) {
    report({video}, error);
  } else {
    warn(error.what());
  }
}

void Feeder::submit(Source source, const Names& names, decltype(Job::read) read, double read_ms,
                    std::optional<Clock::time_point> arrived) {
  // It gains the names of the files that are saved.
  const auto shared = std::make_shared<Source>(source);
  Job job{.read = std::move(read), .source = std::move(source)};
  job.finish = [&saver = saver_, shared, name = names.files](const Frame& frame,
                                                             const Result& result) {
    saver.save(name, frame, result, *shared);
  };
  job.note_reject = [shared](const Reject& reject) { shared->reject = reject; };
  Deadline deadline;
  if (arrived) {
    job.when_full = WhenFull::drop_oldest;
    job.arrived = *arrived;
    deadline = Deadline(job, engine_.description().settings.engine);
  }
  job.deliver = [&reporter = reporter_, shared, read_ms, deadline](Outcome outcome) {
    if (auto* result = std::get_if<Result>(&outcome)) {
      result->ms.read += read_ms;
    }
    if (deadline.is_set()) {
      console().await_reader();
      deadline.enforce(outcome, "before its result could be printed");
    }
    reporter.add(*shared, outcome);
  };
  engine_.submit(std::move(job));
}

void Feeder::report(const Source& source, const Error& error) {
  engine_.post([&reporter = reporter_, source, error] { reporter.add(source, error); });
}

}  // namespace foveal::cli
