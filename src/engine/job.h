#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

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
};

/// The error with its frame's source at the start of its message.
Error naming(std::string_view source, const Error& error);

/// What `work` throws, if anything.
std::optional<Error> error_of(const std::function<void()>& work);

}  // namespace foveal
