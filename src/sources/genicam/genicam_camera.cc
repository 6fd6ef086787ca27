// A GigE Vision or USB3 Vision camera. Its frames' ids tell which trigger each belongs to, and how
// many were lost.

#include <algorithm>
#include <deque>
#include <string_view>
#include <thread>

#include "core/errors.h"
#include "core/fail.h"
#include "sources/cameras/camera.h"
#include "sources/genicam/connection.h"

namespace foveal {
namespace {

using aravis::Capture;
using aravis::frames_between;

constexpr std::chrono::milliseconds kBetweenTries{500};
/// For the frame that proves a new connection, and for a camera that runs by itself.
constexpr std::chrono::seconds kLongestSilence{10};
/// Aravis sends a command again after half a second, and the camera may carry out both.
constexpr double kSlowestCommandMs = 400;
constexpr int kMostMisses = 2;
/// A larger step in the ids is a restart, and counts as one lost frame.
constexpr int kLargestGap = 1'000;

/// Of a sixteenth of the bytes, which is enough for a sensor's noise to show. The step is a prime,
/// so that the runs fall on all columns.
std::size_t fingerprint_of(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t kRun = 64;
  constexpr std::size_t kStep = 1'021;
  std::size_t all = 0;
  for (std::size_t at = 0; at < bytes.size(); at += kStep) {
    all = 31 * all + std::hash<std::string_view>()(text_of(bytes.subspan(at)).substr(0, kRun));
  }
  return all;
}

class GenICamCamera final : public Camera {
 public:
  GenICamCamera(const SourceSettings& source, SourceOptions options)
      : source_(source), options_(std::move(options)) {
    if (const std::optional error = connect();
        error && error->code() != ErrorCode::device_missing) {
      throw Error(*error);
    }
  }

  std::optional<Shot> next() override {
    if (shots_.empty() && is_connected()) {
      read_next();
    }
    if (shots_.empty()) {
      return std::nullopt;
    }
    Shot first = std::move(shots_.front());
    shots_.pop_front();
    return first;
  }

  Clock::duration idle() override {
    if (is_connected()) {
      error_of([this] { pass_late_frames(); });
    }
    shots_.clear();
    return fault().empty() ? kTick : Clock::duration();
  }

  Shot take(const Trigger& trigger) override {
    if (!connection_ || !fault().empty()) {
      throw Error(ErrorCode::device_missing, fault());
    }
    pass_late_frames();
    if (Clock::now() >= trigger.due) {
      fail(ErrorCode::timeout, "the camera could not be triggered in time");
    }
    fire();
    while (std::optional capture = connection_->await(trigger.due)) {
      if (!capture->loss.empty()) {
        return lost_shot(address(), capture->loss);
      }
      if (is_latest(*capture)) {
        return shot_of(*std::move(capture));
      }
    }
    // It may have ignored a trigger, and so count one behind for good.
    if (++misses_ >= kMostMisses) {
      give_up("it does not answer its triggers");
    }
    fail(ErrorCode::timeout, "no frame came in time");
  }

 private:
  [[nodiscard]] const std::string& address() const { return source_.address.shown(); }

  std::optional<Error> connect() {
    connection_.reset();
    last_id_.reset();
    heard_at_.reset();
    misses_ = unnumbered_ = 0;
    std::optional error = error_of([this] {
      connection_ = std::make_unique<aravis::Connection>(source_, options_.reading.max_megapixels);
      if (source_.takes_triggers()) {
        prove_trigger();
      }
    });
    if (error) {
      connection_.reset();
      error = with_source(address(), *error);
    }
    set_fault(error ? error->what() : "");
    tried_at_ = Clock::now();
    return error;
  }

  std::optional<Capture> trial_frame() {
    connection_->trigger();
    std::optional<Capture> frame;
    for (const auto end = Clock::now() + kLongestSilence;
         !frame && Clock::now() < end && !connection_->is_lost() && !options_.is_stopped();) {
      frame = connection_->await(Clock::now() + kTick);
    }
    return frame;
  }

  /// Takes a frame that is no part's, to learn where the ids stand.
  void prove_trigger() {
    std::optional first = trial_frame();
    // Aravis enlarges the socket's buffer only when a frame has begun.
    if (first && !first->loss.empty()) {
      first = trial_frame();
    }
    if (!first || !first->loss.empty()) {
      fail(ErrorCode::device_missing,
           "{}; check the firewall, and GevSCPSPacketSize against the network's MTU",
           first ? first->loss : "it takes a trigger, but no frame comes");
    }
    if (connection_->await(Clock::now() + 2 * kTick)) {
      fail(ErrorCode::device_missing, "it sends frames that no trigger asked for");
    }
    last_id_ = first->id;
    fingerprint_ = fingerprint_of(first->bytes);
  }

