#include "station/lane.h"

#include <algorithm>

#include "core/errors.h"
#include "core/fail.h"

namespace foveal::station {
namespace {

/// Where the recipe has no engine.deadline_ms.
constexpr double kUsualDeadlineMs = 1'000;
constexpr double kEnginesGraceMs = 1'000;
/// Beyond so many parts in one of its stages, a camera is not ready.
constexpr std::size_t kMostInHand = 256;
/// Those that come after that hold only an error.
constexpr std::size_t kMostUnreported = 100'000;
/// Each keeps a camera's buffer.
constexpr std::size_t kMostUnseen = 8;

/// Makes a result NG, if there is a reason. Returns whether there is.
bool overrule(std::optional<Verdict>& verdict, const std::string& why) {
  if (verdict && !why.empty()) {
    verdict->ok = false;
    verdict->reasons.push_back(why);
  }
  return !why.empty();
}

std::string sequence_of(const SourceSettings& source) { return "source " + source.name; }

}  // namespace

Lane::Lane(const SourceSettings& source, const Surroundings& station)
    : source_(source),
      station_(station),
      camera_(open_camera(source, station.deployment()->engine->description().reading.options,
                          stops_camera_)),
      cycle_({std::bind_front(&Lane::announce, this), std::bind_front(&Lane::report, this)}) {}

void Lane::start() { thread_ = std::thread(&Lane::keep_taking, this); }

void Lane::wind_down() {
  const std::scoped_lock lock(mutex_);
  is_winding_down_ = true;
  stops_camera_ = pending_.empty();
  changed_.notify_all();
}

void Lane::stop() {
  wind_down();
  if (source_.takes_triggers()) {
    cycle_.await_fewer_than(1);
  }
  stops_camera_ = true;
  if (thread_.joinable()) {
    thread_.join();
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return running_ == 0; });
  lock.unlock();
  cycle_.await_fewer_than(1);
  outbox_.await_fewer_than(1);
  sights_.await_fewer_than(1);
}

double Lane::deadline_ms(const Deployment& deployed) const {
  if (!source_.is_live() && !source_.takes_triggers()) {
    return 0;
  }
  const double stated = deployed.engine->queue().deadline_ms;
  return stated > 0 ? stated : kUsualDeadlineMs;
}

Cycle::TicketRef Lane::open(PartReport report, const Deployment& deployed, Waiter waiter) {
  Answer& answer = report.answer;
  answer.origin.source =
      answer.origin.source.empty() ? source_.address.shown() : answer.origin.source;
  answer.origin.camera = source_.name;
  answer.has_verdicts = deployed.engine->description().has_verdicts;
  answer.saves_rejects = deployed.engine->description().saves_rejects;
  report.model = deployed.digest;
  return cycle_.open(std::move(report), station_.has_plc ? modbus::Handshake::kLastId : UINT64_MAX,
                     std::move(waiter));
}

std::string Lane::why_not_ready() const {
  if (is_winding_down_ || has_ended_) {
    return has_ended_ ? "its source has ended" : "the station is stopping";
  }
  if (std::string fault = camera_->fault(); !fault.empty()) {
    return fault;
  }
  if (source_.is_live() && !pending_.empty()) {
    return "the frame of the part before has not come yet";
  }
  if (results_.waiting() >= kMostInHand) {
    return "the PLC does not take its results";
  }
  if (cycle_.parts_without_verdict() >= kMostInHand || outbox_.waiting() >= kMostInHand) {
    return "too many parts wait";
  }
  return station_.deployment()->engine->status().health == Health::down
             ? "the model has no device in service"
             : "";
}

std::string Lane::why_not_ready_locking() const {
  const std::scoped_lock lock(mutex_);
  return why_not_ready();
}

