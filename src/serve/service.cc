#include "serve/service.h"

#include <unistd.h>

#include <fstream>

#include "core/fail.h"
#include "core/text.h"
#include "io/json.h"
#include "serve/catalog.h"
#include "serve/inference.h"
#include "serve/page.h"
#include "serve/protocol.h"
#include "serve/sensors.h"
#include "serve/station_metrics.h"
#include "serve/station_routes.h"

namespace foveal::serve {
namespace {

constexpr Metric kRequests{"foveal_requests_total", "counter", "Replies, by route and status."};
constexpr Metric kLatency{"foveal_request_seconds", "histogram",
                          "From a request's head to its result, for those that got one."};
constexpr Metric kDraining{"foveal_draining", "gauge", "1 once the server has been told to stop."};
constexpr Metric kBudget{"foveal_memory_budget_bytes", "gauge",
                         "The most for bodies, frames and replies in flight."};
constexpr Metric kInFlight{"foveal_memory_used_bytes", "gauge", "What they take of that now."};
constexpr Metric kPeak{"foveal_memory_peak_bytes", "gauge", "The most that they have taken."};
constexpr Metric kOverBudget{"foveal_memory_refusals_total", "counter",
                             "How often the budget had no room."};
constexpr Metric kResident{"process_resident_memory_bytes", "gauge", "Resident memory."};

/// Its time tells nothing of where the two differ.
bool is_secret(std::string_view given, std::string_view secret) {
  volatile std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

/// Whether a Host header holds a name that no stranger's DNS can point at this machine.
bool is_fixed_host(std::string_view header, std::string_view own_name) {
  const std::string host = lowercase(header.substr(0, header.rfind(':')));
  return host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string::npos ||
         host == "localhost" || host == lowercase(own_name);
}

Json device_json(const DeviceStatus& device) {
  Json json = device.then.empty() ? Json::object() : Json{{"then", device.then}};
  json.update({{"fallback", device.fallback},
               {"backend", or_null(device.backend)},
               {"device", or_null(device.device)},
               {"fault", or_null(device.fault)}});
  return json;
}

Reply page_reply(std::string_view page) {
  return {.body = std::string(page),
          .type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy",
                       "default-src 'none'; img-src data: blob:; connect-src 'self'; "
                       "style-src 'unsafe-inline'; script-src 'unsafe-inline'"}}};
}

Reply refusal(const Route& route, const Head& head, const Error& error) {
  const Description none;
  const std::shared_ptr engine =
      (route.runs_model() || route.endpoint == Endpoint::trigger) && route.model != nullptr
          ? route.model->engine()
          : nullptr;
  const Description& recipe = engine ? engine->description() : none;
  Reply reply = route.endpoint == Endpoint::run ? run_error_reply(head, error, recipe)
                                                : error_reply(error, recipe);
  if (reply.status == 401) {
    reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  } else if (reply.status == 405) {
    reply.headers.emplace_back("Allow", route.method());
  }
  return reply;
}

}  // namespace

/// Keeps `drain` waiting.
class Service::Admission {
 public:
  explicit Admission(Service& service) : service_(service) {
    const std::scoped_lock lock(service_.mutex_);
    if (service_.is_draining_) {
      fail(ErrorCode::busy, "the server is shutting down");
    }
    ++service_.admitted_;
  }
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission() {
    const std::scoped_lock lock(service_.mutex_);
    --service_.admitted_;
    service_.finished_.notify_all();
  }

 private:
  Service& service_;
};

Service::Service(const Options& options, Metrics& metrics, const MemoryBudget& budget,
                 bool is_loopback)
    : options_(options),
      metrics_(metrics),
      budget_(budget),
      is_loopback_(is_loopback),
      models_(load_models(options, metrics)) {}

