#include "engine/attempt.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/depth.h"
#include "pipeline/loading/fallbacks.h"

namespace foveal::engine {
namespace {

std::optional<Error> read_once(Ticket& ticket, const ReadPlan& reading, std::vector<Span>* spans) {
  if (ticket.job.options.cancel.stop_requested()) {
    return Error(ErrorCode::dropped, "the request was cancelled while it waited");
  }
  Stopwatch stopwatch(spans);
  return error_of([&] {
    if (const auto read = std::exchange(ticket.job.read, nullptr)) {
      Frame frame = read(reading);
      frame.pixels = with_depth(std::move(frame.pixels), reading.options);
      frame.read_ms += stopwatch.lap("read");
      ticket.frame = std::move(frame);
    } else if (ticket.frame && ticket.frame->decode_full) {
      // It was read for another model.
      ticket.frame->is_excerpt = false;
      ticket.frame->pixels = std::exchange(ticket.frame->decode_full, nullptr)();
    }
  });
}

Outcome run_alone(const Ticket& ticket, Executor& executor) {
  Result result;
  const std::optional error = error_of([&] {
    result =
        ticket.frame ? executor.run_one(*ticket.frame) : executor.run_tensors(ticket.job.tensors);
  });
  return error ? Outcome(*error) : Outcome(std::move(result));
}

const Error* runtime_failure(const Outcome& outcome) {
  const auto* error = std::get_if<Error>(&outcome);
  return error != nullptr && (error->code() == ErrorCode::runtime_failed || is_absence(*error))
             ? error
             : nullptr;
}

/// A runtime has no code for it, and only passes on the words of its allocator.
bool tells_of_no_memory(std::string_view message) {
  return std::ranges::any_of(std::array{"bad_alloc", "failed to allocate", "out of memory"},
                             [text = lowercase(message)](const char* words) {
                               return text.find(words) != std::string::npos;
                             });
}

/// For a device that has just passed its health check: either it slipped, or the model cannot take
/// this.
Outcome run_again(const Ticket& ticket, Executor& executor, const Error& first) {
  Outcome outcome = run_alone(ticket, executor);
  if (std::holds_alternative<Result>(outcome)) {
    warn_once("slip",
              fmt::format("a frame ran at the second try, after this fault: {}", first.what()));
  } else if (const Error* error = runtime_failure(outcome)) {
    if (tells_of_no_memory(error->what())) {
      return Error(ErrorCode::busy, error->what());
    }
    if (!ticket.frame) {
      return Error(ErrorCode::bad_argument, error->what());
    }
  }
  return outcome;
}

}  // namespace

Attempt attempt(const Tickets& tickets, Executor& executor, const ReadPlan& reading,
                std::vector<Span>* spans, bool finds_blame) {
  Attempt done{std::vector<std::optional<Outcome>>(tickets.size())};
  std::vector<std::size_t> readable;
  std::vector<FramePart> frames;
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    if (const std::optional error = read_once(*tickets[i], reading, spans)) {
      done.outcomes[i] = *error;
      done.is_clean = false;
    } else {
      readable.push_back(i);
      frames.emplace_back(tickets[i]->frame.value_or(Frame()));
    }
  }
  // Where a batch fails, each frame runs alone, so that only the one at fault has an error.
  std::vector<Result> together;
  const std::optional batch_error =
      frames.size() > 1 ? error_of([&] { together = executor.run(frames); }) : std::nullopt;
  bool all_ran = true;
  for (std::size_t row = 0; row < readable.size(); ++row) {
    const Ticket& ticket = *tickets[readable[row]];
    Outcome outcome = together.empty() ? run_alone(ticket, executor) : std::move(together[row]);
    all_ran &= std::holds_alternative<Result>(outcome);
    if (const Error* failure = runtime_failure(outcome); failure != nullptr && finds_blame) {
      if (error_of([&] { executor.check_health(); })) {
        done.device_fault = *failure;
        break;
      }
      outcome = run_again(ticket, executor, *failure);
    }
    done.outcomes[readable[row]] = std::move(outcome);
  }
  if (batch_error && all_ran) {
    warn_once("batch failed", fmt::format("a batch of {} failed, and its frames ran one by one: {}",
                                          frames.size(), batch_error->what()));
  }
  done.is_clean &= all_ran && !batch_error;
  return done;
}

}  // namespace foveal::engine
