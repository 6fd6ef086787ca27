#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "foveal/error.h"
#include "foveal/io.h"
#include "foveal/result.h"

#pragma GCC visibility push(default)
namespace foveal {

using Outcome = std::variant<Result, Error>;

/// What becomes of a request that finds an engine's queue full.
enum class WhenFull { wait, refuse, drop_oldest };

/// How one request is to be treated.
struct RequestOptions {
  /// From the arrival to the answer, in place of the recipe's engine.deadline_ms. Zero is none.
  std::optional<std::chrono::duration<double, std::milli>> deadline;
  /// Goes before the others that wait, and never waits for a batch.
  bool urgent = false;
  /// In place of engine.when_full. Only a request that may drop others may itself be dropped.
  std::optional<WhenFull> when_full;
  /// When the frame came, if that was before the call of `submit`.
  std::optional<std::chrono::steady_clock::time_point> arrived;
  /// Cancels a request that has not begun. Its answer is then `dropped`.
  std::stop_token cancel;
  /// An NG's answer waits until its reject is saved or lost, whatever the deadline. It is for a
  /// caller that has taken the verdict already, in the request's `save`.
  bool awaits_reject = false;
};

/// Where a frame came from.
struct Origin {
  /// A path, or a camera's address without its password.
  std::string source;
  /// The frame's number from 0, in an input that has several.
  std::optional<std::size_t> frame;
  /// Seconds from a video's start.
  std::optional<double> time;
  /// `source` is only a client's name for it, and says nothing of this machine's files.
  bool is_remote = false;
  /// At a station: the name of its [[source]], and the part's id.
  std::string camera;
  std::string part;
};

/// All that became of one request.
struct Answer {
  Origin origin;
  Outcome outcome;
  /// These two are the recipe's. With verdicts, an error is NG.
  bool has_verdicts = false;
  bool saves_rejects = false;
  /// Set if the frame was offered for saving as a reject, even where the outcome is an error.
  std::optional<Reject> reject;
  /// The parts of a result that came too late, and is a `timeout`. None of them is OK.
  std::vector<Part> late_parts;

  /// The files that the request's `save` has made: a drawing, and a path or nothing for each of the
  /// result's `columns`.
  std::string drawing;
  std::vector<std::string> files;
  /// Why one of them could not be made.
  std::optional<Error> file_error;

  std::chrono::steady_clock::time_point arrived;
  std::chrono::steady_clock::time_point due = std::chrono::steady_clock::time_point::max();

  /// Whether the outcome is a result whose verdict is OK.
  [[nodiscard]] bool is_ok() const;
  /// What became of the frame, for an NG of a recipe that saves rejects.
  [[nodiscard]] std::optional<Reject> reject_status() const;
  /// Sets it here, and in the result if there is one.
  void set_reject(const Reject& fate);
  /// For an answer that has waited since it was given. After `due`, this turns a result into a
  /// `timeout`, so that it cannot pass for a fresh one. `where` is such as "in my queue".
  void enforce_deadline(std::string_view where);
};

/// A line of `foveal run --json`, without its line end.
std::string to_json(const Answer& answer);

/// One frame's work for an Engine. What `read` or `save` throws becomes the outcome.
struct Request {
  /// Gets the frame, on a worker. A deadline may answer the request meanwhile, so it must own all
  /// that it uses.
  std::function<Frame(const ReadPlan&)> read;
  /// In place of `read`: the model's own inputs. The result has all its outputs.
  std::vector<NamedTensor> tensors;
  /// In place of `read`: why there is no frame. That is the answer, in its turn.
  std::optional<Error> failure;

  Origin origin;
  RequestOptions options;
  /// Requests with the same name here are answered in the order of submission. Give each
  /// camera its own, so that none holds up another. Empty: in any order. With [track], each
  /// name is a source with tracks and totals of its own, and so is the empty one.
  std::string sequence;

  /// Optional work that needs the frame, such as drawing, between the verdict and the answer. It is
  /// called only for a result, and for several requests at once.
  std::function<void(const Frame&, Answer&)> save;
  /// The frame lies in the caller's memory, which is the caller's again with the answer.
  bool borrows_pixels = false;
};

}  // namespace foveal
#pragma GCC visibility pop
