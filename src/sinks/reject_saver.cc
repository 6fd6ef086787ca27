#include "sinks/reject_saver.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/stop.h"
#include "core/text.h"
#include "core/wait.h"
#include "io/codecs/codec.h"
#include "ops/cuda/transfer.h"
#include "pipeline/preprocessing/seen.h"

namespace foveal {
namespace {

/// What may wait to be written. One frame is let in whatever its size.
constexpr std::size_t kMostUnsaved = 16;
constexpr std::size_t kMostUnsavedBytes = std::size_t{256} << 20;
/// Behind a callback that is slower than the disk.
constexpr std::size_t kMostUnanswered = 256;

/// How long the answer for a live frame with no deadline waits for the disk.
constexpr double kLiveWaitMs = 1'000;
constexpr double kStalledMs = 30'000;
constexpr const char* kStalled = "the disk has stalled";
constexpr std::chrono::minutes kLossRemembered{1};

/// What no file format takes becomes the RGB that the preprocessor makes of it, but a PNG keeps
/// deep samples as they are, and so a deep Bayer mosaic as grey.
std::vector<std::uint8_t> encode_reject(Image image, bool as_jpeg) {
  const PixelFormat format = image.format;
  const bool is_grey = format == PixelFormat::gray;
  if (image.dtype == DType::u16 && (is_grey || is_bayer(format)) && !as_jpeg) {
    image.format = PixelFormat::gray;
  } else if (image.dtype != DType::u8 ||
             (!is_grey && format != PixelFormat::rgb && format != PixelFormat::bgr)) {
    image = seen_by_model(image,
                          {.fit = Fit::none, .channels = is_grey ? Channels::gray : Channels::rgb});
  }
  return as_jpeg ? encode_jpeg(image) : encode_png(image);
}

std::string title_of(const Origin& origin) {
  const bool is_address = origin.source.find("://") != std::string::npos;
  const std::string stem =
      is_address ? "stream" : std::filesystem::path(origin.source).stem().string();
  return origin.frame ? fmt::format("{}-{:06}", stem.substr(0, 40), *origin.frame) : stem;
}

}  // namespace

std::string rejects_clause(const RejectsStatus& status) {
  if (status.saved + status.lost == 0) {
    return "";
  }
  return fmt::format(", {} saved{}", counted(status.saved, "reject"),
                     status.lost > 0 ? fmt::format(" and {} lost", status.lost) : "");
}

RejectSaver::RejectSaver(const RejectOptions& options)
    : options_(options),
      folder_(options.folder, options.quota_mb * 1e6),
      writer_([this] { keep_writing(); }),
      answerer_([this] { keep_answering(); }) {}

RejectSaver::~RejectSaver() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  writer_.join();
  answerer_.join();
  if (status_.lost > 0) {
    error_of([&] {
      warn(fmt::format("{} of {} could not be saved in {}", status_.lost,
                       counted(status_.saved + status_.lost, "rejected frame"),
                       options_.folder.string()));
    });
  }
}

void RejectSaver::save(Frame frame, const Answer& rejected, const RequestOptions& request,
                       bool is_borrowed, Callback answer) {
  const auto time = std::chrono::system_clock::now();
  const auto waiting = std::make_shared<Waiting>(Waiting{{}, answer_due(request, rejected.due)});
  std::size_t bytes = 0;
  std::optional<Reject> fate;
  if (!rejected.origin.is_remote && folder_.holds(rejected.origin.source)) {
    fate = Reject{.saved = true, .file = std::filesystem::path(rejected.origin.source).filename()};
  } else if (const std::optional invalid = error_of([&] { bytes = buffer_size(frame.pixels); })) {
    fate = Reject{.reason = invalid->what()};
  } else if (!reserve(bytes, waits_for_room(request, rejected.due))) {
    fate =
        lose("rejects come faster than they can be written; rejects.save_as = \"jpeg\" is quicker");
  } else if (const std::optional error = error_of([&] {
               if (frame.decode_full) {
                 frame.pixels = Image();
               } else if (is_borrowed || frame.pixels.memory != Memory::host) {
                 frame.pixels = ops::cuda::to_host(frame.pixels);
               }
             })) {
    release(bytes);
    fate = lose(error->what());
  }
  if (fate) {
    frame = {};
    return answer(*fate);
  }
  waiting->answer = std::move(answer);
  const std::scoped_lock lock(mutex_);
  // The files that were saved for this one run are no part of the evidence.
  queue_.push_back(
      {std::move(frame), {rejected.origin, rejected.outcome, true, true}, time, bytes, waiting});
  waiting_.push_back(waiting);
  changed_.notify_all();
}

bool RejectSaver::drain() {
  Lock lock(mutex_);
  wait_until(changed_, lock, [this] { return stalled_at(); }, [this] { return unsaved_ == 0; });
  if (unsaved_ == 0) {
    return true;
  }
  const std::deque given_up = std::exchange(queue_, {});
  const bool is_news = !std::exchange(has_given_up_, true);
  lock.unlock();
  for (const Unwritten& one : given_up) {
    settle(*one.waiting, lose(kStalled), one.bytes);
  }
  if (is_news) {
    lose(kStalled);
  }
  return false;
}

