#include "api/engine_impl.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "core/errors.h"
#include "core/fail.h"
#include "core/stop.h"
#include "engine/keys.h"
#include "pipeline/loading/fallbacks.h"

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

constexpr std::string_view kClosed = "the engine is closed";

/// How many requests of one sequence may be undelivered.
std::size_t room_for(const Recipe& recipe, const Description& first) {
  std::size_t room = kBatchesForEachWorker * first.streams * first.batch;
  room += first.saves_rejects ? kBehindReject : 0;
  for (int fallback = 1; fallback <= std::ssize(recipe.keys().fallbacks); ++fallback) {
    const Entries entries = entries_of(recipe, fallback);
    room += engine_table().read(entries).share
                ? kBatchesWhereShared * read_settings(entries).run.batch
                : 0;
  }
  return room;
}

bool was_dropped(const Outcome& outcome) {
  const auto* error = std::get_if<Error>(&outcome);
  return error != nullptr &&
         (error->code() == ErrorCode::dropped || error->code() == ErrorCode::timeout);
}

}  // namespace

struct EngineImpl::Pending {
  void save_files(const std::optional<Frame>& its_frame);

  Answer answer;
  Callback callback;
  /// These three are the request's.
  RequestOptions options;
  std::function<void(const Frame&, Answer&)> save;
  bool borrows_pixels = false;

  /// Keeps `drain` waiting.
  std::shared_ptr<void> hold;
  /// Null for a request in no sequence.
  ReorderBuffer::Slot* slot = nullptr;
  bool takes_room = true;

  /// With [track]: its source, and what that needs of it when its turn has come.
  TrackedSources::Source source;
  std::optional<FrameViews> views;
  std::optional<Frame> frame;
};