Plan Service::plan(const Head& head) {
  const Route route = route_of(head.path, models_);

  std::shared_ptr<Admission> admission;
  try {
    require_allowed(route, head);
    if (!route.acts()) {
      return {recorded(route, describe(route, head))};
    }
    admission = std::make_shared<Admission>(*this);
  } catch (const Error& error) {
    return {recorded(route, refusal(route, head, error))};
  }
  const auto refuse = [this, route, head](const Error& error) {
    if (route.runs_model()) {
      lose_frame(*route.model, head, error);
    }
    return recorded(route, refusal(route, head, error));
  };
  const auto answer = [this, route, head, refuse, admission](Body body) {
    try {
      if (route.is_of_camera()) {
        return recorded(route, answer_camera(route, head, options_));
      }
      return recorded(
          route, route.endpoint == Endpoint::run
                     ? answer_run(*route.model, head, std::move(body))
                     : answer_infer(*route.model, head, std::move(body), options_.max_json_depth));
    } catch (const Error& error) {
      return refuse(error);
    } catch (const std::bad_alloc&) {
      return refuse(out_of_memory());
    }
  };
  return {std::nullopt, answer, refuse};
}

void Service::drain() {
  std::unique_lock lock(mutex_);
  is_draining_ = true;
  finished_.wait(lock, [this] { return admitted_ == 0; });
}

/// Any page in the user's browser can post to loopback, and with a DNS name of its own, read from
/// it.
void Service::require_no_other_site(const Head& head) const {
  if (!head.origin.empty() && !head.origin.ends_with("://" + head.host)) {
    throw Refusal(403, "without a token, the server takes no requests from another site's page");
  }
  if (is_loopback_ && !is_fixed_host(head.host, options_.host)) {
    throw Refusal(403, "without a token, the server must be called localhost or by its address");
  }
}

void Service::require_allowed(const Route& route, const Head& head) const {
  if (options_.token.empty()) {
    require_no_other_site(head);
  }
  const bool is_open = route.endpoint == Endpoint::page || route.endpoint == Endpoint::test_page ||
                       route.endpoint == Endpoint::live || route.endpoint == Endpoint::ready;
  if (!is_open && !is_authorized(head)) {
    throw Refusal(401, "this needs the server's token, as 'Authorization: Bearer TOKEN'");
  }
  if (route.endpoint == Endpoint::none) {
    throw Refusal(404, fmt::format("there is nothing at '{:.200}'", head.path));
  }
  if ((head.method == "HEAD" ? "GET" : head.method) != route.method()) {
    throw Refusal(405, fmt::format("this takes {}, not {}", route.method(), head.method));
  }
  if (route.is_of_camera() && route.lane == nullptr) {
    throw Refusal(404, fmt::format("there is no source '{:.200}'; /station lists them",
                                   route.name.value_or("")));
  }
  if (route.model == nullptr && (route.name || route.runs_model())) {
    std::vector<std::string_view> names;
    for (const ServedModel& model : models_) {
      names.push_back(model.name());
    }
    const std::string fault = route.name ? fmt::format("there is no model '{:.200}'", *route.name)
                                         : "name a model, as in /run/MODEL";
    throw Refusal(404, is_authorized(head) ? fault + "; choose " + alternatives(names) : fault);
  }
  if (route.version != kModelVersion) {
    throw Refusal(404, fmt::format("a model's only version is {}", kModelVersion));
  }
}

bool Service::is_authorized(const Head& head) const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = head.authorization;
  return options_.token.empty() || (lowercase(given.substr(0, kScheme.size())) == kScheme &&
                                    is_secret(trim(given.substr(kScheme.size())), options_.token));
}

bool Service::is_draining() const {
  const std::scoped_lock lock(mutex_);
  return is_draining_;
}