  /// Tries to be, where it is not.
  bool is_connected() {
    if (fault().empty() && connection_->is_lost()) {
      begin_outage("the connection is lost");
    } else if (!fault().empty() && Clock::now() < tried_at_ + kBetweenTries) {
      std::this_thread::sleep_for(kTick / 2);
    } else if (!fault().empty()) {
      connect();
    }
    return fault().empty();
  }

  void begin_outage(std::string_view why) {
    set_fault(fmt::format("{}: {}", address(), why));
    shots_.emplace_back(lost_shot(address(), fault())).is_outage = true;
  }

  [[noreturn]] void give_up(std::string_view why) {
    begin_outage(why);
    throw Error(ErrorCode::device_missing, fault());
  }

  void fire() {
    Stopwatch stopwatch;
    if (const std::optional error = error_of([this] { connection_->trigger(); })) {
      give_up(error->what());
    }
    if (stopwatch.lap() > kSlowestCommandMs) {
      give_up("a trigger had to be sent again");
    }
    // Counting past the wrap is harmless, since `frames_between` takes it into account.
    last_id_ = last_id_.value_or(0) + 1;
  }

  /// Whether a whole frame is that of the latest trigger, and not of an earlier one.
  bool is_latest(const Capture& capture) {
    const int ahead = frames_between(last_id_.value_or(0), capture.id);
    if (ahead > 0 || ahead < -kLargestGap) {
      give_up("it sent a frame that no trigger asked for");
    }
    misses_ = ahead == 0 ? 0 : misses_;
    return ahead == 0;
  }

  void pass_late_frames() {
    while (const std::optional capture = connection_->await({})) {
      if (capture->loss.empty()) {
        is_latest(*capture);
      }
    }
  }

  void read_next() {
    // What came before anyone was ready for it is no part.
    while (!heard_at_ && connection_->await({})) {
    }
    heard_at_ = heard_at_.value_or(Clock::now());
    std::optional capture = connection_->await(Clock::now() + kTick);
    if (!capture) {
      if (source_.trigger == TriggerMode::none && Clock::now() > *heard_at_ + kLongestSilence) {
        begin_outage("no frames come");
      }
      return;
    }
    heard_at_ = Clock::now();
    if (!capture->loss.empty()) {
      ++unnumbered_;
      return add_loss(capture->loss);
    }
    const int step = last_id_ ? frames_between(*last_id_, capture->id) : 1;
    const int missing = step < 1 || step > kLargestGap ? 1 : step - 1 - unnumbered_;
    for (int i = 0; i < missing; ++i) {
      add_loss("the frame was lost: there is a gap in the camera's frame ids");
    }
    unnumbered_ = 0;
    last_id_ = capture->id;
    shots_.push_back(shot_of(*std::move(capture)));
  }

  void add_loss(const std::string& why) {
    shots_.emplace_back(lost_shot(address(), why)).origin.frame = count_++;
  }

  Shot shot_of(Capture capture) {
    Shot shot{{{.origin = {address(), count_++, ms_between(opened_at_, capture.arrived) / 1e3},
                .options = {.arrived = capture.arrived},
                .borrows_pixels = true}}};
    const std::size_t fingerprint = fingerprint_of(capture.bytes);
    shot.is_repeat = std::exchange(fingerprint_, fingerprint) == fingerprint;
    shot.read = [capture = std::move(capture)](const ReadPlan&) {
      return capture.format.image_in(capture.bytes, capture.owner);
    };
    return shot;
  }

  const SourceSettings& source_;
  const SourceOptions options_;
  const Clock::time_point opened_at_ = Clock::now();
  /// Set whenever there is no fault.
  std::unique_ptr<aravis::Connection> connection_;
  Clock::time_point tried_at_;
  /// Of the latest whole frame, or that which the latest trigger's must have.
  std::optional<std::uint64_t> last_id_;
  /// Triggers in a row with no frame of their own.
  int misses_ = 0;
  /// Incomplete frames since the latest whole one.
  int unnumbered_ = 0;
  std::optional<Clock::time_point> heard_at_;
  std::deque<Shot> shots_;
  std::size_t count_ = 0;
  std::optional<std::size_t> fingerprint_;
};

}  // namespace

std::unique_ptr<Camera> open_genicam(const SourceSettings& source, const SourceOptions& options) {
  return std::make_unique<GenICamCamera>(source, options);
}

}  // namespace foveal
