#include "cli/reporter.h"

#include <algorithm>
#include <csignal>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/cpus.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/stop.h"
#include "foveal/simd.h"
#include "results/fields/then.h"
#include "sinks/reject_saver.h"

namespace foveal::cli {

Reporter::Reporter(const Description& recipe, const InputList& inputs, bool json, bool raw)
    : recipe_(recipe), inputs_(inputs), total_(raw || inputs.videos > 0 ? 0 : inputs.all.size()) {
  if (!json) {
    const auto length = [](const InputSpec& input) { return input.shown().size(); };
    const std::size_t longest = length(std::ranges::max(inputs.all, {}, length));
    // Room for "#" and the frame's number.
    const std::size_t number = inputs.are_live ? 8 : 6;
    table_.emplace(recipe, longest + (total_ == 0 ? number : 0), inputs.videos > 0);
    console().print(table_->heading());
  }
  console().progress(0, total_);
}

template <class Printed>
void Reporter::print(const Printed& printed) {
  console().print(table_ ? table_->rows(printed) : to_json(printed) + '\n');
  if (console().has_failed()) {
    ++unprinted_;
    stop::request(console().is_closed() ? SIGPIPE : 0);
  }
}

void Reporter::add_error(const Error& error) {
  console().note(fmt::format("error: {}", error.what()));
  status_ = std::max(status_, exit_status(error.code()));
}

/// One line for a frame, however many of its crops have failed.
void Reporter::add_later_errors(const Origin& origin, const Result& result) {
  const std::size_t before = failed_crops_;
  for_each_later(result, [&](const Later& later) {
    if (later.error && failed_crops_++ == before) {
      add_error({later.error->code(),
                 fmt::format("{}: in {}: {}", origin.source, later.name, later.error->what())});
    }
  });
}

void Reporter::add(const SourceEnd& ending) {
  print(ending);
  parts_.add(ending.parts);
  for (const Count& count : ending.counts) {
    Count& sum = counts_[count.name];
    sum = {count.name, {}, {sum.total.in + count.total.in, sum.total.out + count.total.out}};
  }
}

void Reporter::add(const Answer& answer) {
  print(answer);
  const auto* error = std::get_if<Error>(&answer.outcome);
  if (error == nullptr) {
    ok_ += answer.is_ok() ? 1 : 0;
    parts_.add(std::get<Result>(answer.outcome).parts);
    add_later_errors(answer.origin, std::get<Result>(answer.outcome));
  } else if (error->code() == ErrorCode::dropped ||
             (inputs_.are_live && error->code() == ErrorCode::timeout)) {
    ++dropped_;
  } else {
    add_error(with_source(answer.origin.source, *error));
    ++failed_;
    // As for a line outside the frame, which every further frame would only repeat.
    if (recipe_.has_tracks && error->code() == ErrorCode::bad_recipe) {
      stop::request();
    }
  }
  parts_.add(answer.late_parts);
  if (answer.file_error) {
    add_error(*answer.file_error);
  }
  // The total counted each file as one image.
  total_ += total_ > 0 && answer.origin.frame > 0U ? 1 : 0;
  console().progress(++done_, total_);
}

void Reporter::add_earlier(const std::vector<bool>& were_ok) {
  earlier_ = were_ok.size();
  ok_ += std::ranges::count(were_ok, true);
  console().progress(done_ += earlier_, total_);
}

void Reporter::add_outage(Answer answer) {
  const auto& error = std::get<Error>(answer.outcome);
  const Error told(error.code(), fmt::format("{}; reconnecting", error.what()));
  answer.outcome = told;
  print(answer);
  warn(told.what());
  ++outages_;
}

int Reporter::finish(const EngineStatus& status, int decoding_threads) {
  const Cpus& pinned = recipe_.cpus;
  const std::string unprinted =
      unprinted_ > 0 ? fmt::format(", {} not printed", counted(unprinted_, "result")) : "";
  const std::string stopped = stop::cause() != 0 ? ", stopped by " + stop::cause_text() : "";
  console().progress(total_, total_);
  console().note(
      fmt::format("{}{}{}{} ({}, {}, {}{}{})", totals(), rejects_clause(status.rejects), unprinted,
                  stopped, devices(status), simd_target(), counted(recipe_.threads, "thread"),
                  pinned.empty() ? "" : " on the CPUs " + cpus_text(pinned),
                  decoding_threads > 0 ? fmt::format(" and {} to decode", decoding_threads) : ""));
  const bool has_lost =
      status.rejects.lost > 0 || (console().has_failed() && !console().is_closed());
  return std::max(status_, has_lost ? exit_status(ErrorCode::bad_file) : 0);
}

std::string Reporter::totals() {
  std::string text =
      fmt::format("{} in {:.2f} s", counted(done_, inputs_.videos > 0 ? "frame" : "image"),
                  stopwatch_.lap() / 1e3);
  text += earlier_ > 0 ? fmt::format(", {} from an earlier run", earlier_) : "";
  if (recipe_.has_verdicts && !recipe_.has_tracks) {
    text += fmt::format(", {} OK, {} NG", ok_, done_ - ok_);
  }
  text += failed_ > 0 ? fmt::format(", {} failed", failed_) : "";
  text += failed_crops_ > 0 ? fmt::format(", {} failed", counted(failed_crops_, "crop")) : "";
  text += inputs_.are_live ? fmt::format(", {} dropped", dropped_) : "";
  text += outages_ > 0 ? ", " + counted(outages_, "outage") : "";
  if (inputs_.passed_over > 0) {
    text += fmt::format(", {} passed over", counted(inputs_.passed_over, "other file"));
  }
  text += recipe_.has_tracks ? "; " + parts_.text(recipe_.has_verdicts) : "";
  for (const auto& [name, count] : counts_) {
    text += "; " + describe(count);
  }
  return text;
}

/// Those that gave results, with their counts if there are several.
std::string Reporter::devices(const EngineStatus& status) const {
  const auto is_idle = [](const DeviceStatus& device) { return device.frames == 0; };
  std::vector<DeviceStatus> used = status.devices;
  std::erase_if(used, is_idle);
  if (used.empty()) {
    used.push_back({.backend = recipe_.backend, .device = recipe_.device});
  }
  std::string text;
  for (const DeviceStatus& device : used) {
    text += text.empty() ? "" : ", ";
    text += used.size() > 1 ? fmt::format("{} by ", device.frames) : "";
    text += fmt::format("{} on {}", device.backend, device.device);
    text += device.fallback > 0 ? fmt::format(" as fallback {}", device.fallback) : "";
  }
  for (const DeviceStatus& device : status.later) {
    if (!is_idle(device)) {
      text +=
          fmt::format(", then {} by {} on {}{}", device.then, device.backend, device.device,
                      device.fallback > 0 ? fmt::format(" as fallback {}", device.fallback) : "");
    }
  }
  return status.health == Health::ok ? text : fmt::format("{}, {}", text, name(status.health));
}

}  // namespace foveal::cli