void Lane::trigger(const std::string& part, Waiter waiter) {
  const std::shared_ptr deployed = station_.deployment();
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  const Trigger given{now, after(now, deadline_ms(*deployed))};
  const std::string refusal = why_not_ready();
  if (source_.trigger == TriggerMode::modbus) {
    cycle_.withdraw(part, {ErrorCode::dropped, "its id was given to another part"});
    results_.withdraw(static_cast<std::uint16_t>(std::stoul(part)));
  }
  // Its frame may show the new part.
  if (source_.is_live() && !pending_.empty()) {
    cycle_.fail(pending_.front().ticket,
                {ErrorCode::dropped, "the next trigger came before its frame"});
  }
  const Cycle::TicketRef ticket =
      open({{.origin = {.part = part}, .arrived = given.at, .due = given.due}}, *deployed,
           std::move(waiter));
  if (refusal.empty()) {
    pending_.push_back({ticket, given, std::exchange(refused_, 0)});
    return changed_.notify_all();
  }
  refused_ += source_.is_live() ? 0 : 1;
  {
    const std::scoped_lock counting(tally_mutex_);
    ++tally_.counts.not_ready;
  }
  cycle_.fail(ticket, {ErrorCode::busy, "the station was not ready: " + refusal});
}

void Lane::keep_taking() {
  const auto goes_on = [this] {
    const std::scoped_lock lock(mutex_);
    const bool has_more = source_.takes_triggers() || !camera_->has_ended();
    has_ended_ = !has_more || (station_.frames > 0 && frames_ >= station_.frames);
    return !pending_.empty() || (!is_winding_down_ && !has_ended_);
  };
  while (goes_on()) {
    if (const std::optional error = error_of(
            [this] { source_.takes_triggers() ? answer_trigger() : void(pass_frame()); })) {
      warn_once(source_.name, with_source(source_.name, *error).what());
      std::this_thread::sleep_for(Camera::kTick);
    }
  }
  error_of([this] { pass_waiting_frames(); });
  error_of([this] { end_tracks(); });
}

/// At a stop, for the parts whose frames have come and are not yet read.
void Lane::pass_waiting_frames() {
  const bool has_parts = source_.trigger == TriggerMode::hardware ||
                         source_.kind == SourceSettings::Kind::watched_folder;
  const Clock::time_point stopped_at = Clock::now();
  while (has_parts && !has_ended_ && camera_->fault().empty() &&
         pass_frame().value_or(stopped_at) < stopped_at) {
  }
}

void Lane::answer_trigger() {
  std::unique_lock lock(mutex_);
  if (pending_.empty()) {
    lock.unlock();
    const Clock::duration rest = camera_->idle();
    lock.lock();
    if (!changed_.wait_for(lock, rest, [this] { return !pending_.empty(); })) {
      return;
    }
  }
  const Pending first = pending_.front();
  lock.unlock();
  Shot shot;
  if (const std::optional error = error_of([&] {
        for (std::size_t i = 0; i <= first.refused_before; ++i) {
          shot = camera_->take(first.trigger);
        }
      })) {
    shot = {{{.failure = error, .origin = {source_.address.shown()}}}};
  }
  ++frames_;
  shot.options.arrived = first.trigger.at;
  lock.lock();
  pending_.pop_front();
  lock.unlock();
  run(std::move(shot), first.ticket, *station_.deployment());
}

std::optional<Clock::time_point> Lane::pass_frame() {
  // Files can wait, and so lose nothing.
  if (!source_.is_live()) {
    const std::shared_ptr engine = station_.deployment()->engine;
    cycle_.await_fewer_than(kMostUnseen * engine->description().streams *
                            engine->description().batch);
    outbox_.await_fewer_than(kMostUnseen);
  }
  std::optional shot = camera_->next();
  const std::shared_ptr deployed = station_.deployment();
  if (tracking_ && (tracking_ != deployed || (shot && shot->is_outage))) {
    end_tracks();
  }
  if (!shot || shot->is_outage) {
    return std::nullopt;
  }
  ++frames_;
  const Description& recipe = deployed->engine->description();
  std::unique_lock lock(mutex_);
  // A frame that waits grows old, and where the camera runs by itself, another will follow.
  const bool is_free =
      source_.trigger == TriggerMode::none && source_.kind != SourceSettings::Kind::watched_folder;
  const std::size_t most_running = is_free ? 3 * recipe.streams * recipe.batch : kMostInHand;
  if (source_.is_live() && !shot->failure &&
      (running_ >= most_running || outbox_.waiting() >= kMostInHand)) {
    shot->failure =
        Error(ErrorCode::dropped, "frames come faster than they can be run and reported");
  }
  lock.unlock();
  const Clock::time_point arrived = shot->options.arrived.value_or(Clock::now());
  shot->options.arrived = arrived;
  if (recipe.has_tracks) {
    tracking_ = deployed;
    run_tracked(*std::move(shot), *deployed);
    return arrived;
  }
  const double deadline = deadline_ms(*deployed);
  const Cycle::TicketRef ticket =
      open({{.origin = shot->origin,
             .arrived = arrived,
             .due = deadline > 0 ? after(arrived, deadline) : Clock::time_point::max()}},
           *deployed);
  run(*std::move(shot), ticket, *deployed);
  return arrived;
}

