#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "sinks/modbus/modbus_server.h"
#include "sources/cameras/camera.h"
#include "station/cycle.h"
#include "station/monitor.h"
#include "station/outbox.h"
#include "station/plan.h"
#include "station/status.h"

namespace foveal::station {

/// One camera's way through a station: its triggers, its frames, their run and their verdicts.
/// Any thread may call it.
class Lane {
 public:
  /// What it needs of its station. Any of its threads may call these.
  struct Surroundings {
    std::function<std::shared_ptr<const Deployment>()> deployment;
    std::function<void(const Answer&)> on_answer;
    std::function<void(const PartReport&)> on_report;
    bool has_plc = false;
    /// It ends after so many frames, unless that is 0.
    std::size_t frames = 0;
  };

  /// Opens the camera. Both must outlive it.
  Lane(const SourceSettings& source, const Surroundings& station);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane() { stop(); }

  void start();
  /// From now on it is not ready, and takes no more frames than its triggers so far need.
  void wind_down();
  /// Returns when each part is reported.
  void stop();
  /// Whether its source has given all that it has.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// With no id, the part gets its number. A trigger while it is not ready is NG at once.
  void trigger(const std::string& part, Waiter waiter = {});

  [[nodiscard]] const SourceSettings& source() const { return source_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  [[nodiscard]] CameraStatus status() const;
  /// `alarms` are the station's own, as bits.
  [[nodiscard]] modbus::Block registers(const std::atomic<std::uint16_t>& alarms);
  [[nodiscard]] std::size_t untaken_results() const { return results_.waiting(); }

 private:
  struct Pending {
    Cycle::TicketRef ticket;
    Trigger trigger;
    /// How many triggers were refused just before it. Each has used up an image of a replay.
    std::size_t refused_before = 0;
  };

  // On the camera's thread.
  void keep_taking();
  void answer_trigger();
  /// Returns when it arrived, if there was one.
  std::optional<Clock::time_point> pass_frame();
  void pass_waiting_frames();
  void run(Shot shot, const Cycle::TicketRef& ticket, const Deployment& deployed);
  void run_tracked(Shot shot, const Deployment& deployed);
  void end_tracks();
  void submit(Engine& engine, Shot shot, std::function<void(const Answer&)> on_answer);

  // On an engine's threads.
  void add_tracked(const Part& part, const Origin& origin, std::vector<Count> counts,
                   const Deployment& deployed);
  void look_at(const Frame& frame, const Answer& answer, bool is_in_doubt);
  /// Why no OK can be trusted at present, or nothing.
  [[nodiscard]] std::string doubt(bool is_repeat) const;

  [[nodiscard]] double deadline_ms(const Deployment& deployed) const;
  Cycle::TicketRef open(PartReport report, const Deployment& deployed, Waiter waiter = {});
  /// It needs `mutex_`.
  [[nodiscard]] std::string why_not_ready() const;
  [[nodiscard]] std::string why_not_ready_locking() const;
  [[nodiscard]] std::vector<Alarm> alarms() const;
  void announce(const PartReport& report);
  void report(PartReport report);

  const SourceSettings& source_;
  const Surroundings& station_;
  std::atomic<bool> stops_camera_ = false;
  const std::unique_ptr<Camera> camera_;
  modbus::Handshake results_;
  Monitor monitor_;

  mutable std::mutex tally_mutex_;
  Tally tally_;

  /// Taken before the cycle's own.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  /// The first stays until its frame has come.
  std::deque<Pending> pending_;
  std::size_t refused_ = 0;
  /// Frames that an engine has.
  std::size_t running_ = 0;
  bool is_winding_down_ = false;

  /// These two are the camera's thread's. With [track], the engine that holds its tracks.
  std::shared_ptr<const Deployment> tracking_;
  std::size_t frames_ = 0;
  std::atomic<bool> has_ended_ = false;

  /// Last, since their threads use the rest. A report that waits must not hold up an alarm.
  Outbox sights_;
  Outbox outbox_;
  Cycle cycle_;
  std::thread thread_;
};

}  // namespace foveal::station
