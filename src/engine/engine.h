#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>
#include <vector>

#include "pipeline/stream.h"

namespace foveal {

using Outcome = std::variant<Result, Error>;

/// The error with its frame's source at the start of its message.
Error naming(std::string_view source, const Error& error);

/// One frame's work. What `read` or `finish` throws becomes its outcome.
struct Job {
  /// Gets the frame, on a worker.
  std::function<Frame(const Settings&)> read;
  /// Optional work that needs the frame, such as drawing, on the same worker.
  std::function<void(const Frame&, const Result&)> finish;
  /// Called exactly once, in the order of submission and never two at a time. It must not throw.
  std::function<void(const Outcome&)> deliver;
};

/// Keeps every core busy with a stream of frames.
///
/// Each worker takes a frame from file to result, so one reads while another infers, a frame stays
/// in one core's cache, and no stage can starve. Memory is bounded by a frame for each worker and
/// a few results. With `run.batch`, a worker takes several frames if they are waiting.
class Engine {
 public:
  /// With fewer `most_streams` than threads, the spare threads work within each frame.
  Engine(const Recipe& recipe, int most_streams);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Delivers what is left.
  ~Engine();

  [[nodiscard]] const LoadedRecipe& recipe() const { return recipe_; }

  /// The most frames that run as one: `run.batch`, if the model has proved fit for it.
  [[nodiscard]] std::size_t batch() const { return batch_; }
  /// From now on, notes each stream's stages in a list of `spans`, which must outlive the engine.
  /// No job may be undelivered.
  void record(std::vector<std::vector<Span>>& spans);

  /// Waits while too many jobs are undelivered.
  void submit(Job job);
  /// Waits until every job is delivered.
  void drain();

 private:
  struct Slot {
    Job job;
    std::optional<Outcome> outcome;
  };

  void work(Stream& stream);
  void perform(std::span<Slot* const> slots, Stream& stream, std::vector<Outcome>& outcomes) const;
  void deliver_in_order(std::unique_lock<std::mutex>& lock);
  void stop();

  LoadedRecipe recipe_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::size_t batch_ = 1;
  std::vector<std::thread> workers_;

  std::mutex mutex_;
  std::condition_variable submitted_;
  std::condition_variable delivered_;
  /// The undelivered jobs, oldest first. The last `unclaimed_` wait for a worker.
  std::deque<Slot> slots_;
  std::size_t unclaimed_ = 0;
  bool delivering_ = false;
  bool stopping_ = false;
};

}  // namespace foveal