void Lane::run(Shot shot, const Cycle::TicketRef& ticket, const Deployment& deployed) {
  const std::optional origin = cycle_.begin(ticket, shot.origin, deployed.digest);
  if (!origin) {
    return;
  }
  shot.origin = *origin;
  shot.sequence.clear();
  // The cycle keeps the deadline. The engine would refuse a part on a forecast, after one slow run.
  const double deadline = deadline_ms(deployed);
  shot.options.deadline =
      std::chrono::duration<double, std::milli>(deadline > 0 ? deadline + kEnginesGraceMs : 0);
  if (const Clock::time_point due = after(shot.options.arrived.value_or(Clock::now()), deadline);
      deadline > 0) {
    shot.read = [read = std::move(shot.read), due](const ReadPlan& reading) {
      if (Clock::now() > due) {
        fail(ErrorCode::timeout, "its turn came after its deadline");
      }
      return read(reading);
    };
  }
  // The PLC has the verdict before the reject is saved.
  shot.options.awaits_reject = true;
  shot.save = [this, ticket, is_repeat = shot.is_repeat](const Frame& frame, Answer& answer) {
    std::optional<Verdict>& verdict = std::get<Result>(answer.outcome).verdict;
    const bool is_in_doubt = overrule(verdict, doubt(is_repeat));
    if (!cycle_.judge(ticket, answer, is_in_doubt) && answer.is_ok()) {
      overrule(verdict, "its part had been given up");
      return look_at(frame, answer, true);
    }
    look_at(frame, answer, is_in_doubt);
  };
  submit(*deployed.engine, std::move(shot),
         [this, ticket](const Answer& answer) { cycle_.close(ticket, answer); });
}

void Lane::run_tracked(Shot shot, const Deployment& deployed) {
  shot.origin.camera = source_.name;
  shot.sequence = sequence_of(source_);
  shot.options.deadline = std::chrono::duration<double, std::milli>(deadline_ms(deployed));
  if (const std::string why = shot.is_repeat ? doubt(true) : ""; !why.empty() && !shot.failure) {
    shot.failure = Error(ErrorCode::dropped, why);
  }
  shot.save = [this](const Frame& frame, Answer& answer) { look_at(frame, answer, false); };
  // `tracking_` keeps it until the last answer.
  submit(*deployed.engine, std::move(shot), [this, &deployed](const Answer& answer) {
    const auto* result = std::get_if<Result>(&answer.outcome);
    if (result == nullptr && std::get<Error>(answer.outcome).code() < ErrorCode::busy) {
      warn_once(source_.name, with_source(source_.name, std::get<Error>(answer.outcome)).what());
    }
    for (const Part& part : result != nullptr ? result->parts : answer.late_parts) {
      add_tracked(part, answer.origin, result != nullptr ? result->counts : std::vector<Count>(),
                  deployed);
    }
  });
}

void Lane::end_tracks() {
  if (const std::shared_ptr deployed = std::exchange(tracking_, nullptr)) {
    for (const SourceEnd& ending : deployed->engine->finish(sequence_of(source_))) {
      for (const Part& part : ending.parts) {
        add_tracked(part, {ending.source}, ending.counts, *deployed);
      }
    }
  }
}

void Lane::add_tracked(const Part& part, const Origin& origin, std::vector<Count> counts,
                       const Deployment& deployed) {
  Result result{.parts = {part}, .counts = std::move(counts)};
  const bool is_in_doubt = overrule(result.parts.front().verdict, doubt(false));
  result.verdict = result.parts.front().verdict;
  const Cycle::TicketRef ticket =
      open({{.origin = origin, .arrived = Clock::now()}, /*is_tracked=*/true}, deployed);
  cycle_.begin(ticket, origin, deployed.digest);
  cycle_.close(ticket, {.outcome = std::move(result), .reject = part.reject}, is_in_doubt);
}

