#include "cli/feeder.h"

#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "cli/console.h"
#include "core/errors.h"
#include "core/stop.h"

namespace foveal::cli {

void Feeder::feed(const InputList& inputs) {
  if (inputs.are_live) {
    return feed_live(inputs);
  }
  for (const InputSpec& input : inputs.all) {
    if (records_.is_done(input)) {
      saver_.claim_name(input.file_stem(), false);
    } else if (!stop::is_requested()) {
      feed_input(input, std::nullopt);
    }
  }
}

void Feeder::finish(const std::optional<std::string>& sequence) {
  engine_.finish([&reporter = reporter_](const SourceEnd& ending) { reporter.add(ending); },
                 sequence);
}

void Feeder::feed_live(const InputList& inputs) {
  if (engine_.queue().deadline_ms > 0) {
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
    for (const InputSpec& input : inputs.all) {
      readers.push_back(
          std::async(std::launch::async, or_end_all,
                     [this, &input, name = saver_.claim_name(input.file_stem(), true)] {
                       feed_input(input, name);
                       finish(input.shown());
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

void Feeder::feed_input(const InputSpec& input, std::optional<std::string> name) {
  const std::string stamp = records_.stamp_of(input);
  const std::unique_ptr<Source> source = open_source(input, options_);
  while (std::optional item = source->next()) {
    if (!name) {
      const bool has_frames = input.medium || item->origin.frame;
      const std::string from =
          input.shown().substr(0, has_frames ? std::string::npos : input.shown().rfind('/') + 1);
      if (std::exchange(stored_source_, from) != from || has_frames) {
        finish();
      }
      name = saver_.claim_name(input.file_stem(), has_frames);
    }
    submit(input, stamp, *std::move(item), *name);
  }
}

void Feeder::submit(const InputSpec& input, const std::string& stamp, SourceItem item,
                    const std::string& name) {
  if (!saver_.folders().empty()) {
    item.save = [&saver = saver_, name](const Frame& frame, Answer& answer) {
      saver.save(name, frame, answer);
    };
  }
  const DrawnVideo::Picture picture = video_ != nullptr ? DrawnVideo::draw_for(item) : nullptr;
  const auto print = [&reporter = reporter_, &records = records_, video = video_, picture, &input,
                      stamp, is_outage = item.is_outage](Answer answer) {
    if (is_outage) {
      return reporter.add_outage(std::move(answer));
    }
    if (answer.due != Clock::time_point::max()) {
      console().await_reader();
      answer.enforce_deadline("before its result could be printed");
    }
    if (picture) {
      video->add(picture, answer);
    }
    records.add(input, stamp, answer);
    reporter.add(answer);
  };
  try {
    engine_.submit(std::move(item), print);
  } catch (const Error&) {
    // The stop closes the engine.
    if (!stop::is_requested()) {
      throw;
    }
  }
}

}  // namespace foveal::cli
