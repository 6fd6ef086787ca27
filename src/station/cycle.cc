#include "station/cycle.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace foveal::station {
namespace {

constexpr std::chrono::milliseconds kBeat{100};

}  // namespace

struct Cycle::Ticket {
  void give_up(const Error& why) {
    report.answer.outcome = why;
    report.grade = Grade::unjudged;
    is_judged = true;
  }

  void accept(const Answer& answer, bool is_in_doubt) {
    if (const auto* error = std::get_if<Error>(&answer.outcome)) {
      return give_up(*error);
    }
    report.answer.outcome = answer.outcome;
    if (answer.is_ok()) {
      report.grade = Grade::ok;
    } else if (report.answer.has_verdicts) {
      report.grade = is_in_doubt ? Grade::unjudged : Grade::ng;
    }
    is_judged = true;
  }

  void miss_deadline() {
    const Answer& own = report.answer;
    give_up({ErrorCode::timeout,
             fmt::format("{} within the deadline of {:g} ms",
                         is_running ? "it was not judged" : "no frame came",
                         std::round(1e3 * ms_between(own.arrived, own.due)) / 1e3)});
  }

  PartReport report;
  Waiter waiter;
  bool is_judged = false;
  /// From `begin` to `close`.
  bool is_running = false;
};

Cycle::Cycle(Hooks hooks) : hooks_(std::move(hooks)), clock_(&Cycle::keep_time, this) {}

Cycle::~Cycle() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
    opened_.notify_one();
  }
  clock_.join();
}

Cycle::TicketRef Cycle::open(PartReport report, std::uint64_t last_id, Waiter waiter) {
  using std::chrono::system_clock;
  report.time = system_clock::now() -
                std::chrono::round<system_clock::duration>(Clock::now() - report.answer.arrived);
  const std::scoped_lock lock(mutex_);
  if (std::string& id = report.answer.origin.part; id.empty()) {
    id = std::to_string(count_ % last_id + 1);
  }
  report.number = ++count_;
  if (report.answer.due < Clock::now() + kBeat) {
    opened_.notify_one();
  }
  return tickets_.emplace_back(
      std::make_shared<Ticket>(Ticket{std::move(report), std::move(waiter)}));
}

std::optional<Origin> Cycle::begin(const TicketRef& ticket, const Origin& frame,
                                   std::string model) {
  const std::scoped_lock lock(mutex_);
  if (ticket->is_judged) {
    return std::nullopt;
  }
  Origin& origin = ticket->report.answer.origin;
  origin = {.source = frame.source,
            .frame = frame.frame,
            .time = frame.time,
            .camera = origin.camera,
            .part = origin.part};
  ticket->report.model = std::move(model);
  ticket->is_running = true;
  return origin;
}

bool Cycle::judge(const TicketRef& ticket, const Answer& answer, bool is_in_doubt) {
  const std::scoped_lock lock(mutex_);
  if (ticket->is_judged) {
    return false;
  }
  const bool is_in_time = Clock::now() < ticket->report.answer.due;
  is_in_time ? ticket->accept(answer, is_in_doubt) : ticket->miss_deadline();
  advance();
  return is_in_time;
}

void Cycle::close(const TicketRef& ticket, const Answer& answer, bool is_in_doubt) {
  const std::scoped_lock lock(mutex_);
  if (!ticket->is_judged) {
    ticket->accept(answer, is_in_doubt);
  }
  if (answer.reject) {
    ticket->report.answer.set_reject(*answer.reject);
  }
  ticket->is_running = false;
  advance();
}

void Cycle::fail(const TicketRef& ticket, const Error& why) {
  const std::scoped_lock lock(mutex_);
  if (!ticket->is_judged) {
    ticket->give_up(why);
    advance();
  }
}

void Cycle::withdraw(const std::string& part, const Error& why) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = announced_; i < tickets_.size(); ++i) {
    if (Ticket& ticket = *tickets_[i];
        ticket.report.answer.origin.part == part && ticket.report.grade <= Grade::ok) {
      ticket.give_up(why);
    }
  }
  advance();
}

std::size_t Cycle::parts_without_verdict() const {
  const std::scoped_lock lock(mutex_);
  return tickets_.size() - announced_;
}

void Cycle::await_fewer_than(std::size_t parts) {
  std::unique_lock lock(mutex_);
  reported_.wait(lock, [&] { return tickets_.size() < parts; });
}

void Cycle::advance() {
  for (; announced_ < tickets_.size(); ++announced_) {
    Ticket& next = *tickets_[announced_];
    const Clock::time_point now = Clock::now();
    // An OK that has waited for its turn is no better than a late one.
    if (now >= next.report.answer.due && (!next.is_judged || next.report.grade == Grade::ok)) {
      next.miss_deadline();
    }
    if (!next.is_judged) {
      break;
    }
    next.report.latency_ms = ms_between(next.report.answer.arrived, now);
    hooks_.on_verdict(next.report);
    if (next.waiter) {
      next.waiter(next.report);
    }
  }
  for (; announced_ > 0 && !tickets_.front()->is_running; --announced_) {
    hooks_.on_report(std::move(tickets_.front()->report));
    tickets_.pop_front();
    reported_.notify_all();
  }
}

void Cycle::keep_time() {
  std::unique_lock lock(mutex_);
  for (Clock::time_point beat = Clock::now() + kBeat; !is_ending_;) {
    // Any of them may be the next to wait for, once those before it have their verdicts.
    Clock::time_point wake = beat;
    for (std::size_t i = announced_; i < tickets_.size(); ++i) {
      const Clock::time_point due = tickets_[i]->report.answer.due;
      wake = i == announced_ || due > Clock::now() ? std::min(wake, due) : wake;
    }
    opened_.wait_until(lock, wake);
    advance();
    if (const Clock::time_point now = Clock::now(); now >= beat) {
      ++heartbeat_;
      beat = std::max(beat + kBeat, now);
    }
  }
}

}  // namespace foveal::station
