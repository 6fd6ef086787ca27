#include "pipeline/cascade/later_model.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <set>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "core/warning_log.h"
#include "graph/model_digest.h"
#include "pipeline/executors/executor_pool.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/stages/stages.h"

namespace foveal {
namespace {

bool may_be_device_fault(const Error& error) {
  return error.code() == ErrorCode::runtime_failed || is_absence(error);
}

/// Empty for a file that cannot be read, since loading it says best what is wrong.
std::string digest_of_models(const Entries& entries) {
  std::string all;
  error_of([&] {
    for (const std::filesystem::path& file : model_files(entries)) {
      all += model_digest(file);
    }
  });
  return all;
}

}  // namespace

struct LaterModel::Choice {
  Entries entries;
  DeviceStatus status;
  /// Null while it is out of service.
  std::shared_ptr<Service> service;
  /// From when it first loaded.
  std::string digest;
  double backoff_ms = 0;
  Clock::time_point retry_at;
  bool is_loading = false;
  std::jthread loader;
};

struct LaterModel::Service {
  Service(Choice& its_choice, Loaded its_model)
      : choice(its_choice), loaded(std::move(its_model)), pool(*loaded.model, INT_MAX) {}

  /// As an engine holds its own devices to it.
  [[nodiscard]] double hang_ms() const {
    const Entry* stated = find_entry(choice.entries, "run.timeout_ms");
    const double limit = stated != nullptr ? values::read_or_reject(values::kMilliseconds, *stated)
                                           : std::max(10'000.0, 20 * latest_ms);
    return limit > 0 ? limit : INFINITY;
  }

  Choice& choice;
  const Loaded loaded;
  ExecutorPool pool;
  std::size_t batch = 1;
  const Clock::time_point since = Clock::now();
  /// When each call that is under way began, and what the latest took. Both are under the lock.
  std::multiset<Clock::time_point> calls;
  double latest_ms = 6'000;
};

LaterModel::LaterModel(const LaterRecipe& recipe, Load load, Retry retry)
    : options_(recipe.options), load_(std::move(load)), retry_(retry) {
  const std::vector<Entries>& fallbacks = recipe.keys.fallbacks;
  bool has_one = false;
  for (int fallback = 0; fallback <= std::ssize(fallbacks); ++fallback) {
    Choice& choice = choices_.emplace_back();
    choice.entries =
        fallback == 0 ? recipe.keys.main : with_fallback(recipe.keys.main, fallbacks[fallback - 1]);
    for (Entry& entry : choice.entries) {
      entry.folder = std::filesystem::current_path() / entry.folder;
    }
    choice.status = {.fallback = fallback, .then = options_.name};
    if (const std::optional error = error_of([&] { choice.service = open(choice); })) {
      if (!has_one && (!may_be_device_fault(*error) || fallback == std::ssize(fallbacks))) {
        throw Error(*error);
      }
      take_out_of_service(choice, error->what());
      continue;
    }
    const Loaded& loaded = choice.service->loaded;
    choice.status.backend = loaded.model->model->backend();
    choice.status.device = loaded.model->model->device();
    if (!std::exchange(has_one, true)) {
      resolved_ = loaded.model->resolved;
      nested_ = loaded.model->later;
      is_judged_ = loaded.judge != nullptr;
      batch_ = choice.service->batch;
    }
  }
}

LaterModel::~LaterModel() = default;

std::shared_ptr<LaterModel::Service> LaterModel::open(Choice& choice) const {
  const std::string digest = digest_of_models(choice.entries);
  if (!choice.digest.empty() && !digest.empty() && digest != choice.digest) {
    fail(ErrorCode::bad_model, "its model has changed since it was loaded; load the recipe again");
  }
  auto service = std::make_shared<Service>(choice, load_(choice.entries, choice.status.fallback));
  std::vector<ExecutorPool::Loan> warmed(service->loaded.model->resolved.run.streams);
  std::ranges::generate(warmed, [&] { return service->pool.borrow(); });
  // A batch that nobody has asked for is not missed.
  const Entry* batch = find_entry(choice.entries, "run.batch");
  const WarningLog log(/*quiet=*/batch == nullptr);
  service->batch = warmed.front()->verified_batch_size();
  choice.digest = digest;
  return service;
}

void LaterModel::take_out_of_service(Choice& choice, const std::string& why) {
  if (const std::shared_ptr old = std::exchange(choice.service, nullptr)) {
    ++choice.status.outages;
    choice.backoff_ms =
        ms_between(old->since, Clock::now()) > retry_.longest_ms ? 0 : choice.backoff_ms;
  }
  choice.backoff_ms = std::max(retry_.first_ms, std::min(2 * choice.backoff_ms, retry_.longest_ms));
  choice.retry_at = after(Clock::now(), choice.backoff_ms);
  if (std::exchange(choice.status.fault, why).empty()) {
    const int fallback = choice.status.fallback;
    warn(fmt::format("{} of then.{} is out of service: {}",
                     fallback == 0 ? "the first choice" : fmt::format("fallback {}", fallback),
                     options_.name, why));
  }
}

void LaterModel::retry(Choice& choice) {
  std::shared_ptr<Service> service;
  const std::optional error = error_of([&] {
    // The model's own warnings would come again at each try.
    const WarningLog quiet(true);
    service = open(choice);
    service->pool.borrow()->check_health();
  });
  const std::scoped_lock lock(mutex_);
  choice.is_loading = false;
  if (error) {
    return take_out_of_service(choice, error->what());
  }
  choice.status.backend = service->loaded.model->model->backend();
  choice.status.device = service->loaded.model->model->device();
  choice.status.fault.clear();
  choice.service = std::move(service);
  warn(fmt::format("then.{} is back in service on the {}", options_.name, choice.status.device));
}

std::shared_ptr<LaterModel::Service> LaterModel::pick(std::string& fault) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::shared_ptr<Service> first;
  for (Choice& choice : choices_) {
    if (const Service* service = choice.service.get();
        service != nullptr && !service->calls.empty() &&
        ms_between(*service->calls.begin(), now) >= service->hang_ms()) {
      take_out_of_service(choice, fmt::format("the {} gave no answer in {:.0f} ms",
                                              choice.status.device, service->hang_ms()));
    }
    if (!choice.service && !choice.is_loading && now >= choice.retry_at) {
      choice.loader = std::jthread([this, &choice] { retry(choice); });
      choice.is_loading = true;
    }
    first = first ? first : choice.service;
  }
  fault = choices_.front().status.fault;
  return first;
}

std::size_t LaterModel::run_on(Service& service, std::span<const FramePart> crops,
                               std::span<Later> answers, Caller& caller) {
  std::vector<Result> results;
  ExecutorPool::Loan executor;
  const auto call = [&](const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    const auto began = service.calls.insert(Clock::now());
    lock.unlock();
    ++caller.heartbeat;
    std::optional error = error_of([&] {
      executor = executor ? std::move(executor) : service.pool.borrow();
      executor->trace(caller.spans);
      work();
    });
    ++caller.heartbeat;
    lock.lock();
    service.latest_ms = ms_between(*began, Clock::now());
    service.calls.erase(began);
    service.choice.status.frames += results.size();
    return error;
  };
  const auto run_crops = [&] { results = executor->run(crops); };
  std::optional error = call(run_crops);
  if (error && crops.size() > 1) {
    executor.reset();
    std::size_t done = 0;
    while (done < crops.size() &&
           run_on(service, crops.subspan(done, 1), answers.subspan(done, 1), caller) > 0) {
      ++done;
    }
    return done;
  }
  if (error && may_be_device_fault(*error)) {
    if (call([&] { executor->check_health(); })) {
      const std::scoped_lock lock(mutex_);
      if (service.choice.service.get() == &service) {
        take_out_of_service(service.choice, error->what());
      }
      return 0;
    }
    error = call(run_crops);
  }
  answers.front().error = error;
  for (std::size_t i = 0; i < results.size(); ++i) {
    Result& result = answers[i].result = std::move(results[i]);
    answers[i].threshold = service.loaded.model->resolved.decoding.reporting.threshold;
    if (service.loaded.judge) {
      service.loaded.judge(result);
    }
    // Each has the size of the whole frame.
    result.mask = {};
    if (result.anomaly) {
      result.anomaly->map = {};
    }
  }
  return crops.size();
}

std::vector<Later> LaterModel::run(std::span<const FramePart> crops, Caller& caller) {
  Stopwatch stopwatch;
  std::vector<Later> answers(crops.size(), {options_.name});
  std::size_t failovers = 0;
  for (std::size_t done = 0; done < crops.size();) {
    std::string fault;
    const std::shared_ptr service = pick(fault);
    if (!service || failovers > choices_.size()) {
      answers[done++].error = Error(ErrorCode::runtime_failed, "no device works: " + fault);
      continue;
    }
    const std::size_t count = std::min(service->batch, crops.size() - done);
    const std::size_t answered = run_on(*service, crops.subspan(done, count),
                                        std::span(answers).subspan(done, count), caller);
    failovers += answered < count ? 1 : 0;
    done += answered;
  }
  total_ms_ += stopwatch.lap();
  return answers;
}

void LaterModel::add_status(std::vector<DeviceStatus>& devices) const {
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::transform(choices_, std::back_inserter(devices), &Choice::status);
  }
  for (DeviceStatus& inner : status_of(nested_)) {
    inner.then.insert(0, options_.name + ".then.");
    devices.push_back(std::move(inner));
  }
}

std::vector<DeviceStatus> status_of(const LaterModels& models) {
  std::vector<DeviceStatus> devices;
  for (const auto& model : models) {
    model->add_status(devices);
  }
  return devices;
}

}  // namespace foveal
