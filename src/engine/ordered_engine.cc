#include "engine/ordered_engine.h"

#include "core/fail.h"
#include "engine/rejects.h"

namespace foveal {
namespace {

/// Lets the other workers go on for a while behind one slow frame.
constexpr std::size_t kBatchesForEachWorker = 4;
/// And a fast device behind a slow one.
constexpr std::size_t kBatchesWhereShared = 16;
/// And all of them behind an answer that waits for its reject to be saved.
constexpr std::size_t kBehindReject = 16;
/// A live frame cannot wait for room, so there is more of it.
constexpr std::size_t kLiveRoom = 64;
/// They take little room, but enough of them would, behind a delivery that is held up.
constexpr std::size_t kMostDropped = 10'000;

std::size_t room_for(const Recipe& recipe, const Description& first) {
  std::size_t room = kBatchesForEachWorker * first.settings.run.streams * first.batch;
  room += saves_rejects(first.settings) ? kBehindReject : 0;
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
    : scheduler_(recipe, duty, most_streams, load),
      room_(room_for(recipe, description())),
      deliverer_([this] { keep_delivering(); }) {}

// NOLINTNEXTLINE(bugprone-exception-escape): as for a Scheduler.
OrderedEngine::~OrderedEngine() {
  close();
  drain();
  deliverer_.join();
}

void OrderedEngine::submit(Job job) {
  const bool is_live = job.when_full == WhenFull::drop_oldest;
  if (!is_live) {
    job.when_full = WhenFull::wait;
    job.request.deadline.emplace(0);
  }
  std::unique_lock lock(mutex_);
  Slot* slot = take_slot(std::move(job.deliver), is_live ? SIZE_MAX : room_, lock);
  const bool is_held_up =
      slots_.size() - dropped_ > room_ + kLiveRoom + description().settings.engine.queue;
  lock.unlock();
  if (slot == nullptr) {
    return;
  }
  if (is_held_up) {
    return settle(*slot, Error(ErrorCode::dropped, "the results before it have not been taken"));
  }
  job.deliver = [this, slot](Outcome outcome) { settle(*slot, std::move(outcome)); };
  if (const std::optional error = error_of([&] { scheduler_.submit(std::move(job)); })) {
    settle(*slot,
           error->code() == ErrorCode::busy ? Error(ErrorCode::dropped, error->what()) : *error);
  }
}

void OrderedEngine::post(std::function<void()> report) {
  std::unique_lock lock(mutex_);
  Slot* slot =
      take_slot([report = std::move(report)](const Outcome&) { report(); }, SIZE_MAX, lock);
  lock.unlock();
  if (slot != nullptr) {
    settle(*slot, Error(ErrorCode::dropped, "it has no frame"));
  }
}

void OrderedEngine::drain() {
  scheduler_.drain();
  {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [this] { return slots_.empty(); });
  }
  // A job may have had its slot, and not yet been with the scheduler.
  scheduler_.drain();
}

void OrderedEngine::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_room_.notify_all();
  has_outcome_.notify_one();
}

OrderedEngine::Slot* OrderedEngine::take_slot(std::function<void(Outcome)> deliver,
                                              std::size_t most,
                                              std::unique_lock<std::mutex>& lock) {
  has_room_.wait(lock, [&] {
    return is_closed_ || (slots_.size() - dropped_ < most && dropped_ < kMostDropped);
  });
  return is_closed_ ? nullptr : &slots_.emplace_back(Slot{std::move(deliver)});
}

void OrderedEngine::settle(Slot& slot, Outcome outcome) {
  ++in_flight().frames;
  const std::scoped_lock lock(mutex_);
  dropped_ += was_dropped(outcome) ? 1 : 0;
  slot.outcome = std::move(outcome);
  if (&slot == &slots_.front()) {
    has_outcome_.notify_one();
  }
}

void OrderedEngine::keep_delivering() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_outcome_.wait(
        lock, [this] { return slots_.empty() ? is_closed_ : slots_.front().outcome.has_value(); });
    if (slots_.empty()) {
      return;
    }
    const auto deliver = std::move(slots_.front().deliver);
    Outcome ready = std::move(slots_.front().outcome).value_or(Result());
    const bool took_no_room = was_dropped(ready);
    lock.unlock();
    if (const std::optional error = error_of([&] { deliver(std::move(ready)); })) {
      warn(fmt::format("a result was not delivered: {}", error->what()));
    }
    --in_flight().frames;
    lock.lock();
    dropped_ -= took_no_room ? 1 : 0;
    slots_.pop_front();
    has_room_.notify_all();
  }
}

}  // namespace foveal
