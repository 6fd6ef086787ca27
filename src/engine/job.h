#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "foveal/engine.h"
#include "pipeline/reading.h"

namespace foveal {

/// Where a frame came from, and the files that were saved for it.
struct Source {
  std::string path;
  /// Its number from 0, in a video or a file of headerless frames.
  std::optional<std::size_t> frame;
  /// Seconds from the video's start.
  std::optional<double> time;
  /// The path is only a client's name for it, and says nothing of this machine's files.
  bool is_remote = false;

  std::string drawing;
  std::string mask;
  /// One for each raw output, or none.
  std::vector<std::string> tensors;
  /// Why one of those files could not be made.
  std::optional<Error> output_error;
  std::optional<Reject> reject;
};

/// One frame's work. What `read` or `finish` throws becomes its outcome.
struct Job {
  /// Gets the frame, on a worker. A deadline may answer the job meanwhile, so with one it must own
  /// all that it uses.
  std::function<Frame(const Settings&)> read;
  /// Optional work that needs the frame, such as drawing, on the same worker before `deliver`.
  std::function<void(const Frame&, const Result&)> finish;
  /// Called exactly once, as an Engine::Callback is.
  std::function<void(Outcome)> deliver;

  RequestOptions request;
  /// In place of engine.when_full. Only a job that may drop others may itself be dropped.
  std::optional<WhenFull> when_full;
  /// Goes with a rejected frame that is saved.
  Source source;
  /// In place of `read` and `finish`: the model's own inputs. The result has all its outputs.
  std::vector<NamedTensor> tensors;

  /// Its deadline counts from here.
  Clock::time_point arrived = Clock::now();
  /// The frame lies in the caller's memory, which is the caller's again with the answer.
  bool borrows_pixels = false;
  /// Optional. Called just before `deliver` if the frame was to be saved, since an Error cannot
  /// say.
  std::function<void(const Reject&)> note_reject;
};

/// From a job's arrival to when its answer is due.
struct Deadline {
  Deadline() = default;
  Deadline(const Job& job, const EngineOptions& options);

  [[nodiscard]] bool is_set() const { return due != Clock::time_point::max(); }
  /// `where` is such as "in the queue".
  [[nodiscard]] Error missed(std::string_view where) const;
  /// Turns a result into that error if the time is up, so that it cannot pass for a fresh one.
  void enforce(Outcome& outcome, std::string_view where) const;

  Clock::time_point start;
  Clock::time_point due = Clock::time_point::max();
};

/// What this process would lose if it ended now.
struct InFlight {
  std::atomic<std::size_t> frames = 0;
  std::atomic<std::size_t> rejects = 0;
};

InFlight& in_flight();
std::string describe_in_flight();

/// The error with its frame's source at the start of its message.
Error naming(std::string_view source, const Error& error);

/// What `work` throws, if anything.
std::optional<Error> error_of(const std::function<void()>& work);

}  // namespace foveal
