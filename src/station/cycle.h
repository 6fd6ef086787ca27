#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "core/stopwatch.h"
#include "sinks/part_report.h"

namespace foveal::station {

/// Gets one part's report the moment that it has its verdict. It must be quick.
using Waiter = std::function<void(const PartReport&)>;

/// One camera's parts, from their triggers to their verdicts. Each gets exactly one, in order and
/// by its deadline, whatever its camera and its engine do: a thread of its own keeps the time.
/// Any thread may call it.
class Cycle {
 public:
  struct Ticket;
  using TicketRef = std::shared_ptr<Ticket>;

  /// Both are called in order and under the lock, so they must be quick.
  struct Hooks {
    /// The moment that a part has its verdict.
    std::function<void(const PartReport&)> on_verdict;
    /// Later, when it is also known what became of its reject.
    std::function<void(PartReport)> on_report;
  };

  explicit Cycle(Hooks hooks);
  Cycle(const Cycle&) = delete;
  Cycle& operator=(const Cycle&) = delete;
  ~Cycle();

  /// The report has its answer's origin, flags and times. A part with no id gets its number, which
  /// starts again after `last_id`.
  TicketRef open(PartReport report, std::uint64_t last_id, Waiter waiter = {});
  /// Its frame has come, and `close` will follow. Returns the origin with the part's id, or nothing
  /// if the part has been given up.
  std::optional<Origin> begin(const TicketRef& ticket, const Origin& frame, std::string model);
  /// Returns false if it comes too late. `is_in_doubt` marks an NG that is not the part's fault.
  bool judge(const TicketRef& ticket, const Answer& answer, bool is_in_doubt);
  /// The last word on it, which is also its verdict if it has none.
  void close(const TicketRef& ticket, const Answer& answer, bool is_in_doubt = false);

  /// Gives a part up, unless it has its verdict.
  void fail(const TicketRef& ticket, const Error& why);
  /// Gives up each with this id whose verdict has not gone out.
  void withdraw(const std::string& part, const Error& why);

  [[nodiscard]] std::size_t parts_without_verdict() const;
  /// Of those that are not yet reported.
  void await_fewer_than(std::size_t parts);
  /// Counts up ten times a second.
  [[nodiscard]] std::uint16_t heartbeat() const { return heartbeat_; }

 private:
  void keep_time();
  /// Sends out what is ready. It needs the lock.
  void advance();

  const Hooks hooks_;
  mutable std::mutex mutex_;
  std::condition_variable opened_;
  std::condition_variable reported_;
  std::deque<TicketRef> tickets_;
  /// So many of the first have had their verdicts sent out.
  std::size_t announced_ = 0;
  std::uint64_t count_ = 0;
  bool is_ending_ = false;
  std::atomic<std::uint16_t> heartbeat_ = 0;
  std::thread clock_;
};

}  // namespace foveal::station