RejectsStatus RejectSaver::status() const {
  const std::scoped_lock lock(mutex_);
  RejectsStatus status = status_;
  if (Clock::now() > stalled_at()) {
    status.fault = kStalled;
  } else if (saved_at_ > lost_at_ && Clock::now() > lost_at_ + kLossRemembered) {
    status.fault.clear();
  }
  return status;
}

/// A file or a caller can wait its turn, while a camera or a deadline cannot.
bool RejectSaver::waits_for_room(const RequestOptions& request, Clock::time_point due) const {
  if (options_.when_slow != WhenSlow::automatic) {
    return options_.when_slow == WhenSlow::wait;
  }
  return due == Clock::time_point::max() && !request.urgent &&
         request.when_full != WhenFull::drop_oldest;
}

Clock::time_point RejectSaver::answer_due(const RequestOptions& request,
                                          Clock::time_point due) const {
  const Clock::time_point now = Clock::now();
  if (request.awaits_reject) {
    return Clock::time_point::max();
  }
  if (options_.when_slow == WhenSlow::skip) {
    return now;
  }
  if (due != Clock::time_point::max()) {
    return now + (due - now) / 2;
  }
  return waits_for_room(request, due) ? Clock::time_point::max() : after(now, kLiveWaitMs);
}

Clock::time_point RejectSaver::stalled_at() const {
  return on_disk_since_ ? after(*on_disk_since_, kStalledMs) : Clock::time_point::max();
}

bool RejectSaver::reserve(std::size_t bytes, bool may_wait) {
  const auto has_room = [&] {
    return waiting_.size() < kMostUnanswered &&
           (unsaved_ == 0 ||
            (unsaved_ < kMostUnsaved && unsaved_bytes_ + bytes <= kMostUnsavedBytes));
  };
  Lock lock(mutex_);
  if (may_wait) {
    wait_until(changed_, lock, [this] { return stalled_at(); }, has_room);
  }
  if (!has_room()) {
    return false;
  }
  ++unsaved_;
  unsaved_bytes_ += bytes;
  ++stop::in_flight().rejects;
  return true;
}

void RejectSaver::release(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  --unsaved_;
  unsaved_bytes_ -= bytes;
  --stop::in_flight().rejects;
  changed_.notify_all();
}

void RejectSaver::settle(Waiting& waiting, Reject fate, std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    waiting.fate = std::move(fate);
  }
  release(bytes);
}

/// Warns at most once a minute.
Reject RejectSaver::lose(const std::string& reason) {
  Lock lock(mutex_);
  const std::uint64_t lost = ++status_.lost;
  status_.fault = reason;
  lost_at_ = Clock::now();
  if (lost == 1 || lost_at_ > warned_at_ + kLossRemembered) {
    warned_at_ = lost_at_;
    lock.unlock();
    error_of(
        [&] { warn(fmt::format("rejected frames go unsaved ({} so far): {}", lost, reason)); });
  }
  return {.reason = reason};
}

Reject RejectSaver::write(Unwritten reject) {
  const bool as_jpeg = options_.as_jpeg;
  const auto json_for = [&](const std::string& name) {
    reject.answer.set_reject({.saved = true, .file = name});
    return to_json(reject.answer) + '\n';
  };
  std::string name;
  const std::optional error = error_of([&] {
    const std::vector image = encode_reject(std::exchange(reject.frame, {}).full(), as_jpeg);
    {
      const std::scoped_lock lock(mutex_);
      on_disk_since_ = Clock::now();
      changed_.notify_all();
    }
    name = folder_.add(title_of(reject.answer.origin), reject.time, as_jpeg ? ".jpg" : ".png",
                       image, json_for);
  });
  Lock lock(mutex_);
  on_disk_since_.reset();
  if (std::exchange(has_given_up_, false)) {
    return {.reason = kStalled};
  }
  if (error) {
    lock.unlock();
    return lose(error->what());
  }
  ++status_.saved;
  saved_at_ = Clock::now();
  return {.saved = true, .file = name};
}

void RejectSaver::keep_writing() {
  for (Lock lock(mutex_);; lock.lock()) {
    changed_.wait(lock, [this] { return !queue_.empty() || stopping_; });
    if (queue_.empty()) {
      return;
    }
    Unwritten next = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    const std::size_t bytes = next.bytes;
    const std::shared_ptr waiting = next.waiting;
    settle(*waiting, write(std::move(next)), bytes);
  }
}

void RejectSaver::keep_answering() {
  const auto due_of = [this](const std::shared_ptr<Waiting>& one) {
    return one->fate ? Clock::time_point::min() : std::min(one->due, stalled_at());
  };
  const auto soonest = [&] { return std::ranges::min_element(waiting_, {}, due_of); };
  const auto is_over = [this] { return stopping_ && waiting_.empty(); };
  for (Lock lock(mutex_);; lock.lock()) {
    wait_until(
        changed_, lock,
        [&] { return waiting_.empty() ? Clock::time_point::max() : due_of(*soonest()); }, is_over);
    if (is_over()) {
      return;
    }
    const auto next = soonest();
    const Callback answer = std::exchange((*next)->answer, nullptr);
    const Reject fate = (*next)->fate.value_or(Reject{.reason = "it is still being written"});
    waiting_.erase(next);
    changed_.notify_all();
    lock.unlock();
    answer(fate);
  }
}

}  // namespace foveal
