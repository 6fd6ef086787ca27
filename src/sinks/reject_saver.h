#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/stopwatch.h"
#include "foveal/engine.h"
#include "sinks/reject_folder.h"
#include "sinks/reject_keys.h"

namespace foveal {

/// For a summary, such as ", 7 rejects saved and 1 lost"; empty if there were none.
std::string rejects_clause(const RejectsStatus& status);

/// Saves rejected frames with their results, and holds back each one's answer until that can say
/// what became of the frame. One thread encodes and writes. Another answers, so that neither a slow
/// disk nor a slow callback holds up the other.
class RejectSaver {
 public:
  using Callback = std::function<void(const Reject&)>;

  /// Throws if there can be no such folder.
  explicit RejectSaver(const RejectOptions& options);
  RejectSaver(const RejectSaver&) = delete;
  RejectSaver& operator=(const RejectSaver&) = delete;
  /// Writes and answers what is left.
  ~RejectSaver();

  /// Any worker may call it. It waits only as `rejects.when_slow` says, and calls `answer` once,
  /// when it no longer holds the pixels of a frame that `is_borrowed`.
  void save(Frame frame, const Answer& rejected, const RequestOptions& request, bool is_borrowed,
            Callback answer);
  /// Waits until all are written. If the disk stalls, it counts the rest as lost and returns false,
  /// and to destroy this might then take for ever.
  bool drain();

  [[nodiscard]] RejectsStatus status() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Waiting {
    Callback answer;
    /// When it is given, whatever the disk has done by then.
    Clock::time_point due;
    std::optional<Reject> fate;
  };

  struct Unwritten {
    Frame frame;
    Answer answer;
    std::chrono::system_clock::time_point time;
    std::size_t bytes;
    std::shared_ptr<Waiting> waiting;
  };

  [[nodiscard]] Clock::time_point answer_due(const RequestOptions& request,
                                             Clock::time_point due) const;
  [[nodiscard]] bool waits_for_room(const RequestOptions& request, Clock::time_point due) const;
  /// When the disk will have been at one file for so long that nothing waits for it any more.
  [[nodiscard]] Clock::time_point stalled_at() const;
  bool reserve(std::size_t bytes, bool may_wait);
  void release(std::size_t bytes);
  void settle(Waiting& waiting, Reject fate, std::size_t bytes);
  Reject lose(const std::string& reason);

  Reject write(Unwritten reject);
  void keep_writing();
  void keep_answering();

  const RejectOptions options_;
  RejectFolder folder_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Unwritten> queue_;
  std::deque<std::shared_ptr<Waiting>> waiting_;
  /// Those in the queue, and those being copied or written.
  std::size_t unsaved_ = 0;
  std::size_t unsaved_bytes_ = 0;
  std::optional<Clock::time_point> on_disk_since_;
  /// The one that the disk has stalled on is counted already.
  bool has_given_up_ = false;
  RejectsStatus status_;
  Clock::time_point lost_at_;
  Clock::time_point saved_at_;
  Clock::time_point warned_at_;
  bool stopping_ = false;
  /// Last, so that they start when the rest is there.
  std::thread writer_;
  std::thread answerer_;
};

}  // namespace foveal
