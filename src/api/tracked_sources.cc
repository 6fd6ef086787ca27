#include "api/tracked_sources.h"

#include <future>
#include <variant>

#include "core/errors.h"
#include "core/fail.h"
#include "ops/cuda/transfer.h"

namespace foveal {

TrackedSources::Source TrackedSources::open(const std::string& sequence) {
  const std::scoped_lock lock(mutex_);
  if (open_.size() >= kMostSources && !open_.contains(sequence)) {
    fail(ErrorCode::busy,
         "{} sources are being tracked, which is the most; finish those that have ended",
         kMostSources);
  }
  Source& source = open_[sequence];
  return source = source ? source : std::make_shared<Follower>(plan_);
}

std::vector<std::pair<std::string, TrackedSources::Source>> TrackedSources::close(
    const std::optional<std::string>& sequence) {
  std::vector<std::pair<std::string, Source>> closed;
  const std::scoped_lock lock(mutex_);
  for (auto next = open_.begin(); next != open_.end();) {
    if (sequence.value_or(next->first) == next->first) {
      closed.emplace_back(*next);
      next = open_.erase(next);
    } else {
      ++next;
    }
  }
  return closed;
}

void TrackedSources::follow(Follower& source, Answer& answer, std::optional<FrameViews> views,
                            const std::optional<Frame>& frame, const RequestOptions& request,
                            bool is_borrowed) const {
  auto* result = std::get_if<Result>(&answer.outcome);
  if (result == nullptr) {
    return source.lose(answer.origin);
  }
  std::shared_ptr<KeptFrame> kept;
  KeepFrame keep;
  if (rejects_ != nullptr && frame) {
    keep = [&] {
      if (!kept) {
        kept = std::make_shared<KeptFrame>(KeptFrame{*frame, answer.origin, *result});
        if (is_borrowed || frame->pixels.memory != Memory::host) {
          kept->frame.pixels = ops::cuda::to_host(frame->pixels);
        }
      }
      return kept;
    };
  }
  if (const std::optional error = error_of([&] {
        result->parts = saved(source.follow(answer.origin, *result, std::move(views), keep),
                              request, answer.due);
      })) {
    answer.outcome = *error;
    source.lose(answer.origin);
  }
}

SourceEnd TrackedSources::finish(Follower& source) const {
  SourceEnd ending = source.ending();
  ending.parts = saved(source.finish(), {}, Clock::time_point::max());
  return ending;
}

std::vector<Part> TrackedSources::saved(std::vector<EndedPart> ended, const RequestOptions& request,
                                        Clock::time_point due) const {
  std::vector<std::future<Reject>> fates(ended.size());
  for (std::size_t i = 0; i < ended.size(); ++i) {
    const auto& [part, worst] = ended[i];
    if (worst && part.verdict && !part.verdict->ok) {
      Result shown = worst->result;
      shown.verdict = part.verdict;
      shown.parts = {part};
      const auto fate = std::make_shared<std::promise<Reject>>();
      fates[i] = fate->get_future();
      rejects_->save(
          worst->frame, {.origin = worst->origin, .outcome = std::move(shown), .due = due}, request,
          /*is_borrowed=*/false, [fate](const Reject& reject) { fate->set_value(reject); });
    }
  }
  std::vector<Part> parts;
  for (std::size_t i = 0; i < ended.size(); ++i) {
    parts.push_back(std::move(ended[i].part));
    parts.back().reject = fates[i].valid() ? std::optional(fates[i].get()) : std::nullopt;
  }
  return parts;
}

}  // namespace foveal
