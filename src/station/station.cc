#include "station/station.h"

#include <algorithm>

#include "core/errors.h"
#include "core/fail.h"

namespace foveal::station {
namespace {

constexpr std::chrono::milliseconds kWatchEvery{100};
constexpr std::chrono::seconds kHealthEvery{10};
/// At the end, for a PLC that is connected to take the last results.
constexpr std::chrono::seconds kPatienceWithPlc{1};

Plan checked_plan(const Deployment& deployed) {
  Plan plan = read_plan(deployed.recipe);
  require_fit(plan, deployed.engine->description());
  return plan;
}

std::string timestamp() { return utc_text(std::chrono::system_clock::now()); }

}  // namespace

Station::Station(Deployment deployed, Hooks hooks)
    : hooks_(std::move(hooks)),
      plan_(checked_plan(deployed)),
      deployed_(std::make_shared<Deployment>(std::move(deployed))),
      record_(plan_.record),
      surroundings_{std::bind_front(&Station::deployment, this), hooks_.on_answer,
                    std::bind_front(&Station::report, this), plan_.modbus.enabled, hooks_.frames} {
  if (plan_.modbus.enabled) {
    modbus_.emplace(plan_.modbus);
  }
  for (const SourceSettings& source : plan_.sources) {
    lanes_.emplace_back(source, surroundings_);
  }
  expect(*deployed_, plan_.sources);
  // Last, so that a second start which fails does not say that the first is offline.
  if (!plan_.mqtt.broker.host.empty()) {
    mqtt_.emplace(plan_.mqtt,
                  mqtt::Message{"health", json_text({{"online", false}}), /*is_retained=*/true});
  }
}

Station::~Station() {
  error_of([this] { stop(); });
}

void Station::expect(const Deployment& deployed, const std::vector<SourceSettings>& sources) {
  std::vector<std::optional<health::Baseline>> baselines;
  baselines.reserve(sources.size());
  for (const SourceSettings& source : sources) {
    baselines.push_back(source.baseline.empty()
                            ? std::nullopt
                            : std::optional(health::Baseline::read(source.baseline)));
  }
  for (std::size_t i = 0; Lane& lane : lanes_) {
    lane.monitor().expect(baselines[i++], deployed.engine->description().preprocess.region);
  }
}

void Station::start() {
  publish_event("start", {{"model", deployment()->digest}});
  std::vector<modbus::Block> blocks;
  for (Lane& lane : lanes_) {
    lane.start();
    blocks.push_back(lane.registers(alarm_bits_));
  }
  if (modbus_) {
    modbus_->start(std::move(blocks));
  }
  watching_ = std::thread(&Station::keep_watch, this);
}

void Station::wind_down() { std::ranges::for_each(lanes_, &Lane::wind_down); }

void Station::stop() {
  if (const std::scoped_lock lock(mutex_); std::exchange(is_stopped_, true)) {
    return;
  }
  stopped_.notify_one();
  wind_down();
  if (watching_.joinable()) {
    watching_.join();
  }
  std::ranges::for_each(lanes_, &Lane::stop);
  if (modbus_) {
    modbus::Server& server = *modbus_;
    const Clock::time_point end = Clock::now() + kPatienceWithPlc;
    while (server.clients() > 0 && Clock::now() < end &&
           std::ranges::any_of(lanes_, &Lane::untaken_results)) {
      std::this_thread::sleep_for(kWatchEvery / 10);
    }
    server.close();
    // For the triggers that came meanwhile.
    std::ranges::for_each(lanes_, &Lane::stop);
  }
  record_.close();
  publish_event("stop");
  if (mqtt_) {
    mqtt_->close();
  }
}

bool Station::has_ended() const { return std::ranges::all_of(lanes_, &Lane::has_ended); }

void Station::redeploy(Deployment next) {
  const Plan asked = checked_plan(next);
  const std::shared_ptr before = deployment();
  const Description& was = before->engine->description();
  const Description& is = next.engine->description();
  if (asked.fixed_keys != plan_.fixed_keys || is.has_verdicts != was.has_verdicts ||
      is.has_tracks != was.has_tracks) {
    fail(ErrorCode::bad_recipe,
         "only a restart can change [[source]], [modbus], [mqtt] or [record], or turn a station's "
         "[verdict] or [track] on or off");
  }
  expect(next, asked.sources);
  publish_event("reload", {{"model", next.digest}});
  const std::scoped_lock lock(deployment_mutex_);
  deployed_ = std::make_shared<Deployment>(std::move(next));
}

std::shared_ptr<const Deployment> Station::deployment() const {
  const std::scoped_lock lock(deployment_mutex_);
  return deployed_;
}

Lane* Station::lane(std::string_view camera) {
  const auto found = std::ranges::find(
      lanes_, camera, [](const Lane& one) -> std::string_view { return one.source().name; });
  return found != lanes_.end() ? &*found : nullptr;
}

Status Station::status() const {
  const std::shared_ptr deployed = deployment();
  Status now{.digest = deployed->digest,
             .has_verdicts = deployed->engine->description().has_verdicts,
             .record = record_.status()};
  for (const Lane& one : lanes_) {
    now.cameras.push_back(one.status());
  }
  const auto raise_for = [&](Alarm::Kind kind, std::string_view words, const std::string& fault) {
    if (!fault.empty()) {
      now.alarms.push_back({kind, fmt::format("{}: {}", words, fault)});
    }
  };
  const EngineStatus engine = deployed->engine->status();
  if (engine.health == Health::down) {
    now.alarms.push_back({Alarm::Kind::model, "the model has no device in service"});
  }
  raise_for(Alarm::Kind::record, "parts cannot be recorded", now.record.fault);
  raise_for(Alarm::Kind::rejects, "rejects cannot be saved", engine.rejects.fault);
  if (mqtt_) {
    raise_for(Alarm::Kind::mqtt, "nothing can be published",
              now.mqtt.emplace(mqtt_->status()).fault);
  }
  if (modbus_) {
    now.modbus = {modbus_->port(), modbus_->clients(), modbus_->refused()};
  }
  for (const CameraStatus& camera : now.cameras) {
    now.record.lost += camera.tally.counts.unreported;
    if (now.mqtt) {
      now.mqtt->lost += camera.tally.counts.unreported;
    }
  }
  return now;
}

void Station::publish_event(std::string_view event, const Json& details) {
  if (mqtt_) {
    Json json{{"event", event}, {"timestamp", timestamp()}};
    json.update(details);
    mqtt_->publish({"event", json_text(json)});
  }
}

void Station::report(const PartReport& report) {
  record_.add(report);
  if (mqtt_) {
    mqtt_->publish(
        {.subtopic = "result", .text = to_json(report), .is_routine = report.grade <= Grade::ok});
  }
  hooks_.on_report(report);
}

void Station::keep_watch() {
  Clock::time_point health_due;
  const auto look = [&] {
    const Status now = status();
    alarm_bits_ = bits_of(now.alarms);
    if ((tell_of_alarms(now) || Clock::now() >= health_due) && mqtt_) {
      Json json{{"online", true}, {"timestamp", timestamp()}};
      json.update(json_of(now, /*for_page=*/false));
      mqtt_->publish({"health", json_text(json), /*is_retained=*/true});
      health_due = Clock::now() + kHealthEvery;
    }
  };
  for (bool is_last = false; !is_last;) {
    error_of(look);
    std::unique_lock lock(mutex_);
    is_last = stopped_.wait_for(lock, kWatchEvery, [this] { return is_stopped_; });
  }
  error_of(look);
}

bool Station::tell_of_alarms(const Status& now) {
  std::map<std::string, Json> raised;
  for (const Json& alarm : alarms_json(now)) {
    const std::string camera = alarm.value("camera", "");
    raised[fmt::format("the alarm '{}'{}{}", alarm.value("alarm", ""), camera.empty() ? "" : " of ",
                       camera)] = alarm;
  }
  bool has_changed = false;
  for (const auto& [title, alarm] : raised) {
    if (!told_.contains(title)) {
      warn(fmt::format("{}: {}", title, alarm.value("message", "")));
      publish_event("alarm", alarm);
      has_changed = true;
    }
  }
  for (const auto& [title, alarm] : told_) {
    if (!raised.contains(title)) {
      hooks_.note(title + " is over");
      publish_event("alarm-over", alarm);
      has_changed = true;
    }
  }
  told_ = std::move(raised);
  return has_changed;
}

}  // namespace foveal::station
