#include "cli/run_station.h"

#include <csignal>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/stop.h"
#include "sinks/reject_saver.h"
#include "sinks/result_table.h"
#include "station/station.h"

namespace foveal::cli {
namespace {

/// Prints the parts of all cameras, and keeps the exit status.
class PartPrinter {
 public:
  PartPrinter(const Description& recipe, const station::Plan& plan, bool json) : plan_(plan) {
    if (!json) {
      constexpr std::size_t kRoomForId = 7;
      const auto length = [](const SourceSettings& source) { return source.name.size(); };
      table_.emplace(recipe, length(std::ranges::max(plan.sources, {}, length)) + kRoomForId,
                     /*has_times=*/false);
    }
  }

  void begin() const { console().print(table_ ? table_->heading() : ""); }

  void print(const PartReport& report) {
    console().print(table_ ? rows_of(*table_, report) : to_json(report) + '\n');
    if (console().has_failed()) {
      stop::request(console().is_closed() ? SIGPIPE : 0);
    }
  }

  /// A camera's lost frame is part of its work. A file that cannot be run is an error.
  void note_failure(const Answer& answer) {
    const auto* error = std::get_if<Error>(&answer.outcome);
    if (error != nullptr && error->code() < ErrorCode::busy &&
        !std::ranges::find(plan_.sources, answer.origin.camera, &SourceSettings::name)->is_live()) {
      console().note(fmt::format("error: {}", with_source(answer.origin.source, *error).what()));
      status_ = std::max(status_.load(), exit_status(error->code()));
    }
  }

  [[nodiscard]] int status() const { return status_; }

 private:
  static std::string rows_of(const ResultTable& table, const PartReport& report) {
    Answer shown = report.answer;
    shown.origin = {fmt::format("{} {}", shown.origin.camera, shown.origin.part)};
    if (const auto* error = std::get_if<Error>(&shown.outcome)) {
      return table.rows(shown) + table.reason_row(error->what());
    }
    return report.is_tracked
               ? table.rows(SourceEnd{shown.origin.source, std::get<Result>(shown.outcome).parts})
               : table.rows(shown);
  }

  const station::Plan& plan_;
  std::optional<ResultTable> table_;
  std::atomic<int> status_ = 0;
};

}  // namespace

int run_station(const Recipe& recipe, int frames, bool json) {
  const station::Plan plan = station::read_plan(recipe);
  require(!plan.sources.empty(), "INPUT is required, since the recipe has no [[source]]");
  for (const SourceSettings& source : plan.sources) {
    require(source.trigger != TriggerMode::http,
            "source.{} is triggered over HTTP, which needs `foveal serve`", source.name);
  }
  const auto engine = std::make_shared<Engine>(recipe, station::max_streams_for(recipe));
  PartPrinter printer(engine->description(), plan, json);
  station::Station line({recipe, engine}, {std::bind_front(&PartPrinter::note_failure, &printer),
                                           std::bind_front(&PartPrinter::print, &printer),
                                           [](std::string_view text) { console().note(text); },
                                           static_cast<std::size_t>(frames)});
  if (const std::optional modbus = line.status().modbus) {
    console().note(fmt::format("Modbus TCP on port {}", modbus->port));
  }
  printer.begin();
  stop::begin_work(stop::describe_in_flight);
  line.start();
  while (!stop::is_requested() && !line.has_ended()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const bool is_cut_short =
      !line.has_ended() && std::ranges::any_of(plan.sources, [](const SourceSettings& source) {
        return !source.is_live() && !source.takes_triggers();
      });
  line.stop();
  engine->drain();
  const station::Status last = line.status();
  const RejectsStatus rejects = engine->status().rejects;
  std::vector<std::string> summary = summary_of(last);
  summary[plan.sources.size() - 1] += rejects_clause(rejects);
  for (const std::string& text : summary) {
    console().note(text);
  }
  const int status = std::max(
      printer.status(), rejects.lost + last.record.lost > 0 ? exit_status(ErrorCode::bad_file) : 0);
  // Files that were left out must not look like a run that went well.
  if (status == 0 && (console().is_closed() || (is_cut_short && stop::cause() != 0))) {
    stop::die_of(console().is_closed() ? SIGPIPE : stop::cause());
  }
  return status;
}

}  // namespace foveal::cli
