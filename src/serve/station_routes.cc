#include "serve/station_routes.h"

#include <future>

#include "bringup/teach/teach.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/unicode.h"
#include "sinks/json_line.h"
#include "sinks/record/export.h"
#include "sinks/reject_keys.h"
#include "tasks/decoding.h"

namespace foveal::serve {
namespace {

/// A request's query, which may have only the keys that its route takes.
class CameraQuery {
 public:
  CameraQuery(const Head& head, std::vector<std::string_view> keys) : head_(head) {
    for (const auto& [key, text] : head.query) {
      require(std::ranges::count(keys, key) > 0, "the query has '{:.100}', and takes {}", key,
              keys.empty() ? "nothing" : alternatives(keys));
      require(head.query.count(key) == 1, "the query has '{}' twice", key);
    }
  }

  [[nodiscard]] std::string text(const char* key) const {
    const auto found = head_.query.find(key);
    return found != head_.query.end() ? found->second : "";
  }

  [[nodiscard]] std::optional<std::int64_t> number(const char* key) const {
    const std::string digits = text(key);
    require(digits.empty() || is_plain_number(digits), "{} must be a whole number, not '{:.100}'",
            key, digits);
    return digits.empty() ? std::nullopt : std::optional(std::stoll(digits));
  }

 private:
  const Head& head_;
};

Reply jpeg_reply(std::string jpeg) {
  return {
      .body = std::move(jpeg), .type = "image/jpeg", .headers = {{"Cache-Control", "no-store"}}};
}

Reply trigger(station::Lane& lane, const Head& head) {
  constexpr std::size_t kLongestId = 200;
  const SourceSettings& source = lane.source();
  if (source.trigger != TriggerMode::http) {
    throw Refusal(
        409, fmt::format("source.{}.trigger is {}, not http", source.name, name(source.trigger)));
  }
  const std::string part = CameraQuery(head, {"part"}).text("part");
  require(part.size() <= kLongestId && printable(part) == part,
          "a part's id is up to {} bytes of UTF-8, with no control character", kLongestId);
  const auto promise = std::make_shared<std::promise<PartReport>>();
  lane.trigger(part, [promise](const PartReport& report) { promise->set_value(report); });
  PartReport report = promise->get_future().get();
  // It does not wait to learn what becomes of the reject.
  report.answer.saves_rejects = false;
  const auto* error = std::get_if<Error>(&report.answer.outcome);
  // A frame that the camera has spoilt is not the caller's mistake.
  return {error != nullptr ? std::max(http_status(*error), 500) : 200, to_json(report) + '\n'};
}

Reply parts_reply(const Route& route, const Head& head) {
  constexpr std::int64_t kMost = 1'000;
  const CameraQuery query(head, {"part", "verdict", "before", "limit"});
  const std::string verdict = query.text("verdict");
  require(verdict.empty() || verdict == "OK" || verdict == "NG", "the verdict must be OK or NG");
  const std::int64_t limit = query.number("limit").value_or(100);
  require(limit <= kMost, "the limit is at most {}", kMost);
  std::string list;
  for (const sqlite::Row& row :
       route.model->station()->record().find({.camera = route.lane->source().name,
                                              .part = query.text("part"),
                                              .verdict = verdict,
                                              .after = query.number("before"),
                                              .newest_first = true,
                                              .limit = static_cast<int>(limit)})) {
    list += (list.empty() ? "" : ",") + record::to_json(row);
  }
  return {.body = fmt::format("{{\"parts\":[{}]}}\n", list)};
}

Reply record_reply(const Route& route, const Head& head) {
  constexpr std::size_t kLargest = 64'000'000;
  const CameraQuery query(head, {"from", "to"});
  const std::string& camera = route.lane->source().name;
  Reply reply{
      .type = "text/csv; charset=utf-8",
      .headers = {{"Content-Disposition", fmt::format("attachment; filename=\"{}.csv\"", camera)}},
      .lease = std::make_shared<MemoryLease>(head.budget)};
  record::export_csv(
      std::bind_front(&record::PartLog::find, &route.model->station()->record()),
      {.camera = camera, .from = query.text("from"), .to = query.text("to")},
      [&](std::string_view page) {
        if (reply.body.size() + page.size() > kLargest) {
          throw Refusal(
              413,
              "that is over 64 MB; ask for a part of it with from and to, or use `foveal record`");
        }
        reply.lease->resize(2 * (reply.body.size() + page.size()));
        reply.body += page;
      });
  return reply;
}

/// The row of the query's serial number, and its image.
std::pair<sqlite::Row, std::filesystem::path> reject_in(const Route& route,
                                                        const CameraQuery& query) {
  station::Station& station = *route.model->station();
  const std::int64_t serial = query.number("serial").value_or(0);
  require(serial > 0, "name the part by its serial number in the record, as in ?serial=17");
  const std::vector rows =
      station.record().find({.camera = route.lane->source().name, .after = serial - 1, .limit = 1});
  if (rows.empty() || rows.front()[record::kSerial] != std::to_string(serial)) {
    throw Refusal(404, fmt::format("this camera's record has no serial number {}", serial));
  }
  // A record in memory counts anew after a restart.
  if (const std::string time = query.text("timestamp");
      !time.empty() && time != rows.front()[record::kTimestamp]) {
    throw Refusal(409, "that serial number is another part's now");
  }
  const std::filesystem::path folder =
      reject_table().read(station.deployment()->recipe.keys().main).folder;
  const std::filesystem::path file =
      folder / std::filesystem::path(rows.front()[record::kReject]).filename();
  if (std::error_code absent; folder.empty() || !std::filesystem::is_regular_file(file, absent)) {
    throw Refusal(404, "that part's image was not saved, or has been deleted");
  }
  return {rows.front(), file};
}

Reply reject_reply(const Route& route, const Head& head) {
  constexpr std::int64_t kLargestSide = 4'096;
  const CameraQuery query(head, {"serial", "timestamp", "size"});
  const std::int64_t side = query.number("size").value_or(kLargestSide);
  require(side > 0 && side <= kLargestSide, "the size goes from 1 to {}", kLargestSide);
  // However many browsers ask, one image is in memory.
  static std::mutex one_at_a_time;
  const std::filesystem::path file = reject_in(route, query).second;
  const std::scoped_lock lock(one_at_a_time);
  return jpeg_reply(station::jpeg_of_file(file, static_cast<int>(side)));
}

/// It takes no core from the line.
Recipe recipe_to_teach(const Route& route, const Options& options) {
  if (options.token.empty()) {
    throw Refusal(
        403,
        "this changes what passes, so the server must have a token; start it with --token-file");
  }
  Recipe recipe = route.model->station()->deployment()->recipe;
  return recipe.set("run.threads", "1").set("run.streams", "1");
}

Reply learn_good(const Route& route, const Head& head, const Options& options) {
  const Recipe recipe = recipe_to_teach(route, options);
  const CameraQuery query(head, {"serial", "timestamp"});
  require(!query.text("timestamp").empty(),
          "give the row's timestamp too, so that no other part is taught");
  const auto [row, file] = reject_in(route, query);
  if (row[record::kJudged] != "1") {
    throw Refusal(409, "that part could not be judged, so its image may not show a good part");
  }
  teach::UpdateReport report;
  const auto update = [&, &image = file] {
    station::in_spare_time([&] { report = teach::update(recipe, {image}); });
    return report.added_patches > 0;
  };
  route.model->reload_after(update, [&] { teach::undo_update(recipe); });
  options.note(
      fmt::format("{}: part {} was taught as good", route.model->name(), row[record::kPart]));
  route.model->station()->publish_event(
      "good", {{"camera", row[record::kCamera]}, {"part", json_of_id(row[record::kPart])}});
  return {.body = to_json(report) + '\n'};
}

Reply undo_learning(const Route& route, const Head& head, const Options& options) {
  const CameraQuery none(head, {});
  const Recipe recipe = recipe_to_teach(route, options);
  teach::Undone undone;
  const auto undo = [&] {
    undone = teach::undo_update(recipe);
    return true;
  };
  route.model->reload_after(undo, [&] { teach::redo_update(undone); });
  options.note(route.model->name() + ": the latest update was undone");
  route.model->station()->publish_event("undo");
  return {.body = json_text({{"undone", true}}) + '\n'};
}

}  // namespace

Reply stations_reply(const std::list<ServedModel>& models, const Options& options) {
  Json stations = Json::array();
  for (const ServedModel& model : models) {
    if (const station::Station* station = model.station()) {
      const bool is_taught = !bank_of(station->deployment()->recipe.keys().main).empty();
      Json& json = stations.emplace_back(
          Json{{"name", model.name()}, {"can_teach", is_taught && !options.token.empty()}});
      json.update(json_of(station->status(), /*for_page=*/true));
    }
  }
  return {.body = json_text({{"timestamp", utc_text(std::chrono::system_clock::now())},
                             {"stations", stations}}) +
                  '\n',
          .headers = {{"Cache-Control", "no-store"}}};
}

Reply answer_camera(const Route& route, const Head& head, const Options& options) {
  switch (route.endpoint) {
    case Endpoint::trigger: return trigger(*route.lane, head);
    case Endpoint::parts: return parts_reply(route, head);
    case Endpoint::record: return record_reply(route, head);
    case Endpoint::reject: return reject_reply(route, head);
    case Endpoint::good: return learn_good(route, head, options);
    case Endpoint::undo: return undo_learning(route, head, options);
    default: break;
  }
  std::string jpeg = route.lane->monitor().preview().jpeg();
  if (jpeg.empty()) {
    throw Refusal(404, "no frame has been run yet");
  }
  return jpeg_reply(std::move(jpeg));
}

}  // namespace foveal::serve
