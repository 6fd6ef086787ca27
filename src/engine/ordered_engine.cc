#include "engine/ordered_engine.h"

#include "core/fail.h"

namespace foveal {
namespace {

/// Lets the other workers go on for a while behind one slow frame.
constexpr std::size_t kBatchesForEachWorker = 4;
/// And a fast device behind a slow one.
constexpr std::size_t kBatchesWhereShared = 16;
/// They take little room, but enough of them would, behind a delivery that is held up.
constexpr std::size_t kMostDropped = 10'000;

std::size_t room_for(const Recipe& recipe, const Description& first) {
  std::size_t room = kBatchesForEachWorker * first.settings.run.streams * first.batch;
  for (int fallback = 1; fallback <= std::ssize(recipe.keys().fallbacks); ++fallback) {
    const Settings settings = resolve(entries_of(recipe, fallback));
    room += settings.share ? kBatchesWhereShared * settings.run.batch : 0;
  }
  return room;
}

bool was_dropped(const Outcome& outcome) {
  const auto* error = std::get_if<Error>(&outcome);
  return error != nullptr &&
         (error->code() == ErrorCode::dropped || error->code() == ErrorCode::timeout);
}

}  // namespace

OrderedEngine::OrderedEngine(const Recipe& recipe, int most_streams, Duty duty,
                             const ModelLoader& load)
    : scheduler_(recipe, duty, most_streams, load), room_(room_for(recipe, description())) {}

void OrderedEngine::submit(Job job) {
  const bool is_live = job.when_full == WhenFull::drop_oldest;
  if (!is_live) {
    job.when_full = WhenFull::wait;
    job.request.deadline.emplace(0);
  }
  const std::size_t room = room_ + (is_live ? description().settings.engine.queue : 0);
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return slots_.size() - dropped_ < room && dropped_ < kMostDropped; });
  Slot* slot = &slots_.emplace_back(Slot{std::move(job.deliver)});
  lock.unlock();
  job.deliver = [this, slot](Outcome outcome) { settle(*slot, std::move(outcome)); };
  if (const std::optional error = error_of([&] { scheduler_.submit(std::move(job)); })) {
    settle(*slot,
           error->code() == ErrorCode::busy ? Error(ErrorCode::dropped, error->what()) : *error);
  }
}

void OrderedEngine::settle(Slot& slot, Outcome outcome) {
  std::unique_lock lock(mutex_);
  dropped_ += was_dropped(outcome) ? 1 : 0;
  slot.outcome = std::move(outcome);
  if (std::exchange(delivering_, true)) {
    return;
  }
  while (!slots_.empty()) {
    Slot& next = slots_.front();
    if (!next.outcome) {
      break;
    }
    Outcome ready = std::move(*next.outcome);
    const bool took_no_room = was_dropped(ready);
    lock.unlock();
    if (const std::optional error = error_of([&] { next.deliver(std::move(ready)); })) {
      warn(fmt::format("a result was not delivered: {}", error->what()));
    }
    lock.lock();
    dropped_ -= took_no_room ? 1 : 0;
    slots_.pop_front();
    has_room_.notify_all();
  }
  delivering_ = false;
}

}  // namespace foveal