EngineImpl::EngineImpl(const Recipe& recipe, int max_streams, EngineMode mode,
                       const ModelLoader& load) {
  scheduler_ = std::make_unique<Scheduler>(recipe, mode, max_streams, load);
  description_ = scheduler_->description();
  const RejectOptions rejects = read_reject_options(recipe.keys().main, description_.has_verdicts);
  description_.saves_rejects = mode == EngineMode::production && !rejects.folder.empty();
  if (description_.saves_rejects) {
    rejects_ = std::make_unique<RejectSaver>(rejects);
  }
  if (description_.has_tracks && mode == EngineMode::production) {
    tracked_ = std::make_unique<TrackedSources>(scheduler_->tracks(), rejects_.get());
  }
  const std::size_t room = room_for(recipe, description_);
  order_ = std::make_unique<ReorderBuffer>(room, room + kLiveRoom + scheduler_->queue().capacity);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a callback that destroys its engine throws here.
EngineImpl::~EngineImpl() {
  finish(
      [](const SourceEnd& ending) {
        if (!ending.parts.empty()) {
          warn("an engine has ended with parts in view, which `finish` would have given: " +
               to_json(ending));
        }
      },
      {});
  scheduler_->drain();
  scheduler_.reset();
  if (rejects_ && !rejects_->drain()) {
    stop::in_flight().has_hung_call = true;
    std::ignore = rejects_.release();
  }
}

void EngineImpl::submit(Request request, Callback callback) {
  require(callback != nullptr, "the callback is empty");
  require(request.read || !request.tensors.empty() || request.failure,
          "the request has nothing to run");
  require(!is_closed_, kClosed);
  RequestOptions& options = request.options;
  const Deadline deadline = Deadline::of(options, scheduler_->queue(), Clock::now());
  options.arrived = deadline.start;
  options.when_full = options.when_full.value_or(scheduler_->queue().when_full);
  const auto pending =
      std::make_shared<Pending>(Pending{.answer = {.origin = request.origin,
                                                   .has_verdicts = description_.has_verdicts,
                                                   .saves_rejects = description_.saves_rejects,
                                                   .arrived = deadline.start,
                                                   .due = deadline.due},
                                        .callback = std::move(callback),
                                        .options = options,
                                        .save = std::move(request.save),
                                        .borrows_pixels = request.borrows_pixels,
                                        .hold = scheduler_->defer_drain()});

  if (tracked_ && request.tensors.empty()) {
    pending->source = tracked_->open(request.sequence);
  }
  const std::optional failure = request.sequence.empty() && !pending->source
                                    ? request.failure
                                    : reserve_slot(request, *pending);
  ++stop::in_flight().frames;
  if (failure) {
    request = {};
    pending->takes_room = false;
    return judge(pending, {*failure});
  }
  schedule(std::move(request), pending);
}

/// Returns why the request is not to be run, if there is a reason.
std::optional<Error> EngineImpl::reserve_slot(const Request& request, Pending& pending) {
  using Admission = ReorderBuffer::Admission;
  const Admission usual = request.options.when_full == WhenFull::wait && !request.failure
                              ? Admission::wait
                              : Admission::live;
  const Admission admission = scheduler_->callbacks().is_inside() ? Admission::at_once : usual;
  const auto [slot, is_backed_up] =
      order_->reserve(request.sequence, admission, pending.answer.due);
  require(slot != nullptr, kClosed);
  pending.slot = slot;
  if (is_backed_up && !request.failure) {
    return Error(ErrorCode::dropped, "the results before it have not been taken");
  }
  return request.failure;
}

void EngineImpl::schedule(Request request, const PendingRef& pending) {
  // What is saved needs more than an excerpt.
  if (pending->save && request.read) {
    request.read = [read = std::move(request.read)](const ReadPlan& reading) {
      return read({reading.options, reading.choose_reduction});
    };
  }
  const std::optional refusal = error_of([&] {
    scheduler_->submit(
        {std::move(request.read), std::move(request.tensors), request.options,
         [this, pending](Completion completion) { judge(pending, std::move(completion)); }});
  });
  if (!refusal) {
    return;
  }
  if (pending->slot == nullptr) {
    --stop::in_flight().frames;
    throw Error(*refusal);
  }
  const bool gives_way =
      refusal->code() == ErrorCode::busy && request.options.when_full == WhenFull::drop_oldest;
  judge(pending, {gives_way ? Error(ErrorCode::dropped, refusal->what()) : *refusal});
}

/// A verdict goes by its frame alone, so it does not wait for its turn. Behind a slow frame,
/// rejects would lie unsaved in memory, and then come in a burst that the disk cannot take.
void EngineImpl::judge(const PendingRef& pending, Completion completion) {
  Outcome& outcome = pending->answer.outcome = std::move(completion.outcome);
  pending->takes_room &= !was_dropped(outcome);
  if (const std::optional error = error_of([&] {
        if (completion.judge && completion.frame) {
          pending->views = completion.judge->judge(*completion.frame, std::get<Result>(outcome));
        }
      })) {
    outcome = *error;
  }
  save(pending, std::exchange(completion.frame, std::nullopt));
}

void EngineImpl::Pending::save_files(const std::optional<Frame>& its_frame) {
  if (const std::optional error = error_of([&] {
        if (save && its_frame && std::holds_alternative<Result>(answer.outcome)) {
          save(*its_frame, answer);
        }
      })) {
    answer.outcome = *error;
  }
}

void EngineImpl::save(const PendingRef& pending, std::optional<Frame> frame) {
  Answer& made = pending->answer;
  if (!pending->source) {
    pending->save_files(frame);
  } else if (std::holds_alternative<Result>(made.outcome)) {
    pending->frame = pending->save || rejects_ ? frame : std::nullopt;
    // A part is saved once, when it leaves.
    made.saves_rejects &= pending->views && pending->views->has_own_fault;
  }
  if (!made.saves_rejects || !frame || made.is_ok()) {
    // A camera has its buffer back by the time of the answer.
    frame.reset();
    made.enforce_deadline("while it ran");
    return answer(pending);
  }
  // What is saved is the result itself, even if that comes too late to be the answer.
  rejects_->save(std::exchange(*frame, {}), made, pending->options, pending->borrows_pixels,
                 [this, pending](const Reject& fate) {
                   if (!pending->options.awaits_reject) {
                     pending->answer.enforce_deadline("while its frame was being saved");
                   }
                   pending->answer.set_reject(fate);
                   answer(pending);
                 });
}

void EngineImpl::follow(Pending& pending) {
  const std::optional frame = std::exchange(pending.frame, std::nullopt);
  Answer& made = pending.answer;
  tracked_->follow(*pending.source, made, std::move(pending.views), frame, pending.options,
                   pending.borrows_pixels);
  if (std::holds_alternative<Result>(made.outcome)) {
    // Whatever becomes of the files, the parts are reported.
    const std::optional error = error_of([&] {
      if (pending.save && frame) {
        pending.save(*frame, made);
      }
    });
    made.file_error = made.file_error ? made.file_error : error;
    made.enforce_deadline("while its parts were being saved");
  }
}

void EngineImpl::finish(const std::function<void(SourceEnd)>& callback,
                        const std::optional<std::string>& sequence) {
  require(callback != nullptr, "the callback is empty");
  if (!tracked_) {
    return;
  }
  for (const auto& [name, source] : tracked_->close(sequence)) {
    order_->fill(*order_->reserve(name, ReorderBuffer::Admission::last, {}).slot, false,
                 [this, callback, source = source, hold = scheduler_->defer_drain()] {
                   scheduler_->callbacks().call([&] { callback(tracked_->finish(*source)); });
                 });
  }
}

void EngineImpl::answer(const PendingRef& pending) {
  auto call_back = [this, pending] {
    if (pending->source) {
      scheduler_->callbacks().call([&] { follow(*pending); });
    }
    scheduler_->callbacks().call(
        [&] { std::exchange(pending->callback, nullptr)(std::move(pending->answer)); });
    pending->save = nullptr;
    --stop::in_flight().frames;
    pending->hold.reset();
  };
  if (pending->slot == nullptr) {
    return call_back();
  }
  order_->fill(*pending->slot, pending->takes_room, std::move(call_back));
}

void EngineImpl::drain() {
  scheduler_->drain();
  await_rejects();
}

void EngineImpl::await_rejects() {
  if (rejects_) {
    rejects_->drain();
  }
}

void EngineImpl::close() {
  is_closed_ = true;
  order_->close();
}

EngineStatus EngineImpl::status() const {
  EngineStatus status = scheduler_->status();
  if (rejects_) {
    status.rejects = rejects_->status();
  }
  if (!status.rejects.fault.empty()) {
    status.health = std::max(status.health, Health::degraded);
  }
  return status;
}

}  // namespace foveal
