#include "engine/rejects.h"

#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/text.h"
#include "engine/json.h"
#include "engine/wait.h"
#include "io/codecs/codec.h"
#include "ops/cuda/transfer.h"
#include "pipeline/seen.h"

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

std::string title_of(const Source& source) {
  const bool is_address = source.path.find("://") != std::string::npos;
  const std::string stem =
      is_address ? "stream" : std::filesystem::path(source.path).stem().string();
  return source.frame ? fmt::format("{}-{:06}", stem.substr(0, 40), *source.frame) : stem;
}

}  // namespace

std::string rejects_clause(const RejectsStatus& status) {
  if (status.saved + status.lost == 0) {
    return "";
  }
  return fmt::format(", {} saved{}", counted(status.saved, "reject"),
                     status.lost > 0 ? fmt::format(" and {} lost", status.lost) : "");
}

Rejects::Rejects(const Settings& settings)
    : settings_(settings),
      folder_(settings.rejects.folder, settings.rejects.quota_mb * 1e6),
      writer_([this] { keep_writing(); }),
      answerer_([this] { keep_answering(); }) {}

Rejects::~Rejects() {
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
                       settings_.rejects.folder.string()));
    });
  }
}

void Rejects::save(const Job& job, Frame frame, Outcome outcome, const Deadline& deadline,
                   Answer answer) {
  const auto time = std::chrono::system_clock::now();
  const auto waiting = std::make_shared<Waiting>(Waiting{{}, answer_due(job, deadline)});
  std::size_t bytes = 0;
  std::optional<Reject> fate;
  if (!job.source.is_remote && folder_.holds(job.source.path)) {
    fate = Reject{.saved = true, .file = std::filesystem::path(job.source.path).filename()};
  } else if (const std::optional invalid = error_of([&] { bytes = buffer_size(frame.pixels); })) {
    fate = Reject{.reason = invalid->what()};
  } else if (!reserve(bytes, waits_for_room(job, deadline))) {
    fate =
        lose("rejects come faster than they can be written; rejects.save_as = \"jpeg\" is quicker");
  } else if (const std::optional error = error_of([&] {
               if (frame.decode_whole) {
                 frame.pixels = Image();
               } else if (job.borrows_pixels || frame.pixels.memory != Memory::host) {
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
  queue_.push_back({std::move(frame), job.source, std::move(outcome), time, bytes, waiting});
  waiting_.push_back(waiting);
  changed_.notify_all();
}

bool Rejects::drain() {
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

RejectsStatus Rejects::status() const {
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
bool Rejects::waits_for_room(const Job& job, const Deadline& deadline) const {
  if (settings_.rejects.when_slow != WhenSlow::automatic) {
    return settings_.rejects.when_slow == WhenSlow::wait;
  }
  return !deadline.is_set() && !job.request.urgent && job.when_full != WhenFull::drop_oldest;
}

Clock::time_point Rejects::answer_due(const Job& job, const Deadline& deadline) const {
  const Clock::time_point now = Clock::now();
  if (settings_.rejects.when_slow == WhenSlow::skip) {
    return now;
  }
  if (deadline.is_set()) {
    return now + (deadline.due - now) / 2;
  }
  return waits_for_room(job, deadline) ? Clock::time_point::max() : after(now, kLiveWaitMs);
}

Clock::time_point Rejects::stalled_at() const {
  return on_disk_since_ ? after(*on_disk_since_, kStalledMs) : Clock::time_point::max();
}

bool Rejects::reserve(std::size_t bytes, bool may_wait) {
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
  ++in_flight().rejects;
  return true;
}

void Rejects::release(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  --unsaved_;
  unsaved_bytes_ -= bytes;
  --in_flight().rejects;
  changed_.notify_all();
}

void Rejects::settle(Waiting& waiting, Reject fate, std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    waiting.fate = std::move(fate);
  }
  release(bytes);
}

/// Warns at most once a minute.
Reject Rejects::lose(const std::string& reason) {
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

Reject Rejects::write(Unwritten reject) {
  const bool as_jpeg = settings_.rejects.as_jpeg;
  const auto json_for = [&](const std::string& name) {
    reject.source.reject = {.saved = true, .file = name};
    return json_line(reject.source, reject.outcome, settings_);
  };
  std::string name;
  const std::optional error = error_of([&] {
    const std::vector image = encode_reject(std::exchange(reject.frame, {}).whole(), as_jpeg);
    {
      const std::scoped_lock lock(mutex_);
      on_disk_since_ = Clock::now();
      changed_.notify_all();
    }
    name = folder_.add(title_of(reject.source), reject.time, as_jpeg ? ".jpg" : ".png", image,
                       json_for);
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

void Rejects::keep_writing() {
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

void Rejects::keep_answering() {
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
    const Answer answer = std::exchange((*next)->answer, nullptr);
    const Reject fate = (*next)->fate.value_or(Reject{.reason = "it is still being written"});
    waiting_.erase(next);
    changed_.notify_all();
    lock.unlock();
    answer(fate);
  }
}

}  // namespace foveal