Reply Service::describe(const Route& route, const Head& head) const {
  const auto name_of = [](const ServedModel& model) { return model.name(); };
  switch (route.endpoint) {
    case Endpoint::live: return liveness();
    case Endpoint::ready: return readiness(route.model, is_authorized(head));
    case Endpoint::metrics: return metrics_reply();
    case Endpoint::server: return server_metadata();
    case Endpoint::models:
      return {.body = json_text({{"models", as_array(models_, name_of)}}) + '\n'};
    case Endpoint::model:
      return model_metadata(route.model->name(), route.model->engine()->description());
    case Endpoint::stations: return stations_reply(models_, options_);
    case Endpoint::test_page: return page_reply(kTestPage);
    case Endpoint::page:
      return page_reply(std::ranges::any_of(models_, &ServedModel::station) ? kStationPage
                                                                            : kTestPage);
    default: return answer_camera(route, head, options_);
  }
}

Reply Service::liveness() const {
  const bool live = std::ranges::none_of(
      models_, [](const ServedModel& model) { return model.engine()->status().needs_restart; });
  Json body{{"live", live}};
  if (!live) {
    body["error"] = "a model is down, and only a restart can bring it back";
  }
  return {live ? 200 : 503, json_text(body) + '\n'};
}

Reply Service::readiness(const ServedModel* only, bool with_devices) const {
  Health worst = Health::ok;
  Json details = Json::array();
  for (const ServedModel& model : models_) {
    if (only == nullptr || only == &model) {
      EngineStatus status = model.engine()->status();
      const Json alarms =
          model.station() != nullptr ? alarms_json(model.station()->status()) : Json();
      status.health = std::max(status.health, alarms.empty() ? Health::ok : Health::degraded);
      const RejectsStatus rejects = model.rejects();
      worst = std::max(worst, status.health);
      details.push_back({{"name", model.name()},
                         {"health", name(status.health)},
                         {"devices", as_array(status.devices, device_json)},
                         {"rejects",
                          {{"saved", rejects.saved},
                           {"lost", rejects.lost},
                           {"fault", or_null(status.rejects.fault)}}}});
      if (!alarms.is_null()) {
        details.back()["alarms"] = alarms;
      }
      if (!status.later.empty()) {
        details.back()["later"] = as_array(status.later, device_json);
      }
    }
  }
  const bool draining = is_draining();
  const bool ready = !draining && worst != Health::down;
  Json body{{"ready", ready}, {"health", name(worst)}};
  if (only != nullptr) {
    body["name"] = only->name();
  }
  if (!ready) {
    body["error"] = draining ? "the server is shutting down" : "a model has no device in service";
  }
  if (with_devices) {
    body["models"] = details;
  }
  return {ready ? 200 : 503, json_text(body) + '\n'};
}

Reply Service::metrics_reply() const {
  Metrics snapshot;
  for (const ServedModel& model : models_) {
    model.report(snapshot);
    if (model.station() != nullptr) {
      report_station(model.name(), model.station()->status(), snapshot);
    }
  }
  report_sensors(monitor_.read(), snapshot);
  snapshot.add(kBudget, {}, budget_.limit());
  snapshot.add(kInFlight, {}, budget_.used());
  snapshot.add(kPeak, {}, budget_.peak());
  snapshot.add(kOverBudget, {}, budget_.refusals());
  snapshot.add(kDraining, {}, is_draining() ? 1 : 0);
  if (double pages = 0; std::ifstream("/proc/self/statm") >> pages >> pages) {
    snapshot.add(kResident, {}, pages * sysconf(_SC_PAGESIZE));
  }
  return {.body = metrics_.text() + snapshot.text(),
          .type = "text/plain; version=0.0.4; charset=utf-8"};
}

Reply Service::recorded(const Route& route, Reply reply) {
  const std::string model = route.model != nullptr ? route.model->name() : "";
  metrics_.add(
      kRequests,
      {{"model", model}, {"route", route.label}, {"status", std::to_string(reply.status)}});
  if (route.runs_model() && reply.status == 200) {
    metrics_.observe(kLatency, {{"model", model}}, ms_between(route.began, Clock::now()) / 1000);
  }
  return reply;
}

}  // namespace foveal::serve