void Lane::submit(Engine& engine, Shot shot, std::function<void(const Answer&)> on_answer) {
  shot.options.urgent = source_.is_live() || source_.takes_triggers();
  const bool can_wait = !source_.is_live() || source_.kind == SourceSettings::Kind::watched_folder;
  shot.options.when_full = can_wait ? WhenFull::wait : WhenFull::refuse;
  if (shot.failure) {
    shot.read = nullptr;
  }
  const auto finish = [this, on_answer = std::move(on_answer)](const Answer& answer) {
    error_of([&] { on_answer(answer); });
    error_of([&] { station_.on_answer(answer); });
    const std::scoped_lock lock(mutex_);
    --running_;
    changed_.notify_all();
  };
  {
    const std::scoped_lock lock(mutex_);
    ++running_;
  }
  const Origin origin = shot.origin;
  if (const std::optional error = error_of([&] { engine.submit(std::move(shot), finish); })) {
    finish({origin, *error});
  }
}

void Lane::look_at(const Frame& frame, const Answer& answer, bool is_in_doubt) {
  // Verdicts must not outrun the alarms that would overrule them.
  sights_.await_fewer_than(kMostUnseen);
  sights_.post([this, sight = Sight{frame, std::get<Result>(answer.outcome), answer.origin.part},
                is_in_doubt]() mutable { monitor_.see(std::move(sight), is_in_doubt); },
               kMostInHand);
}

std::string Lane::doubt(bool is_repeat) const {
  if (!source_.reject_on_alarm) {
    return "";
  }
  for (const Alarm& alarm : monitor_.alarms()) {
    // A file that is replayed is the same each time.
    if (alarm.blinds() && (source_.is_live() || alarm.kind != Alarm::Kind::frozen)) {
      return alarm.message;
    }
  }
  return is_repeat ? "the camera sent the same picture as before" : "";
}

void Lane::announce(const PartReport& report) {
  {
    const std::scoped_lock lock(tally_mutex_);
    tally_.add(report);
  }
  if (station_.has_plc && source_.trigger != TriggerMode::http) {
    results_.add({static_cast<std::uint16_t>(std::stoul(report.answer.origin.part)), report.grade});
  }
}

void Lane::report(PartReport report) {
  if (!outbox_.post([this, report = std::move(report)] { station_.on_report(report); },
                    kMostUnreported)) {
    const std::scoped_lock lock(tally_mutex_);
    ++tally_.counts.unreported;
  }
}

std::vector<Alarm> Lane::alarms() const {
  std::vector<Alarm> raised = monitor_.alarms();
  if (std::string fault = camera_->fault(); !fault.empty()) {
    raised.insert(raised.begin(), {Alarm::Kind::offline, std::move(fault)});
  }
  if (const std::size_t untaken = results_.waiting(); untaken >= kMostInHand) {
    raised.push_back({Alarm::Kind::plc, fmt::format("the PLC has not taken {} results", untaken)});
  }
  return raised;
}

CameraStatus Lane::status() const {
  CameraStatus status{&source_,
                      why_not_ready_locking(),
                      alarms(),
                      {},
                      deadline_ms(*station_.deployment()),
                      results_.waiting(),
                      monitor_.preview().latest()};
  const std::scoped_lock lock(tally_mutex_);
  status.tally = tally_;
  return status;
}

modbus::Block Lane::registers(const std::atomic<std::uint16_t>& alarms) {
  modbus::Block block{
      &results_, [this, &alarms] {
        modbus::Readings now{cycle_.heartbeat(), why_not_ready_locking().empty(), alarms};
        now.alarms |= bits_of(this->alarms());
        const std::scoped_lock lock(tally_mutex_);
        const Counts& counts = tally_.counts;
        now.counters = {counts.parts, counts.ok, counts.ng, counts.unjudged, counts.not_ready};
        return now;
      }};
  if (source_.trigger == TriggerMode::modbus) {
    block.trigger = [this](std::uint16_t id) { trigger(std::to_string(id)); };
  }
  return block;
}

}  // namespace foveal::station
