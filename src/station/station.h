#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "sinks/mqtt/publisher.h"
#include "sinks/record/part_log.h"
#include "station/lane.h"

namespace foveal::station {

/// One recipe's cameras, with its PLC, its broker and its record. Any thread may call it.
class Station {
 public:
  struct Hooks {
    /// For each frame that was given to the engine.
    std::function<void(const Answer&)> on_answer = [](const Answer&) {};
    /// For each part, in its camera's order.
    std::function<void(const PartReport&)> on_report = [](const PartReport&) {};
    /// Gets a line for an alarm that is over. One that begins is a warning.
    std::function<void(std::string_view)> note = [](std::string_view) {};
    /// Each camera ends after so many, unless that is 0.
    std::size_t frames = 0;
  };

  /// Opens all that the recipe names. A camera or a broker that is away is tried again later.
  Station(Deployment deployed, Hooks hooks);
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station();

  void start();
  /// From now on each trigger is NG.
  void wind_down();
  /// Returns when each part has its verdict, and the sinks have had their time to take them.
  void stop();
  /// Whether all its sources have, as files do.
  [[nodiscard]] bool has_ended() const;

  /// Later frames run there. If the recipe is not that of the same station, this throws, and
  /// nothing has changed.
  void redeploy(Deployment next);
  [[nodiscard]] std::shared_ptr<const Deployment> deployment() const;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  /// Null if it has no such camera.
  [[nodiscard]] Lane* lane(std::string_view camera);
  [[nodiscard]] record::PartLog& record() { return record_; }
  [[nodiscard]] Status status() const;
  /// Tells the broker of something that is no part. `details` is an object.
  void publish_event(std::string_view event, const Json& details = Json::object());

 private:
  void expect(const Deployment& deployed, const std::vector<SourceSettings>& sources);
  void report(const PartReport& report);
  void keep_watch();
  /// Returns whether any has begun or ended.
  bool tell_of_alarms(const Status& now);

  const Hooks hooks_;
  const Plan plan_;
  mutable std::mutex deployment_mutex_;
  std::shared_ptr<const Deployment> deployed_;

  record::PartLog record_;
  std::optional<mqtt::Publisher> mqtt_;
  const Lane::Surroundings surroundings_;
  std::list<Lane> lanes_;
  std::atomic<std::uint16_t> alarm_bits_ = 0;
  std::optional<modbus::Server> modbus_;

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool is_stopped_ = false;
  /// The watching thread's: those that it has told of, by camera and kind.
  std::map<std::string, Json> told_;
  std::thread watching_;
};

}  // namespace foveal::station
